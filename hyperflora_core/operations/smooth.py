from __future__ import annotations

from typing import Any

from ..feedback import Feedback
from ..io.staging import Staging
from ..parameters import Choice
from .base import Operation
from .cube_fields import Smoothing, image_output, image_parameter, open_cube

DERIVATIVES = {"none": "None", "first": "First", "second": "Second"}


class Smooth(Operation, Smoothing):
    """Smooths each pixel's spectrum with a Savitzky-Golay filter, or takes its derivative.

    The filter never reaches across a gap, a bad band, a missing value or the overlap of two
    detectors. Derivatives are per nanometre, or per band in an image without wavelengths.
    """

    name = "smooth"
    title = "Smooth spectra"
    group = "images"
    step = 6

    input = image_parameter()
    derivative = Choice(
        "Derivative", "The slope or the curvature of the spectrum.", options=DERIVATIVES
    )
    output = image_output("Smoothed image")

    def run(self, feedback: Feedback, staging: Staging) -> dict[str, Any]:
        from ..io.streams import Stream, write_cube

        stream = Stream.of(open_cube(self.input, staging))
        stream = self.smoothed(stream, feedback, list(DERIVATIVES).index(self.derivative))
        write_cube(stream, staging.path(self.output), feedback)
        return {}
