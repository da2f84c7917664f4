from __future__ import annotations

from typing import Any

from ..feedback import Feedback
from ..io.staging import Staging
from ..parameters import RasterOutput, Result
from .base import Operation
from .cube_fields import image_output, image_parameter, open_cube
from .ground_fields import GroundFields


class MaskGround(GroundFields, Operation):
    """Turns soil and shadow into nodata, so that only sunlit vegetation remains.

    Soil is what lies below a threshold of greenness, which takes dry litter along. Shadow is what
    is dark in the near infrared. Check the mask against the image, and adjust the two.

    Vegetation cover cannot be measured on a masked image. For that, map soil as a class.
    """

    name = "mask-ground"
    title = "Mask soil and shadow"
    group = "images"
    step = 10

    input = image_parameter("Reflectance image")
    output = image_output("Masked image").optional()
    mask = RasterOutput("Vegetation, soil and shadow", style="classes").optional()

    results = (
        Result("soil_share", "Share of the pixels that is soil"),
        Result("shadow_share", "Share of the pixels that is shadow"),
    )

    def run(self, feedback: Feedback, staging: Staging) -> dict[str, Any]:

        import numpy as np

        from ..io.class_maps import create_class_map
        from ..io.streams import Stream, write_cube
        from ..legend import Legend
        from ..spectra.ground import GROUND_CLASSES

        cube = open_cube(self.input, staging)
        rule = self.ground_rule(cube, feedback)
        pair = Stream.of(cube, rule.bands)
        classes = np.empty(cube.grid.shape, np.int8)
        for tile, values in pair.tiling().map(pair.read, feedback.part(0, 0.1)):
            classes[tile.slices] = rule(values)
        counts = np.array([np.count_nonzero(classes == position) for position in range(3)])
        _, soil_share, shadow_share = (counts / max(counts.sum(), 1)).tolist()
        feedback.info(f"Soil: {soil_share:.1%}. Shadow: {shadow_share:.1%}.")
        if not counts[0]:
            feedback.warn("Nothing is left as vegetation. Lower the thresholds.")
        if self.mask:
            with create_class_map(
                staging.path(self.mask), cube.grid, Legend.build(GROUND_CLASSES)
            ) as mask:
                mask.write(cube.grid.whole, classes)
        if self.output:
            masked = Stream.of(cube).without(lambda tile: classes[tile.slices] != 0)
            write_cube(masked, staging.path(self.output), feedback.part(0.1, 1))
        return {"soil_share": soil_share, "shadow_share": shadow_share}
