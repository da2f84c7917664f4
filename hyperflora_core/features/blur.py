"""The compiled inner loop of spatial context, about ten times as fast as scipy's filter."""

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
