"""Colour histograms and moments: 20 bins and 3 moments for each of red, green and blue."""

from __future__ import annotations

import numpy as np

CHANNELS = {"red": 640, "green": 550, "blue": 470}  # nm
BINS = 20
WHITE = 0.5  # reflectance; it is fixed, so that colours compare between images
NAMES = [
    f"{channel}_{name}"
    for channel in CHANNELS
    for name in (*(f"bin_{n:02}" for n in range(1, BINS + 1)), "mean", "deviation", "skew")
]


def _brightness(values: np.ndarray, white: float) -> tuple[np.ndarray, np.ndarray]:
    """From 0 to 1, and its bin."""
    brightness = np.nan_to_num(values.astype(float) / white, copy=False).clip(0, 1)
    # Stored whole numbers often lie exactly on a step, and float32 must not put them below it.
    return brightness, np.minimum((brightness * BINS + 1e-5).astype(np.intp), BINS - 1)


def sums(pixels: np.ndarray, white: float) -> np.ndarray:
    """What the tiles of a region add up, from (3, pixels): the bins' counts and three powers."""
    rows = []
    for x, bins in zip(*_brightness(pixels, white)):
        rows.append([*np.bincount(bins, minlength=BINS), x.sum(), x @ x, (x * x) @ x])
    return np.array(rows, float)


def of_means(means: np.ndarray) -> np.ndarray:
    """From (channels, 23, ...) sums over the number of pixels, which are overwritten."""
    mean, square, cube = (means[:, BINS + power].copy() for power in range(3))
    means[:, BINS + 1] = np.sqrt(np.maximum(square - mean**2, 0))
    means[:, BINS + 2] = np.cbrt(np.round(cube - 3 * mean * square + 2 * mean**3, 13))
    return means.reshape(-1, *means.shape[2:])


def moving(rgb: np.ndarray, valid: np.ndarray, white: float, window: int) -> np.ndarray:
    """(69, rows, columns) in a window, from three bands with a halo; NaN without data."""
    from scipy.ndimage import uniform_filter

    rows, columns = (slice(window // 2, n - window // 2) for n in valid.shape)

    def averaged(layer: np.ndarray) -> np.ndarray:
        return uniform_filter(layer * valid, window, output=float)[rows, columns]

    share = np.where(valid[rows, columns], averaged(valid), np.nan)
    out = np.empty((len(CHANNELS), len(NAMES) // len(CHANNELS), *share.shape), np.float32)
    for target, x, bins in zip(out, *_brightness(rgb, white)):
        terms = [*(bins == n for n in range(BINS)), x, x * x, x * x * x]
        target[:] = of_means(np.array([[averaged(term) / share for term in terms]]))
    return out.reshape(len(NAMES), *share.shape)
