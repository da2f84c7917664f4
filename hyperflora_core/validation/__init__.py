"""Held-out folds and accuracy measures."""
