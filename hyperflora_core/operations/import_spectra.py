from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..errors import UserError, counted
from ..feedback import Feedback
from ..io.staging import Staging
from ..parameters import Files, LibraryOutput, Raster, Result
from .base import Operation, encoding_parameter
from .cube_fields import open_cube

if TYPE_CHECKING:
    from ..io.spectra import Spectra
    from ..spectra.axis import Axis


class ImportSpectra(Operation):
    """Gathers field spectra into one library, as reflectance from 0 to 1 and, if you name an
    image, in that image's bands.

    It reads ASD (.asd), SVC (.sig), Spectral Evolution (.sed), ENVI libraries (.sli), and tables
    with the wavelengths down a column or along the header.

    A CSV result has a row for each spectrum. A GeoPackage holds each as a profile.
    """

    name = "import-spectra"
    title = "Import field spectra"
    group = "images"
    step = 12

    input = Files("Spectrum files")
    template = Raster("Resample to the bands of this image").optional()
    encoding = encoding_parameter()
    output = LibraryOutput("Spectral library")

    results = (Result("spectra", "Number of spectra", int),)

    def run(self, feedback: Feedback, staging: Staging) -> dict[str, Any]:
        from ..io.libraries import write_library
        from ..io.spectra import read_spectra

        target = None
        if self.template:
            cube = open_cube(self.template, staging)
            cube.axis.nanometres(cube.name)
            target = cube.axis
        sets = []
        for done, source in enumerate(self.input, 1):
            for spectra in read_spectra(source, self.encoding):
                spectra = _as_reflectance(spectra, source.name, feedback)
                sets.append(_resampled(spectra, target, source.name) if target else spectra)
            feedback.progress(0.8 * done / len(self.input))
        count = sum(len(spectra.names) for spectra in sets)
        if not count:
            raise UserError("The files hold no spectra. Choose others.")
        write_library(sets, self.output, staging)
        feedback.info(f"Imported {counted(count, 'spectrum', 'spectra')}.")
        return {"spectra": count}


def _as_reflectance(spectra: Spectra, name: str, feedback: Feedback) -> Spectra:
    from dataclasses import replace

    scale = spectra.reflectance_scale()
    if scale is None:
        feedback.warn(
            f"{name} does not hold reflectance at a known scale. Its values stay as they are."
        )
    elif spectra.scale is None and scale != 1:
        feedback.info(
            f"{name} states no scale. By its values, reflectance is {scale:g} times each."
        )
    return replace(spectra, values=spectra.values * (scale or 1))


def _resampled(spectra: Spectra, target: Axis, name: str) -> Spectra:
    from dataclasses import replace

    from ..spectra.resampling import Resampler

    resampler = Resampler(spectra.axis, target)
    if resampler.missing.all():
        raise UserError(f"{name} covers none of the image's wavelengths. Check the units of both.")
    return replace(
        spectra, axis=target.with_bad(resampler.missing), values=resampler(spectra.values)
    )
