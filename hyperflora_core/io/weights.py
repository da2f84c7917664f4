"""The weights of a fusion's members, as a raster with a band for each."""

from __future__ import annotations

import numpy as np

from ..errors import UserError
from ..fusion_tags import FUSION_TAG
from ..parameters import Source
from ..tiling import Tile
from .cube import Cube
from .grid import open_raster

MAX_MEMBERS = 100
SLACK = 0.01


class WeightMap:
    def __init__(self, source: Source) -> None:
        self.cube = Cube(source, band_lists=False)
        with open_raster(self.cube.path) as dataset:
            self.run: str = dataset.tags().get(FUSION_TAG, "")
            self.names = [x or f"Member {n}" for n, x in enumerate(dataset.descriptions, 1)]
        if self.cube.count > MAX_MEMBERS:
            raise self._not_weights()

    def _not_weights(self) -> UserError:
        return UserError(
            f"{self.cube.name} does not hold weights: a band for each member, which add up to 1. "
            "Choose the weights that the fusion wrote."
        )

    def read(self, tile: Tile) -> np.ndarray:
        """NaN in every band where no member has a weight."""
        values = self.cube.read_values(tile, np.arange(self.cube.count), fills=(0,))
        void = np.isnan(values).all(axis=0)
        values = np.nan_to_num(values, copy=False)
        if (np.abs(values.sum(axis=0) - 1) > SLACK).any(where=~void):
            raise self._not_weights()
        np.copyto(values, np.nan, where=void)
        return values
