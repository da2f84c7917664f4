"""Pixel counts by bin, in grid cells and in moving windows."""

from __future__ import annotations

import math

import numpy as np


def cell_edges(pixels: int, cell: float) -> np.ndarray:
    """The first pixel of each cell along an axis, and the end. A pixel goes by its centre."""
    count = math.floor((pixels - 0.5) / cell) + 1
    return np.ceil(np.arange(count + 1) * cell - 0.5 - 1e-9).astype(int)


def count_in_cells(
    bins: np.ndarray,
    bin_count: int,
    cell_rows: np.ndarray,
    cell_columns: np.ndarray,
    shape: tuple[int, int],
) -> np.ndarray:
    """(bins, *shape), given the cell that each row and each column of pixels belongs to."""
    cells = cell_rows[:, None] * shape[1] + cell_columns
    slots = cells + bins.astype(np.intp) * (shape[0] * shape[1])
    return np.bincount(slots.ravel(), minlength=bin_count * shape[0] * shape[1]).reshape(-1, *shape)


def count_in_windows(bins: np.ndarray, bin_count: int, window: tuple[int, int]) -> np.ndarray:
    """(bins, rows, columns) for every place where the whole window fits, by summed-area tables."""
    height, width = window
    sums = np.zeros((bin_count, bins.shape[0] + 1, bins.shape[1] + 1), np.int32)
    for index, table in enumerate(sums):
        np.cumsum(bins == index, axis=1, out=table[1:, 1:])
        np.cumsum(table, axis=0, out=table)
    bands = sums[:, height:] - sums[:, :-height]
    return bands[:, :, width:] - bands[:, :, :-width]


def round_size(at_least: float) -> float:
    """The next of 1, 2, 5, 10, 20 and so on, or their decimal fractions."""
    decade = 10.0 ** math.floor(math.log10(at_least))
    return next(
        round(step * decade, 9) for step in (1, 2, 5, 10) if step * decade >= at_least * 0.999
    )
