from __future__ import annotations

from typing import Any

from ..errors import UserError
from ..feedback import Feedback
from ..io.staging import Staging
from ..parameters import (
    Choice,
)
from .base import Operation
from .cube_fields import (
    image_output,
    image_parameter,
    open_cube,
)


class Normalise(Operation):
    """Takes the brightness out of each spectrum, so that sunlit and shaded leaves look alike.

    Brightness normalisation divides a spectrum by its root mean square. Continuum removal divides
    it by its upper hull, which leaves the depth of its absorption features.

    Treat images for training and for mapping in the same way.
    """

    name = "normalise"
    title = "Normalise brightness or continuum"
    group = "images"
    step = 9

    input = image_parameter()
    method = Choice(
        "Method",
        "",
        options={"brightness": "Brightness normalisation", "continuum": "Continuum removal"},
    )
    output = image_output("Normalised image")

    def run(self, feedback: Feedback, staging: Staging) -> dict[str, Any]:
        from ..io.streams import Stream, write_cube
        from ..spectra.normalising import normalise_brightness, remove_continuum

        stream = Stream.of(open_cube(self.input, staging))
        axis = stream.axis
        if (~axis.bad).sum() < 3:
            raise UserError(f"{stream.name} has fewer than three good bands. Choose another image.")
        step = normalise_brightness if self.method == "brightness" else remove_continuum
        normalised = stream.then(lambda values: step(values, axis), scale=1.0)
        write_cube(normalised, staging.path(self.output), feedback)
        return {}
