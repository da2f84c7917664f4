"""Linear discriminant analysis with a shrunken covariance, which suits few samples."""

from __future__ import annotations

import numpy as np

from .learner import Arrays, Learner, Training, softmax, standardisation


class ShrinkageLda(Learner):
    name = "lda"
    title = "Shrinkage LDA"
    settings = ("shrinkage",)
    search_space = {"shrinkage": (None, 1e-5, 1e-4, 0.001, 0.01, 0.1, 0.3)}

    @classmethod
    def fit(cls, training: Training) -> Arrays:
        from sklearn.covariance import ledoit_wolf_shrinkage, shrunk_covariance

        features, classes = training.features.astype(float), training.classes
        counts = np.bincount(classes)
        means = np.array([features[classes == index].mean(axis=0) for index in range(len(counts))])
        centre = features.mean(axis=0)
        _, spread = standardisation(features - means[classes])
        residuals, means = (features - means[classes]) / spread, (means - centre) / spread
        shrinkage = training.settings["shrinkage"]
        if shrinkage is None:
            shrinkage = ledoit_wolf_shrinkage(residuals, assume_centered=True)
        covariance = shrunk_covariance(residuals.T @ residuals / len(classes), float(shrinkage))
        weights = np.linalg.solve(covariance + 1e-9 * np.eye(len(covariance)), means.T).T
        priors = counts * training.class_weights
        offsets = np.log(priors / priors.sum()) - 0.5 * (weights * means).sum(axis=1)
        return {"centre": centre, "weights": weights / spread, "offsets": offsets}

    def load(self) -> None:
        self._centre = self.array("centre", np.float32, self.feature_count)[:, None]
        self._weights = self.array("weights", np.float32, self.class_count, self.feature_count)
        self._offsets = self.array("offsets", np.float32, self.class_count)

    def _scores(self, features: np.ndarray) -> np.ndarray:
        return (self._weights @ (features - self._centre)).T + self._offsets

    def labels(self, features: np.ndarray) -> np.ndarray:
        return self._scores(features).argmax(axis=1)

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        return softmax(self._scores(features).astype(float))
