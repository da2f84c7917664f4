"""Puts the labelling dock together, and keeps it in step with the project."""

from __future__ import annotations

from typing import Any

from qgis import utils
from qgis.core import QgsProject
from qgis.PyQt.QtCore import QSize
from qgis.PyQt.QtWidgets import QTabWidget, QVBoxLayout, QWidget

from ...plugin.assistant import Assistant
from ..layers import keep_above, moved
from ..widgets import Note, delayed
from .checks import Checks
from .choosers import Choosers
from .class_list import ClassList
from .drawing import Drawing
from .full_job import FullJob
from .preview import Preview
from .session import Session

RECOUNT_MS = 100


class LabellingPanel(QWidget):
    def __init__(self, session: Session, pixels: Assistant) -> None:
        super().__init__()
        self.session, self._pixels = session, pixels
        self._active = False
        self._pair: object = None  # the image and the labels when they were last counted
        self.guide, self.status = Note(), Note()
        self.choosers = Choosers(session, self.status)
        self.drawing = Drawing(self, session, pixels, self.status)
        self.classes = ClassList(self, session, self.status)
        self.checks = Checks(session)
        self.preview = Preview(self, session)
        self.full_job = FullJob(session, self.status)
        self.tabs = QTabWidget()
        for title, page in {"Classes": self.classes, **self.checks.pages}.items():
            self.tabs.addTab(page, title)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(4, 4, 4, 4)
        layout.setSpacing(4)
        for widget in (
            self.choosers,
            self.guide,
            self.drawing,
            self.tabs,
            self.preview,
            self.full_job,
            self.status,
        ):
            layout.addWidget(widget, int(widget is self.tabs))
        self._timer = delayed(self, RECOUNT_MS, self._study)
        self.tabs.currentChanged.connect(self.checks.update)
        self.checks.picked.connect(self._go_to)
        self.choosers.labels.layerChanged.connect(self._follow)
        session.changed.connect(self._follow)
        session.failed.connect(self.status.warn)
        self._follow()

    def sizeHint(self) -> QSize:
        return QSize(350, 600)

    def _follow(self) -> None:
        self.guide.guide(self._next_step())
        self._timer.start()

    def _next_step(self) -> str:
        store = self.session.store
        if self.session.image is None:
            return "Add a hyperspectral image to the project, and choose it above."
        if self.choosers.adopting:
            return (
                "Choose the field that holds the classes. You will label in a copy of this layer."
            )
        if store is None and self.choosers.labels.currentLayer() is not None:
            return "The labels' file is missing. Right-click the layer and repair its data source."
        if store is None:
            return (
                "Press the first button beside Labels to start new ones, or choose a layer there."
            )
        if not store.classes:
            return "Type a class name below, or add a preset from the menu beside it."
        if not store.features:
            return "Pick a tool and draw on the map. Number keys switch the class."
        return ""

    def _study(self) -> None:
        if self._active:
            image, store = pair = self.session.image, self.session.store
            if store and image is not None and pair != self._pair:
                keep_above(store.layer, image)
            self._pair = pair
            self.classes.count()
            self.checks.update()

    def _go_to(self, id: int) -> None:
        store, canvas = self.session.store, utils.iface.mapCanvas()
        if store and id in store.features:
            self.choosers.images.setLayer(self.session.image_of(store.features[id]))
            with self.status.reporting():
                box = moved(store.features[id].geometry(), store.layer, None).boundingBox()
                canvas.setExtent(box.buffered(3 * max(box.width(), box.height())))
                canvas.refresh()
                canvas.flashFeatureIds(store.layer, [id])

    def set_active(self, active: bool) -> None:
        """A closed dock holds no tool and shows nothing on the map."""
        self._active = active
        self.session.set_active(active)
        if active:
            self.layers_changed()
        else:
            self.drawing.put_down()
            self.preview.stop()

    def layers_changed(self) -> None:
        if self._active:
            self.choosers.list_images()
            self.session.refresh()
            if self.session.image is not None:
                self._pixels.warm_up()

    def release(self, ids: list[str]) -> None:
        """These layers are about to go."""
        boxes = [
            b for b in (self.choosers.labels, self.choosers.images) if b.currentLayer() is not None
        ]
        gone = [box for box in boxes if box.currentLayer().id() in ids]
        if gone or any(image is not None and image.id() in ids for image in self.session.images()):
            self.full_job.cancel()
            self.choosers.job.cancel()
            self.preview.stop()
            self.session.assistant.stop()
            self.session.forget_scans()
        for box in gone:
            box.setLayer(None)

    def state(self) -> dict[str, Any]:
        image, store = self.session.image, self.session.store
        return {
            "image": image and image.id(),
            "labels": store and store.layer.id(),
            "class": store and store.current,
            "tolerance": self.drawing.wand.slider.value(),
            "automatic": self.drawing.wand.automatic.isChecked(),
            "opacity": self.preview.opacity.value(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        project = QgsProject.instance()
        self.choosers.images.setLayer(project.mapLayer(state.get("image") or ""))
        self.choosers.labels.setLayer(project.mapLayer(state.get("labels") or ""))
        for key, slider in (
            ("tolerance", self.drawing.wand.slider),
            ("opacity", self.preview.opacity),
        ):
            slider.setValue(state.get(key, slider.value()))
        self.drawing.wand.automatic.setChecked(state.get("automatic", True))
        names = [item.name for item in self.session.classes]
        self.classes.choose(names.index(state["class"]) if state.get("class") in names else 0)
        self.status.say()

    def remove(self) -> None:
        self.release(list(QgsProject.instance().mapLayers()))
        self._timer.stop()
        self.preview.remove()
        self.drawing.remove()
