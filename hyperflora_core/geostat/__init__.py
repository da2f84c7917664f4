"""Kriging, and fusing several maps of one variable."""
