from __future__ import annotations

from typing import Any

from ..feedback import Feedback
from ..io.staging import Staging
from ..parameters import Result
from .base import Operation
from .calibration_fields import CALIBRATION_RESULTS, Calibration, Losses
from .cube_fields import BandChoice, Smoothing, image_output, image_parameter, open_cube


class PrepareCube(Operation, Calibration, BandChoice, Smoothing):
    """Calibrates an image, removes bands and smooths its spectra, all in one pass. The result is
    what the three separate tools give, without the files in between.

    Leave the references empty if the image is reflectance already. A window of 1 turns smoothing
    off.
    """

    name = "prepare-cube"
    title = "Prepare cube"
    group = "images"
    step = 3

    input = image_parameter("Raw or reflectance image")
    output = image_output("Prepared image")

    results = (Result("bands", "Number of bands kept", int), *CALIBRATION_RESULTS)

    def run(self, feedback: Feedback, staging: Staging) -> dict[str, Any]:
        from ..io.streams import Stream, write_cube

        cube = open_cube(self.input, staging)
        bands = self.chosen_bands(cube, feedback)
        stream, losses = Stream.of(cube, bands), Losses([])
        panel = self.panels or self.panel_curve or self.panel_reflectance != 1
        if self.white or self.dark or self.white_after or panel:
            stream, losses = self.calibrated(cube, bands, feedback, staging)
        elif cube.reflectance_scale()[0] is None:
            feedback.warn(
                f"{cube.name} does not look like reflectance, and no reference was given."
            )
        if self.window > 1:
            stream = self.smoothed(stream, feedback)
        write_cube(stream, staging.path(self.output), feedback)
        return {"bands": len(bands), **losses.report(feedback)}
