"""Random crops around labelled pixels, with every kind of augmentation."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from .catalogue import Schedule, Shape
from .chips import NOWHERE, Chips

UNLABELLED = -1
LABELLED_SIDES = (1, 5, 9, 13, 17)
LARGEST_RESIZE = 1.25
BRIGHTNESS_RANGE = 0.1
SPLICED_SHARE = 0.3
BLANK_SHARE = 0.15  # of the spliced crops: these border on nodata, as at an image's edge
MIXED_SHARE = 0.25
MIXING_NOISE = 0.001**0.5
RARE_SHARE = 0.5  # of the mean class size: smaller classes are topped up to this
NOISE_POOL = 4096


class Batch(NamedTuple):
    crops: np.ndarray  # (crops, rows, columns, features)
    labels: np.ndarray  # (crops, rows, columns), for the pixels whose whole patch is in the crop


def labelled_side(chips: Chips, shape: Shape, schedule: Schedule) -> int:
    """The side of a crop's labelled core. Its pixels share the work on their overlapping patches.

    Neighbours say much the same, so a crop is worth the square root of its labels.
    """
    if shape.segments:
        return shape.patch
    if schedule.batch or shape.patch == 1 or shape.kind == "resnet-18":
        return 1
    return max(
        LABELLED_SIDES,
        key=lambda side: np.sqrt(chips.crowding(side)).mean() / (side + shape.patch - 1) ** 2,
    )


class Batches:
    """Only the given samples have labels here, so no others can be learnt from or mixed in."""

    def __init__(
        self,
        chips: Chips,
        classes: np.ndarray,
        shape: Shape,
        side: int,
        augmentations: Collection[str],
        noise: float,
        rng: np.random.Generator,
    ) -> None:
        self.chips, self.side, self.augmentations, self.rng = chips, side, augmentations, rng
        self.rim = 0 if shape.segments else shape.patch // 2
        self.size = side if shape.segments else side + shape.patch - 1
        own = chips.locate(*chips.places.T)
        self.labels = np.full(len(chips.pixels), UNLABELLED, np.int16)
        self.labels[own] = classes
        self.counts = np.bincount(classes)
        self.by_class = own[np.argsort(classes, kind="stable")]
        # A crop brings its neighbours' labels along, so crowded samples are drawn less often.
        odds = 1 / chips.crowding(side)
        if "top-up" in augmentations:
            odds *= np.maximum(RARE_SHARE * self.counts.mean() / self.counts[classes], 1)
        self.cumulative_odds = np.cumsum(odds) / odds.sum()
        self.noise = noise
        self.normal = rng.standard_normal((NOISE_POOL, chips.pixels.shape[1]), np.float32)

    def draw(self, count: int) -> Batch:
        anchors = np.searchsorted(self.cumulative_odds[:-1], self.rng.random(count))
        where = self._crops_around(self.chips.places[anchors])
        labels = self.labels[where]
        crops = self.chips.pixels[where]
        if "wavelets" in self.augmentations and self.chips.denoised is not None:
            chosen = self.rng.random(count) < 0.5
            crops[chosen] = self.chips.denoised[where[chosen]]
        has_data = crops.any(axis=3, keepdims=True)
        if "mixing" in self.augmentations:
            self._mix(crops, labels)
        if "brightness" in self.augmentations and self.chips.black is not None:
            gains = self.rng.uniform(-BRIGHTNESS_RANGE, BRIGHTNESS_RANGE, (count, 1, 1, 1))
            crops += gains.astype(np.float32) * np.nan_to_num(crops - self.chips.black)
        if "noise" in self.augmentations:
            crops += self._normal(where.shape) * np.float32(self.noise)
        core = slice(self.rim, self.rim + self.side)
        return Batch(crops * has_data, labels[:, core, core].astype(np.int64))

    def _crops_around(self, places: np.ndarray) -> np.ndarray:
        """Positions in the chips. Geometry only moves whole pixels, so labels stay exact."""
        count, rng = len(places), self.rng
        centres = np.full((2, count, 1, 1), self.side // 2)
        if "crops" in self.augmentations:
            centres = rng.integers(self.side, size=centres.shape)
        offsets = np.indices((self.size, self.size))[:, None] - self.rim - centres
        steps = offsets
        if "resizing" in self.augmentations:
            steps = np.rint(steps * LARGEST_RESIZE ** rng.uniform(-1, 1, centres.shape)).astype(int)
        if "flips" in self.augmentations:
            steps = steps * rng.choice((-1, 1), centres.shape)
        if "rotations" in self.augmentations:
            turned = np.stack([steps[1], -steps[0]])
            steps = np.where(rng.random((count, 1, 1)) < 0.5, turned, steps)
            steps = steps * rng.choice((-1, 1), (count, 1, 1))
        chip, row, column = places.T[..., None, None]
        where = self.chips.locate(chip, row + steps[0], column + steps[1])
        return self._spliced(where, offsets) if "splicing" in self.augmentations else where

    def _spliced(self, where: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """A box around the anchor is set into another crop.

        Labels are mostly drawn well inside plants, so this is where a network meets boundaries.
        """
        count, rng = len(where), self.rng
        before, after = rng.integers(self.size // 2 + 1, size=(2, 2, count, 1, 1))
        kept = ((offsets >= -before) & (offsets <= after)).all(axis=0)
        kept |= rng.random((count, 1, 1)) >= SPLICED_SHARE
        blank = rng.random((count, 1, 1)) < BLANK_SHARE
        return np.where(kept, where, np.where(blank, NOWHERE, np.roll(where, 1, axis=0)))

    def _mix(self, crops: np.ndarray, labels: np.ndarray) -> None:
        """Some labelled pixels become a random blend with two more of their class."""
        chosen = (labels != UNLABELLED) & (self.rng.random(labels.shape) < MIXED_SHARE)
        classes = labels[chosen]
        firsts = (np.cumsum(self.counts) - self.counts)[classes]
        others = self.by_class[
            firsts + self.rng.integers(self.counts[classes], size=(2, len(classes)))
        ]
        three = np.concatenate([crops[chosen][None], self.chips.pixels[others]])
        shares = self.rng.dirichlet((1, 1, 1), len(classes)).T[..., None]
        crops[chosen] = (shares * three).sum(axis=0) + MIXING_NOISE * self._normal(classes.shape)

    def _normal(self, shape: tuple[int, ...]) -> np.ndarray:
        """Drawing from a pool is several times as fast as drawing afresh."""
        return self.normal[self.rng.integers(NOISE_POOL, size=shape)]
