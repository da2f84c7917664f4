"""The protocol that every selector follows. One shared test holds them all to it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from ..validation.folds import grouped_folds, thinned

DEFAULT_KEPT = 20
INNER_FOLDS = 5
MOST_SAMPLES = 3000


@dataclass(frozen=True)
class Plan:
    selector: str
    keep: int | None = None  # None leaves the number to the selector
    step: float = 0.1  # the share that a round of elimination removes, but at least one
    seed: int = 0


@dataclass(frozen=True)
class Problem:
    features: np.ndarray  # (samples, features), all finite
    target: np.ndarray  # floats are a measured value, and integers are classes
    groups: np.ndarray  # samples of a group are held out together
    plots: np.ndarray  # the places that vote
    families: np.ndarray  # each feature's group, such as "spectra"

    def __len__(self) -> int:
        return len(self.target)

    @property
    def width(self) -> int:
        return self.features.shape[1]

    @property
    def continuous(self) -> bool:
        return self.target.dtype.kind == "f"

    def rows(self, rows: np.ndarray) -> Problem:
        parts = (self.features, self.target, self.groups, self.plots)
        features, target, groups, plots = (part[rows] for part in parts)
        return Problem(features, target, groups, plots, self.families)

    def columns(self, columns: np.ndarray) -> Problem:
        return replace(self, features=self.features[:, columns], families=self.families[columns])

    def thinned(self) -> Problem:
        """More samples than this change a ranking little and cost much."""
        strata = np.zeros(len(self), int) if self.continuous else self.target
        return self.rows(thinned(strata, MOST_SAMPLES, 0))

    def standardised(self) -> np.ndarray:
        return _standardised(self.features)

    def responses(self) -> np.ndarray:
        """(samples, outputs), centred: the value in unit variance, or a column for each class."""
        if self.continuous:
            return _standardised(self.target[:, None])
        members = self.target[:, None] == np.unique(self.target)
        return members - members.mean(axis=0)

    def splits(self, seed: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Training and test rows, for a selector that cross-validates its own choice."""
        folds = grouped_folds(self.target, self.groups, INNER_FOLDS, seed)
        if not len(folds):
            folds = grouped_folds(self.target, np.arange(len(self)), INNER_FOLDS, seed)
        for fold in range(len(folds)):
            yield folds.training([fold]), folds.testing([fold])


@dataclass(frozen=True)
class Ranking:
    order: np.ndarray  # every feature, the best first
    scores: np.ndarray  # by feature
    count: int  # how many are kept

    @classmethod
    def by_score(cls, scores: np.ndarray, plan: Plan) -> Ranking:
        return cls.of(np.argsort(-scores, kind="stable"), scores, plan)

    @classmethod
    def of(
        cls, order: np.ndarray, scores: np.ndarray, plan: Plan, own_count: int = DEFAULT_KEPT
    ) -> Ranking:
        return cls(order, scores, min(plan.keep or own_count, len(order)))

    @property
    def kept(self) -> np.ndarray:
        return np.sort(self.order[: self.count])


class Selector:
    name: ClassVar[str]
    title: ClassVar[str]
    score: ClassVar[str]  # what its scores are

    @classmethod
    def rank(cls, problem: Problem, plan: Plan) -> Ranking:
        raise NotImplementedError


def _standardised(values: np.ndarray) -> np.ndarray:
    centred = values - values.mean(axis=0, dtype=float)
    centred[:, np.ptp(values, axis=0) == 0] = 0
    spread = centred.std(axis=0)
    return centred / np.where(spread > 0, spread, 1)
