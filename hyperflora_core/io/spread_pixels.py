"""Pixels from all over some images, from which the ranges of features are fixed."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from ..feedback import Feedback
from ..parallel import map_threads
from ..spectra.scale import Radiometry
from ..tiling import Tile
from .cube import Cube
from .scene import Part

PLACES, SIDE = 48, 12
FEWEST_UNNAMED_BANDS = 30  # of a spectrum; fewer may be heights, indices or a photo


def spread_pixels(parts: Sequence[Part], bands: np.ndarray) -> np.ndarray:
    """(bands, pixels) in the parts' common units. `bands` are positions among the parts' bands."""
    rng = np.random.default_rng(0)
    jobs = []
    for part in parts:
        grid = part.cube.grid
        corners = rng.integers(grid.shape, size=(math.ceil(PLACES / len(parts)), 2)) - SIDE // 2
        jobs += [(part, Tile(y, x, SIDE, SIDE).overlap(grid.whole)) for y, x in corners.tolist()]

    def read(job: tuple[Part, Tile | None]) -> np.ndarray:
        part, tile = job
        values, valid = part.cube.read(tile or Tile(0, 0, 1, 1), part.bands[bands], part.scale)
        return values[:, valid]

    # A cube's own sample finds data even where nearly everything is masked.
    known = [part.cube.sample_pixels(part.bands[bands]).T * part.scale for part in parts]
    return np.hstack([*known, *map_threads(read, jobs)], dtype=np.float32)


def typical_part(parts: Sequence[Part]) -> Part:
    """One of middling brightness, by which the scale of all is judged."""
    levels = {
        index: float(np.median(np.abs(pixels).mean(axis=1))) * part.scale
        for index, part in enumerate(parts)
        if (pixels := part.cube.sample_pixels(part.bands)).size
    }
    return parts[sorted(levels, key=levels.__getitem__)[len(levels) // 2] if levels else 0]


def reflectance_factor(parts: Sequence[Part], feedback: Feedback) -> float:
    """From the parts' common units to reflectance."""
    middle = typical_part(parts)
    return middle.cube.needed_scale(feedback) / middle.scale


def reported_units(cubes: Sequence[Cube], radiometry: Radiometry) -> Radiometry:
    """For values that users will read: only what is reflectance is rescaled to 0 to 1."""
    spectral = (c for c in cubes if c.wavelengths is not None or c.count >= FEWEST_UNNAMED_BANDS)
    if any(cube.reflectance_scale()[0] for cube in spectral):
        return radiometry
    return Radiometry(scale=1, dark=0, typical=0, bright=math.inf)
