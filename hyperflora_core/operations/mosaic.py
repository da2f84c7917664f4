from __future__ import annotations

from typing import Any

from ..feedback import Feedback
from ..io.staging import Staging
from ..parameters import Flag, Integer, Rasters
from .base import Operation, crs_parameter
from .cube_fields import image_output, open_cube, resampling_parameter


class Mosaic(Operation):
    """Joins georeferenced strips into one image, on the grid of the first. Seams run along the
    middle of each overlap, where both strips look most nearly straight down.

    Co-register the strips first: feathering mixes whatever the two show at a seam.
    """

    name = "mosaic"
    title = "Mosaic strips"
    group = "geometry"
    step = 3

    input = Rasters("Strips", "From one sensor. Their CRS, grid and reflectance scale may differ.")
    feather = Integer(
        "Feathering",
        "The width of the blend at a seam; 0 cuts sharply.",
        limits=(0, 1000),
        unit="pixels",
        default=10,
    )
    match_brightness = Flag(
        "Match brightness", "Scales each strip, band by band, so that the overlaps agree."
    )
    resampling = resampling_parameter("nearest", "bilinear")
    crs = crs_parameter()
    output = image_output("Mosaic")

    def run(self, feedback: Feedback, staging: Staging) -> dict[str, Any]:
        from ..io.mosaics import mosaic
        from ..io.streams import write_cube

        cubes = [open_cube(source, staging, self.crs) for source in self.input]
        for cube in cubes:
            cube.grid.needs_place(cube.name, also_crs=any(other.grid.crs for other in cubes))
        bilinear = self.resampling == "bilinear"
        stream = mosaic(cubes, self.feather, self.match_brightness, bilinear, feedback.part(0, 0.1))
        write_cube(stream, staging.path(self.output), feedback.part(0.1, 1))
        return {}
