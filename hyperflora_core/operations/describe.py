from __future__ import annotations

from typing import Any

from ..errors import listing
from ..feedback import Feedback
from ..io.staging import Staging
from ..parameters import Raster, Result
from .base import Operation, crs_parameter


class Describe(Operation):
    """Shows how HyperFlora reads an image: its wavelengths, bad bands, reflectance scale and
    place on the ground. Run it first on data from a new sensor.

    The scale is the factor that turns stored values into reflectance from 0 to 1. Where the file
    does not declare it, it is estimated from the values, or unknown if they look like radiance
    or raw counts.
    """

    name = "describe"
    title = "Describe an image"
    group = "images"

    input = Raster("Hyperspectral image")
    crs = crs_parameter()

    results = (
        Result("bands", "Number of bands", int),
        Result("width", "Width in pixels", int),
        Result("height", "Height in pixels", int),
        Result("pixel_size_m", "Pixel size in metres"),
        Result("crs", "Coordinate reference system", str),
        Result("scale", "Factor from stored values to reflectance"),
        Result("scale_source", "Whether the scale is declared, estimated or unknown", str),
        Result("bad_bands", "Bad bands, counted from 1", list),
        Result("wavelengths_nm", "Wavelengths in nm", list),
        Result("fwhm_nm", "Band widths (FWHM) in nm", list),
    )

    def run(self, feedback: Feedback, staging: Staging) -> dict[str, Any]:
        import numpy as np

        from ..io.cube import Cube

        cube = Cube(self.input, self.crs)
        grid, wavelengths = cube.grid, cube.wavelengths
        bad = (np.flatnonzero(cube.bad_bands) + 1).tolist()
        scale, scale_source = cube.reflectance_scale()
        crs = grid.crs.to_string() if grid.crs else None
        pixel = f"{grid.pixel_size:.4g} m" if grid.pixel_size else "unknown size"
        span = "with no wavelengths"
        if wavelengths is not None:
            span = f"from {wavelengths.min():g} to {wavelengths.max():g} nm"
        feedback.info(f"{cube.name}: {grid.width} x {grid.height} pixels of {pixel}")
        feedback.info(f"CRS: {crs or 'none'}")
        feedback.info(f"Bands: {cube.count} {span}")
        feedback.info(f"Bad bands: {listing(bad, 60) or 'none'}")
        feedback.info(f"Reflectance scale: {f'{scale:g}, ' if scale else ''}{scale_source}")
        return {
            "bands": cube.count,
            "width": grid.width,
            "height": grid.height,
            "pixel_size_m": grid.pixel_size,
            "crs": crs,
            "scale": scale,
            "scale_source": scale_source,
            "bad_bands": bad,
            "wavelengths_nm": None if wavelengths is None else wavelengths.tolist(),
            "fwhm_nm": None if cube.fwhm is None else cube.fwhm.tolist(),
        }
