"""What a regression sees of a plot or of a map cell: its place, its spectra and its patch."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

LARGEST_SIDE = 9  # pixels that a network sees; a larger patch is sampled evenly
LEAST_VALID = 0.5  # share of a cell


@dataclass(frozen=True)
class Footprint:
    """A cell is as large as a plot. Its patch is centred on it and may be larger."""

    cell: int
    patch: int

    @classmethod
    def of(cls, plot_pixels: float, least_pixels: int) -> Footprint:
        cell = max(round(plot_pixels), 1)
        return cls(cell, cell + 2 * max(math.ceil((least_pixels - cell) / 2), 0))

    @property
    def halo(self) -> int:
        return (self.patch - self.cell) // 2

    @property
    def side(self) -> int:
        return min(self.patch, LARGEST_SIDE)


@dataclass(frozen=True)
class Sites:
    positions: np.ndarray  # (sites, 2) in metres
    means: np.ndarray  # (sites, bands) over the cell
    spreads: np.ndarray  # standard deviations over the patch, which grow with diversity
    patches: np.ndarray  # (sites, bands, side, side), with a side of 0 unless a network needs them
    soil: np.ndarray  # (sites, side, side)

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def features(self) -> np.ndarray:
        return np.hstack([self.means, self.spreads])

    def rows(self, rows: np.ndarray | slice) -> Sites:
        return Sites(*(array[rows] for array in vars(self).values()))

    def bands(self, bands: np.ndarray) -> Sites:
        if len(bands) == self.means.shape[1]:
            return self
        arrays = {name: getattr(self, name)[:, bands] for name in ("means", "spreads", "patches")}
        return replace(self, **arrays)

    @classmethod
    def joined(cls, parts: list[Sites]) -> Sites:
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts))))


def _sums(layers: np.ndarray, footprint: Footprint, size: int) -> np.ndarray:
    """(cells, layers) over a square of `size` centred on each cell."""
    start = (footprint.patch - size) // 2
    for axis in (1, 2):
        windows = np.lib.stride_tricks.sliding_window_view(layers, footprint.patch, axis)
        each = windows[(slice(None),) * axis + (slice(None, None, footprint.cell),)]
        layers = each[..., start].astype(float)
        for offset in range(start + 1, start + size):
            layers += each[..., offset]
    return layers.reshape(len(layers), -1).T


def sites_in(
    values: np.ndarray, valid: np.ndarray, centres: np.ndarray, footprint: Footprint, patches: bool
) -> tuple[Sites, np.ndarray]:
    """Every cell of a tile, row by row, and which of them have data.

    `values` has the footprint's halo and is 0 where not valid. `centres` are the cells' positions.
    """
    in_cell, in_patch = (
        _sums(valid[None], footprint, n) for n in (footprint.cell, footprint.patch)
    )
    means = _sums(values, footprint, footprint.cell) / in_cell.clip(min=1)
    around = (
        _sums(values, footprint, footprint.patch) / in_patch.clip(min=1)
        if footprint.halo
        else means
    )
    squares = _sums(np.square(values, dtype=float), footprint, footprint.patch) / in_patch.clip(
        min=1
    )
    spreads = np.sqrt((squares - around**2).clip(min=0))
    side = footprint.side * patches
    picked = ((np.arange(side) + 0.5) * footprint.patch / footprint.side).astype(int)
    rows, columns = (
        np.arange(0, n - footprint.patch + 1, footprint.cell)[:, None] + picked for n in valid.shape
    )
    where = rows[:, None, :, None], columns[None, :, None, :]
    seen = np.where(
        valid[where],
        values[(slice(None), *where)],
        around.T.reshape(len(values), len(rows), -1, 1, 1),
    )
    seen = seen.reshape(len(values), len(means), side, side).swapaxes(0, 1)
    means, spreads, seen = (array.astype(np.float32) for array in (means, spreads, seen))
    sites = Sites(centres, means, spreads, seen, np.zeros((len(means), side, side), bool))
    return sites, in_cell[:, 0] >= LEAST_VALID * footprint.cell**2
