"""An image cut into cells as large as a field plot."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..features.sites import Footprint, Sites, sites_in
from ..feedback import Feedback
from ..models.ensemble import Ensemble, Plots
from ..parallel import map_threads
from ..tiling import Tile, Tiling
from .grid import Grid
from .plot_values import in_metres, sampled_places
from .scene import Scene


@dataclass(frozen=True)
class Cells:
    scene: Scene
    footprint: Footprint
    patches: bool

    @property
    def grid(self) -> Grid:
        size = self.footprint.cell
        shape = (-(-length // size) for length in self.scene.grid.shape)
        return self.scene.grid.part(Tile(0, 0, *shape), (size, size))

    def _read(
        self, corner: np.ndarray, shape: tuple[int, int], offset: np.ndarray | float = 0
    ) -> tuple[Sites, np.ndarray]:
        """Cells from a corner's column and row. `offset` moves their positions, in pixels."""
        size, (left, top) = self.footprint.cell, corner.tolist()
        area = Tile(top, left, shape[0] * size, shape[1] * size).grown(self.footprint.halo)
        centres = corner + (np.indices(shape).reshape(2, -1).T[:, ::-1] + 0.5) * size + offset
        positions = in_metres(centres, self.scene.grid)
        return sites_in(*self.scene.read(area), positions, self.footprint, self.patches)

    def read(self, cells: Tile) -> tuple[Sites, np.ndarray]:
        return self._read(np.array([cells.column, cells.row]) * self.footprint.cell, cells[2:])

    def around(self, pixels: np.ndarray, values: np.ndarray, feedback: Feedback) -> Plots:
        """The 3 x 3 cells centred on each plot. They need not be cells of the map."""
        reach = 1.5 * self.footprint.cell

        def read(centre: np.ndarray) -> tuple[Sites, np.ndarray]:
            corner = np.floor(centre - reach + 0.5).astype(int)
            return self._read(corner, (3, 3), centre - corner - reach)

        sites, present = zip(*map_threads(read, list(pixels.clip(-1e9, 1e9)), feedback))
        return Plots(values, Sites.joined(list(sites)), np.array(present))

    def sampled_positions(self, seed: int) -> np.ndarray:
        """Of places from all over the part of the image that has data."""
        parts = [
            replace(part, bands=part.bands[:: max(len(part.bands) // 3, 1)])
            for part in self.scene.parts
        ]
        scene = replace(self.scene, parts=parts)
        return sampled_places(scene.grid, lambda tile: scene.read(tile)[1], seed)

    def tiling(self) -> Tiling:
        footprint, first = self.footprint, self.scene.parts[0]
        per_band = 16 * footprint.cell**2 + 60 + 24 * footprint.side**2 * self.patches
        block = [max(side // footprint.cell, 1) for side in first.cube.block]
        # Kernels against a few thousand plots are held for each cell too.
        return Tiling.plan(
            self.grid.shape, (block[0], block[1]), per_band * len(first.bands) + 2000
        )

    def predictions(
        self, ensemble: Ensemble, feedback: Feedback
    ) -> Iterator[tuple[Tile, Sites, np.ndarray]]:
        """Each tile with its sites and (members, rows, columns)."""

        def run(tile: Tile) -> tuple[Sites, np.ndarray]:
            sites, present = self.read(tile)
            return sites, ensemble.predict(sites, present).reshape(-1, *tile[2:])

        return ((tile, *answer) for tile, answer in self.tiling().map(run, feedback))
