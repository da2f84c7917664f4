"""The buttons that act on an image's bands, and the shades that they put on the plot."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from qgis.core import QgsProject, QgsRasterLayer
from qgis.PyQt.QtCore import QObject, Qt, pyqtSignal
from qgis.PyQt.QtWidgets import QFileDialog

from ...hyperflora_core.errors import counted
from ...hyperflora_core.used_bands import UsedBands, used_bands
from ...plugin.assistant import Assistant
from ...processing_provider.sources import raster_source
from ...processing_provider.styling import TRUE_COLOUR_NM
from ..chart import Shade
from ..plot import Plot
from ..widgets import Note, action
from .bands import COLOUR_INFRARED_NM, Bands

MODEL_FILES = "Models and selections (*.hfmodel *.hfselection)"


class BandControls(QObject):
    changed = pyqtSignal()

    def __init__(self, plot: Plot, pixels: Assistant, status: Note) -> None:
        super().__init__()
        self._plot, self._pixels, self._status = plot, pixels, status
        self.bands: Bands | None = None
        self.model_path: str | None = None
        self._used: UsedBands | None = None
        tip = "Drag over a range of the plot, and the tools leave it out. Drag inside to clear it."
        self.marking = action(self, "Mark bad bands", self._start_marking, "bad_bands", tip, True)
        show = partial(self._change, Bands.show_composite)
        self.true_colour = action(
            self, "True colour", partial(show, TRUE_COLOUR_NM, True), "true_colour"
        )
        self.infrared = action(
            self, "Colour infrared", partial(show, COLOUR_INFRARED_NM, False), "infrared"
        )
        self.model = action(
            self, "Bands of a model or selection…", self._pick_model, checkable=True
        )
        plot.clicked.connect(partial(self._change, Bands.show_nearest))
        plot.selected.connect(self._mark)
        self._take(None)

    def describe(self, image: QgsRasterLayer | None) -> None:
        self._pixels.forget("bands")
        if self.bands and self.bands.layer is not image:
            self._take(None)
        if image is not None:
            self._pixels.ask(
                "describe",
                {"image": raster_source(image)},
                lambda description: self._take(Bands(image, description)),
                self._status.warn,
                "bands",
            )

    def _take(self, bands: Bands | None) -> None:
        self.bands = bands
        for command in (self.marking, self.true_colour, self.infrared):
            command.setEnabled(bands is not None)
        self.changed.emit()

    def shades(self) -> list[Shade]:
        shades = [self.bands.bad_shade()] if self.bands else []
        if self.bands and self._used and self.model_path:
            shades.append(self.bands.model_shade(self._used, self.model_path))
        return [shade for shade in shades if shade.spans]

    def _change(self, change: Callable[..., str], *arguments: Any) -> None:
        if self.bands:
            with self._status.reporting():
                self._status.say(change(self.bands, *arguments))

    def _start_marking(self) -> None:
        self._plot.selecting, shapes = self.marking.isChecked(), Qt.CursorShape
        self._plot.setCursor(shapes.SplitHCursor if self._plot.selecting else shapes.ArrowCursor)

    def _mark(self, low: float, high: float) -> None:
        self._change(Bands.toggle_bad, low, high)
        self.describe(self.bands.layer if self.bands else None)

    def _pick_model(self) -> None:
        path, folder = None, QgsProject.instance().homePath()
        if self.model.isChecked():
            path, _ = QFileDialog.getOpenFileName(self._plot, "Model", folder, MODEL_FILES)
        self.shade_model(path)

    def shade_model(self, path: str | None) -> None:
        self._used = self.model_path = None
        with self._status.reporting():
            if path:
                self._used, self.model_path = used_bands(path), path
                self._status.say(
                    f"{Path(path).name} uses {counted(len(self._used.numbers), 'band')}."
                )
        self.model.setChecked(self._used is not None)
        self.changed.emit()
