"""Parts of a cube: by shape, and around field plots."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Protocol

import numpy as np
import shapely

from ..errors import UserError
from ..tiling import Tile
from . import survey_columns as roles
from .grid import Grid, outline_in, parse_crs, refuse_oversized
from .streams import Stream
from .vectors import Layer, burn


class Placed(Protocol):
    """Any raster."""

    @property
    def name(self) -> str: ...

    @property
    def grid(self) -> Grid: ...


def shapes_on(layer: Layer, stream: Placed) -> np.ndarray:
    if layer.geometries is None:
        raise UserError(
            f"{layer.name} has no coordinates. Name them x and y, or longitude and latitude."
        )
    if layer.crs and layer.crs.is_geographic and stream.grid.located:
        stream.grid.needs_place(stream.name, also_crs=True)
    return layer.in_pixels(stream.grid)


def extent_layer(edges: tuple[float, ...], crs_text: str | None, grid: Grid) -> Layer:
    """The part of an extent that is near the image. The rest may not exist in the image's CRS."""
    left, right, bottom, top = edges
    box, crs = shapely.box(left, bottom, right, top), parse_crs(crs_text)
    if crs and grid.crs:
        rim = outline_in(grid.part(grid.whole.grown(2)), crs)
        box = box.intersection(shapely.multipoints(rim).envelope)
    return Layer("The extent", {}, np.array([box]), crs)


def cut_out(stream: Stream, shape: shapely.Geometry, mask: bool) -> Stream | None:
    """The pixels whose centres lie in the shape's box and, with `mask`, in the shape itself."""
    if not shape.area:
        return None
    left, top, right, bottom = np.round(shape.bounds).astype(int).tolist()
    area = Tile(top, left, bottom - top, right - left).overlap(stream.grid.whole)
    if area is None:
        return None
    if mask:
        stream = stream.without(lambda tile: burn([shape], [0], tile) < 0)
    return stream.cropped(area)


def patches_at(
    plots: Layer, stream: Stream, metres: float
) -> Iterator[tuple[Stream, float] | None]:
    """Each plot's patch and the share of it that has data, or None if it lies off the image."""
    for shape in shapes_on(plots, stream):
        patch, wanted = None, 0
        if shape is not None and shape.area:
            if patch := cut_out(stream, shape, mask=True):
                wanted = int(
                    (burn([shape], [0], Tile.around(shapely.get_coordinates(shape))) == 0).sum()
                )
        elif shape is not None and not shape.is_empty:
            area = square_at(stream, shape.centroid, metres)
            if area.overlap(stream.grid.whole):
                patch, wanted = stream.cropped(area), area.height * area.width
        if patch and wanted:
            missing = (np.isnan(patch.read(tile)).all(axis=0) for tile in patch.tiling().tiles)
            yield patch, sum(int((~part).sum()) for part in missing) / wanted
        else:
            yield None


def square_at(stream: Placed, centre: shapely.Point, metres: float) -> Tile:
    stream.grid.needs_place(stream.name, also_crs=False)
    height, width = (max(round(metres / side), 1) for side in stream.grid.pixel_metres or (1, 1))
    refuse_oversized((height, width), stream.grid.height * stream.grid.width // 100)
    corner = np.floor([centre.y - height / 2 + 0.5, centre.x - width / 2 + 0.5])
    return Tile(int(corner[0]), int(corner[1]), height, width)


def file_stems(plots: Layer, field: str | None) -> list[str]:
    """A safe and distinct file name for each plot."""
    named = roles.named(plots, roles.PLOT) or roles.identifiers(plots)
    column = plots.column(field) if field else next(iter(named), None)
    count = max(map(len, plots.columns.values()), default=0) or len(plots.shapes())
    values = plots.columns[column].tolist() if column else range(1, count + 1)
    stems = ["plot_" + re.sub(r"[^\w.-]+", "_", str(value))[:80] for value in values]
    if len({stem.casefold() for stem in stems}) < count:
        stems = [f"{stem}_{row}" for row, stem in enumerate(stems, 1)]
    return stems
