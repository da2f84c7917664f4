"""The spectral angle, which compares the shapes of spectra whatever their brightness."""

from __future__ import annotations

import numpy as np


def spectral_angles(spectra: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Degrees between `reference` and spectra with bands first, over the bands that both have."""
    known = np.isfinite(reference)
    spectra, reference = (x if known.all() else x[known] for x in (spectra, reference))
    present = np.isfinite(spectra)
    if present.all():
        own_squares = reference @ reference
    else:
        spectra, own_squares = np.where(present, spectra, 0), np.tensordot(reference**2, present, 1)
    lengths = np.sqrt(np.einsum("b...,b...->...", spectra, spectra) * own_squares)
    cosines = np.tensordot(reference, spectra, 1) / np.where(lengths > 0, lengths, np.nan)
    return np.degrees(np.arccos(cosines.clip(-1, 1)))
