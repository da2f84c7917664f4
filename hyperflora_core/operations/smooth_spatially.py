from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..errors import UserError
from ..feedback import Feedback
from ..io.staging import Staging
from ..parameters import Choice, Integer
from .base import Operation
from .cube_fields import image_output, image_parameter, open_cube

if TYPE_CHECKING:
    from ..tiling import Tile


class SmoothSpatially(Operation):
    """Averages each band over a pixel's neighbours. That lowers noise, and blurs plants that are
    only a few pixels wide.

    Missing values stay missing and do not count in their neighbours' means.
    """

    name = "smooth-spatially"
    title = "Smooth spatially"
    group = "images"
    step = 8

    input = image_parameter()
    window = Integer("Window", "An odd number.", limits=(3, 51), unit="pixels", default=3)
    weights = Choice(
        "Weights",
        "The Gaussian's standard deviation is a quarter of the window.",
        options={"gaussian": "Gaussian", "mean": "Equal"},
    )
    output = image_output("Smoothed image")

    def run(self, feedback: Feedback, staging: Staging) -> dict[str, Any]:
        from dataclasses import replace

        import numpy as np

        from ..features.blur import mean_of_known
        from ..io.streams import Stream, write_cube

        if self.window % 2 == 0:
            raise UserError(f"The window (--window) must be odd, such as {self.window + 1}.")
        stream, halo = Stream.of(open_cube(self.input, staging)), self.window // 2
        sigma = self.window / 4 if self.weights == "gaussian" else np.inf
        kernel = np.exp(-0.5 * (np.arange(-halo, halo + 1) / sigma) ** 2).astype(np.float32)

        def read(tile: Tile) -> np.ndarray:
            return mean_of_known(stream.read_anywhere(tile.grown(halo)), kernel)

        smoothed = replace(stream, read=read, dtype="float32", halo=halo)
        write_cube(smoothed, staging.path(self.output), feedback)
        return {}
