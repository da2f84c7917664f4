"""How well a fusion does on plots that neither its members nor its weights have seen."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..validation.folds import Folds
from .fusion import CENTRE, Fusion, weighted_median

LEVELS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.68, 0.8, 0.9, 0.95, 0.99)
MOST_COMBINED = 7  # members; beyond that their combinations are too many to list


@dataclass(frozen=True)
class Tested:
    mean: np.ndarray
    median: np.ndarray
    reaches: np.ndarray  # (levels, plots): half the width of each interval


@dataclass(frozen=True)
class Evidence:
    """`table[k, i]` is what members that saw neither fold k nor plot i's fold predict around i."""

    table: np.ndarray  # (folds, plots, members, 9)
    truth: np.ndarray
    folds: Folds
    seed: int

    @property
    def observations(self) -> np.ndarray:
        return self.table[self.folds.fold_of, np.arange(len(self.truth))]

    @property
    def predictions(self) -> np.ndarray:
        """(plots, members)."""
        return self.observations[:, :, CENTRE]

    def only(self, members: Sequence[int]) -> Evidence:
        return replace(self, table=self.table[:, :, list(members)])

    def combinations(self) -> Iterator[tuple[int, ...]]:
        """Of two members or more."""
        count = self.table.shape[2]
        for size in range(2, count + 1) if count <= MOST_COMBINED else ():
            yield from itertools.combinations(range(count), size)

    def fusion(self, rule: str) -> Fusion:
        """For the map, from all plots."""
        return Fusion.fit(rule, self.observations, self.truth, self.seed)

    def test(self, rule: str, levels: Sequence[float] = LEVELS) -> Tested:
        count = len(self.truth)
        tested = Tested(np.empty(count), np.empty(count), np.empty((len(levels), count)))
        for fold, seen in enumerate(self.table):
            train, test = self.folds.training([fold]), self.folds.testing([fold])
            fusion = Fusion.fit(rule, seen[train], self.truth[train], self.seed)
            fused = fusion(seen[test])
            tested.mean[test] = fused.mean
            tested.median[test] = weighted_median(seen[test, :, CENTRE], fused.weights)
            tested.reaches[:, test] = np.outer(list(map(fusion.reach, levels)), fused.scale)
        return tested
