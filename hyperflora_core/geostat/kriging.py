"""Ordinary kriging, by PyKrige, from positions in metres."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .variogram import Variogram, fit_variogram

NEIGHBOURS = 12
OUTLIER_DEVIATIONS = 3.5
SAME_PLACE_METRES = 0.001


def merged(positions: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Plots in one place become their mean, since kriging has no answer for two values there."""
    rounded = np.round(positions / SAME_PLACE_METRES)
    places = np.unique(rounded, axis=0, return_inverse=True)[1].ravel()
    first = np.unique(places, return_index=True)[1]
    return positions[first], np.bincount(places, values) / np.bincount(places)


@dataclass(frozen=True)
class Kriging:
    positions: np.ndarray
    values: np.ndarray
    variogram: Variogram
    neighbours: int = NEIGHBOURS

    @classmethod
    def fit(
        cls,
        positions: np.ndarray,
        values: np.ndarray,
        model: Variogram | str,
        neighbours: int = NEIGHBOURS,
    ) -> Kriging:
        """`model` is a variogram, or the kind to fit."""
        variogram = fit_variogram(model, positions, values) if isinstance(model, str) else model
        return cls(*merged(positions, values), variogram, neighbours)

    @cached_property
    def _solver(self) -> Any:
        from pykrige.ok import OrdinaryKriging

        model = self.variogram
        # In units of the sill. A trace of nugget keeps a Gaussian model's equations solvable.
        nugget = max(model.nugget / model.sill, 1e-8)
        parameters = {"psill": 1 - nugget, "nugget": nugget, "range": model.range}
        return OrdinaryKriging(*self.positions.T, self.values, model.model, parameters, nlags=1)

    def predict(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Estimates and their variances at (n, 2) points."""
        if self.variogram.sill == 0 or len(self.values) < 2 or not len(points):
            constant = self.values.mean(), 2 * self.variogram.sill
            return np.full(len(points), constant[0]), np.full(len(points), constant[1])
        x, y = np.array(points.T, float)
        nearest = min(self.neighbours, len(self.values))
        estimates, variances = self._solver.execute(
            "points", x, y, backend="C", n_closest_points=nearest
        )
        return np.asarray(estimates), np.asarray(variances).clip(min=0) * self.variogram.sill


def find_outliers(positions: np.ndarray, values: np.ndarray, kind: str) -> np.ndarray:
    """Plots far from what all the others predict for them, judged against the usual error.

    The worst is set aside before the next is judged, or it would cast doubt on its neighbours.
    """
    from scipy.spatial.distance import cdist

    found = np.zeros(len(values), bool)
    if len(values) < 10:
        return found
    # With its two extremes pulled in, so that an outlier cannot widen the variogram and hide.
    model = fit_variogram(kind, positions, values.clip(*np.sort(values)[[1, -2]]))
    if model.sill == 0:
        return found
    inverse = np.linalg.inv(model.covariances(cdist(positions, positions)))
    # Dubrule's shortcut gives every leave-one-out error from this one matrix.
    inverse -= np.outer(inverse.sum(axis=1), inverse.sum(axis=0)) / inverse.sum()
    while found.sum() < max(len(values) // 20, 1):
        kept = np.flatnonzero(~found)
        errors = np.abs(inverse[kept] @ values) / np.sqrt(np.diag(inverse)[kept])
        # With many equal values the usual error is near zero, and the model's own is the guide.
        if errors.max() <= OUTLIER_DEVIATIONS * max(1.4826 * np.median(errors), 1):
            break
        worst = kept[errors.argmax()]
        found[worst] = True
        inverse -= np.outer(inverse[:, worst], inverse[worst]) / inverse[worst, worst]
    return found
