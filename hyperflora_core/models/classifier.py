"""A learner together with the features that it was trained on."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..features.recipe import VIEWS, Recipe
from . import LEARNERS
from .learner import Learner, Training, softmax


@dataclass(frozen=True)
class Candidate:
    """One way to build a classifier."""

    method: str
    view: str
    settings: Mapping[str, Any] = field(default_factory=dict)

    @property
    def uses_context(self) -> bool:
        return self.view == "context"

    @property
    def title(self) -> str:
        return f"{LEARNERS[self.method].title} on {VIEWS[self.view]}"


@dataclass(frozen=True)
class Classifier:
    candidate: Candidate
    recipe: Recipe
    learner: Learner | None  # None if a fold left only one class to learn
    known: np.ndarray  # the legend's position for each of the learner's classes
    class_count: int
    sharpness: float = 1.0  # the power that calibrates probabilities

    def labels(self, features: np.ndarray) -> np.ndarray:
        if self.learner is None:
            return np.repeat(self.known, features.shape[1])
        return self.known[self.learner.labels(features)]

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        shares = np.zeros((features.shape[1], self.class_count))
        shares[:, self.known] = self.learner.probabilities(features) if self.learner else 1
        return shares if self.sharpness == 1 else sharpen(shares, self.sharpness)

    def map(
        self, values: np.ndarray, valid: np.ndarray, soft: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """A tile's classes and, if `soft`, (classes, rows, columns) of probabilities.

        The input has the recipe's halo. Pixels that are not valid get -1 and NaN.
        """
        halo = self.recipe.halo
        wanted = valid[halo : valid.shape[0] - halo, halo : valid.shape[1] - halo]
        positions = np.full(wanted.shape, -1, np.int16)
        shares = np.full((self.class_count * soft, *wanted.shape), np.nan, np.float32)
        if wanted.any():
            features = self.recipe.of_tile(values, valid)
            if not wanted.all():
                features = features.compress(wanted.ravel(), axis=1)
            if soft:
                probabilities = self.probabilities(features)
                positions[wanted], shares[:, wanted] = probabilities.argmax(axis=1), probabilities.T
            else:
                positions[wanted] = self.labels(features)
        return positions, shares


@dataclass(frozen=True)
class Fitter:
    """Fits everything, the features' projection included, on the samples that it is given."""

    scales: tuple[float, ...]
    class_count: int
    balance: bool
    seed: int

    def fit(
        self, candidate: Candidate, values: np.ndarray, classes: np.ndarray, threads: int = 1
    ) -> Classifier:
        known, classes, counts = np.unique(classes, return_inverse=True, return_counts=True)
        if len(known) < 2:
            return Classifier(candidate, Recipe(), None, np.r_[known, 0][:1], self.class_count)
        recipe = Recipe.fit(candidate.view, values, self.scales)
        features = recipe.of_samples(values).T
        weights = counts.mean() / counts if self.balance else np.ones(len(known))
        kind = LEARNERS[candidate.method]
        arrays = kind.fit(
            Training(features, classes, weights, candidate.settings, self.seed, threads)
        )
        learner = kind(arrays, features.shape[1], len(known))
        return Classifier(candidate, recipe, learner, known, self.class_count)


def sharpen(probabilities: np.ndarray, power: float) -> np.ndarray:
    return softmax(power * np.log(np.maximum(probabilities, 1e-300)))


def fit_sharpness(probabilities: np.ndarray, classes: np.ndarray) -> float:
    """The power that gives held-out probabilities the best Brier score. It changes no label."""
    truth = np.eye(probabilities.shape[1])[classes]
    powers = 2.0 ** np.arange(-6, 2.1, 0.25)
    errors = np.array([((sharpen(probabilities, power) - truth) ** 2).mean() for power in powers])
    # Among powers that do equally well, as when no pixel is wrong, change the least.
    good = powers[errors <= errors.min() + 1e-5]
    return float(good[np.abs(np.log(good)).argmin()])
