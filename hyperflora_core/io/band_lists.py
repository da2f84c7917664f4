"""Wavelengths, widths and bad bands from a table, a header or another raster."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np

from ..errors import UserError, listing
from ..parameters import Source, Table
from ..spectra.axis import Axis
from . import envi, tables
from .cube import Cube
from .staging import Staging

WAVELENGTH_TITLE = re.compile(r"(?i)wave|wvl|\bwl\b|lambda|cent(re|er)|^nm$|波长")


def read_band_list(source: Source, staging: Staging) -> Axis:
    path = Path(source.path)
    try:
        if path.suffix.lower() == ".hdr":
            return envi.axis_of(envi.read_header(path))
        if path.suffix.lower() in Table.suffixes:
            return _from_table(source)
    except ValueError as error:
        raise UserError(
            f"No wavelengths could be read from {source.name} ({error}). Give a table with a "
            "column called wavelength, and a row for each band."
        ) from error
    cube = Cube(source)
    staging.protect(cube.files)
    cube.axis.nanometres(cube.name)
    return cube.axis


def _from_table(source: Source) -> Axis:
    columns = tables.read_table(source, "utf-8", headerless=True)

    def column(pattern: str | re.Pattern[str]) -> np.ndarray | None:
        titles = [title for title in columns if re.search(pattern, title)]
        return tables.numbers(columns[titles[0]], titles[0], source.name) if titles else None

    wavelengths = column(WAVELENGTH_TITLE if len(columns) > 1 else "")
    if wavelengths is None:
        raise ValueError(f"its columns are {listing(columns)}")
    usable, bad = column(r"(?i)bbl|good"), column(r"(?i)^bad[ _]?(band)?s?$")
    return Axis.listed(wavelengths, column(r"(?i)fwhm|width"), usable if bad is None else bad == 0)
