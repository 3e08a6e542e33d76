"""The PyTorch references and their export."""
