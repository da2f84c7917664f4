"""The one way in which rasters are cut up and worked through."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from .feedback import Feedback
from .parallel import core_count, map_threads

MEMORY_BYTES = 512 * 2**20  # for all tiles in work together
CACHE_FRIENDLY_BYTES = 16 * 2**20

Answer = TypeVar("Answer")


class Tile(NamedTuple):
    row: int
    column: int
    height: int
    width: int

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.row, self.row + self.height), slice(self.column, self.column + self.width)

    @property
    def window(self) -> tuple[tuple[int, int], tuple[int, int]]:
        """As rasterio takes it."""
        return (self.row, self.row + self.height), (self.column, self.column + self.width)

    def grown(self, halo: int) -> Tile:
        row, column, height, width = self
        return Tile(row - halo, column - halo, height + 2 * halo, width + 2 * halo)

    @classmethod
    def around(cls, points: np.ndarray) -> Tile:
        """The pixels that (n, 2) points of column and row span."""
        left, top = np.floor(points.min(axis=0) + 1e-6).astype(int).tolist()
        right, bottom = np.ceil(points.max(axis=0) - 1e-6).astype(int).tolist()
        return cls(top, left, bottom - top, right - left)

    def moved(self, down: int, right: int) -> Tile:
        return Tile(self.row + down, self.column + right, self.height, self.width)

    def overlap(self, other: Tile) -> Tile | None:
        row, column = max(self.row, other.row), max(self.column, other.column)
        height = min(self.row + self.height, other.row + other.height) - row
        width = min(self.column + self.width, other.column + other.width) - column
        return Tile(row, column, height, width) if height > 0 and width > 0 else None

    def within(self, outer: Tile) -> Tile:
        """The same pixels, counted from the corner of `outer`."""
        return self.moved(-outer.row, -outer.column)


def cut(shape: tuple[int, int], size: tuple[int, int]) -> list[Tile]:
    (height, width), (rows, columns) = shape, size
    return [
        Tile(row, column, min(rows, height - row), min(columns, width - column))
        for row in range(0, height, rows)
        for column in range(0, width, columns)
    ]


@dataclass(frozen=True)
class Tiling:
    """Tiles that suit a file's layout and fit in memory, and the threads to work on them."""

    tiles: list[Tile]
    workers: int

    @classmethod
    def plan(
        cls,
        shape: tuple[int, int],
        block: tuple[int, int],
        pixel_bytes: int,
        halo: int = 0,
        least_pixels: int = 1,
    ) -> Tiling:
        """`block` is the least that the file can read; `halo` is what each tile reads beyond."""
        height, width = shape
        pixels = max(
            CACHE_FRIENDLY_BYTES // pixel_bytes, min(least_pixels, MEMORY_BYTES // 4 // pixel_bytes)
        )
        # With a halo, larger tiles mean less is read twice.
        affordable = math.isqrt(MEMORY_BYTES // 2 // pixel_bytes) - 2 * halo
        side = max(min(12 * halo, affordable), 2 * halo, math.isqrt(pixels), 1)
        if block[1] >= width and not halo:
            rows, columns = max(pixels // width, 1), width
        else:
            rows = columns = side
        rows = min(_whole_blocks(rows, block[0], affordable), height)
        columns = min(_whole_blocks(columns, block[1], affordable), width)
        tile_bytes = (rows + 2 * halo) * (columns + 2 * halo) * pixel_bytes
        workers = min(core_count(), max(MEMORY_BYTES // tile_bytes, 2))
        return cls(cut(shape, (rows, columns)), workers)

    def map(
        self, function: Callable[[Tile], Answer], feedback: Feedback | None = None
    ) -> Iterator[tuple[Tile, Answer]]:
        answers = map_threads(function, self.tiles, feedback, self.workers)
        for index, answer in enumerate(answers):
            yield self.tiles[index], answer


def _whole_blocks(length: int, block: int, affordable: int) -> int:
    """Whole blocks are decoded once only, so they are worth a somewhat larger tile."""
    return max(length // block, 1) * block if block <= max(affordable * 1.25, length) else length
