"""Tables of plots, as CSV, Excel or any layer, and where those plots lie."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely

from ..errors import UserError
from ..parameters import Source, Table
from . import survey_columns as roles
from . import tables
from .grid import parse_crs
from .vectors import Layer, read_layer


def read_rows(source: Source, encoding: str) -> Layer:
    if Path(source.path).suffix.lower() in Table.suffixes:
        return Layer(source.name, tables.read_table(source, encoding), None, parse_crs(source.crs))
    layer = read_layer(source)
    return replace(layer, columns=tables.with_numbers(layer.columns, layer.name))


def located(plots: Layer, x_field: str | None, y_field: str | None, crs: str | None) -> Layer:
    """With points from its coordinate columns, if it has those and no shapes of its own."""
    plots = replace(plots, crs=plots.crs or parse_crs(crs))
    axes = roles.coordinates(plots, x_field, y_field)
    if plots.geometries is None and axes:
        x, y = (tables.numbers(plots.columns[axis], axis, plots.name) for axis in axes)
        points = shapely.points(x, y)
        points[~np.isfinite(x + y)] = None
        in_degrees = not (np.any(np.abs(x) > 360) or np.any(np.abs(y) > 90))
        geographic = plots.crs is not None and plots.crs.is_geographic
        if geographic and not in_degrees:
            raise UserError(
                f"The coordinates of {plots.name} are not degrees, but its CRS is {plots.crs}. "
                "Give the CRS (--crs) in which they were recorded."
            )
        if in_degrees and not geographic and axes[0] in roles.named(plots, roles.LONGITUDE):
            plots = replace(plots, crs=parse_crs("EPSG:4326"))
        plots = replace(plots, geometries=points)
    ids = roles.identifiers(plots)
    return replace(plots, columns={n: tables.typed(c, n in ids) for n, c in plots.columns.items()})
