"""Puts the weights dock together: which fusion and member it shows, and its commands."""

from __future__ import annotations

from dataclasses import asdict
from functools import partial
from typing import Any

from qgis import utils
from qgis.core import QgsPointXY, QgsProject, QgsRasterLayer
from qgis.PyQt.QtCore import QSignalBlocker, Qt
from qgis.PyQt.QtGui import QResizeEvent
from qgis.PyQt.QtWidgets import QComboBox, QSplitter, QVBoxLayout, QWidget

from ...hyperflora_core.fusion_tags import DOMINANT, MEMBERS, WEIGHTS
from ...plugin.assistant import Assistant
from ...processing_provider.sources import raster_source
from ...processing_provider.styling import style_classes
from ..job import Job
from ..layers import add_above, file_of, point_in
from ..widgets import Note, action, ask_destination, free_name, menu_button, row, tool_bar
from .drawing import Camera
from .export import save_picture
from .fusions import layers_of, version_of
from .members import MemberList
from .relief import Relief, round_span
from .view import ReliefView

EMPTY = (
    "No weights in this project.\n\nRun 'Map a plot variable' or 'Fuse maps' under Raster > "
    "HyperFlora > Maps from field plots. Its members' weights then show here."
)
NO_MEMBERS = "To see the predictions too, add this run's members' maps to the project."
SIDE_BY_SIDE_FROM = 760  # pixels of width


