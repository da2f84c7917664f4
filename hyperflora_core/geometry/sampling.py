"""The compiled loop that reads layers at fractional pixel positions."""

from __future__ import annotations

import numba
import numpy as np


def sample(layers: np.ndarray, points: np.ndarray, bilinear: bool) -> np.ndarray:
    """(layers, ...) at points (..., 2) of column and row, where a pixel's centre is at a half.

    NaN where the pixel under the point is; other missing neighbours are left out of the mean.
    """
    height, width = layers.shape[1:]
    x, y = np.nan_to_num(points.reshape(-1, 2), nan=-1).T
    inside = (x >= 0) & (x < width) & (y >= 0) & (y < height)
    indices, weights = [], []
    for position, size in ((y, height), (x, width)):
        own = np.floor(position).clip(0, size - 1)
        offset = (position - own - 0.5) * bilinear
        indices.append(np.array([own, (own + np.sign(offset)).clip(0, size - 1)], np.uint32))
        weights.append(np.array([1 - np.abs(offset), np.abs(offset)], np.float32))
    corners = (indices[0][:, None] * np.uint32(width) + indices[1]).reshape(4, -1)
    shares = (weights[0][:, None] * weights[1]).reshape(4, -1)
    shares[0, ~inside] = np.nan
    flat = np.ascontiguousarray(layers.reshape(len(layers), -1), np.float32)
    out = np.empty((len(layers), len(x)), np.float32)
    _blend(flat, corners, shares, bilinear, out)
    return out.reshape(len(layers), *points.shape[:-1])


@numba.njit(
    "void(float32[:, ::1], uint32[:, ::1], float32[:, ::1], boolean, float32[:, ::1])",
    nogil=True,
    cache=True,
    error_model="numpy",
)
def _blend(
    layers: np.ndarray, corners: np.ndarray, shares: np.ndarray, bilinear: bool, out: np.ndarray
) -> None:
    for index in range(len(layers)):
        layer, target = layers[index], out[index]
        for point in range(len(target)):
            weight = shares[0, point]
            total = weight * layer[corners[0, point]]
            if bilinear:
                for corner in range(1, 4):
                    value = layer[corners[corner, point]]
                    if value == value:
                        total += shares[corner, point] * value
                        weight += shares[corner, point]
                total /= weight
            target[point] = total
