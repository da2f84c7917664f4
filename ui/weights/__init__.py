"""The dock that shows where each member of a fusion counts."""
