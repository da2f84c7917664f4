from __future__ import annotations

from typing import Any

from ..errors import UserError
from ..feedback import Feedback
from ..io.staging import Staging
from ..parameters import Flag, RasterOutput, Result, VectorOutput
from .base import Operation
from .species_fields import (
    SpeciesFields,
    cell_in_pixels,
    cell_size_parameter,
    species_map_parameter,
)

BANDS = ("to_neighbours", "to_whole_map")


class TurnoverMap(SpeciesFields, Operation):
    """Shows where the community changes across a species map, as Bray-Curtis dissimilarity of
    cover: 0 for the same community, and 1 for no species in common.

    The band to_neighbours is each cell's mean dissimilarity to the eight around it, which is high
    along boundaries and in mosaics. The band to_whole_map is high where a cell is unusual.

    For pairs of field plots, see 'Diversity of field plots'; for two dates, 'Map change'.
    """

    name = "turnover-map"
    title = "Map turnover (Bray-Curtis)"
    group = "diversity"
    step = 5

    input = species_map_parameter()
    cell_size = cell_size_parameter()
    shares = Flag(
        "Compare shares, not cover", "A sparse and a dense stand of the same mix are then alike."
    )
    output = RasterOutput("Turnover map", style="value")
    table = VectorOutput("Turnover by cell", style="plots", suggested=False).optional()

    results = (
        Result("to_neighbours", "Mean dissimilarity to neighbouring cells"),
        Result("to_whole_map", "Mean dissimilarity to the whole map"),
        Result("cell_size", "Cell size that was used"),
    )

    def run(self, feedback: Feedback, staging: Staging) -> dict[str, Any]:
        import numpy as np

        from ..diversity.community import cover_of
        from ..diversity.turnover import bray_curtis, to_neighbours
        from ..io.cell_maps import write_cells
        from ..io.census import cell_tiling
        from ..io.grid_cells import GridCells
        from ..tiling import Tile

        census = self.census(self.input, feedback, staging)
        size, pixels = cell_in_pixels(census.map.grid, self.cell_size, feedback)
        cells = GridCells(census.map.grid, pixels)
        if cells.grid.shape == (1, 1):
            raise UserError("One cell covers the whole map. Choose a smaller size (--cell-size).")

        def amounts(counts: np.ndarray) -> np.ndarray:
            cover = cover_of(counts)
            total = cover.sum(axis=0)
            return cover / np.where(total > 0, total, np.nan) if self.shares else cover

        whole = amounts(census.totals())[:, None, None]

        def turnover(tile: Tile) -> np.ndarray:
            around = tile.grown(1).overlap(cells.grid.whole) or tile
            own = amounts(census.cell_counts(cells, around))
            values = np.array([to_neighbours(own), bray_curtis(own, whole)])
            return values[(..., *tile.within(around).slices)]

        tiles = cell_tiling(cells, 2 * census.species.bin_count).map(turnover, feedback)
        means = write_cells(cells.grid, BANDS, tiles, self.output, self.table, staging)
        return {**means, "cell_size": size}
