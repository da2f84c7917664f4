"""Members that learn from the mean spectrum of a plot and the spread around it."""

from __future__ import annotations

import itertools
import warnings
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np

from ...features.sites import Sites
from ..forest import RandomForest, flatten
from ..learner import Arrays, standardisation
from .member import Member, MemberSettings

INNER_FOLDS = 5
TUNING_PLOTS = 500
MOST_COMPONENTS = 12


def _inner_splits(count: int, seed: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    some = np.random.default_rng(seed).permutation(count)[:TUNING_PLOTS]
    for test in np.array_split(some, min(INNER_FOLDS, count)):
        yield np.setdiff1d(some, test), test


class Forest(Member):
    name = "random-forest"
    title = "Random forest"

    @classmethod
    def fit(cls, sites: Sites, values: np.ndarray, settings: MemberSettings) -> Arrays:
        from sklearn.ensemble import RandomForestRegressor

        options: dict[str, Any] = {"n_estimators": 200, "min_samples_leaf": 2, "max_features": 0.34}
        if settings.published:
            options = {
                "n_estimators": 5000,
                "max_depth": 50,
                "min_samples_split": 20,
                "min_samples_leaf": 10,
                "max_features": "log2",
            }
        low, span = values.min(), np.ptp(values)
        forest = RandomForestRegressor(**options, random_state=settings.seed)
        forest.fit(sites.features, (values - low) / span)
        trees = [_as_two_classes(estimator.tree_) for estimator in forest.estimators_]
        return {**flatten(trees), "scale": np.array([low, span])}

    def predict(self, sites: Sites) -> np.ndarray:
        features = np.ascontiguousarray(sites.features.T)
        shares = RandomForest(self.arrays, len(features), 2).probabilities(features)
        low, span = self.arrays["scale"]
        return low + span * shares[:, 0]


def _as_two_classes(tree: Any) -> SimpleNamespace:
    """A value from 0 to 1 as a class share, so that the classifiers' compiled walk serves."""
    parts = ("children_left", "children_right", "feature", "threshold")
    value = np.concatenate([tree.value, 1 - tree.value], axis=2)
    return SimpleNamespace(**{name: getattr(tree, name) for name in parts}, value=value)


def _squared_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (first**2).sum(axis=1)[:, None] + (second**2).sum(axis=1) - 2 * first @ second.T


def _relevance(features: np.ndarray, values: np.ndarray, seed: int) -> np.ndarray:
    """Weights with a mean square of 1. A kernel cannot itself tell signal from noise."""
    from sklearn.ensemble import ExtraTreesRegressor

    forest = ExtraTreesRegressor(50, min_samples_leaf=3, max_features=0.34, random_state=seed)
    weights = forest.fit(features, values).feature_importances_ + 1e-6
    return weights / np.sqrt(np.mean(weights**2))


class Svr(Member):
    name = "svr"
    title = "Support vector regression"

    @classmethod
    def fit(cls, sites: Sites, values: np.ndarray, settings: MemberSettings) -> Arrays:
        from sklearn.svm import SVR

        mean, spread = standardisation(sites.features)
        if not settings.published:
            spread = spread / _relevance(sites.features, values, settings.seed)
        points = ((sites.features - mean) / spread).astype(float)
        distances, unit = _squared_distances(points, points) / len(mean), values.std()

        values = values / unit  # the solver's tolerance is absolute

        def machine(width: float, penalty: float, rows: np.ndarray) -> Any:
            epsilon = 0.3 / unit if settings.published else 0.1
            kernel = np.exp(-width * distances[np.ix_(rows, rows)])
            return SVR(kernel="precomputed", C=penalty, epsilon=epsilon).fit(kernel, values[rows])

        def error(option: tuple[float, float]) -> float:
            total = 0.0
            for train, test in _inner_splits(len(values), settings.seed):
                kernel = np.exp(-option[0] * distances[np.ix_(test, train)])
                total += ((machine(*option, train).predict(kernel) - values[test]) ** 2).sum()
            return total

        options = itertools.product((0.03, 0.2, 1.0), (1.0, 5.0, 25.0))
        width, penalty = (1.0, 500 / unit) if settings.published else min(options, key=error)
        fitted = machine(width, penalty, np.arange(len(values)))
        return {
            "mean": mean,
            "spread": spread,
            "vectors": points[fitted.support_],
            "coefficients": unit * fitted.dual_coef_[0],
            "terms": np.array([width / len(mean), unit * fitted.intercept_[0]]),
        }

    def predict(self, sites: Sites) -> np.ndarray:
        arrays, (gamma, intercept) = self.arrays, self.arrays["terms"]
        points = ((sites.features - arrays["mean"]) / arrays["spread"]).astype(float)
        kernel = np.exp(-gamma * _squared_distances(points, arrays["vectors"]))
        return kernel @ arrays["coefficients"] + intercept


class Pls(Member):
    name = "pls"
    title = "Partial least squares"

    @classmethod
    def fit(cls, sites: Sites, values: np.ndarray, settings: MemberSettings) -> Arrays:
        mean, spread = standardisation(sites.features)
        points = ((sites.features - mean) / spread).astype(float)
        errors = np.zeros(MOST_COMPONENTS + 1)
        for train, test in _inner_splits(len(values), settings.seed):
            slopes, intercepts = _by_components(points[train], values[train])
            errors += ((points[test] @ slopes + intercepts - values[test, None]) ** 2).sum(axis=0)
        slopes, intercepts = (x[..., errors.argmin()] for x in _by_components(points, values))
        return {
            "slopes": slopes / spread,
            "intercept": np.array(intercepts - mean / spread @ slopes),
        }

    def predict(self, sites: Sites) -> np.ndarray:
        return sites.features @ self.arrays["slopes"] + self.arrays["intercept"]


def _by_components(points: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Slopes and intercepts with 0, 1, 2 and more components."""
    from sklearn.cross_decomposition import PLSRegression

    steps = np.zeros((points.shape[1], MOST_COMPONENTS + 1))
    count = min(MOST_COMPONENTS, np.linalg.matrix_rank(points - points.mean(axis=0), 1e-4))
    if count and np.ptp(values):
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "y residual is constant")
            fitted = PLSRegression(count, scale=False).fit(points, values)
        steps[:, 1 : count + 1] = fitted.x_rotations_ * fitted.y_loadings_
    slopes = steps.cumsum(axis=1)
    return slopes, values.mean() - points.mean(axis=0) @ slopes
