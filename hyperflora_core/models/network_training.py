"""From samples to a trained network: its image chips, its inner split and its progress."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..features.recipe import Recipe
from ..feedback import Feedback
from ..nets.batches import LARGEST_RESIZE
from ..nets.catalogue import NETWORKS, Settings
from ..nets.chips import Chips
from ..parallel import map_threads
from ..spectra.axis import Axis
from ..spectra.bands import BandSet
from ..validation.folds import spatial_folds
from ..validation.samples import Samples
from .classifier import Candidate
from .learner import standardisation
from .network import NetworkLearner, standardised
from .pieces import Piece, pieces_around

CHIP_BYTES = 2**30
INNER_FOLDS = 7
WAVELET, WAVELET_LEVEL = "db4", 2
CONTINUED_RATE = 0.4  # of the usual one, so that what was learnt survives
SECONDS_BETWEEN_MESSAGES = 10


@dataclass(frozen=True)
class Parent:
    """A saved network that training continues from."""

    recipe: Recipe
    learner: NetworkLearner
    positions: np.ndarray  # of each class of the legend among the network's, or -1


def settings_of(method: str, chosen: Mapping[str, Any], parent: Parent | None = None) -> Settings:
    """The preset, with what the user has set beside it."""
    preset: Settings = getattr(NETWORKS[method], chosen["network_preset"])
    shape, schedule = preset.shape, preset.schedule
    if chosen["patch"]:
        shape = shape.with_patch(chosen["patch"])
    if parent:
        shape, schedule = (
            parent.learner.shape,
            replace(schedule, rate=CONTINUED_RATE * schedule.rate),
        )
    named = chosen["augmentations"]
    kinds = {*named, *(schedule.augmentations if "preset" in named else ())} - {"preset", "none"}
    schedule = replace(
        schedule,
        steps=chosen["network_steps"] or schedule.steps,
        rate=chosen["network_rate"] or schedule.rate,
        augmentations=tuple(sorted(kinds)),
    )
    return replace(preset, shape=shape, schedule=schedule)


@dataclass(frozen=True)
class NetworkTrainer:
    bands: BandSet
    balance: bool
    seed: int
    seconds: float = math.inf  # for each training
    parent: Parent | None = None

    def train(
        self, candidate: Candidate, recipe: Recipe, samples: Samples, feedback: Feedback
    ) -> NetworkLearner:
        from ..nets.fitting import Lesson, fit_network

        parent = self.parent
        settings = settings_of(candidate.method, candidate.settings, parent)
        mean, spread = standardisation(recipe.of_samples(samples.values).T)
        if parent:
            mean, spread = parent.learner.mean, parent.learner.spread
        chips, kept = self._chips(samples, settings, recipe, mean, spread)
        if len(kept) < len(samples):
            feedback.warn(
                "The image around the labels exceeds 1 GB, so the network trained on a random "
                "part of them. Fewer features or a smaller patch let it use more."
            )
        samples = samples.subset(kept)
        known, classes = np.unique(samples.classes, return_inverse=True)
        start = (parent.learner.weights, parent.positions[known]) if parent else None
        lesson = Lesson(chips, classes, *self._inner_split(samples), self.balance, start)
        device = candidate.settings["device"]
        weights, history = fit_network(
            lesson,
            settings.shape,
            settings.schedule,
            self.seed,
            device=device,
            seconds=self.seconds,
            tell=_narrator(candidate.method_title, feedback),
        )
        if history.out_of_time:
            feedback.warn(
                "The time for the network ran out, so its training was shortened and cannot be "
                "repeated exactly. Allow more (--network-minutes)."
            )
        if history.halvings:
            feedback.warn(f"The {history.device} ran out of memory, so smaller batches were used.")
        arrays = {**weights, "mean": mean, "spread": spread}
        return NetworkLearner(arrays, len(mean), len(known), settings.shape, device, history)

    def _inner_split(self, samples: Samples) -> tuple[np.ndarray, np.ndarray]:
        """Whole polygons or blocks, which leave every class something to train on."""
        folds = spatial_folds(samples, "auto", INNER_FOLDS, 0, None, self.seed)
        inner = (folds.fold_of == len(folds) - 1) & bool(len(folds))
        inner &= np.isin(samples.classes, samples.classes[~inner])
        return np.flatnonzero(inner), np.flatnonzero(~inner)

    def _chips(
        self,
        samples: Samples,
        settings: Settings,
        recipe: Recipe,
        mean: np.ndarray,
        spread: np.ndarray,
    ) -> tuple[Chips, np.ndarray]:
        """The chips, and the samples that they hold."""
        halo = math.ceil(settings.shape.halo * LARGEST_RESIZE)
        versions = 1 + ("wavelets" in settings.schedule.augmentations)

        def cut_out(piece: Piece) -> tuple[list[np.ndarray], np.ndarray]:
            """Images of (versions, rows, columns, features), and where the members lie in them."""
            layers, valid = piece.read(halo)
            copies = [layers, self._denoised(layers)] if versions > 1 else [layers]
            image = np.array(
                [standardised(recipe.of_tile(x, valid), valid, mean, spread) for x in copies]
            )
            count, side = len(piece.members), 2 * halo + 1
            if valid.size <= count * side**2:
                return [image], np.c_[np.zeros(count, int), piece.rows + halo, piece.columns + halo]
            corners = zip(piece.rows, piece.columns)
            windows = [image[:, r : r + side, c : c + side].copy() for r, c in corners]
            return windows, np.c_[np.arange(count), np.full((count, 2), halo)]

        pieces = self._affordable(samples, halo, CHIP_BYTES // (4 * versions * len(mean)))
        images: list[np.ndarray] = []
        places = []
        for own, where in map_threads(cut_out, pieces):
            places.append(where + np.array([len(images), 0, 0]))
            images += own
        chips = Chips.of([image[0] for image in images], np.vstack(places))
        denoised = Chips.packed([image[1] for image in images]) if versions > 1 else None
        # A feature that draws on indices or texture does not scale with brightness.
        probe = np.zeros_like(samples.values[:1, :1])
        probe[..., len(self.bands) :] = np.random.default_rng(0).random(
            probe.shape[2] - len(self.bands)
        )
        black = np.where(recipe.of_samples(probe)[:, 0] == 0, -mean / spread, np.nan)
        kept = np.concatenate([piece.members for piece in pieces])
        return replace(chips, denoised=denoised, black=black), kept

    def _affordable(self, samples: Samples, halo: int, pixels: int) -> list[Piece]:
        """Pieces in random order up to this many pixels, and in any case one of each class."""
        pieces, chosen = pieces_around(samples), []
        met: set[int] = set()
        for index in np.random.default_rng(self.seed).permutation(len(pieces)):
            piece = pieces[index]
            classes, whole = set(samples.classes[piece.members]), piece.tile.grown(halo)
            size = min(whole.height * whole.width, len(piece.members) * (2 * halo + 1) ** 2)
            if size <= pixels or classes - met:
                chosen.append(piece)
                pixels, met = pixels - size, met | classes
        return chosen

    def _denoised(self, layers: np.ndarray) -> np.ndarray:
        from ..spectra.wavelets import denoise

        count = len(self.bands)
        axis = Axis(np.zeros(count, bool), self.bands.wavelengths, None, self.bands.positions + 1.0)
        return np.concatenate(
            [denoise(layers[:count], axis, WAVELET, WAVELET_LEVEL), layers[count:]]
        )


def _narrator(title: str, feedback: Feedback) -> Callable[[float, float], None]:
    """The time left is the whole job's, from this training's pace along the progress bar."""
    started = spoken = time.monotonic()
    shown, losses = 0.0, []

    def tell(share: float, loss: float) -> None:
        nonlocal spoken, shown
        now = time.monotonic()
        losses.append(loss)
        if share - shown >= 0.01:
            shown = share
            feedback.progress(share)
        if now - spoken >= SECONDS_BETWEEN_MESSAGES:
            covered = feedback.span * share
            left = (now - started) / covered * (1 - feedback.start - covered)
            words = f"{left / 60:,.0f} minutes" if left > 100 else f"{left:.0f} seconds"
            feedback.info(f"{title}: loss {np.mean(losses):.3f}, about {words} left")
            # A run of hours need not fill the log.
            spoken = now + min(left / 100, 600)
            losses.clear()

    return tell
