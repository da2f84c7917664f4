"""Connected patches of one species, found strip by strip so that a map need not fit in memory."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components


class Patches(NamedTuple):
    species: np.ndarray
    sums: np.ndarray  # (3, patches): pixels, and the sums of their columns and of their rows

    @property
    def sizes(self) -> np.ndarray:
        return self.sums[0]

    @property
    def centres(self) -> np.ndarray:
        """(2, patches): the middle of the pixel that holds each centre of mass, as x and y."""
        return np.floor(self.sums[1:] / self.sizes + 0.5) + 0.5

    def only(self, wanted: np.ndarray) -> Patches:
        return Patches(self.species[wanted], self.sums[:, wanted])


def find_patches(strips: Iterable[np.ndarray], species_count: int) -> Iterator[Patches]:
    """From strips of whole rows, top to bottom, in which `species_count` or more is no plant.

    Pixels that touch by a corner are connected. A patch is given once, when it is complete.
    """
    growing, last_row = Patches(np.empty(0, int), np.empty((3, 0))), None
    owners = np.empty(0, int)  # for each run of plants in the last row, its patch in `growing`
    top = 0
    for strip in strips:
        # The previous row comes along to join the patches; its pixels are counted already.
        rows = strip if last_row is None else np.vstack([last_row, strip])
        runs, links, in_last_row = _runs(rows, species_count, top - (last_row is not None))
        runs.sums[:, : len(owners)] = 0
        carried = np.array([np.arange(len(owners)), len(runs.species) + owners])
        parts = Patches(np.r_[runs.species, growing.species], np.hstack([runs.sums, growing.sums]))
        patches, patch_of = _joined(parts, np.hstack([links, carried]))
        still_open, owners = np.unique(patch_of[in_last_row], return_inverse=True)
        complete = np.ones(len(patches.species), bool)
        complete[still_open] = False
        yield patches.only(complete)
        growing, last_row, top = patches.only(still_open), strip[-1], top + len(strip)
    yield growing


def _runs(rows: np.ndarray, species_count: int, top: int) -> tuple[Patches, np.ndarray, np.ndarray]:
    """Runs of one species along the rows, the pairs of them that touch, and those in the last."""
    # A blank column keeps a run from going on in the next row.
    width = rows.shape[1] + 1
    flat = np.pad(rows, ((0, 0), (0, 1)), constant_values=species_count).ravel()
    edges = np.flatnonzero(np.r_[True, flat[1:] != flat[:-1], True])
    is_plant = flat[edges[:-1]] < species_count
    starts, ends = edges[:-1][is_plant], edges[1:][is_plant]
    species, lengths, (row, column) = flat[starts], ends - starts, np.divmod(starts, width)
    # The runs of the row below that reach from one pixel before a run to one after it.
    first = np.searchsorted(ends, starts + width)
    counts = np.searchsorted(starts, ends + width, "right") - first
    upper = np.repeat(np.arange(len(starts)), counts)
    lower = np.arange(len(upper)) + np.repeat(first - counts.cumsum() + counts, counts)
    alike = species[upper] == species[lower]
    sums = np.array([lengths, lengths * (column + (lengths - 1) / 2), lengths * (row + top)])
    links = np.array([upper[alike], lower[alike]])
    return Patches(species, sums), links, np.flatnonzero(row == len(rows) - 1)


def _joined(parts: Patches, links: np.ndarray) -> tuple[Patches, np.ndarray]:
    size = len(parts.species)
    graph = coo_array((np.ones(links.shape[1]), links), (size, size))
    count, patch_of = connected_components(graph, directed=False)
    species = np.zeros(count, int)
    species[patch_of] = parts.species
    sums = np.array([np.bincount(patch_of, values, count) for values in parts.sums], float)
    return Patches(species, sums), patch_of
