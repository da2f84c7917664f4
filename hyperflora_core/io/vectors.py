"""Vector layers as shapely geometries and plain columns."""

from __future__ import annotations

import shutil
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyogrio
import shapely
from affine import Affine
from pyogrio.errors import DataLayerError, DataSourceError
from rasterio.crs import CRS
from rasterio.features import rasterize

from ..errors import UserError, listing
from ..legend import name_key
from ..parameters import Source
from ..tiling import Tile
from .grid import Grid, apply, parse_crs, reproject
from .staging import Staging
from .tables import write_csv


@dataclass(frozen=True)
class Layer:
    name: str
    columns: dict[str, np.ndarray]
    geometries: np.ndarray | None = None
    crs: CRS | None = None

    def find_column(self, *names: str) -> str | None:
        """The first of these names that the layer has, in any letter case."""
        keys = {name_key(column): column for column in self.columns}
        found = (name if name in self.columns else keys.get(name_key(name)) for name in names)
        return next(filter(None, found), None)

    def column(self, name: str) -> str:
        found = self.find_column(name)
        if found is None:
            raise UserError(
                f"{self.name} has no field {name!r}. Its fields are: {listing(self.columns, 20)}."
            )
        return found

    def select(self, rows: Any, columns: Iterable[str]) -> Layer:
        geometries = None if self.geometries is None else self.geometries[rows]
        return Layer(self.name, {c: self.columns[c][rows] for c in columns}, geometries, self.crs)

    def with_columns(self, added: Mapping[str, np.ndarray]) -> Layer:
        """Fields of ours that are in the way stay, under a numbered name."""
        keys, taken = set(map(name_key, added)), {**self.columns, **added}
        kept = {
            unused_name(name, taken) if name_key(name) in keys else name: column
            for name, column in self.columns.items()
        }
        return replace(self, columns={**kept, **added})

    def shapes(self) -> np.ndarray:
        if self.geometries is None or not len(self.geometries):
            raise UserError(f"{self.name} holds no polygons or points. Choose a layer that does.")
        return self.geometries

    def in_pixels(self, grid: Grid) -> np.ndarray:
        """The geometries, repaired, with x as the grid's column and y as its row."""
        shapes, transform = self.shapes(), grid.transform
        if not grid.georeferenced:
            # QGIS draws such images below the x axis; other software counts rows upwards from it.
            below = shapely.get_coordinates(shapes)[:, 1].sum() < 0
            transform = grid.drawn_transform if below else Affine.identity()

        def move(points: np.ndarray) -> np.ndarray:
            placed = np.nan_to_num(reproject(points, self.crs, grid.crs), posinf=1e15)
            return apply(~transform, placed)

        return shapely.make_valid(shapely.transform(shapes, move), method="structure")


def burn(shapes: Iterable[shapely.Geometry], numbers: Iterable[int], tile: Tile) -> np.ndarray:
    """The number of the last shape over each pixel's centre, or -1. Shapes are in pixels."""
    return rasterize(
        zip(shapes, map(int, numbers)),
        (tile.height, tile.width),
        fill=-1,
        transform=Affine.translation(tile.column, tile.row),
        dtype="int32",
    )


def cell_layer(grid: Grid, bands: Mapping[str, np.ndarray]) -> Layer:
    """A polygon for each cell that has a value in the first band."""
    rows, columns = np.nonzero(np.isfinite(next(iter(bands.values()))))
    boxes = shapely.box(columns, rows, columns + 1, rows + 1)
    fields = {name: band[rows, columns] for name, band in bands.items()}
    return Layer(
        "cells",
        {"row": rows + 1, "column": columns + 1, **fields},
        shapely.transform(boxes, lambda points: apply(grid.transform, points)),
        grid.crs,
    )


def is_vector(source: Source) -> bool:
    try:
        return len(pyogrio.list_layers(Path(source.path))) > 0
    except DataSourceError:
        return False


