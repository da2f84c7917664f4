"""The bands of one image: which are shown on the map, which are bad, and which a model uses."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from qgis import utils
from qgis.core import QgsProject, QgsRasterLayer

from ...hyperflora_core.errors import UserError, counted
from ...hyperflora_core.spectra.axis import Axis
from ...hyperflora_core.used_bands import UsedBands
from ...processing_provider.sources import BAD_BANDS, marked_bands
from ...processing_provider.styling import show_bands
from ..chart import Range, Shade

COLOUR_INFRARED_NM = (800, 660, 550)
COMPOSITE_TOLERANCE_NM = 60


def _spans(centres: np.ndarray, widths: np.ndarray) -> tuple[Range, ...]:
    """Neighbours are joined, so that no seams show."""
    spans: list[Range] = []
    for centre, width in sorted(zip(centres.tolist(), widths.tolist())):
        low = spans.pop()[0] if spans and centre - spans[-1][1] < width else centre - width / 2
        spans.append((low, centre + width / 2))
    return tuple(spans)


class Bands:
    """From the engine's description of a layer. What changes it returns a line for the user."""

    def __init__(self, layer: QgsRasterLayer, description: dict[str, Any]) -> None:
        self.layer, self._limits = layer, description["limits"]
        self.is_reflectance = description["is_reflectance"]
        x, self.in_nm = description["x"], description["in_nm"]
        self.axis = Axis(description["bad"], x if self.in_nm else None, numbering=x)

    def _name(self, band: int) -> str:
        x = self.axis.positions[band]
        return f"{x:g} nm (band {band + 1})" if self.in_nm else f"band {x:g}"

    def bad_shade(self) -> Shade:
        bad = self.axis.bad
        return Shade(
            "Bad bands", "#d9532c", _spans(self.axis.positions[bad], self.axis.spacing[bad])
        )

    def model_shade(self, used: UsedBands, path: str) -> Shade:
        if self.in_nm and used.wavelengths is not None:
            centres = np.array(used.wavelengths)
        else:
            centres = self.axis.positions[np.isin(np.arange(len(self.axis)) + 1, used.numbers)]
        nearest = np.abs(self.axis.positions - centres[:, None]).argmin(axis=1)
        return Shade(
            f"Bands of {Path(path).name}", "#2f9bd6", _spans(centres, self.axis.spacing[nearest])
        )

    def toggle_bad(self, low: float, high: float) -> str:
        """Marks the range, or clears it if it starts and ends on marked bands."""
        x = self.axis.positions
        half = self.axis.spacing / 2
        touched = np.flatnonzero((x + half >= low) & (x - half <= high))
        if not len(touched):
            raise UserError(f"{self.layer.name()} has no band there.")
        numbers, marked = set((touched + 1).tolist()), set(marked_bands(self.layer))
        clear = {min(numbers), max(numbers)} <= marked
        if not clear and self.axis.bad[touched].all() and not numbers & marked:
            raise UserError(
                "The file itself marks those as bad. See 'Set wavelengths and bad bands'."
            )
        if not clear and np.delete(self.axis.bad, touched).all():
            raise UserError("That would leave no good band. Mark a narrower range.")
        self.set_marks(marked - numbers if clear else marked | numbers)
        bands = f"{counted(len(numbers), 'band')} of {self.layer.name()}"
        return f"Cleared {bands}." if clear else f"The tools now leave out {bands}."

    def set_marks(self, numbers: set[int]) -> None:
        self.layer.setCustomProperty(BAD_BANDS, " ".join(map(str, sorted(numbers))))
        QgsProject.instance().setDirty()

    def show_nearest(self, x: float) -> str:
        band = int(np.abs(self.axis.positions - x).argmin())
        self._show([band], self._limits[[band]])
        return f"{self.layer.name()} shows {self._name(band)}."

    def show_composite(self, wavelengths: Sequence[float], one_stretch: bool) -> str:
        bands = [
            self.axis.nearest(nm, self.layer.name(), COMPOSITE_TOLERANCE_NM) for nm in wavelengths
        ]
        limits = self._limits[bands]
        # With one stretch for all three, soil stays sandy and leaves stay green.
        self._show(
            bands, np.array([(0, 1.1 * limits.max())] * 3) if one_stretch else limits * (0, 1.1)
        )
        shown = ", ".join(f"{nm:.0f}" for nm in self.axis.positions[bands])
        return f"{self.layer.name()} shows {shown} nm."

    def _show(self, bands: list[int], stored_limits: np.ndarray) -> None:
        provider, numbers = self.layer.dataProvider(), [band + 1 for band in bands]
        limits = [
            tuple(ends * provider.bandScale(number) + provider.bandOffset(number))
            for number, ends in zip(numbers, stored_limits)
        ]
        opacity = self.layer.opacity()
        show_bands(self.layer, numbers, limits)
        self.layer.setOpacity(opacity)
        self.layer.triggerRepaint()
        utils.iface.layerTreeView().refreshLayerSymbology(self.layer.id())
