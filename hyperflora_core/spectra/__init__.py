"""What bands and their values mean."""