class WeightsPanel(QWidget):
    def __init__(self, pixels: Assistant) -> None:
        super().__init__()
        self._pixels, self._active = pixels, False
        self._wanted: str | None = None  # the id of the layer that the user chose
        self._member: str | None = None
        self._loaded: object = None
        self._job_input = ""
        self._predictions: QgsRasterLayer | None = None
        self.reliefs: list[Relief] = []
        self.fusion: dict[str, Any] | None = None
        self.here: dict[str, Any] | None = None
        self.chooser, self.view, self.members = QComboBox(), ReliefView(), MemberList()
        self.chooser.setToolTip("The fusion's layer of weights.")
        self.status, self.hint = Note(), Note()
        self.job = Job(self.status.warn)
        self._lay_out(self._make_actions())
        self.chooser.currentIndexChanged.connect(self._choose)
        self.members.currentItemChanged.connect(self._choose_member)
        utils.iface.mapCanvas().xyCoordinates.connect(self._hover)
        self._take(None)

    def _make_actions(self) -> QWidget:
        tip = "Adds a layer that shows which member has the greatest weight at each place."
        self.dominant = action(
            self, "Dominant model", self._map_dominant, "mActionAddRasterLayer", tip
        )
        tip = "Stretches each member over its own range. Otherwise all share one scale from zero."
        self.stretch = action(
            self, "Own scale", self._shape, "mActionFullHistogramStretch", tip, True
        )
        tip = "Dragging turns the surface, the wheel zooms, and the right button pans."
        self.reset = action(self, "Reset the view", self.view.reset, "mActionZoomFullExtent", tip)
        self.export_one = action(self, "This member (PNG)…", partial(self._export, False))
        self.export_all = action(self, "All members (PNG)…", partial(self._export, True))
        export = menu_button("Export", "mActionFileSave", self.export_one, self.export_all)
        self._tools = tool_bar(self.dominant, self.stretch, self.reset, export)
        return row(self.chooser, self._tools, wide=0)

    def _lay_out(self, top: QWidget) -> None:
        self._side = QWidget()
        column = QVBoxLayout(self._side)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(3)
        for widget in (top, self.members, self.hint, self.status):
            column.addWidget(widget)
        self._split = QSplitter(Qt.Orientation.Vertical)
        self._split.addWidget(self.view)
        self._split.addWidget(self._side)
        self._split.setStretchFactor(0, 1)
        self._split.setChildrenCollapsible(False)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(4, 2, 4, 4)
        layout.addWidget(self._split)

    def resizeEvent(self, event: QResizeEvent) -> None:
        wide = self.width() >= min(SIDE_BY_SIDE_FROM, max(2 * self.height(), 560))
        orientation = Qt.Orientation.Horizontal if wide else Qt.Orientation.Vertical
        if orientation != self._split.orientation() or event.oldSize().isEmpty():
            self._split.setOrientation(orientation)
            self._split.setSizes([self.width() - 340, 340] if wide else [self.height() - 180, 180])

    @property
    def layer(self) -> QgsRasterLayer | None:
        return QgsProject.instance().mapLayer(self.chooser.currentData() or "")

    def _choose(self) -> None:
        self._wanted = self.chooser.currentData()
        self._load()

    def _load(self) -> None:
        layer = self.layer if self._active else None
        self._predictions = layer and next(iter(layers_of(MEMBERS, layer)), None)
        self.hint.guide(NO_MEMBERS if layer and not self._predictions else "")
        wanted = layer and (layer.id(), version_of(layer))
        if wanted != self._loaded:
            self._drop("Reading the weights…" if layer else EMPTY)
            self._loaded = wanted
            if layer:
                arguments = {"image": raster_source(layer)}
                self._pixels.ask("weight_surfaces", arguments, self._take, self._refuse, "weights")
        self._side.setVisible(self.chooser.count() > 0)

    def _drop(self, message: str = EMPTY) -> None:
        self._loaded = None
        for topic in ("weights", "members"):
            self._pixels.forget(topic)
        self.status.say()
        self._take(None)
        self.view.show_relief(None, message)

    def _refuse(self, message: str) -> None:
        self._loaded = None  # so that it is tried again, as after the engine's install
        self.view.show_relief(None, message)

    def _take(self, fusion: dict[str, Any] | None) -> None:
        self.fusion, self.here = fusion, None
        self._tools.setEnabled(fusion is not None)
        with QSignalBlocker(self.members):
            self.members.show_values(fusion, None)
            if fusion:
                names, means = fusion["names"], fusion["summary"][:, 1]
                index = names.index(self._member) if self._member in names else means.argmax()
                self.members.setCurrentItem(self.members.topLevelItem(int(index)))
        self._shape()

    def _shape(self) -> None:
        self.reliefs = []
        if fusion := self.fusion:
            shared = round_span(0, float(fusion["summary"][:, 2].max()))
            for name, weights, own in zip(fusion["names"], fusion["weights"], fusion["summary"]):
                span = round_span(own[0], own[2]) if self.stretch.isChecked() else shared
                self.reliefs.append(Relief(name, weights, span, fusion))
        self.view.show_relief(
            self.reliefs[self._index] if fusion else None, "" if fusion else EMPTY
        )
        self._mark()

    @property
    def _index(self) -> int:
        return self.members.row_of(self.members.currentItem())

    def _choose_member(self, item: object, previous: object) -> None:
        if self._index == len(self.reliefs):  # the row of the mean
            self.members.setCurrentItem(previous)
        elif self.reliefs:
            self._member = self.reliefs[self._index].name
            self.view.show_relief(self.reliefs[self._index])
            self._mark()

    def _hover(self, point: QgsPointXY) -> None:
        if self.fusion and (layer := self.layer):
            arguments = {
                "image": raster_source(layer),
                "members": self._predictions and raster_source(self._predictions),
                "point": point_in(layer, point),
            }
            self._pixels.ask("members_at", arguments, self._read_out, self.status.warn, "members")

    def _read_out(self, here: dict[str, Any] | None) -> None:
        if here or self.here:
            self.here = here
            self.members.show_values(self.fusion, here)
            self._mark()

    def _mark(self) -> None:
        here = self.here
        self.view.marker = (*here["place"], float(here["weights"][self._index])) if here else None
        self.view.update()

    def _map_dominant(self) -> None:
        layer = self.layer
        if layer is None or self.job.running:
            return
        if made := layers_of(DOMINANT, layer):
            node = QgsProject.instance().layerTreeRoot().findLayer(made[0])
            node.setItemVisibilityCheckedParentRecursive(True)
            utils.iface.setActiveLayer(made[0])
            self.status.say(f"The layer {made[0].name()} shows it.")
            return
        path = free_name(f"{file_of(layer).stem}_dominant", ".tif", file_of(layer))
        self._job_input = layer.id()
        self.job.run(
            "dominantmodel", {"INPUT": layer.id(), "OUTPUT": str(path)}, self._add_dominant
        )
        self.status.say("Mapping the dominant model…")

    def _add_dominant(self, results: dict[str, Any]) -> None:
        layer = QgsRasterLayer(results["OUTPUT"], "Dominant model")
        style_classes(layer)
        add_above(layer, None)
        self.status.say(f"Saved {file_of(layer).name}.")

    def _export(self, everyone: bool) -> None:
        reliefs = self.reliefs if everyone else [self.reliefs[self._index]]
        with self.status.reporting():
            if path := ask_destination(self, "weights", "png", "Picture"):
                save_picture(reliefs, self.view.camera, self.font(), path)
                self.status.say(f"Saved {path.name}.")

    def set_active(self, active: bool) -> None:
        self._active = active
        self.layers_changed()

    def layers_changed(self) -> None:
        """Until the user chooses, the top one is shown, which is usually the newest."""
        with QSignalBlocker(self.chooser):
            self.chooser.clear()
            for layer in layers_of(WEIGHTS) if self._active else ():
                self.chooser.addItem(layer.name(), layer.id())
            self.chooser.setCurrentIndex(max(self.chooser.findData(self._wanted), 0))
        self._load()

    def release(self, ids: list[str]) -> None:
        """These layers are about to go."""
        if self.job.running and self._job_input in ids:
            self.job.cancel()
        if self._predictions and self._predictions.id() in ids:
            self._predictions = None
        if self.chooser.currentData() in ids:
            self._drop()

    def state(self) -> dict[str, Any]:
        return {
            "layer": self._wanted,
            "member": self._member,
            "own_scale": self.stretch.isChecked(),
            "camera": asdict(self.view.camera),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self._wanted, self._member = state.get("layer"), state.get("member")
        self.stretch.setChecked(state.get("own_scale", False))
        self.view.camera = Camera(**state.get("camera", {}))
        self._drop()

    def remove(self) -> None:
        utils.iface.mapCanvas().xyCoordinates.disconnect(self._hover)
        self.job.cancel()
