"""Accuracy measures from a confusion matrix, and curves from class probabilities."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """NaN where the bottom is zero."""
    return top / np.where(bottom == 0, np.nan, bottom)


@dataclass(frozen=True)
class Confusion:
    """Rows are labels and columns are mapped classes. The last column counts the unclassified."""

    counts: np.ndarray

    @classmethod
    def tally(cls, truth: np.ndarray, mapped: np.ndarray, class_count: int) -> Confusion:
        """`mapped` is -1 where a pixel is unclassified."""
        width = class_count + 1
        cells = truth.astype(np.int64) * width + mapped % width
        return cls(np.bincount(cells, minlength=class_count * width).reshape(class_count, width))

    @property
    def total(self) -> int:
        return int(self.counts.sum())

    @property
    def unclassified(self) -> int:
        return int(self.counts[:, -1].sum())

    @property
    def correct(self) -> np.ndarray:
        return np.diagonal(self.counts)

    @property
    def labelled(self) -> np.ndarray:
        return self.counts.sum(axis=1)

    @property
    def mapped(self) -> np.ndarray:
        return self.counts[:, :-1].sum(axis=0)

    @property
    def recall(self) -> np.ndarray:
        return ratio(self.correct, self.labelled)

    @property
    def precision(self) -> np.ndarray:
        return ratio(self.correct, self.mapped)

    @property
    def f1(self) -> np.ndarray:
        return np.where(self.labelled, ratio(2 * self.correct, self.labelled + self.mapped), np.nan)

    @property
    def overall_accuracy(self) -> float:
        return float(self.correct.sum() / self.total) if self.total else np.nan

    @property
    def average_accuracy(self) -> float:
        return float(np.nanmean(self.recall)) if self.total else np.nan

    @property
    def chance(self) -> float:
        """The accuracy of a map with the same class shares, placed at random."""
        return float(self.labelled / self.total @ (self.mapped / self.total)) if self.total else 1.0

    @property
    def kappa(self) -> float:
        chance = self.chance
        return (self.overall_accuracy - chance) / (1 - chance) if chance < 1 else np.nan

    def headline(self) -> dict[str, float]:
        return {
            "overall_accuracy": self.overall_accuracy,
            "average_accuracy": self.average_accuracy,
            "kappa": self.kappa,
        }


def accuracy_interval(correct: np.ndarray, groups: np.ndarray, seed: int) -> tuple[float, float]:
    """A 95% bootstrap interval over groups, since the pixels of a polygon are not independent."""
    groups = np.unique(groups, return_inverse=True)[1]
    hits, sizes = np.bincount(groups, correct), np.bincount(groups)
    rng = np.random.default_rng(seed)
    draws = (rng.integers(len(sizes), size=len(sizes)) for _ in range(1000))
    low, high = np.percentile([hits[d].sum() / sizes[d].sum() for d in draws], (2.5, 97.5))
    return float(low), float(high)


@dataclass(frozen=True)
class Curves:
    """One class against the rest, at each probability threshold."""

    false_positive_rate: np.ndarray
    recall: np.ndarray
    precision: np.ndarray

    @classmethod
    def of(cls, is_class: np.ndarray, probability: np.ndarray) -> Curves | None:
        if is_class.all() or not is_class.any():
            return None
        level = np.unique(-probability, return_inverse=True)[1]
        hits, taken = np.bincount(level, is_class).cumsum(), np.bincount(level).cumsum()
        false = taken - hits
        return cls(np.r_[0, false / false[-1]], np.r_[0, hits / hits[-1]], np.r_[1, hits / taken])

    @property
    def roc_area(self) -> float:
        return float(np.diff(self.false_positive_rate) @ (self.recall[1:] + self.recall[:-1]) / 2)

    @property
    def average_precision(self) -> float:
        return float(np.diff(self.recall) @ self.precision[1:])


def r_squared(truth: np.ndarray, predicted: np.ndarray) -> float:
    """1 - SSE/SST, which unlike a squared correlation also punishes bias. NaN for a constant."""
    if np.ptp(truth) == 0:
        return np.nan
    return float(1 - np.mean((predicted - truth) ** 2) / truth.var())


def rmse(truth: np.ndarray, predicted: np.ndarray) -> float:
    return float(np.sqrt(np.mean((predicted - truth) ** 2)))
