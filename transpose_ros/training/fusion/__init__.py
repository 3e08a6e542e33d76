"""What FusionNet learns from, and its losses."""
