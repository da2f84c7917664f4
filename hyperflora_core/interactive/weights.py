"""A fusion's weights as the dock draws them, and its members' values at one place."""

from __future__ import annotations

import functools
import json
import math
from typing import Any

import numpy as np

from ..errors import UserError
from ..feedback import Feedback
from ..io.grid import Grid
from ..io.weights import WeightMap
from ..parameters import Source
from ..tiling import Tile, Tiling
from .images import Image, cube_of, identity, pixel_at

MAP_CELLS = 90_000


@functools.lru_cache(maxsize=8)
def _weights_known_as(key: str) -> WeightMap:
    return WeightMap(Source(**json.loads(key)[0]))


def _upside_down(grid: Grid) -> bool:
    return bool(grid.drawn_transform.determinant > 0)


def weight_surfaces(image: Image, feedback: Feedback) -> dict[str, Any]:
    """Block means of the weights, and each member's least, mean and greatest at full detail."""
    weights = _weights_known_as(identity(image))
    grid, count = weights.cube.grid, len(weights.names)
    step = math.ceil(math.sqrt(grid.height * grid.width / MAP_CELLS))
    shape = math.ceil(grid.height / step), math.ceil(grid.width / step)
    sums = np.zeros((count + 1, *shape))  # the last counts the pixels
    low, high = np.full(count, np.nan), np.full(count, np.nan)
    tiling = Tiling.plan(grid.shape, weights.cube.block, 16 * count)
    for tile, values in tiling.map(weights.read, feedback):
        low = np.fmin(low, np.fmin.reduce(values, axis=(1, 2)))
        high = np.fmax(high, np.fmax.reduce(values, axis=(1, 2)))
        part = np.concatenate([np.nan_to_num(values), np.isfinite(values[:1])])
        blocks = [np.arange(*span) // step for span in tile.window]
        for axis, block in enumerate(blocks, 1):
            part = np.add.reduceat(part, np.flatnonzero(np.diff(block, prepend=-1)), axis)
        rows, columns = (slice(block[0], block[-1] + 1) for block in blocks)
        sums[:, rows, columns] += part
    if not sums[-1].any():
        raise UserError(f"{weights.cube.name} holds no weights, only nodata. Run the fusion again.")
    means = (sums[:-1] / np.where(sums[-1] > 0, sums[-1], np.nan)).astype(np.float32)
    sides = grid.pixel_metres or (1.0, 1.0)
    inverse = ~grid.drawn_transform
    north = np.array([inverse.b * sides[1], inverse.e * sides[0] * (-1) ** _upside_down(grid)])
    return {
        "names": weights.names,
        "weights": means[:, ::-1] if _upside_down(grid) else means,
        "summary": np.array([low, sums[:-1].sum(axis=(1, 2)) / sums[-1].sum(), high]).T,
        "size": [grid.width * sides[1], grid.height * sides[0]],
        "unit": "m" if grid.georeferenced else "pixels",
        "north": north / np.hypot(*north) if grid.crs else None,
    }


def members_at(image: Image, members: Image | None, point: list[float]) -> dict[str, Any] | None:
    """`place` is the pixel's middle as shares of the picture's width and height."""
    weights = _weights_known_as(identity(image))
    grid, count = weights.cube.grid, len(weights.names)
    if not (pixel := pixel_at(weights.cube, point)):
        return None
    shares, predictions = weights.read(Tile(*pixel, 1, 1)).ravel(), np.full(count, np.nan)
    if np.isnan(shares).all():
        return None
    cube = members and cube_of(members)
    if cube and cube.count == count and (there := pixel_at(cube, point)):
        # Every member may well predict zero.
        predictions = cube.read_values(Tile(*there, 1, 1), np.arange(count), fills=()).ravel()
    down = (pixel[0] + 0.5) / grid.height
    return {
        "weights": shares,
        "predictions": predictions,
        "place": [(pixel[1] + 0.5) / grid.width, 1 - down if _upside_down(grid) else down],
    }
