"""A learner together with the features that it was trained on."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..features.layers import WINDOW_GROUPS, group_title
from ..features.recipe import VIEWS, Recipe
from ..nets.catalogue import NETWORKS
from ..validation.samples import Samples
from . import TITLES
from .learner import Learner, softmax


@dataclass(frozen=True)
class Candidate:
    """One way to build a classifier."""

    method: str
    view: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    groups: tuple[str, ...] = ("spectra",)

    @property
    def is_network(self) -> bool:
        return self.method in NETWORKS

    @property
    def uses_context(self) -> bool:
        return NETWORKS[self.method].sees_patches if self.is_network else self.view == "context"

    @property
    def is_spatial(self) -> bool:
        """Whether, on an image, it holds only at the pixel size of its training."""
        return self.uses_context or not WINDOW_GROUPS.isdisjoint(self.groups)

    def per_pixel(self) -> Candidate:
        """What stands in at another pixel size. For a network that is the quickest learner."""
        groups = tuple(group for group in self.groups if group not in WINDOW_GROUPS)
        stand_in = Candidate("lda", "bands", {"shrinkage": None})
        base = stand_in if self.is_network and self.is_spatial else self
        return replace(base, groups=groups or ("spectra",))

    @property
    def features_title(self) -> str:
        groups = " + ".join(map(group_title, self.groups))
        if self.groups == ("spectra",):
            return VIEWS[self.view] or groups
        plain = self.view == "bands" or (self.view == "shapes" and "spectra" not in self.groups)
        return groups if plain else f"{groups}, as {VIEWS[self.view]}"

    @property
    def method_title(self) -> str:
        return TITLES[self.method]

    @property
    def title(self) -> str:
        return f"{self.method_title} on {self.features_title}"


@dataclass(frozen=True)
class Classifier:
    candidate: Candidate
    recipe: Recipe
    learner: Learner | None  # None if a fold left only one class to learn
    known: np.ndarray  # the legend's position for each of the learner's classes
    class_count: int
    sharpness: float = 1.0  # the power that calibrates probabilities

    @property
    def halo(self) -> int:
        return self.recipe.halo

    @property
    def held_layers(self) -> int:
        """How many layers its learner makes of a tile."""
        return 0

    def labels(self, features: np.ndarray) -> np.ndarray:
        if self.learner is None:
            return np.repeat(self.known, features.shape[1])
        return self.known[self.learner.labels(features)]

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        if self.learner is None:
            return self._in_legend(np.ones((features.shape[1], 1)))
        return self._in_legend(self.learner.probabilities(features))

    def _in_legend(self, own: np.ndarray) -> np.ndarray:
        shares = np.zeros((len(own), self.class_count))
        shares[:, self.known] = own
        return shares if self.sharpness == 1 else sharpen(shares, self.sharpness)

    def labels_of(self, samples: Samples) -> np.ndarray:
        return self.labels(self.recipe.of_samples(samples.values))

    def probabilities_of(self, samples: Samples) -> np.ndarray:
        return self.probabilities(self.recipe.of_samples(samples.values))

    def map(
        self, values: np.ndarray, valid: np.ndarray, soft: bool, origin: tuple[int, int] = (0, 0)
    ) -> tuple[np.ndarray, np.ndarray]:
        """A tile's classes and, if `soft`, (classes, rows, columns) of probabilities.

        The input is layers with the halo, around a tile that starts at `origin`. Pixels that are
        not valid get -1 and NaN.
        """
        halo = self.halo
        wanted = valid[halo : valid.shape[0] - halo, halo : valid.shape[1] - halo]
        positions = np.full(wanted.shape, -1, np.int16)
        shares = np.full((self.class_count * soft, *wanted.shape), np.nan, np.float32)
        if wanted.any():
            answer = self._judge(values, valid, wanted, origin, soft)
            positions[wanted] = answer.argmax(axis=1) if soft else answer
            if soft:
                shares[:, wanted] = answer.T
        return positions, shares

    def _judge(
        self,
        values: np.ndarray,
        valid: np.ndarray,
        wanted: np.ndarray,
        origin: tuple[int, int],
        soft: bool,
    ) -> np.ndarray:
        """The wanted pixels' probabilities if `soft`, and otherwise their classes."""
        features = self.recipe.of_tile(values, valid)
        if not wanted.all():
            features = features.compress(wanted.ravel(), axis=1)
        return self.probabilities(features) if soft else self.labels(features)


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
