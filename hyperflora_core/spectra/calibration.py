"""From sensor counts to reflectance. All arrays have bands first and broadcast against a tile."""

from __future__ import annotations

import numpy as np

BIT_DEPTHS = (8, 10, 12, 14, 16)
PILE = 10  # equal values


def white_gain(white: np.ndarray, dark: np.ndarray, panel: np.ndarray) -> np.ndarray:
    """Reflectance is (counts - dark) * gain. The gain is NaN where white is not above dark."""
    span = white - dark
    return (panel / np.where(span > 0, span, np.nan)).astype(np.float32)


def empirical_line(counts: np.ndarray, reflectance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each band's dark level and gain, by least squares over the (bands, panels) that have data."""
    dark, gain = np.full((2, len(counts)), np.nan, np.float32)
    for band, (x, y) in enumerate(zip(counts, reflectance)):
        known = np.isfinite(x + y)
        if len(set(x[known])) > 1 and len(set(y[known])) > 1:
            slope, intercept = np.polyfit(x[known], y[known], 1)
            if slope > 0:
                dark[band], gain[band] = -intercept / slope, slope
    return dark, gain


def saturation_level(highest: float, how_often: int) -> float:
    """The highest count if it is the top of a sensor's range, and otherwise infinity.

    Some sensors stop just short of the top, which shows as a pile of equal values.
    """
    tops = [2**bits - 1 for bits in BIT_DEPTHS]
    piled = how_often >= PILE and any(0.99 * top <= highest <= top + 1 for top in tops)
    return highest if piled or highest in tops else np.inf
