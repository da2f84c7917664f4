"""A trained network as a learner, and the classifier that shows it each pixel's surroundings."""

from __future__ import annotations

import importlib.util
from dataclasses import dataclass

import numpy as np

from ..errors import TORCH_MISSING, UserError
from ..nets.catalogue import ENCODED_FEATURES, Shape
from ..nets.history import History
from ..validation.samples import Samples
from .classifier import Classifier
from .learner import Arrays, Learner
from .pieces import pieces_around

FARTHEST = 10  # standard deviations; a glint must not swamp its neighbours


def require_torch() -> None:
    if importlib.util.find_spec("torch") is None:
        raise UserError(TORCH_MISSING)


def standardised(
    features: np.ndarray, valid: np.ndarray, mean: np.ndarray, spread: np.ndarray
) -> np.ndarray:
    """From (features, pixels) to (rows, columns, features), with 0 where there is no data."""
    image = np.subtract(features.T, mean, order="C").reshape(*valid.shape, -1)
    image /= spread
    image[~valid] = 0
    return image.clip(-FARTHEST, FARTHEST, out=image)


class NetworkLearner(Learner):
    """Its arrays are the weights, and the features' `mean` and `spread`."""

    def __init__(
        self,
        arrays: Arrays,
        feature_count: int,
        class_count: int,
        shape: Shape,
        device: str = "auto",
        history: History | None = None,
    ) -> None:
        self.shape, self.device, self.history = shape, device, history
        super().__init__(arrays, feature_count, class_count)

    @property
    def weights(self) -> Arrays:
        return {name: x for name, x in self.arrays.items() if name not in ("mean", "spread")}

    def load(self) -> None:
        require_torch()
        from ..nets.prediction import Predictor
        from ..nets.weights import restore

        self.mean = self.array("mean", np.float32, self.feature_count)
        self.spread = self.array("spread", np.float32, self.feature_count)
        network = restore(self.shape, self.feature_count, self.class_count, self.weights)
        self.predictor = Predictor(network, self.shape, self.device)

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        """For the networks that see single pixels."""
        every = np.ones((features.shape[1], 1), bool)
        image = standardised(features, every, self.mean, self.spread)
        return self.predictor.probabilities(image, every)


@dataclass(frozen=True)
class PatchClassifier(Classifier):
    learner: NetworkLearner

    @property
    def halo(self) -> int:
        return self.learner.shape.halo

    @property
    def held_layers(self) -> int:
        return self.learner.feature_count + 2 * ENCODED_FEATURES + 4 * self.class_count

    def labels_of(self, samples: Samples) -> np.ndarray:
        return self.probabilities_of(samples).argmax(axis=1)

    def probabilities_of(self, samples: Samples) -> np.ndarray:
        """Exactly those that a map would have."""
        shares = np.empty((len(samples), self.class_count))
        for piece in pieces_around(samples):
            wanted = np.zeros(piece.tile[2:], bool)
            wanted[piece.rows, piece.columns] = True
            found = self._shares(*piece.read(self.halo), wanted, piece.tile[:2])
            order = wanted.cumsum().reshape(wanted.shape) - 1
            shares[piece.members] = found[order[piece.rows, piece.columns]]
        return shares

    def _judge(
        self,
        values: np.ndarray,
        valid: np.ndarray,
        wanted: np.ndarray,
        origin: tuple[int, int],
        soft: bool,
    ) -> np.ndarray:
        shares = self._shares(values, valid, wanted, origin)
        return shares if soft else shares.argmax(axis=1)

    def _shares(
        self, values: np.ndarray, valid: np.ndarray, wanted: np.ndarray, origin: tuple[int, int]
    ) -> np.ndarray:
        network = self.learner
        image = standardised(
            self.recipe.of_tile(values, valid), valid, network.mean, network.spread
        )
        return self._in_legend(network.predictor.probabilities(image, wanted, origin))


def classifier_kind(learner: Learner) -> type[Classifier]:
    sees_patches = isinstance(learner, NetworkLearner) and learner.shape.patch > 1
    return PatchClassifier if sees_patches else Classifier
