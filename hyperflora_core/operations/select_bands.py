from __future__ import annotations

from typing import Any

from ..feedback import Feedback
from ..io.staging import Staging
from ..parameters import Result
from .base import Operation
from .cube_fields import BandChoice, image_output, image_parameter, open_cube


class SelectBands(Operation, BandChoice):
    """Writes an image without its bad bands, without the wavelengths that you name, and if you
    wish without those that are mostly noise. The values stay as they are.

    For a spectral subset, use 'Keep only these wavelengths' under Advanced.
    """

    name = "select-bands"
    title = "Remove or subset bands"
    group = "images"
    step = 5

    input = image_parameter()
    output = image_output("Image with fewer bands")

    results = (
        Result("bands", "Number of bands kept", int),
        Result("removed_bands", "Removed bands, counted from 1", list),
    )

    def run(self, feedback: Feedback, staging: Staging) -> dict[str, Any]:
        from ..io.streams import Stream, write_cube

        cube = open_cube(self.input, staging)
        bands = self.chosen_bands(cube, feedback)
        write_cube(Stream.of(cube, bands), staging.path(self.output), feedback)
        removed = sorted(set(range(1, cube.count + 1)) - set((bands + 1).tolist()))
        return {"bands": len(bands), "removed_bands": removed}
