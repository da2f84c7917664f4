"""Two species maps of one site, read on one grid and with one list of classes."""

from __future__ import annotations

import numpy as np

from ..diversity.change import change_indices
from ..diversity.counting import count_in_cells
from ..diversity.species import SpeciesList
from ..errors import UserError, listing
from ..feedback import Feedback
from ..legend import MAX_CLASSES
from ..tiling import Tile
from .census import PIECE, Tiles, cell_tiling
from .class_maps import ClassMap
from .grid_cells import GridCells

SAME_PIXEL_SIZE = 1.2


class TwoDates:
    def __init__(self, before: ClassMap, after: ClassMap, feedback: Feedback) -> None:
        self.maps, self.grid = (before, after), before.grid
        sizes = [item.grid.pixel_size for item in self.maps]
        if (
            sizes[0]
            and sizes[1]
            and max(sizes[0] / sizes[1], sizes[1] / sizes[0]) > SAME_PIXEL_SIZE
        ):
            self.grid = after.grid if sizes[1] > sizes[0] else before.grid
            feedback.warn(
                f"The pixels are {sizes[0]:.3g} and {sizes[1]:.3g} m. The maps are compared on the "
                "coarser grid, but small plants that it misses will look like change."
            )
        legend, later = before.legend.joined(after.legend)
        if len(legend) > MAX_CLASSES:
            raise UserError(
                f"The two maps have over {MAX_CLASSES} classes between them. Use two maps with "
                "the same classes."
            )
        self._positions = np.r_[: len(before.legend), -1], np.r_[later, -1]
        alone = [n for p, n in enumerate(legend.names) if (p < len(before.legend)) != (p in later)]
        if alone:
            feedback.warn(
                f"Only one of the maps has these classes: {listing(alone)}. If the other could not "
                "show them, their change is not real. If two are one species, merge them (--merge)."
            )
        # What the labels said of a class at either date holds for both.
        traits = {item.code: (item.is_plant, item.species) for item in legend.classes}
        for position, item in zip(later, after.legend.classes):
            plant, species = traits[code := legend.codes[position]]
            traits[code] = item.is_plant if plant is None else plant, species or item.species
        self.legend = legend.with_traits(traits)

    def _bins(self, species: SpeciesList, piece: Tile) -> np.ndarray:
        """(2, rows, columns). A pixel that lacks a class at one date lacks it at both."""
        reads = (item.read_on(self.grid, piece) for item in self.maps)
        bins = np.array([species.bins(own)[read] for own, read in zip(self._positions, reads)])
        unclassified = species.bin_count - 1
        np.copyto(bins, unclassified, where=(bins == unclassified).any(axis=0))
        return bins

    def by_cell(
        self, species: SpeciesList, cells: GridCells, moves: np.ndarray, feedback: Feedback
    ) -> Tiles:
        """`CHANGE_INDICES`. The pixels are added to `moves`, by their earlier and later bin."""
        count = species.bin_count

        def work(tile: Tile) -> tuple[np.ndarray, np.ndarray]:
            shape = tile.height, tile.width
            counts, pairs = np.zeros((2, count, *shape), int), np.zeros(count**2, int)
            for piece, rows, columns in cells.pieces(tile, PIECE):
                bins = self._bins(species, piece)
                counts += [count_in_cells(date, count, rows, columns, shape) for date in bins]
                pairs += np.bincount((bins[0] * np.uint16(count) + bins[1]).ravel(), None, count**2)
            return change_indices(counts[0], counts[1], cells.full_sizes(tile)), pairs

        for tile, (values, pairs) in cell_tiling(cells, 3 * count).map(work, feedback):
            moves += pairs.reshape(count, count)
            yield tile, values
