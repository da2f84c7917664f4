from __future__ import annotations

from typing import Any

from ..errors import UserError, listing
from ..feedback import Feedback
from ..io.staging import Staging
from ..parameters import Choice, Flag, Ranges, VirtualOutput
from .band_list_fields import BandList
from .base import Operation, crs_parameter
from .cube_fields import image_parameter, open_cube

SCALES = {"auto": None, "fraction": 1.0, "percent": 0.01, "ten-thousand": 0.0001}


class SetBands(Operation, BandList):
    """Tells HyperFlora an image's wavelengths, bad bands or reflectance scale, where the file
    lacks them or has them wrong. A single range such as 400-1000 spreads the bands evenly.

    The result is a small virtual raster (.vrt) to use in place of the image. No pixel is copied
    and the image is not changed, so keep it where it is.
    """

    name = "set-bands"
    title = "Set wavelengths and bad bands"
    group = "images"
    step = 2

    input = image_parameter()
    bands_from, wavelengths = BandList.bands_from, BandList.wavelengths  # shown first
    bad_wavelengths = Ranges("Bad wavelengths (nm)", "Such as 1340-1445, 1790-1955.", default=[])
    scale = Choice(
        "Reflectance is stored as",
        "",
        options=dict(zip(SCALES, ("As the file says", "0 to 1", "Percent", "Times 10,000"))),
    )
    bad_bands = Ranges(
        "Bad band numbers", "Counted from 1, such as 1-5, 120.", default=[], advanced=True
    )
    clear_bad_bands = Flag("Forget the file's own bad bands", advanced=True)
    crs = crs_parameter()
    output = VirtualOutput("Image with wavelengths", style="cube")

    def run(self, feedback: Feedback, staging: Staging) -> dict[str, Any]:
        from dataclasses import replace

        import numpy as np

        from ..io.virtual import virtual_cube

        cube = open_cube(self.input, staging, self.crs, not (self.bands_from or self.wavelengths))
        own = replace(cube.axis, bad=np.zeros(cube.count, bool))
        axis = self.listed_bands(staging, own) or own
        if len(axis) != cube.count:
            raise UserError(
                f"{cube.name} has {cube.count} bands, but {len(axis)} wavelengths were given. "
                "Give one for each band."
            )
        if any(not 1 <= low <= cube.count for low, _ in self.bad_bands):
            raise UserError(f"Bad band numbers (--bad-bands) run from 1 to {cube.count}.")
        bad = axis.within(self.bad_wavelengths, cube.name) | axis.numbered(self.bad_bands)
        axis = axis.with_bad(bad if self.clear_bad_bands else bad | cube.bad_bands)
        feedback.info(f"Bad bands: {listing(np.flatnonzero(axis.bad) + 1, 60) or 'none'}")
        text = virtual_cube(
            cube, axis, SCALES[self.scale] or cube.declared_scale, self.output.parent
        )
        staging.path(self.output).write_text(text, encoding="utf-8")
        return {}
