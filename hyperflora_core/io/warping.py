"""A cube seen from another grid."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np
from affine import Affine
from rasterio.crs import CRS
from scipy import ndimage

from ..geometry.control import Transform
from ..geometry.sampling import sample
from ..tiling import Tile
from .grid import Grid, apply, refuse_oversized, reproject
from .streams import WRITTEN_TILE, Stream

KNOT_STEP = 4  # pixels between the points at which a transform is worked out exactly


def grid_around(points: np.ndarray, pixel: float, crs: CRS | None, input_pixels: int) -> Grid:
    """The north-up grid that holds these map coordinates, on whole multiples of its pixel size."""
    left, bottom = np.floor(points.min(axis=0) / pixel + 1e-6)
    right, top = np.ceil(points.max(axis=0) / pixel - 1e-6)
    transform = Affine(pixel, 0, left * pixel, 0, -pixel, top * pixel)
    refuse_oversized((top - bottom, right - left), input_pixels)
    return Grid(int(top - bottom), int(right - left), transform, crs)


def between(target: Grid, source: Grid) -> Transform:
    """From the pixels of one georeferenced grid to those of another."""

    def convert(points: np.ndarray) -> np.ndarray:
        return apply(
            ~source.transform, reproject(apply(target.transform, points), target.crs, source.crs)
        )

    return convert


def source_points(to_source: Transform, tile: Tile) -> np.ndarray:
    """(rows, columns, 2): where the tile's pixel centres lie in the source."""
    # Knots on the whole grid's lattice, so that the result does not depend on the tiling.
    spans = [np.arange(start, stop) / KNOT_STEP for start, stop in tile.window]
    rows, columns = (np.arange(math.floor(s[0]), math.floor(s[-1]) + 2) for s in spans)
    knots = np.stack(np.meshgrid(columns, rows), axis=-1) * KNOT_STEP + 0.5
    exact = to_source(knots.reshape(-1, 2)).reshape(knots.shape)
    where = np.meshgrid(spans[0] - rows[0], spans[1] - columns[0], indexing="ij")
    return np.stack([ndimage.map_coordinates(exact[..., i], where, order=1) for i in (0, 1)], -1)


def read_at(stream: Stream, points: np.ndarray, bilinear: bool) -> np.ndarray:
    x, y = points[..., 0], points[..., 1]
    inside = points[(x >= 0) & (x < stream.grid.width) & (y >= 0) & (y < stream.grid.height)]
    area = len(inside) and Tile.around(inside).grown(1).overlap(stream.grid.whole)
    if not area:
        return np.full((len(stream.axis), *x.shape), np.nan, np.float32)
    # Coarser output pixels reach over more of the source than fits in memory.
    if area.height * area.width > max(6 * x.size, 128**2) and x.size > 1:
        longer = int(x.shape[1] > x.shape[0])
        halves = [read_at(stream, half, bilinear) for half in np.array_split(points, 2, longer)]
        return np.concatenate(halves, axis=longer + 1)
    return sample(stream.read(area), points - (area.column, area.row), bilinear)


def warped(stream: Stream, grid: Grid, to_source: Transform, bilinear: bool) -> Stream:
    def read(tile: Tile) -> np.ndarray:
        return read_at(stream, source_points(to_source, tile), bilinear)

    square = (2 * WRITTEN_TILE, 2 * WRITTEN_TILE)
    return replace(stream, grid=grid, read=read, block=square, halo=1)
