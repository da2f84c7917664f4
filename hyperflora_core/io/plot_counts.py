"""A species map's pixels by plot, where the plots are the user's or grid cells."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..errors import UserError
from ..feedback import Feedback
from .cell_maps import MAX_TABLE_CELLS
from .census import Census, cell_tiling
from .grid_cells import GridCells
from .quadrats import Quadrats
from .vectors import Layer, cell_layer


@dataclass(frozen=True)
class PlotCounts:
    """Only the plots that hold a classified pixel."""

    title: str
    names: list[str]
    counts: np.ndarray  # (bins, plots)
    sizes: np.ndarray  # in pixels, mapped or not
    kept: np.ndarray  # which of all plots these are
    shapes: np.ndarray | None  # in pixels; None for cells, which cover the map
    layer: Callable[[], Layer]  # names and shapes

    @classmethod
    def of_plots(
        cls, census: Census, plots: Layer, metres: float, feedback: Feedback
    ) -> PlotCounts:
        quadrats = Quadrats.on(census.map, plots, metres, feedback)
        counts, sizes = census.polygon_counts(quadrats.shapes, feedback)
        kept = quadrats.check(counts[:-1].sum(axis=0) / sizes.clip(1), census.map, feedback)
        names = np.array(quadrats.names, object)[kept]
        return cls(
            plots.name,
            names.tolist(),
            counts[:, kept],
            sizes[kept],
            kept,
            quadrats.shapes[kept],
            lambda: replace(plots.select(kept, []), columns={"plot": names}),
        )

    @classmethod
    def of_cells(
        cls, census: Census, cells: GridCells, size: float, feedback: Feedback
    ) -> PlotCounts:
        grid, bin_count = cells.grid, census.species.bin_count
        if grid.height * grid.width > MAX_TABLE_CELLS:
            raise UserError(
                f"The map would have over {MAX_TABLE_CELLS:,} plots. Choose a larger plot size "
                "(--plot-size), or give plots."
            )
        counts = np.zeros((bin_count, *grid.shape), int)
        counted = partial(census.cell_counts, cells)
        for tile, part in cell_tiling(cells, bin_count).map(counted, feedback):
            counts[(..., *tile.slices)] = part
        kept = counts[:-1].sum(axis=0) > 0
        names = [f"r{row}c{column}" for row, column in (np.argwhere(kept) + 1).tolist()]

        def layer() -> Layer:
            boxes = cell_layer(grid, {"kept": np.where(kept, 1, np.nan)})
            return replace(boxes, columns={"plot": np.array(names, object)})

        title = f"grid cells of {size:g} {'m' if census.map.grid.georeferenced else 'pixels'}"
        sizes = cells.full_sizes(grid.whole)[kept]
        return cls(title, names, counts[:, kept], sizes, kept, None, layer)
