from __future__ import annotations

from typing import Any

from ..errors import UserError
from ..feedback import Feedback
from ..io.staging import Staging
from ..parameters import Extent, Polygons
from .base import Operation, crs_parameter
from .cube_fields import image_output, image_parameter, open_cube


class Crop(Operation):
    """Cuts an image to an extent, or to polygons with nodata outside them. Pixels, wavelengths and
    bad bands stay as they are.
    """

    name = "crop"
    title = "Crop"
    group = "geometry"
    step = 4

    input = image_parameter()
    extent = Extent("Extent", "As xmin,xmax,ymin,ymax, perhaps followed by [EPSG:4326].").optional()
    polygons = Polygons("Polygons, instead of an extent").optional()
    crs = crs_parameter()
    output = image_output("Cropped image")

    def run(self, feedback: Feedback, staging: Staging) -> dict[str, Any]:
        import shapely

        from ..io.cutting import cut_out, extent_layer, shapes_on
        from ..io.streams import Stream, write_cube
        from ..io.vectors import read_layer

        stream = Stream.of(open_cube(self.input, staging, self.crs))
        if self.extent and not self.polygons:
            layer = extent_layer(*self.extent, stream.grid)
        elif self.polygons and not self.extent:
            layer = read_layer(self.polygons, self.crs)
        else:
            raise UserError("Give either an extent (--extent) or polygons (--polygons).")
        shape = shapely.union_all(shapes_on(layer, stream))
        cropped = cut_out(stream, shape, mask=bool(self.polygons))
        if cropped is None:
            raise UserError(
                f"{layer.name} covers no pixel of {stream.name}. Check the CRS of both."
            )
        write_cube(cropped, staging.path(self.output), feedback)
        return {}
