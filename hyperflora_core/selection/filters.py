"""Selectors that weigh each feature without fitting a model."""

from __future__ import annotations

import numpy as np

from .selector import Plan, Problem, Ranking, Selector

NEIGHBOURS = 10
REFERENCE_SAMPLES = 500


class FTest(Selector):
    """One-way analysis of variance, or the F of a straight line for a measured value."""

    name = "f-test"
    title = "F-test"
    score = "F"

    @classmethod
    def rank(cls, problem: Problem, plan: Plan) -> Ranking:
        basis, strengths, _ = np.linalg.svd(problem.responses(), full_matrices=False)
        basis = basis[:, strengths > 1e-8]
        explained = ((basis.T @ problem.standardised()) ** 2).sum(axis=0) / len(problem)
        freedom = max(basis.shape[1], 1)
        unexplained = (1 - explained).clip(min=1e-12) / max(len(problem) - freedom - 1, 1)
        return Ranking.by_score(explained / freedom / unexplained, plan)


class ReliefF(Selector):
    """Kononenko's ReliefF for classes, and RReliefF for a measured value."""

    name = "relieff"
    title = "ReliefF"
    score = "ReliefF weight"

    @classmethod
    def rank(cls, problem: Problem, plan: Plan) -> Ranking:
        from scipy.spatial.distance import cdist

        scaled = _in_unit_range(problem.features)
        references = np.random.default_rng(plan.seed).permutation(len(problem))[:REFERENCE_SAMPLES]
        distances = cdist(scaled[references], scaled, "cityblock")
        distances[np.arange(len(references)), references] = np.inf
        weigh = _value_weights if problem.continuous else _class_weights
        return Ranking.by_score(weigh(scaled, problem.target, references, distances), plan)


def _in_unit_range(values: np.ndarray) -> np.ndarray:
    span = np.ptp(values, axis=0).astype(float)
    return (values - values.min(axis=0)) / np.where(span > 0, span, 1)


def _class_weights(
    scaled: np.ndarray, classes: np.ndarray, references: np.ndarray, distances: np.ndarray
) -> np.ndarray:
    priors, own = np.bincount(classes) / len(classes), classes[references]
    weights = np.zeros(scaled.shape[1])
    for position in np.flatnonzero(priors):
        members = np.flatnonzero(classes == position)
        nearest = members[np.argsort(distances[:, members], axis=1)[:, :NEIGHBOURS]]
        # In a small class the reference itself is among them, with no difference.
        others = (nearest != references[:, None]).sum(axis=1).clip(min=1)
        gaps = sum(np.abs(scaled[references] - scaled[column]) for column in nearest.T)
        as_miss = priors[position] / (1 - priors[own]).clip(min=1e-12)
        weights += (np.where(own == position, -1, as_miss) / others) @ gaps
    return weights / len(references)


def _value_weights(
    scaled: np.ndarray, target: np.ndarray, references: np.ndarray, distances: np.ndarray
) -> np.ndarray:
    nearest = np.argsort(distances, axis=1)[:, : min(NEIGHBOURS, len(target) - 1)]
    target = _in_unit_range(target)
    unlike = np.abs(target[references, None] - target[nearest])
    shares = unlike / max(unlike.sum(), 1e-12) - (1 - unlike) / max((1 - unlike).sum(), 1e-12)
    gaps = (np.abs(scaled[references] - scaled[column]) for column in nearest.T)
    return np.sum([share @ gap for share, gap in zip(shares.T, gaps)], axis=0)
