"""Variogram models, fitted by restricted maximum likelihood."""

from __future__ import annotations

import itertools
from dataclasses import dataclass

import numpy as np

# Saved QGIS workflows hold a model's position, so a new one goes at the end.
MODELS = {"spherical": "Spherical", "exponential": "Exponential", "gaussian": "Gaussian"}
FITTED_PLOTS = 400  # the likelihood costs the cube of their number
LEAST_NUGGET = 1e-3  # share of the sill; keeps plots that nearly coincide from upsetting the fit


def correlation(model: str, lags: np.ndarray) -> np.ndarray:
    """Lags are in ranges. As in PyKrige, the range is where 95% or all of it is gone."""
    if model == "spherical":
        within = np.minimum(lags, 1)
        return 1 - 1.5 * within + 0.5 * within**3
    return np.exp(-3 * lags) if model == "exponential" else np.exp(-((lags * 7 / 4) ** 2))


@dataclass(frozen=True)
class Variogram:
    model: str
    nugget: float
    partial_sill: float
    range: float

    @property
    def sill(self) -> float:
        return self.nugget + self.partial_sill

    def __call__(self, distances: np.ndarray) -> np.ndarray:
        """At zero too it includes the nugget, as for two plots side by side."""
        return self.sill - self.partial_sill * correlation(self.model, distances / self.range)

    def covariances(self, distances: np.ndarray) -> np.ndarray:
        """Between each two of some plots."""
        return self.sill - self(distances) + self.nugget * np.eye(len(distances))


def fit_variogram(model: str, positions: np.ndarray, values: np.ndarray) -> Variogram:
    """The likelihood uses every pair of plots. Fitting binned pairs is less steady with few."""
    from scipy.linalg import cholesky, solve_triangular
    from scipy.optimize import minimize
    from scipy.spatial.distance import cdist

    drawn = np.random.default_rng(0).permutation(len(values))[:FITTED_PLOTS]
    some = np.union1d(drawn, [values.argmin(), values.argmax()])
    distances = cdist(positions[some], positions[some])
    if np.ptp(values[some]) == 0 or not distances.any():
        return Variogram(model, 0.0, 0.0, float(distances.max()) or 1.0)
    columns = np.column_stack([np.ones(len(values)), values - values.mean()])[some]
    freedom = len(some) - 1

    def deviance_and_sill(log_range: float, share: float) -> tuple[float, float]:
        matrix = (1 - share) * correlation(model, distances / np.exp(log_range))
        np.fill_diagonal(matrix, 1)
        lower = cholesky(matrix, lower=True, check_finite=False)
        whitened = solve_triangular(lower, columns, lower=True, check_finite=False)
        of_mean, left_over = np.abs(np.diag(np.linalg.qr(whitened, "r"))).clip(min=1e-150)
        logs = np.log(np.diag(lower)).sum() + np.log(of_mean) + freedom * np.log(left_over)
        return 2 * logs, left_over**2 / freedom

    nearest = np.median(np.where(distances > 0, distances, np.inf).min(axis=1))
    # A site cannot show a range near its own size: the sill would rise without evidence.
    longest = max(distances.max() / 3, 2 * nearest)
    limits = [(np.log(nearest), np.log(longest)), (LEAST_NUGGET, 1 - LEAST_NUGGET)]
    # The spherical likelihood has several peaks, so the search starts from the best of a grid.
    grid = itertools.product(np.linspace(*limits[0], 12), (0.05, 0.25, 0.5, 0.8))
    start = min(grid, key=lambda point: deviance_and_sill(*point)[0])
    options = {"xatol": 0.02, "fatol": 0.01}
    log_range, share = minimize(
        lambda point: deviance_and_sill(*point)[0],
        start,
        method="Nelder-Mead",
        bounds=limits,
        options=options,
    ).x
    sill = deviance_and_sill(log_range, share)[1]
    return Variogram(
        model, float(share * sill), float((1 - share) * sill), float(np.exp(log_range))
    )


def binned_semivariances(positions: np.ndarray, values: np.ndarray, bins: int = 15) -> np.ndarray:
    """Rows of mean distance, semivariance and number of pairs, up to half the greatest distance."""
    from scipy.spatial.distance import pdist

    distances, halves = pdist(positions), pdist(values[:, None], "sqeuclidean") / 2
    bin_of = (distances / (distances.max() or 1) * 2 * bins).astype(int)
    pairs, *sums = (np.bincount(bin_of, x, bins)[:bins] for x in (None, distances, halves))
    filled = pairs > 0
    return np.array([*(total[filled] / pairs[filled] for total in sums), pairs[filled]])
