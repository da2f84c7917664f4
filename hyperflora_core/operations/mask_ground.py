from __future__ import annotations

from typing import Any

from ..feedback import Feedback
from ..io.staging import Staging
from ..parameters import Choice, Number, RasterOutput, Result
from .base import Operation
from .cube_fields import image_output, image_parameter, open_cube

CLASSES = ((1, "Sunlit vegetation", "#2e8b57"), (2, "Soil", None), (3, "Shadow", None))


class MaskGround(Operation):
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
    index = Choice(
        "Index of greenness",
        "From the bands nearest to 670 and 800 nm. SAVI is less affected by the soil's brightness.",
        options={"ndvi": "NDVI", "savi": "SAVI"},
    )
    soil = Number("Soil: index below", "-1 masks no soil.", limits=(-1, 1), default=0.25)
    shadow = Number(
        "Shadow: reflectance at 800 nm below", "0 masks no shadow.", limits=(0, 1), default=0.12
    )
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

        cube = open_cube(self.input, staging)
        pair = Stream.of(cube, np.array([cube.axis.nearest(nm, cube.name) for nm in (670, 800)]))
        scale = cube.needed_scale(feedback) if self.shadow or self.index == "savi" else 1.0
        background = 0.5 if self.index == "savi" else 0.0
        classes = np.empty(cube.grid.shape, np.int8)
        for tile, values in pair.tiling().map(pair.read, feedback.part(0, 0.1)):
            red, infrared = values * scale
            with np.errstate(divide="ignore", invalid="ignore"):
                greenness = (1 + background) * (infrared - red) / (infrared + red + background)
            shadow, soil = (
                (infrared < self.shadow) & (self.shadow > 0),
                (greenness < self.soil) & (self.soil > -1),
            )
            classes[tile.slices] = np.select([np.isnan(red + infrared), shadow, soil], [-1, 2, 1])
        counts = np.array([np.count_nonzero(classes == position) for position in range(3)])
        _, soil_share, shadow_share = (counts / max(counts.sum(), 1)).tolist()
        feedback.info(f"Soil: {soil_share:.1%}. Shadow: {shadow_share:.1%}.")
        if not counts[0]:
            feedback.warn("Nothing is left as vegetation. Lower the thresholds.")
        if self.mask:
            with create_class_map(
                staging.path(self.mask), cube.grid, Legend.build(CLASSES)
            ) as mask:
                mask.write(cube.grid.whole, classes)
        if self.output:
            masked = Stream.of(cube).without(lambda tile: classes[tile.slices] != 0)
            write_cube(masked, staging.path(self.output), feedback.part(0.1, 1))
        return {"soil_share": soil_share, "shadow_share": shadow_share}
