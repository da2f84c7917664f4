"""Bands are wavelengths: their units, and how one sensor's bands are found in another's."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..errors import UserError, listing

NOT_WAVELENGTH_UNITS = ("index", "wavenumber", "ghz", "mhz")
ROUNDING_NM = 0.51  # some software keeps whole nanometres only


def nanometres_per_unit(values: np.ndarray, unit: str) -> float | None:
    """Judge by the values, since headers often name the wrong unit. None: not wavelengths."""
    counting = len(values) > 2 and values[0] in (0, 1) and np.all(np.diff(values) == 1)
    if unit.strip().lower() in NOT_WAVELENGTH_UNITS or counting or not np.any(values > 0):
        return None
    return 1000.0 if np.median(values) < 30 else 1.0


@dataclass(frozen=True)
class BandSet:
    """The bands that a model uses, out of `total` in its training images."""

    positions: np.ndarray
    total: int
    wavelengths: np.ndarray | None

    def __len__(self) -> int:
        return len(self.positions)

    def subset(self, keep: np.ndarray) -> BandSet:
        wavelengths = None if self.wavelengths is None else self.wavelengths[keep]
        return BandSet(self.positions[keep], self.total, wavelengths)

    def locate(
        self,
        wavelengths: np.ndarray | None,
        total: int,
        image: str,
        owner: str = "the training images",
    ) -> np.ndarray:
        """Positions of `owner`'s bands in an image; by order if either side has no wavelengths."""
        if self.wavelengths is None or wavelengths is None:
            if total != self.total:
                raise UserError(
                    f"{image} has {total} bands against the {self.total} of {owner}, and without "
                    "wavelengths on both sides they cannot be matched. Use images from one "
                    "sensor, prepared in the same way."
                )
            return self.positions
        distance = np.abs(self.wavelengths[:, None] - wavelengths[None, :])
        tolerance = self._tolerance(self.wavelengths)
        # Where detectors overlap, two bands can have nearly one wavelength: order tells them apart.
        if total == self.total and distance[np.arange(len(self)), self.positions].max() <= min(
            tolerance, ROUNDING_NM
        ):
            return self.positions
        missing = self.wavelengths[distance.min(axis=1) > tolerance]
        if len(missing):
            raise UserError(
                f"{image} ({total} bands, {wavelengths.min():.0f} to {wavelengths.max():.0f} nm) "
                f"lacks {len(missing)} of the {len(self)} wavelengths of {owner}: "
                f"{listing((f'{value:.1f}' for value in missing), 5)} nm. Use images from one "
                "sensor, or give them the same bands with 'Resample to another sensor'."
            )
        return distance.argmin(axis=1)

    @staticmethod
    def _tolerance(wavelengths: np.ndarray) -> float:
        """A quarter of the band spacing allows for recalibration but not for another sensor."""
        spacing = np.median(np.diff(np.sort(wavelengths))) if len(wavelengths) > 1 else 0.0
        return float(np.clip(spacing / 4, ROUNDING_NM, 3.0))
