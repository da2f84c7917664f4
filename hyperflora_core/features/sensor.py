"""Finding the band that a formula or a user means: R740 is a wavelength, B12 a band number."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ..errors import UserError

if TYPE_CHECKING:
    from ..spectra.axis import Axis
    from ..spectra.bands import BandSet

TOLERANCE_NM = 10.0


@dataclass(frozen=True)
class Sensor:
    name: str
    numbers: np.ndarray  # in the file, from 1
    wavelengths: np.ndarray | None
    usable: np.ndarray
    tolerance: np.ndarray | float = TOLERANCE_NM
    scaled: bool = True  # whether its values can be turned into reflectance

    @classmethod
    def of_axis(cls, axis: Axis, name: str, tolerance: float = TOLERANCE_NM) -> Sensor:
        """A broad band holds every wavelength within its width."""
        reach = tolerance if axis.fwhm is None else np.maximum(axis.fwhm / 2, tolerance)
        return cls(name, np.arange(len(axis)) + 1, axis.wavelengths, ~axis.bad, reach)

    @classmethod
    def of_bands(
        cls, bands: BandSet, name: str = "", tolerance: np.ndarray | float = TOLERANCE_NM
    ) -> Sensor:
        usable = np.ones(len(bands), bool)
        return cls(name, bands.positions + 1, bands.wavelengths, usable, tolerance)

    def find(self, reference: str) -> int | None:
        value = float(reference[1:])
        if reference[0] == "B":
            distances = np.where(self.numbers == value, 0, np.inf)
        elif self.wavelengths is None:
            return None
        else:
            distances = np.abs(self.wavelengths - value)
        distances[~self.usable | (distances > self.tolerance)] = np.inf
        return int(distances.argmin()) if np.isfinite(distances.min()) else None

    def shortfall(self, references: Sequence[str]) -> str | None:
        """Why these bands cannot be had, or None if they can."""
        found: dict[int, str] = {}
        for reference in references:
            band = self.find(reference)
            if band is None:
                return f"no good band {'near ' * (reference[0] == 'R')}{spoken(reference)}"
            if found.setdefault(band, reference) != reference:
                return f"{spoken(found[band])} and {spoken(reference)} fall in one band"
        return None

    def reference(self, band: int) -> str:
        if self.wavelengths is None:
            return f"B{self.numbers[band]}"
        return f"R{self.wavelengths[band]:.10g}"

    @cached_property
    def labels(self) -> list[str]:
        """A distinct column name for each band."""
        if self.wavelengths is None:
            return [f"band_{number}" for number in self.numbers]
        labels: dict[str, None] = {}
        for wavelength in self.wavelengths:
            label = f"{wavelength:.7g}"
            while label in labels:
                label += "0" if "." in label else ".0"
            labels[label] = None
        return list(labels)

    def chosen(self, ranges: Sequence[tuple[float, float]]) -> list[int]:
        """From wavelengths and their ranges. Numbers too small for those are band numbers."""
        bands: list[int] = []
        for low, high in ranges:
            nm = self.wavelengths
            numbered = nm is None or high < nm[self.usable].min(initial=np.inf) - 100
            if low == high:
                band = self.find(f"{'B' if numbered else 'R'}{low:f}")
                found = [] if band is None else [band]
            else:
                scale = self.numbers if numbered or nm is None else nm
                found = np.flatnonzero((scale >= low) & (scale <= high) & self.usable).tolist()
            if not found:
                wanted = f"{low:g}" if low == high else f"{low:g} to {high:g}"
                raise UserError(f"{self.name} has no good band at {wanted}. {self.advice}")
            bands += found
        return list(dict.fromkeys(bands))

    def spread(self, wavelengths: Sequence[float]) -> list[int]:
        """The bands at these wavelengths or, lacking any, as many from across the spectrum."""
        found = [self.find(f"R{wavelength}") for wavelength in wavelengths]
        if None in found:
            usable, count = np.flatnonzero(self.usable), len(wavelengths)
            found = usable[(2 * np.arange(count) + 1) * len(usable) // (2 * count)].tolist()
        return [band for band in dict.fromkeys(found) if band is not None]

    @property
    def advice(self) -> str:
        if self.wavelengths is None:
            return (
                f"It carries no wavelengths: use band numbers up to {self.numbers.max()}, or give "
                "it wavelengths with 'Set wavelengths and bad bands' (set-bands)."
            )
        low, high = self.wavelengths.min(), self.wavelengths.max()
        return f"Its bands run from {low:.0f} to {high:.0f} nm: choose wavelengths that it has."


def spoken(reference: str) -> str:
    return f"{reference[1:]} nm" if reference[0] == "R" else f"number {reference[1:]}"
