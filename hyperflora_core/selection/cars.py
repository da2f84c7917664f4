"""Competitive adaptive reweighted sampling (Li et al. 2009)."""

from __future__ import annotations

import numpy as np

from .selector import Plan, Problem, Ranking, Selector

RUNS = 50
SAMPLED_SHARE = 0.9
COMPONENTS = 10  # for one response, and one more for each further one


class Cars(Selector):
    name = "cars"
    title = "CARS"
    score = "Runs survived"

    @classmethod
    def rank(cls, problem: Problem, plan: Plan) -> Ranking:
        features, responses = problem.standardised(), problem.responses()
        rng, width = np.random.default_rng(plan.seed), problem.width
        splits = [] if plan.keep else list(problem.splits(plan.seed))
        alive, survived, weights = np.arange(width), np.zeros(width), np.zeros(width)
        errors: dict[int, float] = {}  # by the size of the subset
        for limit in np.geomspace(width, min(2, width), RUNS).round().astype(int):
            rows = rng.permutation(len(problem))[: max(round(SAMPLED_SHARE * len(problem)), 2)]
            fitted = pls(features[np.ix_(rows, alive)], responses[rows])
            weights[alive] = np.linalg.norm(fitted[-1], axis=1) + 1e-300
            heaviest = alive[np.argsort(-weights[alive], kind="stable")[:limit]]
            chances = weights[heaviest] / weights[heaviest].sum()
            alive = np.unique(rng.choice(heaviest, width, p=chances))
            survived[alive] += 1
            if splits and len(alive) not in errors:
                errors[len(alive)] = _error(features[:, alive], responses, splits)
        # Each subset lies within the one before, so any of them is the head of this order.
        order = np.lexsort((-weights, -survived))
        return Ranking.of(order, survived, plan, min(errors, key=errors.__getitem__, default=width))


def pls(features: np.ndarray, responses: np.ndarray) -> np.ndarray:
    """SIMPLS coefficients (components, features, responses) with 1, 2, ... components."""
    features = features - features.mean(axis=0)
    shared = features.T @ responses
    left, floor = shared.copy(), 1e-16 * (shared**2).sum()
    count = min(COMPONENTS + responses.shape[1] - 1, len(features) - 1, features.shape[1])
    loadings = np.zeros((max(count, 1), features.shape[1]))
    terms = np.zeros((len(loadings), *shared.shape))
    for index in range(count):
        if (left**2).sum() <= floor:
            break
        direction = left @ np.linalg.eigh(left.T @ left)[1][:, -1]
        scores = features @ direction
        terms[index] = np.outer(direction, direction @ shared / (scores @ scores))
        loading = scores @ features
        loading -= loadings @ loading @ loadings
        loadings[index] = loading / np.linalg.norm(loading)
        left -= np.outer(loadings[index], loadings[index] @ left)
    return terms.cumsum(axis=0)


def _error(
    features: np.ndarray, responses: np.ndarray, splits: list[tuple[np.ndarray, np.ndarray]]
) -> float:
    """The cross-validated squared error with the best number of components."""
    errors = []
    for train, test in splits:
        fitted = pls(features[train], responses[train])
        predicted = (features[test] - features[train].mean(axis=0)) @ fitted
        misses = predicted + responses[train].mean(axis=0) - responses[test]
        errors.append((misses**2).sum(axis=(1, 2)))
    return float(min(map(sum, zip(*errors))))
