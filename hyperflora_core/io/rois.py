"""ENVI's regions of interest, as the XML files of ENVI 5."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from affine import Affine
from defusedxml import ElementTree
from rasterio.crs import CRS

from ..errors import UserError
from ..parameters import Source
from .grid import Grid, apply, parse_crs, reproject
from .vectors import Layer, pixel_outline

MAX_BYTES = 50 * 2**20
MAX_PIXEL = 10**6


def read_rois(source: Source, grid: Grid | None) -> Layer:
    """A row for each shape. `grid` places pixel coordinates; without it they stay pixels."""
    path = Path(source.path)
    if path.stat().st_size > MAX_BYTES:
        raise UserError(
            f"{source.name} is over the limit of {MAX_BYTES >> 20} MB. In ENVI, export the "
            "regions to a shapefile."
        )
    try:
        root = ElementTree.fromstring(path.read_bytes().lstrip(), forbid_dtd=True)
        rows = [
            (region.get("name", ""), _colour(region.get("color", "")), *placed)
            for region in root.findall("Region")
            for part in region
            for placed in _shapes(part, region.get("name", ""), grid)
        ]
    except (ElementTree.ParseError, ValueError, LookupError, shapely.errors.ShapelyError) as error:
        raise UserError(
            f"{source.name} is damaged or is not an ENVI ROI file ({error}). Save the regions "
            "again from ENVI 5's ROI tool."
        ) from error
    if not rows:
        raise UserError(f"{source.name} holds no regions of interest. Choose ENVI's ROI XML file.")
    names, colours, shapes, systems = zip(*rows)
    if len({system is None for system in systems}) > 1:
        raise UserError(
            f"{source.name} mixes pixel and map coordinates. Name the georeferenced image that "
            "the regions were drawn on (--image)."
        )
    crs = (grid and grid.crs) or systems[0]
    moved = [
        shapely.transform(shape, lambda points, own=own: reproject(points, own, crs))
        for shape, own in zip(shapes, systems)
    ]
    columns = {"class": np.array(names, object), "colour": np.array(colours, object)}
    return Layer(source.name, columns, np.array(moved, object), systems[0] and crs)


def _colour(text: str) -> str | None:
    levels = [int(level) for level in re.findall(r"\d{1,3}", text)]
    return "#" + bytes(levels).hex() if len(levels) == 3 and max(levels) < 256 else None


def _points(element: Any) -> np.ndarray:
    text = element.findtext(".//Coordinates", "")
    points = np.array(text.split(), float).reshape(-1, 2)
    if not np.isfinite(points).all():
        raise ValueError("a coordinate is not a number")
    return points


def _shapes(part: Any, name: str, grid: Grid | None) -> Iterator[tuple[Any, CRS | None]]:
    if part.tag == "GeometryDef":
        system = part.findtext("CoordSysStr", "").strip()
        in_pixels = system.lower() in ("", "none")
        shapes = [_geometry(element) for element in part if element.tag != "CoordSysStr"]
    elif part.tag == "PixelDef":
        _check_size(part.findtext("SpatialRef", ""), name, grid)
        in_pixels, shapes = True, _patches(_points(part))
    else:
        raise UserError(
            f"The region {name!r} is defined by {part.tag}, not by shapes or pixels. In ENVI, "
            "convert it to pixels or export it to a shapefile."
        )
    for shape in shapes:
        if in_pixels:
            place = grid.drawn_transform if grid else Affine.scale(1, -1)
            yield shapely.transform(shape, lambda xy, to=place: apply(to, xy)), grid and grid.crs
        else:
            yield shape, parse_crs(system)


def _check_size(reference: str, name: str, grid: Grid | None) -> None:
    size = re.search(r"dims=(\d+),(\d+)", reference)
    if size and not (grid and (int(size[1]), int(size[2])) == (grid.width, grid.height)):
        raise UserError(
            f"The region {name!r} lists pixels of an image of {size[1]} x {size[2]}. Name that "
            "image (--image)."
        )


def _geometry(element: Any) -> Any:
    if element.tag == "Polygon":
        rings = [_points(ring) for ring in element.iter("LinearRing")]
        return shapely.Polygon(rings[0], rings[1:])
    points = _points(element)
    return shapely.MultiPoint(points) if "Point" in element.tag else shapely.LineString(points)


def _patches(pixels: np.ndarray) -> list[Any]:
    if not ((pixels >= 0) & (pixels < MAX_PIXEL)).all():
        raise ValueError("a pixel lies outside any image")
    columns, rows = pixels.astype(int).T
    return list(shapely.get_parts(pixel_outline(rows, columns)))
