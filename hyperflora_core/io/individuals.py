"""Streams a species map and counts its connected patches as individuals."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import shapely

from ..diversity.patches import find_patches
from ..feedback import Feedback
from ..parallel import map_threads
from ..tiling import cut
from .census import Census

READ_ROWS = 256  # the height of a usual GeoTIFF's tiles, so that each is decoded once
STRIP_PIXELS = 2**19


@dataclass(frozen=True)
class Individuals:
    """By species. The two shares are of its cover on the whole map."""

    counts: np.ndarray
    in_specks: np.ndarray
    in_carpets: np.ndarray


def _strips(census: Census, feedback: Feedback) -> Iterator[np.ndarray]:
    height, width = census.map.grid.shape
    rows = max(STRIP_PIXELS // width, 1)
    for bins in map_threads(census.bins, cut((height, width), (READ_ROWS, width)), feedback, 1):
        yield from (bins[top : top + rows] for top in range(0, len(bins), rows))


def count_individuals(
    census: Census, plots: np.ndarray | None, sizes: tuple[int, float], feedback: Feedback
) -> Individuals:
    """Those with their centre in one of the plots, or all.

    `sizes` are the pixels below which a patch is a speck, and above which it is a carpet.
    """
    count = len(census.species.names)
    found, specks, carpets = np.zeros((3, count))
    for patches in find_patches(_strips(census, feedback), count):
        small, large = patches.sizes < sizes[0], patches.sizes > sizes[1]
        specks += np.bincount(patches.species, patches.sizes * small, count)
        carpets += np.bincount(patches.species, patches.sizes * large, count)
        kept = patches.only(~small)
        times = None if plots is None else _plots_around(kept.centres, plots)
        found += np.bincount(kept.species, times, count)
    pixels = census.totals()[:count].clip(1)
    return Individuals(found.astype(int), specks / pixels, carpets / pixels)


def _plots_around(points: np.ndarray, plots: np.ndarray) -> np.ndarray:
    """How many plots hold each point."""
    x, y = points
    times, order = np.zeros(len(x)), np.argsort(x)
    left, top, right, bottom = shapely.bounds(plots).T
    # Just off the pixel's middle, so that a shared border gives it to one plot.
    across, down = x[order] - 1e-6, y[order] + 1e-6
    for index in np.flatnonzero((top <= y.max(initial=-1)) & (bottom >= y.min(initial=np.inf))):
        near = slice(*np.searchsorted(across, (left[index], right[index])))
        times[order[near]] += shapely.contains_xy(plots[index], across[near], down[near])
    return times
