"""Field plots with one measured value each, placed on a grid."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import shapely
from affine import Affine
from scipy.spatial import KDTree

from ..diversity.counting import round_size
from ..errors import UserError, counted
from ..feedback import Feedback
from ..parameters import Source
from ..tiling import Tile, cut
from . import tables
from .grid import Grid
from .plots import located, read_rows
from .vectors import Layer

FEWEST_PLOTS, MOST_PLOTS = 10, 5000
NEAR_SHARE = 0.2  # of the spacing that the plots would have if they were spread evenly
MISSING_CODES = (-999, -9999)
SAMPLED_PLACES, SAMPLED_TILES = 2000, 200
CHECK_THE_CRS = "Check that the two show in the same place in QGIS, and the plots' CRS (--crs)."


@dataclass(frozen=True)
class PlotValues:
    layer: Layer  # only the plots in use
    field: str
    values: np.ndarray
    numbers: np.ndarray  # their rows in the table, from 1

    def __len__(self) -> int:
        return len(self.values)

    def without(
        self, unwanted: np.ndarray, reason: str, feedback: Feedback, advice: str = ""
    ) -> PlotValues:
        keep = ~unwanted
        if keep.sum() < FEWEST_PLOTS:
            cause = f", since {unwanted.sum():,} are {reason}" if unwanted.any() else ""
            raise UserError(
                f"{self.layer.name} has {counted(keep.sum(), 'usable plot')}{cause}. "
                f"{FEWEST_PLOTS} are the least to map and validate with. {advice or 'Add plots.'}"
            )
        if unwanted.any():
            feedback.warn(f"Left out: {counted(unwanted.sum(), 'plot')} {reason}.")
        layer = self.layer.select(keep, self.layer.columns)
        return replace(self, layer=layer, values=self.values[keep], numbers=self.numbers[keep])

    def pixels(self, grid: Grid) -> np.ndarray:
        """Column and row of each plot's centre."""
        centres = replace(self.layer, geometries=shapely.centroid(self.layer.shapes()))
        return shapely.bounds(centres.in_pixels(grid))[:, :2]

    def side_pixels(self, grid: Grid) -> float | None:
        """Of a typical plot, if they are polygons."""
        return float(np.sqrt(np.median(shapely.area(self.layer.in_pixels(grid))))) or None

    def elongation(self, grid: Grid) -> float:
        """A typical polygon's length over its width; 0 for points."""
        shapes = self.layer.in_pixels(grid)
        areas = shapely.area(shapes)
        squared = (2 * shapely.minimum_bounding_radius(shapes)) ** 2
        return float(np.median(squared / np.where(areas > 0, areas, np.inf)))

    def outline(self, grid: Grid) -> shapely.Geometry:
        """In pixels, with a margin."""
        hull = shapely.convex_hull(shapely.multipoints(self.pixels(grid)))
        return hull.buffer(max(hull.length / 100, 1))

    def grid_around(self, cell_metres: float | None) -> Grid:
        """With a margin. Without a cell size it is some 200 cells across."""
        left, bottom, right, top = shapely.total_bounds(self.layer.shapes())
        span = max(right - left, top - bottom) or 1
        corner = Affine.translation(left - 0.05 * span, top + 0.05 * span)
        unit = Grid(1, 1, corner @ Affine.scale(span / 200, -span / 200), self.layer.crs)
        sides = np.array(unit.pixel_metres or (1, 1))
        steps = (cell_metres or round_size(sides.max())) / sides
        shape = np.ceil((np.array([top - bottom, right - left]) / span + 0.1) * 200 / steps)
        return unit.part(Tile(0, 0, *shape.astype(int).tolist()), tuple(steps))


def in_metres(pixels: np.ndarray, grid: Grid) -> np.ndarray:
    """From columns and rows, so that distances hold on grids in degrees or feet too."""
    return pixels * (grid.pixel_metres or (1.0, 1.0))[::-1]


def centres_of(cells: np.ndarray, tile: Tile, grid: Grid) -> np.ndarray:
    """In metres, of the cells that are marked in a tile."""
    return in_metres(np.argwhere(cells)[:, ::-1] + (tile.column + 0.5, tile.row + 0.5), grid)


def sampled_places(grid: Grid, mapped: Callable[[Tile], np.ndarray], seed: int) -> np.ndarray:
    """In metres, from all over the part of a grid that will be mapped."""
    rng, tiles, found = np.random.default_rng(seed), cut(grid.shape, (16, 256)), []
    for index in rng.permutation(len(tiles)):
        found.append(centres_of(mapped(tiles[index]), tiles[index], grid))
        if sum(map(len, found)) > SAMPLED_TILES * 1000 and len(found) > SAMPLED_TILES:
            break
    if not sum(map(len, found)):
        raise UserError("The raster holds only nodata, so there is nothing to map. Choose another.")
    return rng.permutation(np.concatenate(found))[:SAMPLED_PLACES]


def places_of(positions: np.ndarray, cell_metres: float, fewest: int, name: str) -> np.ndarray:
    """One number for plots that validation keeps together, such as the subplots of a station."""
    hull = shapely.convex_hull(shapely.multipoints(positions))
    spacing = max(np.sqrt(hull.area / len(positions)), hull.length / 2 / len(positions))
    reach = max(min(0.99 * cell_metres, spacing), NEAR_SHARE * spacing)
    places = np.full(len(positions), -1)
    for plot, near in enumerate(KDTree(positions).query_ball_point(positions, reach)):
        if places[plot] < 0:
            places[np.array(near)[places[near] < 0]] = places.max() + 1
    if places.max() + 1 < fewest:
        raise UserError(
            f"The plots of {name} lie in only {counted(places.max() + 1, 'place')}, too few for "
            f"{fewest} folds. Check that their coordinates are not rounded, or add plots."
        )
    return places


def read_plot_values(
    source: Source, field: str, crs: str | None, encoding: str, feedback: Feedback
) -> PlotValues:
    table = read_rows(source, encoding)
    field = table.column(field)
    values = tables.numbers(table.columns[field], field, table.name)
    values[np.isin(values, MISSING_CODES)] = np.nan
    if len(values) > MOST_PLOTS:
        raise UserError(
            f"{table.name} has {len(values):,} plots and the limit is {MOST_PLOTS:,}. Select some."
        )
    layer = located(table, None, None, crs)
    if layer.geometries is None:
        raise UserError(
            f"{layer.name} has no coordinates. Give it columns called x and y, or longitude and "
            "latitude, or choose a point layer."
        )
    unusable = (
        ~np.isfinite(values)
        | shapely.is_missing(layer.geometries)
        | shapely.is_empty(layer.geometries)
    )
    plots = PlotValues(layer, field, values, np.arange(len(values)) + 1)
    return plots.without(unusable, f"without a place or a value of {field!r}", feedback)
