"""K nearest neighbours among the standardised training pixels."""

from __future__ import annotations

import numpy as np

from .learner import Arrays, Learner, Training, standardisation


class NearestNeighbours(Learner):
    name = "knn"
    title = "K nearest neighbours (KNN)"
    settings = ("neighbours", "neighbour_weights")
    search_space = {
        "neighbours": (1, 3, 5, 9, 15, 25),
        "neighbour_weights": ("distance", "uniform"),
    }

    @classmethod
    def fit(cls, training: Training) -> Arrays:
        mean, spread = standardisation(training.features)
        return {
            "mean": mean,
            "spread": spread,
            "samples": (training.features - mean) / spread,
            "classes": training.classes,
            "class_weights": training.class_weights,
            "neighbours": np.array([min(training.settings["neighbours"], len(training.classes))]),
            "by_distance": np.array([training.settings["neighbour_weights"] == "distance"]),
        }

    def load(self) -> None:
        from sklearn.neighbors import NearestNeighbors

        self._mean = self.array("mean", np.float32, self.feature_count)
        self._spread = self.array("spread", np.float32, self.feature_count)
        samples = self.array("samples", np.float32, -1, self.feature_count)
        weights = self.array("class_weights", float, self.class_count)
        self._ballots = np.diag(weights)[self.array("classes", int, len(samples))]
        self._by_distance = self.array("by_distance", bool, 1)[0]
        count = int(self.array("neighbours", int, 1)[0])
        self._search = NearestNeighbors(n_neighbors=count, algorithm="brute").fit(samples)

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        pixels = np.ascontiguousarray((features.T - self._mean) / self._spread)
        distances, nearest = self._search.kneighbors(pixels)
        weights = 1 / np.maximum(distances, 1e-9) if self._by_distance else np.ones_like(distances)
        votes = np.zeros((len(pixels), self.class_count))
        for neighbour, weight in zip(nearest.T, weights.T):
            votes += self._ballots[neighbour] * weight[:, None]
        return votes / votes.sum(axis=1, keepdims=True)
