"""The images that the docks ask about, opened once."""

from __future__ import annotations

import functools
import json
from pathlib import Path
from typing import Any

import numpy as np

from ..io.cube import Cube
from ..io.grid import apply
from ..parameters import Source
from ..spectra.axis import Axis

Image = dict[str, Any]  # the fields of a `Source`


def identity(source: Image) -> str:
    """Changes with the file and with the layer's settings."""
    state = Path(source["path"]).stat()
    return json.dumps([source, state.st_mtime_ns, state.st_size])


@functools.lru_cache(maxsize=64)
def cube_known_as(key: str) -> Cube:
    return Cube(Source(**json.loads(key)[0]))


def cube_of(image: Image) -> Cube:
    return cube_known_as(identity(image))


@functools.lru_cache(maxsize=64)
def scale_of(cube: Cube) -> float | None:
    return cube.reflectance_scale()[0]


def pixel_at(cube: Cube, point: list[float]) -> tuple[int, int] | None:
    """Row and column of a point in the image's own coordinates."""
    column, row = apply(~cube.grid.drawn_transform, np.array(point))
    inside = 0 <= row < cube.grid.height and 0 <= column < cube.grid.width
    return (int(row), int(column)) if inside else None


def spread_evenly(bands: np.ndarray, most: int) -> np.ndarray:
    """Positions of `most` of the bands at most. Their neighbours would add time and little else."""
    return np.arange(0, len(bands), -(-len(bands) // most))


def curve_axis(axis: Axis) -> dict[str, Any]:
    return {"x": axis.positions, "bad": axis.bad, "in_nm": axis.wavelengths is not None}


def axis_of(curve: dict[str, Any]) -> Axis:
    x = curve["x"].astype(float)
    return Axis(curve["bad"], x) if curve["in_nm"] else Axis(curve["bad"], numbering=x)


def describe(image: Image) -> dict[str, Any]:
    """The bands, with the range of each one's stored values for a display stretch."""
    cube = cube_of(image)
    stored = (cube.sample.pixels - cube.offsets) / cube.gains
    limits = [
        np.percentile(band[np.isfinite(band)], (1, 99)) if np.isfinite(band).any() else (0, 1)
        for band in stored.T
    ]
    return {
        **curve_axis(cube.axis),
        "limits": np.array(limits, float),
        "is_reflectance": scale_of(cube) is not None,
    }
