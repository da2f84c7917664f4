"""The pixels of grid cells and of polygons, in pieces, since either can be huge."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np
import shapely

from ..diversity.counting import cell_edges
from ..tiling import Tile, cut
from .grid import Grid
from .vectors import burn


def pieces_of(area: Tile, grid: Grid, size: tuple[int, int]) -> list[Tile]:
    shared = area.overlap(grid.whole)
    if shared is None:
        return []
    pieces = cut((shared.height, shared.width), size)
    return [piece.moved(shared.row, shared.column) for piece in pieces]


def box_of(shape: shapely.Geometry) -> Tile:
    left, top, right, bottom = (math.floor(edge) for edge in shape.bounds)
    return Tile(top, left, bottom - top + 1, right - left + 1)


def polygon_pieces(
    shape: shapely.Geometry, grid: Grid, size: tuple[int, int]
) -> Iterator[tuple[Tile, np.ndarray]]:
    """For a shape in pixel coordinates: each piece, and which of its pixels are inside."""
    for piece in pieces_of(box_of(shape), grid, size):
        yield piece, burn([shape], [0], piece) == 0


class GridCells:
    """Cells of `size` pixels, which need not be a whole number, from the raster's first corner."""

    def __init__(self, pixels: Grid, size: tuple[float, float]) -> None:
        self.pixels, self.size = pixels, size
        self._edges = [cell_edges(count, side) for count, side in zip(pixels.shape, size)]
        self.grid = pixels.part(Tile(0, 0, *(len(edges) - 1 for edges in self._edges)), size)

    def _edges_of(self, cells: Tile) -> list[np.ndarray]:
        return [edges[first : end + 1] for edges, (first, end) in zip(self._edges, cells.window)]

    def full_sizes(self, cells: Tile) -> np.ndarray:
        """In pixels, with those beyond the raster's edge."""
        return np.outer(*map(np.diff, self._edges_of(cells)))

    def pieces(
        self, cells: Tile, size: tuple[int, int]
    ) -> Iterator[tuple[Tile, np.ndarray, np.ndarray]]:
        """Each piece, and for its rows and its columns their cell's place within `cells`."""
        down, across = self._edges_of(cells)
        area = Tile(int(down[0]), int(across[0]), int(np.ptp(down)), int(np.ptp(across)))
        for piece in pieces_of(area, self.pixels, size):
            rows, columns = (
                np.searchsorted(edges, np.arange(*span), "right") - 1
                for edges, span in zip((down, across), piece.window)
            )
            yield piece, rows, columns
