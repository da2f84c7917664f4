"""The live preview: its controls, and keeping it in step with the labels and the view."""

from __future__ import annotations

import math
from typing import Any

from qgis import utils
from qgis.core import QgsPointXY
from qgis.PyQt.QtCore import Qt, pyqtSignal
from qgis.PyQt.QtGui import QColor
from qgis.PyQt.QtWidgets import QLabel, QSlider, QVBoxLayout, QWidget

from ..layers import point_in
from ..map_tools import discard_item
from ..widgets import Note, action, button, delayed, give_key, row
from .classes import LabelClass
from .overlay import Overlay, indexed_picture
from .session import Session

SETTLE_MS = 250  # lets a turn of the mouse wheel end first
VISITED_WITHIN = 0.05  # of the preview's diagonal


def _uncertainty_colours() -> list[QColor]:
    """Clear where the model is sure, then magenta, which no ground has, then yellow."""
    shares = (level / 255 for level in range(256))
    return [
        QColor.fromRgbF(1, hot := max(3 * share - 2, 0), 0.8 * (1 - hot), min(2 * share**4, 1))
        for share in shares
    ]


class Preview(QWidget):
    shown = pyqtSignal()

    def __init__(self, dock: QWidget, session: Session) -> None:
        super().__init__()
        self._session, self._canvas = session, utils.iface.mapCanvas()
        self.overlay: Overlay | None = None
        self.answer: dict[str, Any] = {}
        self._classes: tuple[LabelClass, ...] = ()
        self._visited: list[list[float]] = []
        self._image: object = None
        tip = "Trains a quick model and classifies the view, again after each label and each move."
        self.switch = action(self, "Preview", self._toggle, "mActionShowAllLayers", tip, True)
        tip = "Shows where the preview cannot decide: magenta, and yellow for a tie."
        self.uncertainty = action(self, "Uncertainty", self._paint, tip=tip, checkable=True)
        tip = "Goes to the next most uncertain place in the preview, where a label helps most."
        self.next = action(self, "Next", self._go_to_next, "mActionArrowRight", tip)
        buttons = [
            button(give_key(command, key, dock))
            for command, key in ((self.switch, "P"), (self.uncertainty, "U"), (self.next, "N"))
        ]
        self.opacity = QSlider(Qt.Orientation.Horizontal)
        self.opacity.setRange(0, 100)
        self.opacity.setValue(65)
        self.opacity.valueChanged.connect(self._paint)
        self.note = Note()
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(row(*buttons, QWidget()))
        self._fading = row(QLabel("Opacity"), self.opacity)
        layout.addWidget(self._fading)
        layout.addWidget(self.note)
        self._timer = delayed(self, SETTLE_MS, self._ask)
        self._canvas.extentsChanged.connect(self._outdate)
        session.changed.connect(self._follow)
        self._follow()

    def _follow(self) -> None:
        self.switch.setEnabled(self._session.ready)
        if not self._session.ready:
            self.stop()
        elif self._image is not self._session.image:
            self._clear()
        self._image = self._session.image
        self._outdate()

    def _toggle(self) -> None:
        self._ask() if self.switch.isChecked() else self.stop()

    def _outdate(self) -> None:
        if self.switch.isChecked():
            self._timer.start()

    def stop(self) -> None:
        self.switch.setChecked(False)
        self._timer.stop()
        self._clear()

    def remove(self) -> None:
        self.stop()
        self._canvas.extentsChanged.disconnect(self._outdate)

    def _clear(self) -> None:
        self._session.assistant.forget("preview")
        overlay, self.overlay, self.answer, self._visited = self.overlay, None, {}, []
        if overlay is not None:
            discard_item(overlay)
        self.note.say()
        self._enable()

    def _enable(self) -> None:
        for control in (self.uncertainty, self.next):
            control.setEnabled(self.overlay is not None)
        self._fading.setVisible(self.overlay is not None)

    def _ask(self) -> None:
        view = self._canvas.mapSettings().visiblePolygon()
        corners = [point_in(self._session.image, QgsPointXY(corner)) for corner in view]
        self.note.say("Classifying the view…")
        self._session.ask("preview", self._take, self._fail, corners=corners)

    def _fail(self, message: str) -> None:
        self._clear()
        self.note.warn(message)

    def _take(self, answer: dict[str, Any], classes: tuple[LabelClass, ...]) -> None:
        self.answer, self._classes = answer, classes
        if self.overlay is None:
            self.overlay = Overlay(self._session.image)
        self._paint()
        self._enable()
        self.note.say("A quick model, not validated.")
        self.shown.emit()

    def _paint(self) -> None:
        if self.overlay is None:
            return
        if self.uncertainty.isChecked():
            picture = indexed_picture(self.answer["uncertainty"], _uncertainty_colours())
        else:
            colours = [QColor(0, 0, 0, 0), *(QColor(item.colour) for item in self._classes)]
            picture = indexed_picture(self.answer["classes"] + 1, colours)
        self.overlay.strength = self.opacity.value() / 100
        self.overlay.lay(picture, self.answer["corners"])

    def _go_to_next(self) -> None:
        near = VISITED_WITHIN * math.dist(*self.answer["corners"][::2])
        fresh = (
            p for p in self.answer["places"] if all(math.dist(p, v) > near for v in self._visited)
        )
        place = next(fresh, None)
        if place is None or self.overlay is None:
            self._visited = []
            self.note.say("No further uncertain place in this view. Move the map or zoom out.")
            return
        self._visited.append(place)
        self.overlay.ring = place
        settings = self._canvas.mapSettings()
        self._canvas.setCenter(
            settings.layerToMapCoordinates(self._session.image, QgsPointXY(*place))
        )
        self._canvas.refresh()
