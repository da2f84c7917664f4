"""Transforms fitted to control points."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy.interpolate import RBFInterpolator

from ..errors import UserError

Transform = Callable[[np.ndarray], np.ndarray]  # of (n, 2) points
FEWEST_POINTS = {"affine": 3, "second-order": 6, "thin-plate": 3}


def _terms(points: np.ndarray, kind: str) -> np.ndarray:
    x, y = points.T
    squares = [x * x, x * y, y * y] if kind == "second-order" else []
    return np.column_stack([np.ones_like(x), x, y, *squares])


def fit_transform(source: np.ndarray, target: np.ndarray, kind: str) -> Transform:
    centre, size = source.mean(axis=0), np.ptp(source, axis=0).max() or 1
    terms = _terms((source - centre) / size, kind)
    strengths = np.linalg.svd(terms, compute_uv=False)
    if len(source) < FEWEST_POINTS[kind] or strengths[-1] < 1e-6 * strengths[0]:
        raise UserError(
            f"The {kind} transform needs at least {FEWEST_POINTS[kind]} control points that do not "
            f"lie in line, and these {len(source)} do not fix it. Add points across the image."
        )
    if kind == "thin-plate":
        spline = RBFInterpolator((source - centre) / size, target, kernel="thin_plate_spline")
        return lambda points: spline((points - centre) / size)
    coefficients = np.linalg.lstsq(terms, target, rcond=None)[0]
    return lambda points: _terms((points - centre) / size, kind) @ coefficients


def left_out_errors(source: np.ndarray, target: np.ndarray, kind: str) -> np.ndarray:
    """Each point's miss when it is left out of the fit, or NaN if the rest cannot do without it.

    A spline passes through all its points, so only these errors say anything about it.
    """
    errors = np.full(len(source), np.nan)
    for index in range(len(source)):
        others = np.arange(len(source)) != index
        try:
            transform = fit_transform(source[others], target[others], kind)
        except UserError:
            continue
        errors[index] = np.linalg.norm(transform(source[[index]]) - target[index])
    return errors
