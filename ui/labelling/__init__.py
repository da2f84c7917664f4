"""The labelling dock."""
