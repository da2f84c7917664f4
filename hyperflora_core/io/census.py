"""Streams a species map and counts its pixels by cell, window or polygon."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import shapely

from ..diversity.counting import count_in_cells, count_in_windows
from ..diversity.hill import hill_name
from ..diversity.species import MAP_INDICES, SpeciesList, map_indices
from ..errors import UserError
from ..feedback import Feedback
from ..tiling import Tile, Tiling, cut
from .class_maps import ClassMap
from .grid_cells import GridCells, box_of, polygon_pieces
from .vectors import burn

PIECE = (1024, 1024)
MAX_WINDOW_PIXELS = 1001
WRITTEN_BLOCK = (256, 256)
Tiles = Iterator[tuple[Tile, np.ndarray]]


def cell_tiling(cells: GridCells, counts_held: int) -> Tiling:
    cell_bytes = 24 * counts_held + 200 + math.ceil(4 * math.prod(cells.size))
    return Tiling.plan(cells.grid.shape, (1, 1), cell_bytes)


@dataclass(frozen=True)
class Census:
    """Counts have the bins along the first axis, and the `by_` methods the `index_names`."""

    map: ClassMap
    species: SpeciesList
    orders: tuple[float, ...] = ()  # of Hill numbers

    @property
    def index_names(self) -> list[str]:
        return [*MAP_INDICES, *map(hill_name, self.orders)]

    def totals(self) -> np.ndarray:
        bins = self.species.species_of
        return np.bincount(bins, self.map.pixel_counts, self.species.bin_count).astype(int)

    def bins(self, tile: Tile) -> np.ndarray:
        return self.species.bins(self.map.read(tile))

    def cell_counts(self, cells: GridCells, tile: Tile) -> np.ndarray:
        shape = tile.height, tile.width
        counts = np.zeros((self.species.bin_count, *shape), int)
        for piece, rows, columns in cells.pieces(tile, PIECE):
            counts += count_in_cells(self.bins(piece), len(counts), rows, columns, shape)
        return counts

    def by_cell(self, cells: GridCells, feedback: Feedback) -> Tiles:
        def indices(tile: Tile) -> np.ndarray:
            return map_indices(self.cell_counts(cells, tile), cells.full_sizes(tile), self.orders)

        return cell_tiling(cells, self.species.bin_count).map(indices, feedback)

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
            values = map_indices(counts, window[0] * window[1], self.orders)
            return np.where(positions[tile.within(around).slices] >= 0, values, np.nan)

        pixel_bytes = 12 * self.species.bin_count + 200
        return Tiling.plan(self.map.grid.shape, WRITTEN_BLOCK, pixel_bytes, max(reach)).map(
            indices, feedback
        )

    def polygon_counts(
        self, shapes: np.ndarray, feedback: Feedback
    ) -> tuple[np.ndarray, np.ndarray]:
        """And their full sizes, for polygons in pixel coordinates. They may overlap."""
        counts = np.zeros((self.species.bin_count, len(shapes)), int)
        areas = np.nan_to_num(shapely.area(shapes))
        for index in np.flatnonzero(areas):
            box = box_of(shapes[index])
            for piece, inside in polygon_pieces(shapes[index], self.map.grid, PIECE):
                counts[:, index] += np.bincount(self.bins(piece)[inside], minlength=len(counts))
            # Wholly on the map, its own pixels are a truer measure than its area.
            if box.overlap(self.map.grid.whole) == box:
                areas[index] = counts[:, index].sum()
            feedback.progress((index + 1) / len(shapes))
        return counts, areas

    def by_polygon(self, shapes: np.ndarray, feedback: Feedback) -> np.ndarray:
        return map_indices(*self.polygon_counts(shapes, feedback), self.orders)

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
