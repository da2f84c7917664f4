from __future__ import annotations

from typing import Any

from ..errors import UserError, listing
from ..feedback import Feedback
from ..io.staging import Staging
from ..parameters import Choice, Result
from .band_list_fields import BandList
from .base import Operation
from .cube_fields import image_output, image_parameter, open_cube

# Title, band centres and widths in nm, as the makers state them.
SENSORS = {
    "rededge-mx": ("MicaSense RedEdge-MX", (475, 560, 668, 717, 842), (32, 27, 14, 12, 57)),
    "mavic-3m": ("DJI Mavic 3 Multispectral", (560, 650, 730, 860), (32, 32, 32, 52)),
    "sentinel-2a": (
        "Sentinel-2A",
        (442.7, 492.4, 559.8, 664.6, 704.1, 740.5, 782.8, 832.8, 864.7, 945.1, 1613.7, 2202.4),
        (21, 66, 36, 31, 15, 15, 20, 106, 21, 20, 91, 175),
    ),
}


class ResampleSpectra(Operation, BandList):
    """Gives an image the bands of another sensor, so that one model serves both, or to see what a
    cheaper camera would show.

    Each new band is a Gaussian-weighted mean of the old ones. A band that the image does not cover
    is named and left out, never guessed.
    """

    name = "resample-spectra"
    title = "Resample to another sensor"
    group = "images"
    step = 11

    input = image_parameter()
    sensor = Choice(
        "Sensor",
        "",
        options={"other": "Another, as given below", **{k: s[0] for k, s in SENSORS.items()}},
    )
    output = image_output("Resampled image")

    results = (Result("bands", "Number of bands written", int),)

    def run(self, feedback: Feedback, staging: Staging) -> dict[str, Any]:
        from dataclasses import replace

        import numpy as np

        from ..io.streams import Stream, write_cube
        from ..spectra.axis import Axis
        from ..spectra.resampling import Resampler

        stream = Stream.of(open_cube(self.input, staging))
        stream.axis.nanometres(stream.name)
        target = self.listed_bands(staging)
        if (target is None) == (self.sensor == "other"):
            raise UserError(
                "Choose either a sensor (--sensor) or wavelengths (--bands-from, --wavelengths)."
            )
        target = target or Axis.of(*np.array(SENSORS[self.sensor][1:], float))
        target = replace(target, fwhm=target.widths)
        missing = Resampler(stream.axis, target).missing
        if missing.all():
            raise UserError(
                f"{stream.name} covers none of those wavelengths. Choose others, in nm."
            )
        if missing.any():
            names = listing((f"{nm:g}" for nm in target.positions[missing]), 12)
            feedback.warn(f"Left out, because {stream.name} does not cover them: {names} nm.")
        target = target.subset(~missing)
        resampled = stream.then(Resampler(stream.axis, target), axis=target)
        write_cube(resampled, staging.path(self.output), feedback)
        return {"bands": len(target)}
