"""Taking brightness out of spectra, so that only their shape remains."""

from __future__ import annotations

import numba
import numpy as np

from .axis import Axis


def normalise_brightness(values: np.ndarray, axis: Axis) -> np.ndarray:
    """Each spectrum over its root mean square in the good bands; NaN if it lacks one of them."""
    good = values[~axis.bad] if axis.bad.any() else values
    squares = np.einsum("b...,b...->...", good, good) / len(good)
    return values / np.sqrt(np.where(squares > 0, squares, np.nan))


def remove_continuum(values: np.ndarray, axis: Axis) -> np.ndarray:
    """Each spectrum over its upper convex hull. Bad bands become NaN."""
    good = np.flatnonzero(~axis.bad)
    good = good[np.argsort(axis.positions[good], kind="stable")]
    spectra = np.ascontiguousarray(values[good].reshape(len(good), -1).T)
    _divide_by_hull(spectra, axis.positions[good].astype(np.float64))
    out = np.full_like(values, np.nan)
    out[good] = spectra.T.reshape(-1, *values.shape[1:])
    return out


@numba.njit("void(float32[:, ::1], float64[::1])", nogil=True, cache=True, error_model="numpy")
def _divide_by_hull(spectra: np.ndarray, x: np.ndarray) -> None:
    hull, height = np.empty(len(x), np.int64), np.empty(len(x))
    for y in spectra:
        size = 0
        for band in range(len(x)):
            if np.isnan(y[band]):
                continue
            while size > 1:
                a, b = hull[size - 2], hull[size - 1]
                if (y[b] - y[a]) * (x[band] - x[a]) > (y[band] - y[a]) * (x[b] - x[a]):
                    break
                size -= 1
            hull[size], height[size] = band, y[band]
            size += 1
        for corner in range(size):
            a, following = hull[corner], min(corner + 1, size - 1)
            b = hull[following]
            slope = (height[following] - height[corner]) / (x[b] - x[a]) if x[b] > x[a] else 0.0
            for band in range(a, max(b, a + 1)):
                continuum = height[corner] + slope * (x[band] - x[a])
                y[band] = y[band] / continuum if continuum > 0 else np.nan
