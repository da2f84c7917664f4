from __future__ import annotations

from typing import Any

from ..feedback import Feedback
from ..io.staging import Staging
from .base import Operation
from .calibration_fields import CALIBRATION_RESULTS, Calibration
from .cube_fields import image_output, image_parameter, open_cube


class Calibrate(Operation, Calibration):
    """Turns raw counts into reflectance from 0 to 1: (image - dark) / (white - dark), times the
    panel's reflectance.

    References may be scans, single lines or spectra. Under Advanced you can instead draw polygons
    over panels in the image, or add a white scan from after the flight.

    Saturated values, and those where white is not above dark, become nodata and are counted.
    """

    name = "calibrate"
    title = "Calibrate to reflectance"
    group = "images"
    step = 4

    input = image_parameter("Raw image")
    output = image_output("Reflectance")

    results = CALIBRATION_RESULTS

    def run(self, feedback: Feedback, staging: Staging) -> dict[str, Any]:
        import numpy as np

        from ..io.streams import write_cube

        cube = open_cube(self.input, staging)
        stream, losses = self.calibrated(cube, np.arange(cube.count), feedback, staging)
        write_cube(stream, staging.path(self.output), feedback)
        return losses.report(feedback)
