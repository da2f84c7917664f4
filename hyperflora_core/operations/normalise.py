from __future__ import annotations

from typing import Any

from ..errors import UserError, counted
from ..feedback import Feedback
from ..io.staging import Staging
from ..parameters import Choice
from .base import Operation
from .cube_fields import image_output, image_parameter, open_cube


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
        import numpy as np

        from ..io.cube import SHAPES
        from ..io.streams import Stream, write_cube
        from ..spectra.normalising import normalise_brightness, remove_continuum

        cube = open_cube(self.input, staging)
        stream, axis = Stream.of(cube), cube.axis.with_bad(cube.unreliable_bands)
        if (~axis.bad).sum() < 3:
            raise UserError(f"{stream.name} has fewer than three good bands. Choose another image.")
        step = normalise_brightness if self.method == "brightness" else remove_continuum
        lost = []

        def normalised(values: np.ndarray) -> np.ndarray:
            # The rest of a spectrum that lacks bands would be put on another scale.
            missing = np.isnan(values)[~axis.bad]
            partial = missing.any(axis=0) & ~missing.all(axis=0)
            values[:, partial] = np.nan
            lost.append(int(partial.sum()))
            return step(values, axis)

        shapes = stream.then(normalised, axis=axis, scale=1.0, kind=SHAPES)
        write_cube(shapes, staging.path(self.output), feedback)
        if added := int((axis.bad & ~cube.bad_bands).sum()):
            feedback.warn(
                f"Marked as bad, because many pixels lack them: {counted(added, 'band')}."
            )
        if sum(lost):
            feedback.warn(f"Now nodata, for lack of some bands: {counted(sum(lost), 'pixel')}.")
        return {}
