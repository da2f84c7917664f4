from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..feedback import Feedback
from ..io.staging import Staging
from ..parameters import Choice, File, Number, Result, VectorOutput
from .base import Operation, crs_parameter
from .cube_fields import image_output, image_parameter, open_cube, resampling_parameter

if TYPE_CHECKING:
    import numpy as np

    from ..io.control_points import ControlPoints


class Georeference(Operation):
    """Puts an image on the map by control points, keeping its wavelengths and bad bands.

    Set the points in QGIS's Georeferencer and save them (File > Save GCP Points As), or give a
    table with the columns column, row, x and y. Four rough points are enough before 'Co-register
    to an orthophoto'.

    Each point is also checked against a fit made without it. Quote that error: a spline passes
    through its own points however wrong they are.
    """

    name = "georeference"
    title = "Georeference by control points"
    group = "geometry"

    input = image_parameter()
    points = File("Control points", "A .points file from the Georeferencer, or a table.")
    transform = Choice(
        "Transform",
        "Affine needs 3 points, second order 6. A spline follows bends, given many points.",
        options={
            "affine": "Affine",
            "second-order": "Second order",
            "thin-plate": "Thin-plate spline",
        },
    )
    pixel_size = Number(
        "Pixel size",
        "Empty keeps the image's own.",
        limits=(1e-4, 1e4),
        unit="metres",
        advanced=True,
    ).optional()
    resampling = resampling_parameter("bilinear", "nearest")
    crs = crs_parameter()
    output = image_output("Georeferenced image")
    residuals = VectorOutput("Control point residuals", style="plots").optional()

    results = (
        Result("rmse", "Root mean square residual, in pixels"),
        Result("left_out_rmse", "The same with each point left out of its fit"),
    )

    def run(self, feedback: Feedback, staging: Staging) -> dict[str, Any]:
        import numpy as np

        from ..geometry.control import fit_transform
        from ..io.control_points import read_control_points
        from ..io.grid import apply, outline
        from ..io.streams import Stream, write_cube
        from ..io.warping import grid_around, warped

        cube = open_cube(self.input, staging)
        points = read_control_points(self.points, cube.grid, self.crs)
        to_pixels = fit_transform(points.ground, points.pixels, self.transform)
        to_ground = fit_transform(points.pixels, points.ground, self.transform)
        middle = np.add([[0, 0], [1, 0], [0, 1]], points.pixels.mean(axis=0))
        pixel = abs(np.linalg.det(np.diff(to_ground(middle), axis=0))) ** 0.5
        if self.pixel_size:
            pixel = self.pixel_size / points.crs.linear_units_factor[1]
        size = cube.grid.height * cube.grid.width
        grid = grid_around(to_ground(outline(cube.grid)), float(f"{pixel:.4g}"), points.crs, size)
        results = self._residuals(points, to_pixels(points.ground), feedback, staging)
        stream = warped(
            Stream.of(cube),
            grid,
            lambda p: to_pixels(apply(grid.transform, p)),
            self.resampling == "bilinear",
        )
        write_cube(stream, staging.path(self.output), feedback)
        return results

    def _residuals(
        self, points: ControlPoints, fitted: np.ndarray, feedback: Feedback, staging: Staging
    ) -> dict[str, Any]:
        import numpy as np
        import shapely

        from ..geometry.control import left_out_errors
        from ..io.vectors import Layer, write_layer

        residuals = np.linalg.norm(fitted - points.pixels, axis=1)
        left_out = left_out_errors(points.ground, points.pixels, self.transform)
        rmse, honest = (float(np.sqrt(np.mean(errors**2))) for errors in (residuals, left_out))
        feedback.info(
            f"{len(residuals)} points. Residual: {rmse:.2f} pixels; left out: {honest:.2f}."
        )
        if np.isnan(honest):
            feedback.warn("There is no point to spare, so the error is unknown. Add more points.")
        elif left_out.max() > max(3 * np.median(left_out), 2):
            feedback.warn(
                f"Point {points.numbers[left_out.argmax()]} misses the fit of the others by "
                f"{left_out.max():.1f} pixels. Check it."
            )
        elif honest > max(0.02 * np.ptp(points.pixels, axis=0).max(), 2):
            feedback.warn(
                f"The points miss each other's fit by {honest:.0f} pixels. Check them, or add more "
                "and choose a transform that bends."
            )
        if self.residuals:
            columns = {
                "point": points.numbers,
                **dict(
                    zip(("column", "row", "x", "y"), np.hstack([points.pixels, points.ground]).T)
                ),
                "residual_px": residuals,
                "left_out_px": left_out,
            }
            layer = Layer("residuals", columns, shapely.points(points.ground), points.crs)
            write_layer(layer, self.residuals, staging)
        return {"rmse": rmse, "left_out_rmse": honest}