def read_layer(source: Source, fallback_crs: str | None = None) -> Layer:
    path = Path(source.path)
    try:
        meta, _, wkb, fields = pyogrio.raw.read(
            path, layer=source.layer or _only_layer(source), force_2d=True, datetime_as_string=True
        )
    except (DataSourceError, DataLayerError) as error:
        raise UserError(
            f"{source.name} cannot be opened as a vector layer ({error}). Save it as a GeoPackage."
        ) from error
    geometries = None if wkb is None else shapely.from_wkb(wkb, on_invalid="fix")
    crs = parse_crs(source.crs) or parse_crs(meta["crs"]) or parse_crs(fallback_crs)
    return Layer(source.name, dict(zip(meta["fields"], fields)), geometries, crs)


def _only_layer(source: Source) -> str:
    layers = [row for row in pyogrio.list_layers(Path(source.path)) if row[0] != "layer_styles"]
    names = [name for name, kind in layers if kind] or [name for name, _ in layers]
    if len(names) != 1:
        raise UserError(
            f"{source.name} holds {len(names)} layers ({listing(names)}). "
            f'Name one, as in "{source.path}|layername=NAME".'
        )
    return str(names[0])


def write_layer(layer: Layer, destination: Path, staging: Staging) -> None:
    """A GeoPackage keeps its other layers. A CSV file gets the fields only."""
    path = staging.path(destination)
    if path.suffix.lower() == ".csv":
        write_csv(layer.columns, path)
        return
    package = path.suffix.lower() == ".gpkg"
    if package and Path(f"{destination}-wal").exists():
        raise UserError(
            f"{destination.name} is being edited, and replacing it could lose those edits. Save "
            "them and remove its layers from the project, or choose another file."
        )
    if package and destination.exists() and is_vector(Source(str(destination))):
        shutil.copyfile(destination, path)
    # GeoPackage takes a field called fid for its row number, which must then be unique.
    options = {"FID": unused_name("fid", layer.columns)} if package else {}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'crs' was not provided")
        pyogrio.raw.write(
            path,
            None if layer.geometries is None else shapely.to_wkb(layer.geometries),
            list(layer.columns.values()),
            list(layer.columns),
            field_mask=[getattr(cells, "mask", None) for cells in layer.columns.values()],
            layer=destination.stem,
            driver="GPKG" if package else "GeoJSON",
            geometry_type=_geometry_type(layer.geometries),
            crs=layer.crs and layer.crs.to_wkt(),
            layer_options=options,
        )


def set_default_style(package: Path, layer: str, qml: str) -> None:
    """For a layer without geometry, in the table where QGIS keeps a GeoPackage's styles."""
    if "layer_styles" in pyogrio.list_layers(package)[:, 0]:
        (styled,) = pyogrio.raw.read(package, layer="layer_styles", columns=["f_table_name"])[3]
        if layer in styled:
            return
    blank = "f_table_catalog f_table_schema f_geometry_column styleSLD description owner ui"
    texts = {**dict.fromkeys(blank.split(), ""), "f_table_name": layer, "styleName": layer}
    row = {name: np.array([text], object) for name, text in {**texts, "styleQML": qml}.items()}
    row.update(useAsDefault=np.array([True]), update_time=np.array(["now"], "datetime64[s]"))
    pyogrio.raw.write(package, None, [*row.values()], [*row], layer="layer_styles", append=True)


def _geometry_type(geometries: np.ndarray | None) -> str | None:
    if geometries is None:
        return None
    kinds = {shape.geom_type for shape in geometries if shape is not None}
    single = {kind.removeprefix("Multi") for kind in kinds}
    return max(kinds, key=len) if len(single) == 1 else "Unknown"


def unused_name(name: str, taken: Mapping[str, Any]) -> str:
    keys = {name_key(column) for column in taken}
    candidates = (name, *(f"{name}_{number}" for number in range(2, len(keys) + 3)))
    return next(candidate for candidate in candidates if name_key(candidate) not in keys)


def pixel_outline(rows: np.ndarray, columns: np.ndarray) -> shapely.Geometry:
    """The area of these pixels, with x as the column and y as the row."""
    rows, columns = np.unique([rows, columns], axis=1)
    # Runs along rows, since joining single pixels is slow.
    breaks = (np.diff(rows, prepend=-2) != 0) | (np.diff(columns, prepend=-2) != 1)
    first = np.flatnonzero(breaks)
    lengths = np.diff(first, append=len(rows))
    runs = shapely.box(columns[first], rows[first], columns[first] + lengths, rows[first] + 1)
    return shapely.simplify(shapely.union_all(runs), 0)
