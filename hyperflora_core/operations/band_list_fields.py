"""The fields with which a user names a set of bands: typed, or taken from a file."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..errors import UserError
from ..io.staging import Staging
from ..parameters import File, Ranges

if TYPE_CHECKING:
    from ..spectra.axis import Axis


class BandList:
    bands_from = File(
        "Wavelengths from a file",
        "Another raster, an ENVI header, or a table with a column of wavelengths and perhaps fwhm "
        "and bbl.",
    ).optional()
    wavelengths = Ranges(
        "Wavelengths as a list (nm)", "Such as 475, 560, 668, 717, 842.", default=[]
    )
    fwhm = Ranges(
        "Band widths (FWHM, nm)", "One for all bands, or one for each.", default=[], advanced=True
    )

    def listed_bands(self, staging: Staging, own: Axis | None = None) -> Axis | None:
        """`own` is the answer if none are listed; a range such as 400-1000 is spread over it."""
        from dataclasses import replace

        import numpy as np

        from ..io.band_lists import read_band_list
        from ..spectra.axis import Axis

        count = len(own) if own else 0
        if self.bands_from and self.wavelengths:
            raise UserError("Give the wavelengths from a file or as a list, and not both.")
        if self.bands_from:
            axis = read_band_list(self.bands_from, staging)
        elif self.wavelengths:
            low, high = np.array(self.wavelengths).T
            spread = count and len(low) == 1 and np.isfinite(high[0])
            if not (spread or np.array_equal(low, high)) or low.min() < 30:
                raise UserError(
                    "List each wavelength (--wavelengths) in nm, such as 475, 560, 668."
                )
            axis = Axis.of(np.linspace(low[0], high[0], count).round(6) if spread else low)
        elif own:
            axis = own
        else:
            return None
        widths = np.array([low for low, _ in self.fwhm])
        if len(widths) not in (0, 1, len(axis)) or np.any(widths <= 0):
            raise UserError(f"Give one band width (--fwhm) above zero, or {len(axis)} of them.")
        return replace(axis, fwhm=widths * np.ones(len(axis))) if len(widths) else axis
