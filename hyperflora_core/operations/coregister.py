from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..errors import UserError
from ..feedback import Feedback
from ..io.staging import Staging
from ..parameters import Integer, Ranges, Raster, Result, VectorOutput
from .base import Operation, crs_parameter
from .cube_fields import image_output, image_parameter, open_cube, resampling_parameter

if TYPE_CHECKING:
    import numpy as np

    from ..geometry.matching import Match
    from ..io.cube import Cube
    from ..io.grid import Grid
    from ..io.vectors import Layer

LEAST_FIRST_SHARE = 0.2
LEAST_SHARE = 0.5
MOST_RIVALS = 0.02
MAX_PIXELS = 60_000_000


class Coregister(Operation):
    """Bends a strip onto an RGB orthophoto of the same place, with no points to set. Thousands of
    small patches are matched, and a smooth surface of shifts is fitted through those that agree.

    The strip must lie roughly in place already, as the vendor's software leaves it. If it does
    not, use 'Georeference by control points' with four points first.

    Where too few patches agree, nothing is written.
    """

    name = "coregister"
    title = "Co-register to an orthophoto"
    group = "geometry"
    step = 2

    input = image_parameter("Hyperspectral strip")
    reference = Raster(
        "Orthophoto", "RGB or grey, in any CRS, best with pixels no larger than the strip's."
    )
    max_shift = Integer(
        "Greatest shift",
        "How far off the strip may be.",
        limits=(3, 200),
        unit="strip pixels",
        default=25,
    )
    match_bands = Ranges(
        "Strip bands to match",
        "Band numbers, such as 20-60. Empty takes the visible ones by their wavelengths.",
        default=[],
        advanced=True,
    )
    resampling = resampling_parameter("bilinear", "nearest")
    crs = crs_parameter()
    output = image_output("Co-registered strip")
    tie_points = VectorOutput(
        "Tie points", "With the shift at each.", style="plots", suggested=False
    ).optional()

    results = (
        Result("matched_share", "Share of the patches that matched"),
        Result("scatter", "Scatter of the matches about the fitted shifts, in pixels"),
        Result("greatest_shift", "Greatest shift, in pixels"),
    )

    def run(self, feedback: Feedback, staging: Staging) -> dict[str, Any]:
        import numpy as np

        from ..geometry.matching import match_images
        from ..io.grey import grey, grey_on
        from ..io.streams import Stream, write_cube
        from ..io.vectors import write_layer
        from ..io.warping import warped

        strip, photo = (
            open_cube(source, staging, self.crs) for source in (self.input, self.reference)
        )
        for cube in (strip, photo):
            cube.grid.needs_place(cube.name, also_crs=bool(strip.grid.crs or photo.grid.crs))
        margin = self.max_shift + 2
        canvas = strip.grid.part(strip.grid.whole.grown(margin))
        if canvas.height * canvas.width > MAX_PIXELS:
            raise UserError(f"{strip.name} has over {MAX_PIXELS:,} pixels. Crop it into parts.")
        theirs = grey_on(photo, canvas)
        ours = np.pad(
            grey(strip, self._bands(strip), feedback.part(0, 0.1)), margin, constant_values=np.nan
        )
        if not np.any(np.isfinite(ours + theirs)):
            raise UserError(f"{photo.name} does not cover {strip.name}. Check the CRS of both.")
        match = match_images(ours, theirs, self.max_shift, feedback.part(0.1, 0.6))
        results = self._judge(match, feedback)
        if self.tie_points:
            write_layer(self._tie_layer(match, canvas), self.tie_points, staging)
        reach = int(np.ceil(np.abs(match.field.shifts[:, match.tried]).max())) + 1
        area = strip.grid.whole.grown(reach)
        corner = margin - reach

        def to_source(points: np.ndarray) -> np.ndarray:
            return match.field(points + corner) - margin

        stream = warped(
            Stream.of(strip), strip.grid.part(area), to_source, self.resampling == "bilinear"
        )
        write_cube(stream, staging.path(self.output), feedback.part(0.6, 1))
        return results

    def _bands(self, strip: Cube) -> np.ndarray:
        from ..io.grey import visible_bands

        if not self.match_bands:
            return visible_bands(strip)
        chosen = strip.axis.numbered(self.match_bands) & ~strip.bad_bands
        if not chosen.any():
            raise UserError(f"Give good band numbers (--match-bands) from 1 to {strip.count}.")
        return chosen.nonzero()[0]

    def _judge(self, match: Match, feedback: Feedback) -> dict[str, Any]:
        import numpy as np

        if match.first_share < LEAST_FIRST_SHARE or match.share < LEAST_SHARE:
            raise UserError(
                f"The match is too poor to trust: only {min(match.first_share, match.share):.0%} "
                "of the patches agree. Check that the orthophoto shows the same ground and season, "
                "raise the greatest shift (--max-shift), or georeference by control points."
            )
        if match.rival_share > MOST_RIVALS:
            raise UserError(
                f"The match is ambiguous: {match.rival_share:.0%} of the patches also fit "
                "elsewhere, as in planted rows. Raise the greatest shift (--max-shift) if the "
                "strip is further off, or georeference by control points."
            )
        greatest = float(np.hypot(*match.field.shifts)[match.matched].max())
        feedback.info(
            f"{match.share:.0%} of the patches agree to {match.scatter:.2f} pixels. "
            f"The greatest shift is {greatest:.1f} pixels."
        )
        if match.unsupported_share > 0.02:
            feedback.warn(
                f"{match.unsupported_share:.0%} of the strip has no match nearby, so its shift is "
                "interpolated. The tie points (--tie-points) show where."
            )
        return {"matched_share": match.share, "scatter": match.scatter, "greatest_shift": greatest}

    def _tie_layer(self, match: Match, canvas: Grid) -> Layer:
        import shapely

        from ..io.grid import apply
        from ..io.vectors import Layer

        columns = dict(zip(("shift_columns", "shift_rows"), -match.field.shifts[:, match.matched]))
        points = shapely.points(apply(canvas.transform, match.field.nodes[match.matched]))
        return Layer("ties", columns, points, canvas.crs)
