"""The spectral axis of a cube or spectrum."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..errors import UserError

GAP = 1.75  # times the usual step nearby, so that a single missing band is a gap


@dataclass(frozen=True)
class Axis:
    bad: np.ndarray
    wavelengths: np.ndarray | None = None  # nm
    fwhm: np.ndarray | None = None

    @classmethod
    def of(cls, wavelengths: np.ndarray, fwhm: np.ndarray | None = None) -> Axis:
        return cls(np.zeros(len(wavelengths), bool), wavelengths, fwhm)

    def __len__(self) -> int:
        return len(self.bad)

    def subset(self, bands: np.ndarray) -> Axis:
        return Axis(*(None if x is None else x[bands] for x in vars(self).values()))  # type: ignore[arg-type]

    def with_bad(self, more: np.ndarray) -> Axis:
        return replace(self, bad=self.bad | more)

    @property
    def positions(self) -> np.ndarray:
        """Wavelengths, or else band numbers."""
        return np.arange(1.0, len(self) + 1) if self.wavelengths is None else self.wavelengths

    def nanometres(self, name: str) -> np.ndarray:
        if self.wavelengths is None:
            raise UserError(
                f"{name} carries no wavelengths, which this needs. Give it some with "
                "'Set wavelengths and bad bands' (set-bands)."
            )
        return self.wavelengths

    def within(self, ranges: Sequence[tuple[float, float]], name: str) -> np.ndarray:
        """The bands in any of the ranges. A range of one wavelength means the band that holds it."""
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

    def runs(self) -> list[slice]:
        """Stretches of good, evenly spaced bands: they end at gaps and where detectors overlap."""
        steps = np.diff(self.positions)
        steps *= np.sign(np.median(steps)) if len(steps) else 1
        spacing = self.spacing[:-1]
        breaks = (steps < spacing / 4) | (steps > GAP * spacing) | self.bad[1:] | self.bad[:-1]
        edges = [0, *(np.flatnonzero(breaks) + 1).tolist(), len(self)]
        return [slice(start, end) for start, end in zip(edges, edges[1:]) if not self.bad[start]]
