"""The spectra dock."""
