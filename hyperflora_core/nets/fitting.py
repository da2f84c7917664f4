"""Training a network to label pixels."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from .batches import UNLABELLED, Batch, Batches, labelled_side
from .catalogue import Schedule, Shape
from .chips import Chips
from .devices import choose_device, exclusive
from .history import History
from .loop import SMALLEST_BATCH, Training
from .losses import cross_entropy, segmentation_loss
from .weights import build, inherit, to_arrays

INNER_BATCHES = 3
INNER_PATCHES = 256  # where a batch is a few patches with one label each


@dataclass(frozen=True)
class Lesson:
    chips: Chips
    classes: np.ndarray  # of the chips' samples: 0 to class_count - 1, each present
    inner: np.ndarray  # the samples that decide when to stop
    apart: np.ndarray  # those that train meanwhile
    balance: bool = False
    # Weights to start from, and each class's position among their classes, or -1.
    start: tuple[Mapping[str, np.ndarray], np.ndarray] | None = None


class _PixelTask:
    def __init__(
        self, lesson: Lesson, shape: Shape, schedule: Schedule, seed: int, device: torch.device
    ) -> None:
        rng, side = np.random.default_rng(seed), labelled_side(lesson.chips, shape, schedule)

        def batches(keep: np.ndarray, augmentations: tuple[str, ...]) -> Batches:
            chips, classes = lesson.chips.subset(keep), lesson.classes[keep]
            return Batches(chips, classes, shape, side, augmentations, schedule.noise, rng)

        self.everything = batches(np.arange(len(lesson.classes)), schedule.augmentations)
        self.apart = batches(lesson.apart, schedule.augmentations)
        fitting = schedule.batch_pixels // self.everything.size**2
        self.batch = max(schedule.batch or fitting, SMALLEST_BATCH)
        self.inner = None
        if len(lesson.inner):
            count = INNER_PATCHES if schedule.batch and side == 1 else INNER_BATCHES * self.batch
            self.inner = batches(lesson.inner, ("crops",)).draw(count)
        self.criterion = segmentation_loss if shape.segments else cross_entropy
        self.device, self.balance, self.smoothing = device, lesson.balance, schedule.smoothing
        self.seen = np.ones(lesson.classes.max() + 1)

    def _scores(self, network: nn.Module, batch: Batch) -> tuple[Tensor, Tensor]:
        crops = torch.from_numpy(batch.crops).to(self.device).permute(0, 3, 1, 2)
        labels = torch.from_numpy(batch.labels).to(self.device)
        labelled = labels != UNLABELLED
        return network(crops).permute(0, 2, 3, 1)[labelled].float(), labels[labelled]

    def _loss(self, scores: Tensor, labels: Tensor) -> Tensor:
        weights = 1 / self.seen if self.balance else np.ones_like(self.seen)
        return self.criterion(scores, labels, scores.new_tensor(weights), self.smoothing)

    def loss(self, network: nn.Module, batch: int, everything: bool) -> Tensor:
        drawn = (self.everything if everything else self.apart).draw(batch)
        # Crops bring other classes along, so only a count of what was seen gives the balance.
        self.seen += np.bincount(drawn.labels[drawn.labels >= 0], minlength=len(self.seen))
        return self._loss(*self._scores(network, drawn))

    def check(self, network: nn.Module, batch: int) -> tuple[float, float] | None:
        if self.inner is None:
            return None
        crops, truth = self.inner
        parts = [
            Batch(crops[i : i + batch], truth[i : i + batch]) for i in range(0, len(crops), batch)
        ]
        scores, labels = map(torch.cat, zip(*(self._scores(network, part) for part in parts)))
        return self._loss(scores, labels).item(), (scores.argmax(1) == labels).float().mean().item()


def fit_network(
    lesson: Lesson,
    shape: Shape,
    schedule: Schedule,
    seed: int,
    *,
    device: str = "auto",
    seconds: float = math.inf,
    tell: Callable[[float, float], None] = lambda share, loss: None,
) -> tuple[dict[str, np.ndarray], History]:
    place = choose_device(device)
    task = _PixelTask(lesson, shape, schedule, seed, place)
    # An epoch has a patch for each label or, for U-Net, windows that overlap by seven eighths.
    patches = (1 / lesson.chips.crowding(task.everything.side // 8)).sum()
    steps = schedule.steps or schedule.epochs * math.ceil(patches / task.batch)
    with exclusive():
        torch.manual_seed(seed)
        network = build(shape, lesson.chips.pixels.shape[1], int(lesson.classes.max()) + 1)
        if lesson.start:
            inherit(network, *lesson.start)
        history = Training(network, task, schedule, task.batch, place, tell).run(steps, seconds)
    return to_arrays(network), history
