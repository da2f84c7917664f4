"""The features of a whole sample, such as a crown or a tripod image: one row of a table."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from . import colour, columns
from .indices import Calculator, Index
from .moments import MOMENTS, moments
from .sensor import Sensor
from .texture import MEASURES, Texture

INFRARED_NM = 700


class Measured(NamedTuple):
    pixels: int
    spectrum: np.ndarray
    features: np.ndarray


@dataclass(frozen=True)
class RegionFeatures:
    """No range is taken from the data, so tables from different runs and flights compare.

    Indices and moments are those of the mean spectrum.
    """

    sensor: Sensor
    spectra: bool = True
    indices: Sequence[Index] = ()
    moments: bool = False
    colour_bands: Sequence[int] = ()
    texture_bands: Sequence[int] = ()
    measures: Sequence[int] = range(len(MEASURES))
    texture: Texture = field(default_factory=Texture)
    white: float = colour.WHITE
    to_reflectance: float = 1.0

    @property
    def names(self) -> list[str]:
        labels = self.sensor.labels
        return [
            *(labels if self.spectra else ()),
            *(columns.INDEX + index.name for index in self.indices),
            *(columns.MOMENT + name for name in MOMENTS if self.moments),
            *(columns.COLOUR + name for name in colour.NAMES if self.colour_bands),
            *(
                f"{columns.TEXTURE}{MEASURES[measure]}_{labels[band]}"
                for band in self.texture_bands
                for measure in self.measures
            ),
        ]

    @property
    def halo(self) -> int:
        return self.texture.reach if self.texture_bands else 0

    @cached_property
    def _calculator(self) -> Calculator:
        return Calculator((index.formula for index in self.indices), self.sensor)

    def _grey_range(self, band: int) -> tuple[float, float]:
        nm = self.sensor.wavelengths
        visible = nm is not None and nm[band] < INFRARED_NM
        return 0.0, self.white * (1 if visible else 2) / self.to_reflectance

    def of(self, tiles: Iterable[tuple[np.ndarray, np.ndarray]]) -> Measured:
        """From tiles with a halo: their values, and the region's pixels that have data."""
        halo, texture = self.halo, self.texture
        count, total, colours = 0, np.zeros(len(self.sensor.numbers)), np.zeros((3, 23))
        shape = len(self.texture_bands), len(texture.shifts), texture.levels, texture.levels
        pairs = np.zeros(shape, np.int64)
        for values, inside in tiles:
            down, across = (slice(halo, n - halo) for n in inside.shape)
            core, own = values[:, down, across], inside[down, across]
            count += int(own.sum())
            total += np.einsum("brc,rc->br", core, own.astype(np.float32)).sum(axis=1, dtype=float)
            if self.colour_bands:
                rgb = core[list(self.colour_bands)][:, own]
                colours += colour.sums(rgb, self.white / self.to_reflectance)
            for band, counts in zip(self.texture_bands, pairs):
                texture.count_pairs(values[band], inside, self._grey_range(band), counts)
        mean = total / max(count, 1)
        row: list[ArrayLike] = [
            mean if self.spectra else [],
            self._calculator(mean[self._calculator.bands], self.to_reflectance),
            moments(mean) if self.moments else [],
            colour.of_means(colours / max(count, 1)) if self.colour_bands else [],
            *(texture.of_counts(counts)[list(self.measures)] for counts in pairs),
        ]
        return Measured(count, mean, np.concatenate(row))
