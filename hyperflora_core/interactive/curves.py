"""Spectra as the dock draws them: `x`, `y`, `bad`, `in_nm`, and `shown`, which is y in a view."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from ..errors import UserError
from ..feedback import Feedback
from ..io.staging import Staging
from ..spectra.axis import Axis
from ..tiling import Tile
from .images import Image, axis_of, cube_of, curve_axis, pixel_at, scale_of

Curve = dict[str, Any]
SMOOTHING_WINDOW, SMOOTHING_ORDER = 7, 2  # the defaults of 'Smooth spectra'


def in_view(values: np.ndarray, axis: Axis, view: str) -> np.ndarray:
    """Bands first, with NaN at bad bands."""
    values = values.astype(np.float32).reshape(len(axis), -1)
    if view == "continuum" and not axis.bad.all():
        from ..spectra.normalising import remove_continuum

        values = remove_continuum(values, axis)
    elif view in ("smoothed", "derivative"):
        from ..spectra.smoothing import SavitzkyGolay

        longest = max((run.stop - run.start for run in axis.runs()), default=0)
        window = min(SMOOTHING_WINDOW, max(longest - 1 + longest % 2, 3))
        values = SavitzkyGolay(axis, window, SMOOTHING_ORDER, int(view == "derivative"))(values)
    values[axis.bad] = np.nan
    return values


def curve_of(name: str, values: np.ndarray, axis: Axis, view: str) -> Curve:
    shown = in_view(values, axis, view)[:, 0]
    return {"name": name, "y": values.astype(np.float32), "shown": shown, **curve_axis(axis)}


def spectra_at(places: list[tuple[Image, list[float]]], view: str) -> list[Curve | None]:
    """For each image and point, the pixel's spectrum, or None where it has no data."""
    curves: list[Curve | None] = []
    for image, point in places:
        cube, curve = cube_of(image), None
        if pixel := pixel_at(cube, point):
            values = cube.read_values(Tile(*pixel, 1, 1), np.arange(cube.count)).ravel()
            if np.isfinite(values).any():
                name = f"Pixel {pixel[1] + 1}, {pixel[0] + 1} of {cube.name}"
                curve = curve_of(name, values * (scale_of(cube) or 1), cube.axis, view)
                curve.update(is_reflectance=scale_of(cube) is not None, image=image["path"])
        curves.append(curve)
    return curves


def views_of(curves: list[Curve], view: str) -> list[np.ndarray]:
    return [in_view(curve["y"], axis_of(curve), view)[:, 0] for curve in curves]


def save_curves(curves: list[Curve], path: str, inputs: list[str]) -> str:
    """A GeoPackage library of the spectra themselves, or a CSV table of what the plot shows."""
    from ..io.libraries import write_library
    from ..io.spectra import Spectra
    from ..io.tables import write_csv

    destination = Path(path)
    with Staging(inputs, Feedback()) as staging:
        if destination.suffix.lower() == ".csv":
            write_csv(_as_columns(curves), staging.path(destination))
        elif all(curve["in_nm"] for curve in curves):
            sets = [Spectra(axis_of(c), c["y"].astype(float)[:, None], [c["name"]]) for c in curves]
            write_library(sets, destination, staging)
        else:
            raise UserError(
                "A library needs wavelengths, and the image has none. Give it some with "
                "'Set wavelengths and bad bands', or export CSV."
            )
    return path


def _as_columns(curves: list[Curve]) -> dict[str, np.ndarray]:
    from ..io.vectors import unused_name

    def rows_of(curve: Curve) -> list[tuple[float, int]]:
        """Where detectors overlap, one wavelength can come twice."""
        x = curve["x"].tolist()
        return [(value, x[:band].count(value)) for band, value in enumerate(x)]

    rows = sorted({row for curve in curves for row in rows_of(curve)})
    columns = {"wavelength_nm" if curves[0]["in_nm"] else "band": np.array(rows)[:, 0]}
    for curve in curves:
        for suffix, key in (("", "shown"), (" SD", "spread")):
            if key in curve:
                cells = dict(zip(rows_of(curve), (float(f"{y:.7g}") for y in curve[key])))
                title = unused_name(curve["name"] + suffix, columns)
                columns[title] = np.array([cells.get(row, np.nan) for row in rows])
    return columns
