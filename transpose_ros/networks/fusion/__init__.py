"""FusionNet and its solver: the second look, at one crop."""
