"""Any layer of labels, brought into the layout that the labelling dock edits."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely

from ..diversity.species import is_not_plant
from ..errors import UserError
from ..legend import Legend, name_key
from ..parameters import Source
from .cube import Cube
from .grid import apply, reproject
from .label_classes import class_field, read_classes
from .pairing import image_tag, tagged_file
from .vectors import Layer, pixel_outline


def in_label_layout(
    layer: Layer, source: Source, field: str | None, cube: Cube | None, folder: Path
) -> tuple[Layer, Legend]:
    """For a file in `folder`. The layer's other fields are kept."""
    shapes = _areas(layer, cube)
    legend, positions = read_classes(layer, class_field(layer, field), source)

    def column(values: list) -> np.ndarray:
        return np.array([*values, None], object)[positions]

    def masked(values: list, kind: type) -> np.ndarray:
        return np.ma.masked_array(np.array(values, kind)[positions], positions < 0)

    classes = legend.classes
    plants = [not is_not_plant(c.name) if c.is_plant is None else c.is_plant for c in classes]
    own = {
        "class": column(legend.names),
        **({"code": masked(legend.codes, np.int32)} if legend.own_codes else {}),
        "colour": column([item.colour for item in classes]),
        "is_plant": masked(plants, bool),
        "species": column([item.species for item in classes]),
        "image": _images(layer, cube, source.folder, folder),
    }
    # A field that only repeats one of ours gives way; any other stays under a numbered name.
    others = {
        name: cells
        for name, cells in layer.columns.items()
        if name_key(name) not in ("image", "fid")
        and (name_key(name) not in own or cells.tolist() != own[name_key(name)].tolist())
    }
    columns = replace(layer, columns=others).with_columns(own).columns
    if "code" not in own and (stray := layer.find_column("code")):
        columns[f"{stray}_2"] = columns.pop(stray)
    return replace(layer, columns={**own, **columns}, geometries=shapes), legend


def _images(layer: Layer, cube: Cube | None, old_folder: Path, folder: Path) -> np.ndarray:
    scan = cube.path if cube and not cube.grid.located else None

    def tag(name: object) -> str | None:
        path = tagged_file(name, old_folder) if name else scan
        return image_tag(path, folder) if path else str(name or "") or None

    named = layer.columns.get(layer.find_column("image") or "", [None] * len(layer.shapes()))
    return np.array(list(map(tag, named)), object)


def _areas(layer: Layer, cube: Cube | None) -> np.ndarray:
    """Multipolygons where QGIS draws the image; points and lines become the pixels under them."""
    shapes = layer.shapes().copy()
    present = ~shapely.is_missing(shapes) & ~shapely.is_empty(shapes)
    thin = np.flatnonzero(present & (shapely.get_dimensions(shapes) < 2))
    if len(thin) and cube is None:
        raise UserError(
            f"{layer.name} holds points or lines. Name the image (--image), so that they can "
            "become its pixels."
        )
    if cube and (len(thin) or not cube.grid.georeferenced):
        grid = cube.grid
        in_pixels = layer.in_pixels(grid)
        for row in thin:
            inside = shapely.clip_by_rect(in_pixels[row], -1, -1, grid.width + 1, grid.height + 1)
            along = shapely.get_coordinates(shapely.segmentize(inside, 0.5))
            columns, rows = np.floor(along).astype(int).T
            in_pixels[row] = pixel_outline(rows, columns)
        changed = thin if grid.georeferenced else slice(None)
        shapes[changed] = shapely.transform(
            in_pixels[changed],
            lambda points: reproject(apply(grid.drawn_transform, points), grid.crs, layer.crs),
        )
    parts = (shapely.get_parts(shapely.get_parts(shape)) for shape in shapes)
    return np.array([shapely.MultiPolygon(list(p[shapely.get_type_id(p) == 3])) for p in parts])
