"""Training and applying the networks that predict a plot's value."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from .catalogue import Schedule
from .devices import choose_device, exclusive
from .loop import Training
from .regressors import REGRESSORS, Gat, composite_loss
from .weights import to_arrays

LAPTOP = Schedule(steps=120, batch=16, rate=2e-3)
PUBLISHED = Schedule(epochs=200, batch=4, rate=1e-4, optimiser="adam", decay=1e-4, anneal=False)
COPIES = 4  # of each plot in one of the study's epochs; one has its soil masked
PREDICTED_AT_ONCE = 64


@dataclass(frozen=True)
class PlotLesson:
    patches: np.ndarray  # standardised, as are the values
    values: np.ndarray
    soil: np.ndarray  # (plots, side, side)
    black: np.ndarray  # a reflectance of zero, once standardised
    augmentations: Sequence[str]

    def draw(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        rows = rng.choice(len(self.values), count, replace=count > len(self.values))
        patches = self.patches[rows]
        for patch, soil in zip(patches, self.soil[rows]):
            if "soil-mask" in self.augmentations and not rng.integers(COPIES):
                np.copyto(patch, self.black, where=soil)
            if "mirror" in self.augmentations and rng.integers(2):
                patch[:] = patch[:, ::-1]
            if "rotation" in self.augmentations:
                patch[:] = np.rot90(patch, int(rng.integers(4)), (1, 2))
        return patches, self.values[rows]


class _PlotTask:
    def __init__(self, lesson: PlotLesson, seed: int, device: torch.device) -> None:
        self._lesson, self._rng, self._device = lesson, np.random.default_rng(seed), device
        self._epoch = 0.0

    def draw(self, batch: int) -> list[Tensor]:
        return [torch.from_numpy(x).to(self._device) for x in self._lesson.draw(batch, self._rng)]

    def loss(self, network: nn.Module, batch: int, everything: bool) -> Tensor:
        patches, truth = self.draw(batch)
        estimates, embeddings = (output.float() for output in network(patches))
        self._epoch += batch / (COPIES * len(self._lesson.values))
        if isinstance(network, Gat):
            return composite_loss(estimates, truth, embeddings, int(self._epoch))
        return nn.functional.mse_loss(estimates, truth)

    def check(self, network: nn.Module, batch: int) -> None:
        """Plots are too few to set some aside for stopping early."""


def fit_regressor(
    kind: str, lesson: PlotLesson, published: bool, seed: int, device: str
) -> dict[str, np.ndarray]:
    schedule, place = PUBLISHED if published else LAPTOP, choose_device(device)
    steps = schedule.steps or schedule.epochs * COPIES * len(lesson.values) // schedule.batch
    task = _PlotTask(lesson, seed, place)
    with exclusive():
        torch.manual_seed(seed)
        network = REGRESSORS[kind](*lesson.patches.shape[1:3])
        training = Training(network, task, schedule, schedule.batch, place, lambda *news: None)
        if published:
            training.optimisers[0].param_groups[0]["betas"] = (0.85, 0.95)
        training.run(steps)
    return to_arrays(network)


def restore_regressor(
    kind: str, bands: int, side: int, arrays: Mapping[str, np.ndarray], device: str
) -> nn.Module:
    with exclusive():  # building one draws random numbers, which would disturb a training
        network = REGRESSORS[kind](bands, side)
    network.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
    return network.to(choose_device(device)).eval()


@torch.no_grad()
def regress(network: nn.Module, patches: np.ndarray) -> np.ndarray:
    place = network.output.weight.device
    with exclusive():
        batches = torch.from_numpy(patches).split(PREDICTED_AT_ONCE)
        return torch.cat([network(batch.to(place))[0] for batch in batches]).cpu().numpy()
