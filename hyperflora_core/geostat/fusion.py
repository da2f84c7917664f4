"""Weights for the members of an ensemble, and the intervals around their weighted mean.

Observations are (places, members, 9): each member's 3 x 3 predictions around a place.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

# Saved QGIS workflows hold a rule's position, so a new one goes at the end.
RULES = {
    "anchored": "Helmert, anchored in held-out error",
    "helmert": "Helmert as published",
    "mean": "Equal weights",
}
CENTRE = 4
RESAMPLES = 100
MOST_SWAY = 2.0  # the factor by which Helmert may raise or lower an anchored weight


class Fused(NamedTuple):
    mean: np.ndarray
    weights: np.ndarray  # (places, members)
    scale: np.ndarray  # of the error that is to be expected


def stacking_weights(errors: np.ndarray, seed: int) -> np.ndarray:
    """The blend with the least error, from (plots, members). One that adds nothing gets nothing.

    Members err alike, so the best blend of one sample is erratic. This is the mean over resamples.
    """
    from scipy.optimize import nnls

    if not errors.any():
        return np.full(errors.shape[1], 1 / errors.shape[1])
    scaled, rng = errors / np.linalg.norm(errors, axis=0).mean(), np.random.default_rng(seed)
    wanted = np.r_[np.zeros(len(errors)), 1]
    blends = []
    for rows in rng.integers(len(errors), size=(RESAMPLES, len(errors))):
        # The last row asks for a sum near 1. Scaling that to 1 gives the constrained optimum.
        blend = nnls(np.vstack([scaled[rows], np.ones(errors.shape[1])]), wanted)[0]
        blends.append(blend / blend.sum())
    return np.mean(blends, axis=0)


@dataclass(frozen=True)
class Fusion:
    rule: str
    anchors: np.ndarray  # each member's weight by its held-out error
    usual: np.ndarray  # its typical Helmert weight at the plots
    mean_square: float = 0.0  # of the held-out errors
    scores: np.ndarray | None = None  # held-out errors over their scale, rising

    @classmethod
    def without_plots(cls, rule: str, members: int) -> Fusion:
        return cls(rule, np.full(members, 1 / members), np.full(members, 1 / members))

    @classmethod
    def fit(cls, rule: str, observations: np.ndarray, truth: np.ndarray, seed: int) -> Fusion:
        """The observations must come from members that never saw these plots."""
        from .helmert import helmert_weights

        anchors = stacking_weights(observations[:, :, CENTRE] - truth[:, None], seed)
        usual = np.exp(np.median(np.log(helmert_weights(observations)), axis=0))
        errors = cls(rule, anchors, usual)(observations).mean - truth
        scaled = cls(rule, anchors, usual, float(np.mean(errors**2)))
        scores = np.abs(errors) / scaled(observations).scale.clip(min=1e-300)
        return cls(rule, anchors, usual, scaled.mean_square, np.sort(scores))

    def _weights(self, observations: np.ndarray) -> np.ndarray:
        from .helmert import helmert_weights

        if self.rule == "mean":
            return np.full(observations.shape[:2], 1 / observations.shape[1])
        local = helmert_weights(observations)
        if self.rule == "helmert":
            return local
        weights = self.anchors * np.sqrt(local / self.usual).clip(1 / MOST_SWAY, MOST_SWAY)
        return weights / weights.sum(axis=1, keepdims=True)

    def __call__(self, observations: np.ndarray) -> Fused:
        weights, own = self._weights(observations), observations[:, :, CENTRE]
        mean = (weights * own).sum(axis=1)
        # Where the members disagree, the fusion is less sure.
        disagreement = (weights * (own - mean[:, None]) ** 2).sum(axis=1)
        return Fused(mean, weights, np.sqrt(self.mean_square + disagreement))

    def with_reach(self, observations: np.ndarray, level: float) -> Fused:
        """With half the width of the interval for its scale."""
        fused = self(observations)
        return fused._replace(scale=fused.scale * self.reach(level))

    def reach(self, level: float) -> float:
        """The interval at this level is the mean plus or minus this many scales (conformal).

        With too few plots for the level, the largest error is stretched as a normal one would be.
        """
        from scipy.special import ndtri

        if self.scores is None:
            return np.nan
        count = len(self.scores)
        rank = int(np.ceil(level * (count + 1) - 1e-9))
        if rank <= count:
            return float(self.scores[rank - 1])
        return float(
            self.scores[-1] * ndtri((1 + level) / 2) / ndtri((1 + count / (count + 1)) / 2)
        )


@dataclass(frozen=True)
class AmongPlots:
    """Where plots are clustered, the cells among them deserve other weights than those far away.

    `fusion` was tested at the first of `distances` from the nearest plot, and the map's own at
    the second.
    """

    fusion: Fusion
    positions: np.ndarray
    distances: tuple[float, float]

    def blended(
        self, far: Fused, observations: np.ndarray, points: np.ndarray, level: float
    ) -> Fused:
        from scipy.spatial import KDTree

        share = np.interp(KDTree(self.positions).query(points)[0], self.distances, (1, 0))
        near = self.fusion.with_reach(observations, level)
        return Fused(*((share * a.T + (1 - share) * b.T).T for a, b in zip(near, far)))


def weighted_median(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Along the last axis. Where the weight splits evenly between two values, their mean."""
    order = np.argsort(values, axis=-1)
    ordered, total = (
        np.take_along_axis(values, order, -1),
        np.take_along_axis(weights, order, -1).cumsum(-1),
    )
    sides = [(total >= half).argmax(axis=-1)[..., None] for half in (0.5 - 1e-9, 0.5 + 1e-9)]
    return np.mean([np.take_along_axis(ordered, side, -1)[..., 0] for side in sides], axis=0)


def neighbourhoods(maps: np.ndarray) -> np.ndarray:
    """Observations, row by row, from (members, rows, columns) with a halo of one."""
    windows = np.lib.stride_tricks.sliding_window_view(maps, (3, 3), axis=(1, 2))
    return windows.transpose(1, 2, 0, 3, 4).reshape(-1, len(maps), 9)
