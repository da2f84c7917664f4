"""Control points, from QGIS's Georeferencer or from a plain table."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import shapely
from rasterio.crs import CRS

from ..errors import UserError, listing
from ..parameters import Source
from . import tables
from .grid import Grid, apply, reproject
from .plots import located
from .vectors import Layer

MAX_POINTS = 500
IMAGE_COLUMNS = (
    ("sourceX", "sourceY"),
    ("pixelX", "pixelY"),
    ("pixel_x", "pixel_y"),
    ("column", "row"),
    ("col", "row"),
    ("sample", "line"),
)


@dataclass(frozen=True)
class ControlPoints:
    numbers: np.ndarray  # each point's row in the file, from 1
    pixels: np.ndarray  # column and row, from the image's top left corner
    ground: np.ndarray
    crs: CRS  # a projected one


def read_control_points(source: Source, grid: Grid, crs: str | None) -> ControlPoints:
    table = Layer(source.name, tables.read_table(source, "utf-8"))
    stated = re.match(r"#CRS: *(\S.*)", Path(source.path).read_text("utf-8", "replace"))
    x, y = table.find_column("mapX", "map_x"), table.find_column("mapY", "map_y")
    table = replace(located(table, x, y, stated[1] if stated else crs), columns=table.columns)
    names = next((pair for pair in IMAGE_COLUMNS if all(map(table.find_column, pair))), None)
    if names is None or table.geometries is None:
        raise UserError(
            f"{source.name} needs the columns column, row, x and y, or those that QGIS's "
            f"Georeferencer saves. It has: {listing(table.columns)}."
        )
    pixels = np.column_stack(
        [tables.numbers(table.columns[table.column(n)], n, source.name) for n in names]
    )
    ground = np.column_stack([shapely.get_x(table.geometries), shapely.get_y(table.geometries)])
    enabled = table.find_column("enable")
    rows = np.flatnonzero(table.columns[enabled] != 0) if enabled else np.arange(len(pixels))
    pixels, ground = pixels[rows], ground[rows]
    if not np.isfinite(pixels + ground).all():
        row = rows[~np.isfinite(pixels + ground).all(axis=1)][0] + 1
        raise UserError(
            f"Control point {row} of {source.name} lacks a coordinate. Complete or delete it."
        )
    if names[0] == "sourceX" and grid.georeferenced:
        pixels = apply(~grid.transform, pixels)
    elif pixels[:, 1].sum() < 0:
        pixels[:, 1] *= -1
    outside = ((pixels < -1) | (pixels > np.add((grid.width, grid.height), 1))).any(axis=1)
    if outside.any():
        raise UserError(
            f"Control point {listing(rows[outside] + 1)} of {source.name} lies outside the image "
            f"({grid.width} x {grid.height} pixels). Use the points that were set on this image."
        )
    if len(rows) > MAX_POINTS or any(len(np.unique(p, axis=0)) < len(p) for p in (pixels, ground)):
        raise UserError(
            f"{source.name} must hold at most {MAX_POINTS} control points, no two at one place. "
            "Delete the extra ones."
        )
    own_crs = table.crs or grid.crs
    if own_crs is None:
        raise UserError(
            f"{source.name} states no CRS for its points. Give the one they are in (--crs)."
        )
    # Pixels that are square in degrees are not square on the ground.
    projected = _utm_zone(ground[0]) if own_crs.is_geographic else own_crs
    return ControlPoints(rows + 1, pixels, reproject(ground, own_crs, projected), projected)


def _utm_zone(point: np.ndarray) -> CRS:
    return CRS.from_epsg((32601 if point[1] >= 0 else 32701) + int((point[0] + 180) % 360 // 6))
