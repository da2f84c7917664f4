"""Field plots as areas on a raster."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import shapely

from ..errors import UserError, listing
from ..feedback import Feedback
from . import survey_columns as roles
from .cutting import Placed, shapes_on, square_at
from .tables import is_blank
from .vectors import Layer

WELL_MAPPED = 0.9


def plot_names(plots: Layer, count: int) -> list[str]:
    """As the table calls them, or else by their rows."""
    keys = roles.plot_keys(plots) or roles.identifiers(plots)[:1]
    cells = ([plots.columns[key][row] for key in keys] for row in range(count))
    names = [" ".join(str(cell) for cell in row if not is_blank(cell)) for row in cells]
    return [name or str(row) for row, name in enumerate(names, 1)]


def each_place_once(plots: Layer) -> Layer:
    """A long table repeats its plots, once for each species or visit."""
    if plots.geometries is None:
        return plots
    first = {shape: row for row, shape in reversed(list(enumerate(plots.geometries)))}
    return plots.select(sorted(first.values()), plots.columns)


@dataclass(frozen=True)
class Quadrats:
    layer: Layer
    shapes: np.ndarray  # in pixels; None for a plot without a place
    names: list[str]

    @classmethod
    def on(cls, raster: Placed, plots: Layer, metres: float, feedback: Feedback) -> Quadrats:
        """A polygon as it is, and around a point a square of whole pixels."""
        shapes = shapes_on(plots, raster)
        points = np.flatnonzero((shapely.area(shapes) == 0) & ~shapely.is_empty(shapes))
        for index in points:
            (top, bottom), (left, right) = square_at(raster, shapes[index].centroid, metres).window
            shapes[index] = shapely.box(left, top, right, bottom)
        if len(points):
            feedback.info(f"Each point is the centre of a square plot of {metres:g} m.")
        return cls(plots, shapes, plot_names(plots, len(shapes)))

    def check(self, share: np.ndarray, raster: Placed, feedback: Feedback) -> np.ndarray:
        """Which plots have any data, given the share of each that does."""
        names, covered = np.array(self.names), share > 0
        if not covered.any():
            raise UserError(
                f"No plot of {self.layer.name} lies on data of {raster.name}. Check their CRS "
                "(--crs), and that they show in the same place in QGIS."
            )
        if not covered.all():
            feedback.warn(f"Left out, because they lie on no data: {listing(names[~covered])}.")
        if (partial := covered & (share < WELL_MAPPED)).any():
            feedback.warn(
                f"Partly without data, so species may be missed: {listing(names[partial])}."
            )
        return covered
