"""Streams a species map and counts its pixels by cell, window or polygon."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import shapely

from ..diversity.counting import cell_edges, count_in_cells, count_in_windows
from ..diversity.species import SpeciesList, map_indices
from ..errors import UserError
from ..feedback import Feedback
from ..tiling import Tile, Tiling, cut
from .class_maps import ClassMap
from .grid import Grid
from .vectors import burn

PIECE = (1024, 1024)
MAX_WINDOW_PIXELS = 1001
WRITTEN_BLOCK = (256, 256)
Tiles = Iterator[tuple[Tile, np.ndarray]]


@dataclass(frozen=True)
class Census:
    """Every method gives `MAP_INDICES` along the first axis."""

    map: ClassMap
    species: SpeciesList

    def totals(self) -> np.ndarray:
        bins = self.species.species_of
        return np.bincount(bins, self.map.pixel_counts, self.species.bin_count).astype(int)

    def _pieces(self, area: Tile) -> Tiles:
        """The bins inside an area, in pieces, since one cell or polygon can be huge."""
        if shared := area.overlap(self.map.grid.whole):
            for piece in cut((shared.height, shared.width), PIECE):
                piece = piece.moved(shared.row, shared.column)
                yield piece, self.species.bins(self.map.read(piece))

    def by_cell(self, cell: tuple[float, float], feedback: Feedback) -> tuple[Grid, Tiles]:
        rows, columns = (cell_edges(n, size) for n, size in zip(self.map.grid.shape, cell))
        grid = self.map.grid.part(Tile(0, 0, len(rows) - 1, len(columns) - 1), cell)

        def indices(cells: Tile) -> np.ndarray:
            down, across = (e[a : b + 1] for e, (a, b) in zip((rows, columns), cells.window))
            shape = cells.height, cells.width
            counts = np.zeros((self.species.bin_count, *shape), int)
            area = Tile(int(down[0]), int(across[0]), int(np.ptp(down)), int(np.ptp(across)))
            for piece, bins in self._pieces(area):
                cell_rows, cell_columns = (
                    np.searchsorted(edges, np.arange(*span), "right") - 1
                    for edges, span in zip((down, across), piece.window)
                )
                counts += count_in_cells(bins, len(counts), cell_rows, cell_columns, shape)
            return map_indices(counts, np.outer(np.diff(down), np.diff(across)))

        cell_bytes = 24 * self.species.bin_count + 200 + math.ceil(4 * cell[0] * cell[1])
        return grid, Tiling.plan(grid.shape, (1, 1), cell_bytes).map(indices, feedback)

    def by_window(self, size: tuple[float, float], feedback: Feedback) -> Tiles:
        """The window has an odd number of pixels, so that it is centred."""
        reach = [int(side // 2) for side in size]
        window = 2 * reach[0] + 1, 2 * reach[1] + 1
        if max(window) > MAX_WINDOW_PIXELS:
            raise UserError(
                f"The window is {max(window):,} pixels wide and the limit is {MAX_WINDOW_PIXELS:,}."
                " Choose a smaller size, or grid cells."
            )

        def indices(tile: Tile) -> np.ndarray:
            row, column, height, width = tile
            around = Tile(
                row - reach[0], column - reach[1], height + 2 * reach[0], width + 2 * reach[1]
            )
            positions = self.map.read(around)
            counts = count_in_windows(self.species.bins(positions), self.species.bin_count, window)
            values = map_indices(counts, window[0] * window[1])
            return np.where(positions[tile.within(around).slices] >= 0, values, np.nan)

        pixel_bytes = 12 * self.species.bin_count + 200
        return Tiling.plan(self.map.grid.shape, WRITTEN_BLOCK, pixel_bytes, max(reach)).map(
            indices, feedback
        )

    def by_polygon(self, shapes: np.ndarray, feedback: Feedback) -> np.ndarray:
        """Polygons in pixel coordinates. They may overlap."""
        counts = np.zeros((self.species.bin_count, len(shapes)), int)
        areas = np.nan_to_num(shapely.area(shapes))
        for index in np.flatnonzero(areas):
            left, top, right, bottom = (math.floor(edge) for edge in shapes[index].bounds)
            box = Tile(top, left, bottom - top + 1, right - left + 1)
            for piece, bins in self._pieces(box):
                inside = burn([shapes[index]], [0], piece) == 0
                counts[:, index] += np.bincount(bins[inside], minlength=len(counts))
            # Wholly on the map, its own pixels are a truer measure than its area.
            if box.overlap(self.map.grid.whole) == box:
                areas[index] = counts[:, index].sum()
            feedback.progress((index + 1) / len(shapes))
        return map_indices(counts, areas)

    def paint(self, shapes: np.ndarray, values: np.ndarray, feedback: Feedback) -> Tiles:
        """Each polygon's values on the map's pixels, small polygons over large ones."""
        order = np.argsort(-np.nan_to_num(shapely.area(shapes)))
        tree = shapely.STRtree(shapes[order])
        lookup = np.column_stack([values, np.full(len(values), np.nan)]).astype(np.float32)
        tiles = cut(self.map.grid.shape, PIECE)
        for done, tile in enumerate(tiles, 1):
            (top, bottom), (left, right) = tile.window
            near = order[np.sort(tree.query(shapely.box(left, top, right, bottom)))]
            if len(near):
                yield tile, lookup[:, burn(shapes[near], near, tile)]
            feedback.progress(done / len(tiles))
