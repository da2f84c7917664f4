"""Streams a cube and tallies the spectra of its sunlit vegetation by cell or polygon."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import shapely

from ..diversity.spectral import SpectralSpecies, unit_length
from ..feedback import Feedback
from ..parallel import map_threads
from ..spectra.ground import VEGETATION, GroundRule
from ..tiling import Tile, Tiling, cut
from .cube import Cube
from .grid_cells import GridCells, polygon_pieces

SAMPLE_SIDE, SAMPLE_PLACES, SAMPLE_PIXELS = 32, 100, 10_000
SPARSE_AFTER = 1000  # places; from then on a tenth of the sample will do
PIECE_VALUES = 2**22


@dataclass(frozen=True)
class Vegetation:
    cube: Cube
    bands: np.ndarray
    rule: GroundRule | None
    normalised: bool
    scale: float

    def read(self, tile: Tile) -> tuple[np.ndarray, np.ndarray]:
        """(bands, pixels), and each pixel's kind by the rule or -1."""
        values, valid = self.cube.read(tile, self.bands, self.scale)
        kinds = np.where(valid, VEGETATION, -1)
        if self.rule:
            kinds = np.where(valid, self.rule(self.cube.read_values(tile, self.rule.bands)), -1)
        return values.reshape(len(values), -1), kinds.ravel()

    def spectra(self, values: np.ndarray, pixels: np.ndarray) -> np.ndarray:
        chosen = values.take(pixels, axis=1)
        return unit_length(chosen) if self.normalised else chosen

    def sample(self, seed: int) -> np.ndarray:
        """(bands, pixels) from all over the image, whatever the layout of its file."""
        tiles, rng = cut(self.cube.grid.shape, (SAMPLE_SIDE,) * 2), np.random.default_rng(seed)
        rate = max(0.25, 4 * SAMPLE_PIXELS / math.prod(self.cube.grid.shape))

        def some(index: int) -> np.ndarray:
            values, kinds = self.read(tiles[index])
            drawn = np.random.default_rng([seed, index]).random(len(kinds)) < rate
            return self.spectra(values, np.flatnonzero(drawn & (kinds == VEGETATION)))

        parts, found = [], 0
        for part in map_threads(some, rng.permutation(len(tiles)).tolist()):
            parts.append(part)
            found += part.shape[1]
            wanted = SAMPLE_PIXELS if len(parts) < SPARSE_AFTER else SAMPLE_PIXELS // 10
            if len(parts) >= SAMPLE_PLACES and found >= wanted:
                break
        return np.hstack(parts)[:, rng.permutation(found)[:SAMPLE_PIXELS]]


@dataclass(frozen=True)
class SpectralCensus:
    vegetation: Vegetation
    species: SpectralSpecies
    least_pixels: int

    @property
    def _in_lines(self) -> bool:
        return self.vegetation.cube.block[1] >= self.vegetation.cube.grid.width

    @property
    def _piece(self) -> tuple[int, int]:
        cube, pixels = self.vegetation.cube, PIECE_VALUES // len(self.vegetation.bands)
        if self._in_lines:
            return max(pixels // cube.grid.width, 1), cube.grid.width
        side = max(math.isqrt(pixels), min(cube.block[0], 256))
        return side, side

    def _tally(self, piece: Tile, units: np.ndarray, into: np.ndarray) -> np.ndarray:
        """Skips unit -1. Returns each pixel's class: the clusters, then soil and shadow, or -1."""
        values, kinds = self.vegetation.read(piece)
        units = units.ravel()
        kinds[units < 0] = -1
        plants, masked = np.flatnonzero(kinds == VEGETATION), kinds > VEGETATION
        plants = plants[np.argsort(units[plants], kind="stable")]
        classes = np.where(masked, len(self.species.centres) - 1 + kinds, -1).astype(np.int16)
        spectra = self.vegetation.spectra(values, plants)
        classes[plants] = self.species.tally(spectra, units[plants], units[masked], into)
        return classes.reshape(piece.height, piece.width)

    def by_cell(
        self, cells: GridCells, feedback: Feedback
    ) -> Iterator[tuple[Tile, tuple[np.ndarray, list[tuple[Tile, np.ndarray]]]]]:
        """For each tile of cells, its indices and the classes of its pixels."""

        def work(tile: Tile) -> tuple[np.ndarray, list[tuple[Tile, np.ndarray]]]:
            tally = np.zeros((self.species.tally_rows, tile.height * tile.width))
            classes = [
                (piece, self._tally(piece, rows[:, None] * tile.width + columns, tally))
                for piece, rows, columns in cells.pieces(tile, self._piece)
            ]
            values = self.species.indices(tally, self.least_pixels)
            return values.reshape(-1, tile.height, tile.width), classes

        pixel_bytes = len(self.vegetation.bands) + 8
        cell_bytes = 24 * self.species.tally_rows + math.ceil(math.prod(cells.size) * pixel_bytes)
        block = (1, cells.grid.width if self._in_lines else 1)
        return Tiling.plan(cells.grid.shape, block, cell_bytes).map(work, feedback)

    def by_polygon(self, shapes: np.ndarray, feedback: Feedback) -> tuple[np.ndarray, np.ndarray]:
        """The indices of polygons in pixel coordinates, and the share of each that has data."""

        def work(shape: shapely.Geometry | None) -> np.ndarray:
            tally = np.zeros((self.species.tally_rows, 1))
            if shape is not None and shape.area:
                for piece, inside in polygon_pieces(shape, self.vegetation.cube.grid, self._piece):
                    self._tally(piece, np.where(inside, 0, -1), tally)
            return tally

        tally = np.hstack(list(map_threads(work, list(shapes), feedback)))
        with_data = tally[: len(self.species.centres) + 1].sum(axis=0)
        share = with_data / np.nan_to_num(shapely.area(shapes)).clip(1)
        return self.species.indices(tally, self.least_pixels), share
