"""Labelled pixels or table rows, with what validation needs to know about where they lie."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..tiling import Tile

Imagery = Callable[[Tile], tuple[np.ndarray, np.ndarray]]  # gives a tile's layers and valid pixels


@dataclass(frozen=True)
class Samples:
    values: np.ndarray  # (samples, 1 + scales, layers): the pixel, then its surroundings
    classes: np.ndarray  # positions in the legend, or floats for a measured value
    patches: np.ndarray  # one number for each polygon, or for polygons that touch
    positions: np.ndarray  # (samples, 2) in pixels
    scales: tuple[float, ...]
    drawn: bool  # whether the patches are like drawn polygons
    labelled: int  # pixels under the labels, before subsampling
    typical_width: float  # of the patch that a labelled pixel lies in
    # From a pixel of the scene to the nearest sample. None for several scenes or a fully
    # labelled one, where the model is evidently meant for other images.
    typical_gap: float | None
    places: np.ndarray | None = None  # (samples, 3): scene, row and column; None for a table
    images: tuple[Imagery, ...] = ()  # one for each scene

    @classmethod
    def of_rows(cls, values: np.ndarray, classes: np.ndarray, groups: np.ndarray) -> Samples:
        nowhere = np.zeros((len(values), 2))
        return cls(values[:, None], classes, groups, nowhere, (), False, len(values), 1, None)

    @property
    def plots(self) -> np.ndarray:
        """The image of each pixel, or the group of each row."""
        return self.patches if self.places is None else self.places[:, 0]

    def without_context(self) -> Samples:
        return replace(self, values=self.values[:, :1], scales=())

    def __len__(self) -> int:
        return len(self.classes)

    def subset(self, keep: np.ndarray) -> Samples:
        return replace(
            self,
            values=self.values[keep],
            classes=self.classes[keep],
            patches=self.patches[keep],
            positions=self.positions[keep],
            places=None if self.places is None else self.places[keep],
        )
