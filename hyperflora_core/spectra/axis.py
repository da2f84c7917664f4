"""The spectral axis of a cube or spectrum."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..errors import UserError
from .bands import nanometres_per_unit

GAP = 1.75  # times the usual step nearby, so that a single missing band is a gap


@dataclass(frozen=True)
class Axis:
    bad: np.ndarray
    wavelengths: np.ndarray | None = None  # nm
    fwhm: np.ndarray | None = None
    numbering: np.ndarray | None = None  # the sensor's band numbers, which show removed bands

    @classmethod
    def of(cls, wavelengths: np.ndarray, fwhm: np.ndarray | None = None) -> Axis:
        return cls(np.zeros(len(wavelengths), bool), wavelengths, fwhm)

    @classmethod
    def listed(cls, wavelengths: Any, fwhm: Any = None, usable: Any = None) -> Axis:
        """From a file's lists, in nm or micrometres. Raises ValueError if they are not that."""
        values = np.array(wavelengths, float)
        if not np.isfinite(values).all():
            raise ValueError(f"wavelength {np.isfinite(values).argmin() + 1} is missing")
        factor = nanometres_per_unit(values, "")
        if factor is None:
            raise ValueError("it lists no wavelengths")
        widths, good = (
            None if x is None or not len(x) else np.array(x, float).reshape(values.shape)
            for x in (fwhm, usable)
        )
        if widths is not None and not np.all(widths > 0):
            widths = None
        bad = (values <= 0) | (good is not None and good == 0)
        return cls(bad, np.round(values * factor, 6), None if widths is None else widths * factor)

    def __len__(self) -> int:
        return len(self.bad)

    def subset(self, bands: np.ndarray) -> Axis:
        wavelengths, fwhm = (None if x is None else x[bands] for x in (self.wavelengths, self.fwhm))
        return Axis(self.bad[bands], wavelengths, fwhm, self.positions[bands])

    def with_bad(self, more: np.ndarray) -> Axis:
        return replace(self, bad=self.bad | more)

    @property
    def positions(self) -> np.ndarray:
        """Wavelengths, or else band numbers."""
        known = (x for x in (self.wavelengths, self.numbering) if x is not None)
        return next(known, np.arange(1.0, len(self) + 1))

    def nanometres(self, name: str) -> np.ndarray:
        if self.wavelengths is None:
            raise UserError(
                f"{name} carries no wavelengths, which this needs. Give it some with "
                "'Set wavelengths and bad bands' (set-bands)."
            )
        return self.wavelengths

    def within(self, ranges: Sequence[tuple[float, float]], name: str) -> np.ndarray:
        """The bands in any of the ranges. One wavelength means the band that holds it."""
        inside = np.zeros(len(self), bool)
        for low, high in ranges:
            nm = self.nanometres(name)
            inside |= (nm >= low) & (nm <= high)
            nearest = np.abs(nm - low).argmin()
            inside[nearest] |= low == high and abs(nm[nearest] - low) <= self.spacing[nearest] / 2
        return inside

    def nearest(self, wavelength: float, name: str, tolerance: float = 30) -> int:
        distances = np.where(self.bad, np.inf, np.abs(self.nanometres(name) - wavelength))
        if distances.min() > tolerance:
            raise UserError(
                f"{name} has no good band within {tolerance:g} nm of {wavelength:g} nm, which this "
                "needs. Use an image that has one."
            )
        return int(distances.argmin())

    @property
    def spacing(self) -> np.ndarray:
        """The usual step from each band to the next, which gaps and overlaps do not disturb."""
        steps = np.abs(np.diff(self.positions))
        if not len(steps):
            return np.ones(1)
        around = np.lib.stride_tricks.sliding_window_view(np.pad(steps, (3, 4), "symmetric"), 7)
        return np.median(around, axis=1)

    @property
    def widths(self) -> np.ndarray:
        """Where no FWHM is stated, bands are taken to touch, but to be 10 nm wide at most."""
        return np.minimum(self.spacing, 10) if self.fwhm is None else self.fwhm

    def numbered(self, ranges: Sequence[tuple[float, float]]) -> np.ndarray:
        """The bands in any of the ranges of band numbers, counted from 1."""
        return Axis.of(np.arange(1.0, len(self) + 1)).within(ranges, "")

    def runs(self) -> list[slice]:
        """Stretches of good, evenly spaced bands: they end at gaps and where detectors overlap."""
        steps = np.diff(self.positions)
        steps *= np.sign(np.median(steps)) if len(steps) else 1
        spacing = self.spacing[:-1]
        breaks = (steps < spacing / 4) | (steps > GAP * spacing) | self.bad[1:] | self.bad[:-1]
        edges = [0, *(np.flatnonzero(breaks) + 1).tolist(), len(self)]
        return [slice(start, end) for start, end in zip(edges, edges[1:]) if not self.bad[start]]
