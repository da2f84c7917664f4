"""The magic wand and its tolerance slider, which also reshapes the region that was grown last."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from qgis import utils
from qgis.core import QgsGeometry, QgsPointXY, QgsRasterLayer, QgsRectangle
from qgis.PyQt.QtCore import QSignalBlocker, Qt, pyqtSignal
from qgis.PyQt.QtGui import QHideEvent
from qgis.PyQt.QtWidgets import QCheckBox, QHBoxLayout, QLabel, QSlider, QWidget

from ...hyperflora_core.errors import UserError, counted
from ...plugin.assistant import Assistant
from ...processing_provider.sources import raster_source
from ..layers import moved, point_in
from ..map_tools import Sketch
from ..widgets import Note
from .layout import value_of
from .session import Session, as_bytes
from .store import LabelStore

STEPS_PER_DEGREE = 10
LARGE_PIXELS = 1000
NEARBY_PIXELS = 150  # beyond the wand's reach, also on a rotated image


@dataclass(frozen=True)
class _Click:
    store: LabelStore
    image: QgsRasterLayer
    point: list[float]
    name: str | None
    ids: list[int] = field(default_factory=list)  # the labels that it made
    known: frozenset[int] = frozenset()  # all labels, when the engine was asked


class Wand(QWidget):
    grown = pyqtSignal()

    def __init__(self, session: Session, pixels: Assistant, status: Note) -> None:
        super().__init__()
        self._session, self._pixels, self._status = session, pixels, status
        self._last: _Click | None = None
        self._sketch, self._degrees = Sketch(), QLabel()
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setRange(2, 20 * STEPS_PER_DEGREE)
        self.slider.setToolTip("The greatest spectral angle to the pixel that you click.")
        self.automatic = QCheckBox("Auto")
        self.automatic.setToolTip("Follows how much neighbouring pixels differ around the click.")
        self.slider.valueChanged.connect(self._regrow)
        self.slider.sliderReleased.connect(self._regrow)
        self.slider.setValue(3 * STEPS_PER_DEGREE)
        self.automatic.setChecked(True)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for widget in (QLabel("Tolerance"), self.slider, self._degrees, self.automatic):
            layout.addWidget(widget)

    @property
    def tolerance(self) -> float:
        return self.slider.value() / STEPS_PER_DEGREE

    def hideEvent(self, event: QHideEvent) -> None:
        self._last = None
        self._sketch.hide()

    def take_pixel(self, point: QgsPointXY) -> None:
        self._click(point, 0)

    def grow(self, point: QgsPointXY) -> None:
        self._click(point, None if self.automatic.isChecked() else self.tolerance)

    def _click(self, point: QgsPointXY, tolerance: float | None) -> None:
        store, image = self._session.store, self._session.image
        if store and image is not None:
            self._last = None
            self._ask(_Click(store, image, point_in(image, point), store.current), tolerance)

    def _regrow(self) -> None:
        self._degrees.setText(f"{self.tolerance:.1f}°")
        self.automatic.setChecked(False)
        last = self._last
        if last and self._is_current(last) and all(id in last.store.features for id in last.ids):
            name = value_of(last.store.features[last.ids[0]], "class")
            self._pixels.forget("wand")
            self._ask(replace(last, name=name), self.tolerance, "wand")

    def _is_current(self, click: _Click) -> bool:
        return click.store is self._session.store and click.image is self._session.image

    def _ask(self, click: _Click, tolerance: float | None, topic: str | None = None) -> None:
        click = replace(click, known=frozenset(click.store.features))
        image, layer = click.image, click.store.layer
        side = 2 * NEARBY_PIXELS * max(image.rasterUnitsPerPixelX(), image.rasterUnitsPerPixelY())
        square = QgsGeometry.fromRect(
            QgsRectangle.fromCenterAndSize(QgsPointXY(*click.point), side, side)
        )
        with self._status.reporting():
            nearby = moved(square, image, layer).boundingBox()
            taken = [
                as_bytes(moved(feature.geometry(), layer, image))
                for feature in self._session.labels_here()
                if feature.id() not in click.ids
                and feature.geometry().boundingBoxIntersects(nearby)
            ]
            arguments = {
                "image": raster_source(image),
                "point": click.point,
                "tolerance": tolerance,
                "taken": taken,
            }
            self._pixels.ask(
                "grow_region", arguments, partial(self._take, click), self._status.warn, topic
            )

    def _take(self, click: _Click, region: dict[str, Any]) -> None:
        self._sketch.hide()
        with self._status.reporting():
            if not self._is_current(click):
                raise UserError("The image or the labels changed, so that click was not labelled.")
            shape, store = QgsGeometry(), click.store
            shape.fromWkb(region["wkb"].tobytes())
            if region["tolerance"] and self.automatic.isChecked():
                with QSignalBlocker(self.slider):
                    self.slider.setValue(round(region["tolerance"] * STEPS_PER_DEGREE))
                self._degrees.setText(f"{self.tolerance:.1f}°")
            # A label from a click just before this one was not there yet when the engine was asked.
            placed = moved(shape, click.image, store.layer)
            spot = moved(
                QgsGeometry.fromPointXY(QgsPointXY(*click.point)), click.image, store.layer
            )
            newer = (f for f in self._session.labels_here() if f.id() not in click.known)
            if any(feature.geometry().contains(spot) for feature in newer):
                return
            if self.slider.isSliderDown():
                self._sketch.show(moved(shape, click.image, None), "#ffffff")
            else:
                utils.iface.setActiveLayer(store.layer)
                ids = store.add(placed, click.name, click.ids)
                is_region = ids and region["tolerance"]  # a single point is not to be grown
                self._last = replace(click, ids=ids) if is_region else None
            size = counted(region["pixels"], "pixel")
            if region["pixels"] > LARGE_PIXELS or region["cut_off"]:
                self._status.warn(f"{size}, which is large. Lower the tolerance if it leaked.")
            else:
                self._status.say(
                    f"{size}." + " The slider reshapes this region." * self.isVisible()
                )
            self.grown.emit()
