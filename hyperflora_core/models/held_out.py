"""Held-out predictions, and which wavelengths they depend on."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..features.layers import Layers
from ..feedback import Feedback
from ..parallel import Answer, Item, map_threads
from ..validation.folds import Folds
from ..validation.metrics import Confusion
from ..validation.samples import Samples
from .classifier import Candidate, Classifier
from .fitter import Fitter
from .learner import standardisation

IMPORTANCE_REGIONS = 16
IMPORTANCE_PIXELS = 600  # per fold


@dataclass(frozen=True)
class HeldOut:
    """Each tested sample as judged by a model that never saw its fold."""

    tested: np.ndarray
    truth: np.ndarray
    probabilities: np.ndarray
    importance: np.ndarray | None  # accuracy lost per region of `regions`

    @property
    def mapped(self) -> np.ndarray:
        return self.probabilities.argmax(axis=1)

    @property
    def confusion(self) -> Confusion:
        return Confusion.tally(self.truth, self.mapped, self.probabilities.shape[1])


def band_regions(band_count: int) -> list[np.ndarray]:
    """Neighbouring bands stand in for one another, so importance is measured for runs of them."""
    count = min(IMPORTANCE_REGIONS, band_count)
    return np.array_split(np.arange(band_count), count) if count else []


def regions(layers: Layers) -> list[np.ndarray]:
    """The runs of bands, then each other group as a whole."""
    others = dict.fromkeys(layers.groups[len(layers.bands) :])
    return [*band_regions(len(layers.bands)), *(layers.in_groups([group]) for group in others)]


def map_fits(
    fit: Callable[[Item, Feedback], Answer],
    items: Sequence[Item],
    candidates: Sequence[Candidate],
    feedback: Feedback,
) -> list[Answer]:
    """Side by side, except that networks take every core and tell their own progress."""
    if not any(candidate.is_network for candidate in candidates):
        return list(map_threads(lambda item: fit(item, feedback), items, feedback))
    count = len(items)
    return [fit(item, feedback.part(i / count, (i + 1) / count)) for i, item in enumerate(items)]


def cross_validate(
    candidates: Sequence[Candidate],
    samples: Samples,
    folds: Folds,
    fitter: Fitter,
    feedback: Feedback,
    importance: bool = False,
) -> HeldOut:
    """There is one candidate for each fold, picked without that fold."""
    probabilities = np.zeros((len(samples), fitter.class_count))
    # A patch network would have to map every piece of image again for each region.
    importance &= not any(c.is_network and c.uses_context for c in candidates)

    def run(fold: int, step: Feedback) -> np.ndarray | None:
        train, test = folds.training([fold]), folds.testing([fold])
        if not len(test):
            return None
        candidate = candidates[fold]
        own = samples if candidate.uses_context else samples.without_context()
        model = fitter.fit(candidate, own.subset(train), feedback=step)
        probabilities[test] = model.probabilities_of(own.subset(test))
        if not importance:
            return None
        rng = np.random.default_rng([fitter.seed, fold])
        some = own.subset(rng.permutation(test)[:IMPORTANCE_PIXELS])
        return _accuracy_lost(model, some, fitter.layers, rng) * len(test)

    answers = map_fits(run, range(len(folds)), candidates, feedback)
    losses = [loss for loss in answers if loss is not None]
    tested = np.flatnonzero(folds.fold_of >= 0)
    mean_loss = np.sum(losses, axis=0) / len(tested) if losses else None
    return HeldOut(tested, samples.classes[tested], probabilities[tested], mean_loss)


def _accuracy_lost(
    model: Classifier, samples: Samples, layers: Layers, rng: np.random.Generator
) -> np.ndarray:
    """Each region in turn is bridged by a straight line, or shuffled if it is no run of bands.

    Shuffling a stretch of a smooth spectrum would make steps that no model has ever seen.
    """

    def accuracy(changed: np.ndarray) -> float:
        return float((model.labels_of(replace(samples, values=changed)) == samples.classes).mean())

    values, bands = samples.values, len(layers.bands)
    intact, losses = accuracy(values), []
    for region in regions(layers):
        changed = values.copy()
        if len(region) < 3 or region[0] >= bands:
            changed[..., region] = values[rng.permutation(len(values))][..., region]
        else:
            changed[..., region] = _bridged(values[..., :bands], region)
        losses.append(intact - accuracy(changed))
    return np.array(losses)


def _bridged(values: np.ndarray, region: np.ndarray) -> np.ndarray:
    """Departures from the mean spectrum run straight across the region, so it adds nothing."""
    mean, spread = standardisation(values[:, 0])
    before, after = region[0] - 1, region[-1] + 1
    sides = [before if before >= 0 else after, after if after < len(mean) else before]
    start, end = np.split((values[..., sides] - mean[sides]) / spread[sides], 2, axis=-1)
    line = start + (end - start) * ((region - before) / (after - before))
    return mean[region] + line * spread[region]
