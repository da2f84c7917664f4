"""Selectors that rest on a random forest's importances: voting, and recursive elimination."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .selector import DEFAULT_KEPT, Plan, Problem, Ranking, Selector

TREES = 100
QUANTILES = 64
VOTERS = 20
FEWEST_IN_PLOT = 30


class Forest:
    """Forests on any subset of a problem's features, with predictions for `tests`."""

    def __init__(self, problem: Problem, seed: int, tests: np.ndarray | None = None) -> None:
        features = problem.features if tests is None else np.vstack([problem.features, tests])
        edges = np.quantile(problem.features, np.arange(1, QUANTILES) / QUANTILES, axis=0).T
        self._levels = np.array(list(map(np.searchsorted, edges, features.T)), np.uint8)
        self._problem, self._rng = problem, np.random.default_rng(seed)
        count = len(problem)
        self._draws = self._rng.multinomial(count, np.full(count, 1 / count), TREES).astype(float)

    def grow(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The importances of the columns, which sum to 1, and the predictions."""
        from .forest_kernel import grow

        target, continuous = self._problem.target, self._problem.continuous
        slots = np.zeros(len(target), np.int64) if continuous else target.astype(np.int64)
        values = target.astype(float) - target.mean() if continuous else np.ones(len(target))
        importances = np.zeros(len(columns))
        votes = np.zeros((self._levels.shape[1] - len(target), slots.max() + 1))
        tried = max(len(columns) // 3 if continuous else math.isqrt(len(columns)), 1)
        seed = int(self._rng.integers(2**62))
        unrecorded = np.empty((0, 3), np.int64), np.empty((0, 0))
        levels = self._levels[columns]
        grow(levels, slots, values, self._draws, tried, seed, importances, votes, *unrecorded)
        predicted = votes[:, 0] / TREES + target.mean() if continuous else votes.argmax(axis=1)
        return importances / (importances.sum() or 1), predicted

    def eliminate(self, step: float, fewest: int) -> Iterator[tuple[np.ndarray, ...]]:
        """Each round's columns and their importances, the best first, and its predictions."""
        columns = np.arange(self._problem.width)
        while True:
            importances, predicted = self.grow(columns)
            order = np.argsort(-importances, kind="stable")
            yield columns[order], importances[order], predicted
            if len(columns) <= fewest:
                return
            columns = columns[order[: max(len(columns) - max(int(step * len(order)), 1), fewest)]]


class ForestVote(Selector):
    """Each plot's forest votes for its most important features. Mean importance breaks ties."""

    name = "forest"
    title = "Forest importance, voted across plots"
    score = "Votes"

    @classmethod
    def rank(cls, problem: Problem, plan: Plan) -> Ranking:
        everything = np.arange(problem.width)
        votes, total = np.zeros(problem.width), np.zeros(problem.width)
        for voter, rows in enumerate(_voters(problem, plan.seed)):
            importances, _ = Forest(problem.rows(rows), plan.seed + voter).grow(everything)
            best = np.argsort(-importances)[: plan.keep or DEFAULT_KEPT]
            votes[best] += importances[best] > 0
            total += importances
        return Ranking.of(np.lexsort((-total, -votes)), votes, plan)


def _voters(problem: Problem, seed: int) -> list[np.ndarray]:
    """The plots or, where most are too small or uniform to learn from, random halves of them."""
    plots = [np.flatnonzero(problem.plots == plot) for plot in np.unique(problem.plots)]
    able = [rows for rows in plots if len(rows) >= FEWEST_IN_PLOT and np.ptp(problem.target[rows])]
    if len(able) >= 3 and sum(map(len, able)) > len(problem) / 2:
        return able
    rng, groups = np.random.default_rng(seed), np.unique(problem.groups)
    halves = (rng.permutation(groups)[: max(len(groups) // 2, 4)] for _ in range(VOTERS))
    return [np.flatnonzero(np.isin(problem.groups, half)) for half in halves]


class Rfe(Selector):
    name = "rfe"
    title = "Recursive elimination (RFE)"
    score = "Importance in its last round, over the mean"

    @classmethod
    def rank(cls, problem: Problem, plan: Plan) -> Ranking:
        order, scores = np.arange(problem.width), np.zeros(problem.width)
        rounds = Forest(problem, plan.seed).eliminate(plan.step, plan.keep or DEFAULT_KEPT)
        for columns, importances, _ in rounds:
            order[: len(columns)], scores[columns] = columns, importances * len(columns)
        return Ranking.of(order, scores, plan)


class Rfecv(Rfe):
    """RFE down to the number of features that cross-validates best, unless a number is given."""

    name = "rfecv"
    title = "Recursive elimination with cross-validation (RFECV)"

    @classmethod
    def rank(cls, problem: Problem, plan: Plan) -> Ranking:
        return super().rank(problem, replace(plan, keep=plan.keep or _best_count(problem, plan)))


def _best_count(problem: Problem, plan: Plan) -> int:
    errors: dict[int, float] = {}
    for train, test in problem.splits(plan.seed):
        forest = Forest(problem.rows(train), plan.seed, problem.features[test])
        for columns, _, predicted in forest.eliminate(plan.step, 1):
            misses = predicted - problem.target[test]
            error = misses @ misses if problem.continuous else np.count_nonzero(misses)
            errors[len(columns)] = errors.get(len(columns), 0) + error
    if not errors:
        return problem.width
    # The curve is flat near its best, so a single round would win by luck.
    counts, curve = np.array(sorted(errors.items())).T
    smoothed = np.convolve(np.pad(curve, 1, "edge"), (1, 2, 1), "valid")
    return int(counts[smoothed.argmin()])
