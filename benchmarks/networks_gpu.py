"""The networks on an NVIDIA card: agreement with the CPU, repeatability, speed and little memory.

It needs only numpy, scipy and torch, and works on a simulated image of 30 features.
"""

from __future__ import annotations

import timeit
from dataclasses import replace
from functools import partial
from unittest import mock

import numpy as np
import torch
from common import header, row
from scipy import ndimage

from hyperflora_core.nets.catalogue import NETWORKS, Settings
from hyperflora_core.nets.chips import Chips
from hyperflora_core.nets.fitting import Lesson, fit_network
from hyperflora_core.nets.history import History
from hyperflora_core.nets.prediction import Predictor
from hyperflora_core.nets.weights import restore

SIDE, FEATURES, CLASSES, COMPARED = 1000, 30, 6, 128
STEPS = 100
RNG = np.random.default_rng(0)
TRUTH = ndimage.gaussian_filter(RNG.random((CLASSES, SIDE, SIDE)), (0, 8, 8)).argmax(axis=0)
IMAGE = RNG.normal(RNG.normal(0, 0.5, (CLASSES, FEATURES))[TRUTH], 1).astype(np.float32)
LABELLED = np.argwhere(RNG.random((200, 200)) < 0.1) + 200
LESSON = Lesson(
    Chips.of([IMAGE], np.insert(LABELLED, 0, 0, axis=1)),
    TRUTH[tuple(LABELLED.T)],
    *np.split(np.arange(len(LABELLED)), [500]),
)


def train(settings: Settings, steps: int = STEPS) -> tuple[dict[str, np.ndarray], History]:
    return fit_network(LESSON, settings.shape, replace(settings.schedule, steps=steps), 0)


def predictor(settings: Settings, weights: dict[str, np.ndarray], device: str) -> Predictor:
    return Predictor(restore(settings.shape, FEATURES, CLASSES, weights), settings.shape, device)


def corner(mapper: Predictor, side: int = COMPARED) -> np.ndarray:
    halo = mapper.shape.halo
    tile = np.pad(IMAGE[:side, :side], ((halo, halo), (halo, halo), (0, 0)))
    return mapper.probabilities(tile, np.ones((side, side), bool))


def accuracy(shares: np.ndarray) -> str:
    return f"{(shares.argmax(axis=1) == TRUTH[:COMPARED, :COMPARED].ravel()).mean():.3f}"


def agreement(preset: str) -> None:
    header(preset, "step", "megapixel", "accuracy", "same class as CPU", "difference", "repeats")
    for name, network in NETWORKS.items():
        settings = getattr(network, preset)
        (first, _), (weights, history) = train(settings), train(settings)
        card = predictor(settings, weights, "auto")
        ours, theirs = corner(card), corner(predictor(settings, weights, "cpu"))
        row(
            f"`{name}`",
            f"{1000 * history.seconds / STEPS:.0f} ms",
            f"{timeit.timeit(partial(corner, card, SIDE), number=1):.2f} s",
            accuracy(ours),
            f"{(ours.argmax(axis=1) == theirs.argmax(axis=1)).mean():.2%}",
            f"{np.abs(ours - theirs).max():.0e}",
            all(np.array_equal(first[key], weights[key]) for key in weights),
        )


def precisions() -> None:
    header("network", "bfloat16", "float16", "float32")
    for name in ("encoder-cnn", "unet"):
        settings, cells = NETWORKS[name].laptop, []
        for precision in (torch.bfloat16, torch.float16, None):
            with mock.patch("hyperflora_core.nets.loop.half_precision", return_value=precision):
                cells.append(accuracy(corner(predictor(settings, train(settings)[0], "auto"))))
        row(f"`{name}`", *cells)


def little_memory() -> None:
    """This process's allocator is held to half of what training would take."""
    settings = NETWORKS["g2c-conv3d"].published
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    train(settings, 2)
    allowed = torch.cuda.max_memory_reserved() / 2
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(allowed / torch.cuda.mem_get_info()[1])
    weights, history = train(settings)
    card = predictor(settings, weights, "auto")
    corner(card, 500)
    header("memory", "halvings of the batch", "pixels mapped at once", "accuracy")
    row(f"{allowed / 1e6:.0f} MB", history.halvings, card.pixels, accuracy(corner(card)))


if __name__ == "__main__":
    print(torch.cuda.get_device_name(), "with torch", torch.__version__)
    agreement("laptop")
    precisions()
    agreement("published")
    little_memory()
