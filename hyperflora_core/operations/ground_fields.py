"""The fields that say what is soil and what is shadow."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..feedback import Feedback
from ..parameters import Choice, Number
from ..spectra.ground import GroundRule

if TYPE_CHECKING:
    from ..io.cube import Cube


class GroundFields:
    index = Choice(
        "Index of greenness",
        "From the bands nearest to 670 and 800 nm. SAVI is less affected by the soil's brightness.",
        options={"ndvi": "NDVI", "savi": "SAVI"},
    )
    soil = Number("Soil: index below", "-1 masks no soil.", limits=(-1, 1), default=0.25)
    shadow = Number(
        "Shadow: reflectance at 800 nm below", "0 masks no shadow.", limits=(0, 1), default=0.12
    )

    def ground_rule(self, cube: Cube, feedback: Feedback) -> GroundRule:
        bands = np.array([cube.axis.nearest(nm, cube.name) for nm in (670, 800)])
        scale = cube.needed_scale(feedback) if self.shadow or self.index == "savi" else 1.0
        background = 0.5 if self.index == "savi" else 0.0
        return GroundRule(bands, scale, background, self.soil, self.shadow)
