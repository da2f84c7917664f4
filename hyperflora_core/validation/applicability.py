"""The area of applicability, after Meyer and Pebesma: what is like the training samples."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from .folds import Folds

REFERENCES = 2000
PER_RARE_CLASS = 50
AXES = 30
CHUNK = 512  # pixels whose distances stay in the cache


@dataclass(frozen=True)
class Applicability:
    """Values are (predictors, pixels).

    Distances are measured along the leading axes of the training samples, with all that lies off
    those axes as one more. So they cost little, and an unknown material still stands out.
    """

    mean: np.ndarray
    scale: np.ndarray  # standardises, weighs, and makes the mean distance between samples 1
    axes: np.ndarray  # (axes, predictors)
    references: np.ndarray  # (samples, axes + 1)
    threshold: float

    @classmethod
    def fit(
        cls, values: np.ndarray, weights: np.ndarray, folds: Folds, chosen: np.ndarray
    ) -> Applicability:
        """`chosen` are the samples to keep. Each is measured against those outside its fold."""
        from scipy.spatial.distance import pdist

        spread = values.std(axis=1, dtype=float)
        mean = values.mean(axis=1, dtype=float)
        scale = np.divide(weights, spread, np.zeros(len(spread)), where=spread > 0)
        scaled = (values[:, chosen].T - mean) * scale
        axes = np.linalg.eigh(scaled.T @ scaled)[1].T[::-1][:AXES]
        points = _placed(scaled, axes)
        typical = pdist(points).mean() or 1.0
        points, folds = (points / typical).astype(np.float32), folds.subset(chosen)
        apart = [
            _nearest(points[folds.testing([fold])], points[folds.training([fold])])
            for fold in range(len(folds))
            if len(folds.training([fold])) and len(folds.testing([fold]))
        ]
        indices = np.concatenate(apart or [_nearest(points[::2], points[1::2])])
        low, high = np.percentile(indices, (25, 75))
        threshold = float(min(high + 1.5 * (high - low), indices.max()))
        mean, scale, axes = (np.array(x, np.float32) for x in (mean, scale / typical, axes))
        return cls(mean, scale, axes, points, threshold)

    @classmethod
    def stored(cls, arrays: Mapping[str, np.ndarray], predictors: int) -> Applicability:
        """Raises ValueError, TypeError or KeyError if the arrays do not fit together."""
        shapes = {"mean": (predictors,), "scale": (predictors,), "axes": (-1, predictors)}
        mean, scale, axes = (arrays[k].astype(np.float32).reshape(x) for k, x in shapes.items())
        references = arrays["references"].astype(np.float32).reshape(-1, len(axes) + 1)
        return cls(mean, scale, axes, references, float(arrays["threshold"]))

    def dissimilarity(self, values: np.ndarray) -> np.ndarray:
        """The distance to the nearest training sample, over the mean distance between them."""
        return _nearest(_placed((values.T - self.mean) * self.scale, self.axes), self.references)

    def layers(self, image: np.ndarray, valid: np.ndarray) -> np.ndarray:
        """1 outside the area and 0 inside, then the index, for (predictors, rows, columns)."""
        index = self.dissimilarity(image.reshape(len(image), -1)).reshape(valid.shape)
        return np.where(valid, np.array([index > self.threshold, index], np.float32), np.nan)


def for_classes(values: np.ndarray, classes: np.ndarray, folds: Folds, seed: int) -> Applicability:
    """A predictor weighs by its correlation with the classes, whatever the learner."""
    counts = np.bincount(classes)
    centred = values - values.mean(axis=1, keepdims=True, dtype=float)
    sums = np.array([np.bincount(classes, row) for row in centred])
    between, total = (sums**2 / counts.clip(min=1)).sum(axis=1), (centred**2).sum(axis=1)
    shares = np.maximum(REFERENCES / len(classes), PER_RARE_CLASS / counts.clip(min=1))
    chosen = np.random.default_rng(seed).random(len(classes)) < shares[classes]
    return Applicability.fit(values, np.sqrt(between / total.clip(min=1e-30)), folds, chosen)


def for_values(predictors: np.ndarray, values: np.ndarray, folds: Folds) -> Applicability:
    """A predictor weighs by its correlation with a measured value."""
    centred, target = (
        predictors - predictors.mean(axis=1, keepdims=True, dtype=float),
        values - values.mean(),
    )
    lengths = np.linalg.norm(centred, axis=1) * np.linalg.norm(target)
    weights = np.abs(centred @ target) / lengths.clip(min=1e-30)
    return Applicability.fit(predictors, weights, folds, np.ones(len(values), bool))


def _placed(scaled: np.ndarray, axes: np.ndarray) -> np.ndarray:
    along = scaled @ axes.T
    return np.column_stack([along, np.linalg.norm(scaled - along @ axes, axis=1)])


def _nearest(points: np.ndarray, references: np.ndarray) -> np.ndarray:
    halves, nearest = (references**2).sum(axis=1) / 2, np.empty(len(points), int)
    # The constant column brings the references' lengths into the one matrix product.
    against = np.column_stack([references, -halves]).T
    extended = np.pad(points, ((0, 0), (0, 1)), constant_values=1)
    for start in range(0, len(points), CHUNK):
        nearest[start : start + CHUNK] = (extended[start : start + CHUNK] @ against).argmax(axis=1)
    return np.linalg.norm(points - references[nearest], axis=1)
