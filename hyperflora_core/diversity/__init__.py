"""Diversity indices, and the counts that they are made from."""
