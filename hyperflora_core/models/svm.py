"""Support vector machine: trained by scikit-learn, evaluated as matrix products."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from .learner import Arrays, Learner, Training, standardisation

CHUNK = 512  # pixels whose kernel values stay in cache
STEEPNESS = 2.0  # of the step from a margin to odds; the classifier calibrates the result


class Svm(Learner):
    name = "svm"
    title = "Support vector machine (SVM)"
    settings = ("svm_kernel", "svm_c", "svm_gamma", "svm_width")
    search_space = {"svm_c": (1, 10, 100, 1000), "svm_gamma": (None, 0.0003, 0.001, 0.003, 0.03)}

    @classmethod
    def fit(cls, training: Training) -> Arrays:
        from sklearn.svm import SVC

        settings = training.settings
        mean, spread = standardisation(training.features)
        gamma = settings["svm_gamma"] or 1 / (settings["svm_width"] * len(mean))
        machine = SVC(
            kernel=settings["svm_kernel"],
            C=settings["svm_c"],
            gamma=gamma,
            class_weight=dict(enumerate(training.class_weights)),
        ).fit((training.features - mean) / spread, training.classes)
        # scikit-learn flips the signs when there are only two classes.
        sign = -1 if len(training.class_weights) == 2 else 1
        return {
            "mean": mean,
            "spread": spread,
            "gamma": np.array([gamma if settings["svm_kernel"] == "rbf" else 0.0]),
            "vectors": machine.support_vectors_.astype(np.float32),
            "vectors_per_class": machine.n_support_,
            "coefficients": sign * machine.dual_coef_,
            "intercepts": sign * machine.intercept_,
        }

    def load(self) -> None:
        features, classes = self.feature_count, self.class_count
        self._mean = self.array("mean", np.float32, features)[:, None]
        self._spread = self.array("spread", np.float32, features)[:, None]
        self._gamma = float(self.array("gamma", float, 1)[0])
        vectors = self.array("vectors", np.float64, -1, features)
        coefficients = self.array("coefficients", np.float32, classes - 1, len(vectors))
        ends = self.array("vectors_per_class", int, classes).cumsum()
        self._own = [slice(start, end) for start, end in zip([0, *ends], ends)]
        self._coefficients = [np.ascontiguousarray(coefficients[:, own]) for own in self._own]
        self._first, self._second = np.triu_indices(classes, 1)
        self._intercepts = self.array("intercepts", np.float32, len(self._first))[:, None]
        # Two more columns make one product give all of -gamma * |vector - pixel|^2.
        lengths = (vectors**2).sum(axis=1)
        radial = self._gamma * np.column_stack([2 * vectors, -lengths, -np.ones(len(vectors))])
        self._vectors = (radial if self._gamma else vectors).astype(np.float32)
        self._linear = None if self._gamma else self._pair_sums(vectors)
        winners = np.eye(classes, dtype=np.float32)
        self._as_first, self._as_second = winners[:, self._first], winners[:, self._second]

    def _pair_sums(self, kernel: np.ndarray) -> np.ndarray:
        sums = np.stack(
            [weights @ kernel[own] for weights, own in zip(self._coefficients, self._own)]
        )
        return sums[self._first, self._second - 1] + sums[self._second, self._first]

    def _margins(self, features: np.ndarray) -> Iterator[np.ndarray]:
        """(pairs of classes, pixels), positive for the first of a pair, chunk by chunk."""
        for start in range(0, features.shape[1], CHUNK):
            pixels = (features[:, start : start + CHUNK] - self._mean) / self._spread
            if self._linear is not None:
                yield self._linear @ pixels + self._intercepts
                continue
            lengths = np.einsum("fp,fp->p", pixels, pixels)
            kernel = self._vectors @ np.vstack([pixels, np.ones_like(lengths), lengths])
            # Far smaller values are subnormal in float32, which slows everything tenfold.
            np.exp(np.maximum(kernel, -60, out=kernel), out=kernel)
            yield self._pair_sums(kernel) + self._intercepts

    def _winners(self, margins: np.ndarray) -> np.ndarray:
        wins = (margins > 0).astype(np.float32)
        return (self._as_first @ wins + self._as_second @ (1 - wins)).argmax(axis=0)

    def labels(self, features: np.ndarray) -> np.ndarray:
        return np.concatenate([self._winners(margins) for margins in self._margins(features)])

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        return np.concatenate([self._couple(margins) for margins in self._margins(features)])

    def _couple(self, margins: np.ndarray) -> np.ndarray:
        """Pairwise odds joined by Price's rule; the vote's winner gets the highest share."""
        odds = np.exp(np.clip(STEEPNESS * margins, -30, 30))
        shares = 1 / (1 + self._as_first @ (1 / odds) + self._as_second @ odds).T.astype(float)
        shares[np.arange(len(shares)), self._winners(margins)] = shares.max(axis=1) * 1.001
        return shares / shares.sum(axis=1, keepdims=True)
