from __future__ import annotations

from typing import Any

from ..feedback import Feedback
from ..io.staging import Staging
from ..parameters import Integer, RasterOutput, VectorOutput
from .base import Operation, seed_parameter

SITE_CRS = "EPSG:32649"  # Inner Mongolia
SITE_CORNER = (575_000, 4_627_000)
STORED_SCALE = 0.0001


class SimulateSurvey(Operation):
    """Makes a simulated drone survey of a desert steppe, to try HyperFlora without real data.

    Five plant species and litter grow sparsely on patchy soil, along a grazing gradient. Pixels
    are 2 cm, so most plants are a few pixels wide, with mixed edges, shadows and sensor noise.

    You get a reflectance image, training polygons, 1 m field plots with percent cover, and the
    true class of every pixel, against which any map can be checked.
    """

    name = "simulate-survey"
    title = "Simulate a survey"
    group = "start"

    size = Integer("Width and height", limits=(100, 4000), unit="pixels", default=600)
    bands = Integer(
        "Number of bands",
        "Spread from 400 to 1000 nm.",
        limits=(3, 500),
        default=120,
        advanced=True,
    )
    polygons_per_class = Integer(
        "Training polygons per class", limits=(1, 500), default=25, advanced=True
    )
    plot_count = Integer("Number of field plots", limits=(1, 2000), default=30, advanced=True)
    seed = seed_parameter()
    output = RasterOutput("Simulated image", style="cube")
    labels = VectorOutput("Simulated training polygons", style="labels").optional()
    plots = VectorOutput("Simulated field plots", style="plots").optional()
    truth = RasterOutput("Simulated true classes", style="classes").optional()

    def run(self, feedback: Feedback, staging: Staging) -> dict[str, Any]:
        import numpy as np
        import shapely
        from affine import Affine

        from ..io.class_maps import create_class_map
        from ..io.grid import Grid, apply, parse_crs
        from ..io.streams import Stream, write_cube
        from ..io.vectors import Layer, write_layer
        from ..simulation.steppe import LEGEND, PIXEL_METRES, Steppe
        from ..spectra.axis import Axis
        from ..tiling import Tile

        wavelengths = np.linspace(400, 1000, self.bands).round(2)
        steppe = Steppe(self.size, wavelengths, self.seed)
        transform = Affine(PIXEL_METRES, 0, SITE_CORNER[0], 0, -PIXEL_METRES, SITE_CORNER[1])
        grid = Grid(self.size, self.size, transform, parse_crs(SITE_CRS))

        def stored(tile: Tile) -> np.ndarray:
            return (steppe.reflectance(tile) / STORED_SCALE).clip(0, 65534)

        axis = Axis.of(wavelengths, np.gradient(wavelengths).round(2))
        stream = Stream("steppe", grid, axis, stored, STORED_SCALE, "uint16", (1, self.size))
        write_cube(stream, staging.path(self.output), feedback.part(0.1, 0.95))
        if self.truth:
            with create_class_map(staging.path(self.truth), grid, LEGEND) as truth:
                truth.write(grid.whole, steppe.truth)
        outlines, positions = steppe.training_polygons(self.polygons_per_class)
        if self.labels:
            columns = {
                "class": np.array(LEGEND.names, object)[positions],
                "code": np.array(LEGEND.codes)[positions],
                "colour": np.array([item.colour for item in LEGEND.classes], object)[positions],
            }
            shapes = shapely.transform(outlines, lambda points: apply(transform, points))
            write_layer(Layer("labels", columns, shapes, grid.crs), self.labels, staging)
        if self.plots:
            centres, cover = steppe.field_plots(self.plot_count)
            x, y = apply(transform, centres).T
            columns = {
                "plot": np.arange(len(x)) + 1,
                "x": x,
                "y": y,
                **dict(zip(LEGEND.names, cover.T)),
            }
            write_layer(
                Layer("plots", columns, shapely.points(x, y), grid.crs), self.plots, staging
            )
        return {}
