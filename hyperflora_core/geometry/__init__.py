"""Transforms between pixels and the ground, and finding them by matching images."""
