"""The magic wand: the connected pixels whose spectra resemble the one that was clicked."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
import shapely
from scipy import ndimage

from ..errors import UserError
from ..io.cube import Cube
from ..io.grid import apply
from ..io.vectors import burn, pixel_outline
from ..spectra.angles import spectral_angles
from ..tiling import Tile
from .images import Image, cube_of, pixel_at, spread_evenly
from .labelled import shapes_in_pixels

REACH = 100  # pixels from the click; training takes a thousand pixels of a polygon at most
MOST_BANDS = 64
GRAINS = 1.2  # a little over the usual step between neighbours, which is mostly noise


@functools.lru_cache(maxsize=2)
def _angles_around(cube: Cube, row: int, column: int, reach: int) -> tuple[Tile, np.ndarray, float]:
    """To the clicked pixel; and the usual angle between pixels that are side by side."""
    area = Tile(row, column, 1, 1).grown(reach).overlap(cube.grid.whole) or cube.grid.whole
    good = np.flatnonzero(~cube.unreliable_bands)
    if not len(good):
        raise UserError(f"Every band of {cube.name} is marked as bad. Unmark some.")
    values, valid = cube.read(area, good[spread_evenly(good, MOST_BANDS)], 1)
    seed = row - area.row, column - area.column
    if not valid[seed]:
        raise UserError("The image has no data there.")
    angles = spectral_angles(values, values[(..., *seed)])
    angles[seed] = 0
    lines = values[:, ::4] / np.where(valid[::4], np.linalg.norm(values[:, ::4], axis=0), np.nan)
    steps = np.degrees(np.linalg.norm(np.diff(lines, axis=2), axis=0))
    return area, angles, float(np.median(steps[steps > 0])) if (steps > 0).any() else 0.0


def grow_region(
    image: Image, point: list[float], tolerance: float | None, taken: list[np.ndarray]
) -> dict[str, Any]:
    """A tolerance of 0 takes one pixel, and None suits the image. Shapes are WKB in its CRS."""
    cube = cube_of(image)
    pixel = pixel_at(cube, point)
    if pixel is None:
        raise UserError(f"That is outside {cube.name}. Click on the image, or choose another.")
    area, angles, grain = _angles_around(cube, *pixel, 0 if tolerance == 0 else REACH)
    if tolerance is None:
        tolerance = round(max(GRAINS * grain, 0.2), 1)
    seed = pixel[0] - area.row, pixel[1] - area.column
    alike = angles <= tolerance
    if shapes := [s for s in shapes_in_pixels(cube, taken) if not s.is_empty]:
        alike &= burn(shapes, [0] * len(shapes), area) < 0
    if not alike[seed]:
        raise UserError("That pixel has a label already. Relabel or delete that one instead.")
    regions, _ = ndimage.label(alike)
    rows, columns = np.nonzero(regions == regions[seed])
    outline = pixel_outline(rows + area.row, columns + area.column)
    placed = shapely.transform(outline, lambda points: apply(cube.grid.drawn_transform, points))
    return {
        "wkb": np.frombuffer(placed.wkb, np.uint8),
        "pixels": len(rows),
        "tolerance": tolerance,
        "cut_off": bool(
            max(np.abs(rows - seed[0]).max(), np.abs(columns - seed[1]).max()) == REACH
        ),
    }
