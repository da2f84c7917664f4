"""Separable blurring, as a compiled loop that vectorises along rows."""

from __future__ import annotations

import numba
import numpy as np


@numba.njit(
    "void(float32[:, :, ::1], float32[::1], int64, float32[:, :, ::1])",
    nogil=True,
    cache=True,
    fastmath={"contract"},
)
def blur(layers: np.ndarray, kernel: np.ndarray, halo: int, out: np.ndarray) -> None:
    """Convolve along both axes with a symmetric kernel. `out` lacks the halo of `layers`."""
    radius = len(kernel) // 2
    width = out.shape[2]
    span = width + 2 * radius
    left = halo - radius
    line = np.empty(span, np.float32)
    for layer in range(out.shape[0]):
        for row in range(out.shape[1]):
            centre = layers[layer, row + halo, left:]
            for x in range(span):
                line[x] = kernel[radius] * centre[x]
            for step in range(1, radius + 1):
                above = layers[layer, row + halo - step, left:]
                below = layers[layer, row + halo + step, left:]
                weight = kernel[radius + step]
                for x in range(span):
                    line[x] += weight * (above[x] + below[x])
            target, middle = out[layer, row], line[radius:]
            for x in range(width):
                target[x] = kernel[radius] * middle[x]
            for step in range(1, radius + 1):
                before, after = line[radius - step :], line[radius + step :]
                weight = kernel[radius + step]
                for x in range(width):
                    target[x] += weight * (before[x] + after[x])


def mean_of_known(layers: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    """Weighted means that skip NaN and keep it. The input has a halo and is overwritten."""
    halo, missing = len(kernel) // 2, np.isnan(layers)
    shared = (missing == missing[0]).all()
    np.copyto(layers, 0, where=missing)
    inner = missing[:, halo:-halo, halo:-halo]
    present = (~missing[: 1 if shared else None]).astype(np.float32)
    sums, weights = (np.empty((len(a), *inner.shape[1:]), np.float32) for a in (layers, present))
    blur(np.ascontiguousarray(layers), kernel, halo, sums)
    blur(present, kernel, halo, weights)
    sums /= np.where(inner[: len(weights)], np.float32(np.nan), weights)
    return sums
