"""The protocol that every learner follows. One shared test holds them all to it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

Arrays = Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Training:
    features: np.ndarray  # (samples, features), float32
    classes: np.ndarray  # 0 to class_count - 1, each present
    class_weights: np.ndarray
    settings: Mapping[str, Any]
    seed: int
    threads: int = 1

    @property
    def weights(self) -> np.ndarray:
        return self.class_weights[self.classes]


class Learner:
    """`fit` returns plain arrays, and an instance predicts from nothing else.

    So a saved model behaves exactly as it did in validation, and its file needs no pickle.
    Prediction takes (features, pixels) as C-ordered float32.
    """

    name: ClassVar[str]
    title: ClassVar[str]
    settings: ClassVar[tuple[str, ...]]  # fields of `LearnerSettings` that it reads
    search_space: ClassVar[Mapping[str, Sequence[Any]]]

    def __init__(self, arrays: Arrays, feature_count: int, class_count: int) -> None:
        """Raises ValueError or KeyError if the arrays do not fit together."""
        self.arrays = arrays
        self.feature_count = feature_count
        self.class_count = class_count
        self.load()

    @classmethod
    def fit(cls, training: Training) -> Arrays:
        raise NotImplementedError

    def load(self) -> None:
        raise NotImplementedError

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        """(pixels, classes)."""
        raise NotImplementedError

    def labels(self, features: np.ndarray) -> np.ndarray:
        """The most probable class. Override where that can be had more quickly."""
        return self.probabilities(features).argmax(axis=1)

    def array(self, name: str, dtype: type, *shape: int) -> np.ndarray:
        """A stored array, checked against a shape in which -1 means any length."""
        array: np.ndarray = np.array(self.arrays[name], dtype, order="C")
        fits = array.ndim == len(shape) and all(n in (-1, m) for n, m in zip(shape, array.shape))
        if not fits:
            raise ValueError(f"{name} has the shape {array.shape}")
        return array


def standardisation(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Mean and spread of each feature."""
    spread = features.std(axis=0, dtype=np.float64).astype(np.float32)
    mean = features.mean(axis=0, dtype=np.float64).astype(np.float32)
    return mean, np.where(spread > 0, spread, np.float32(1))


def softmax(scores: np.ndarray) -> np.ndarray:
    weights = np.exp(scores - scores.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)
