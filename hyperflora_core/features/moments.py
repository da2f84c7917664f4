"""The distribution of each pixel's values over its bands."""

from __future__ import annotations

import numpy as np

MOMENTS = ("mean", "variance", "skewness", "kurtosis")
CHUNK_VALUES = 2**17  # stays in the processor's cache


def moments(values: np.ndarray) -> np.ndarray:
    """(4, ...) from (bands, ...). Kurtosis is the excess; a flat spectrum has 0 for both shapes."""
    pixels = values.reshape(len(values), -1)
    out = np.empty((len(MOMENTS), pixels.shape[1]), np.float32)
    step = max(CHUNK_VALUES // len(values), 1)
    for start in range(0, pixels.shape[1], step):
        centred = pixels[:, start : start + step].astype(np.float64)
        mean = centred.mean(axis=0)
        centred -= mean
        squares = centred * centred
        variance = squares.mean(axis=0)
        third, fourth = (
            np.einsum("bp,bp->p", squares, x) / len(values) for x in (centred, squares)
        )
        flat = variance <= (1e-7 * mean) ** 2
        divisor = np.where(flat, np.inf, variance)
        shapes = third / divisor**1.5, fourth / divisor**2 - 3 * ~flat
        out[:, start : start + step] = mean, variance, *shapes
    return out.reshape(len(MOMENTS), *values.shape[1:])
