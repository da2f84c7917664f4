"""Spatial context: Gaussian-weighted means of a pixel's surroundings at several scales."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

SCALES = (1.0, 2.0, 4.0, 8.0)  # standard deviations in pixels
REACH = 2.5  # in standard deviations


def halo_of(scales: Sequence[float]) -> int:
    return math.ceil(REACH * max(scales, default=0))


def with_context(layers: np.ndarray, valid: np.ndarray, scales: Sequence[float]) -> np.ndarray:
    """(1 + scales, layers, rows, columns) from layers that have a halo and are 0 where not valid.

    Means are over valid pixels only, so edges and nodata do not darken their neighbours.
    """
    if not scales:
        return layers[None]
    from .blur import blur

    halo = halo_of(scales)
    core = layers[:, halo:-halo, halo:-halo]
    out = np.empty((1 + len(scales), *core.shape), np.float32)
    out[0] = core
    present, weight = valid[None].astype(np.float32), np.empty_like(out[0, :1])
    for means, scale in zip(out[1:], scales):
        radius = halo_of([scale])
        kernel = np.exp(-0.5 * (np.arange(-radius, radius + 1) / scale) ** 2).astype(np.float32)
        blur(layers, kernel, halo, means)
        blur(present, kernel, halo, weight)
        means *= 1 / np.maximum(weight, np.float32(1e-6))
    return out


def context_at(
    layers: np.ndarray,
    valid: np.ndarray,
    scales: Sequence[float],
    rows: np.ndarray,
    columns: np.ndarray,
) -> np.ndarray:
    """(pixels, 1 + scales, layers) at some pixels only, a few layers at a time to save memory."""
    batches = [
        with_context(layers[start : start + 32], valid, scales)[..., rows, columns]
        for start in range(0, len(layers), 32)
    ]
    return np.concatenate(batches, axis=1).transpose(2, 0, 1)
