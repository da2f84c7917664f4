"""The docks, the engine processes that they share, and their life with the project."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

from qgis import utils
from qgis.core import QgsProject
from qgis.gui import QgsDockWidget
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QObject, Qt
from qgis.PyQt.QtWidgets import QAction

from ..plugin.assistant import Assistant
from .labelling.dock import LabellingPanel
from .labelling.session import Session
from .layers import project_images, read_state, write_state
from .spectra.dock import SpectraPanel
from .weights.dock import WeightsPanel
from .widgets import delayed, keys_on_map

AREAS = {
    "labelling": Qt.DockWidgetArea.RightDockWidgetArea,
    "spectra": Qt.DockWidgetArea.BottomDockWidgetArea,
    "weights": Qt.DockWidgetArea.BottomDockWidgetArea,
}


class Workspace(QObject):
    def __init__(self, switches: Mapping[str, QAction]) -> None:
        super().__init__()
        iface, project = utils.iface, QgsProject.instance()
        # First, or the lists of layers would already have jumped to another one.
        project.layersWillBeRemoved["QStringList"].connect(self._release)
        self.session, self.pixels = Session(), Assistant("pixels")
        self.labelling = LabellingPanel(self.session, self.pixels)
        self.spectra = SpectraPanel(self.session, self.pixels)
        self.weights = WeightsPanel(self.pixels)
        self._panels: dict[str, LabellingPanel | SpectraPanel | WeightsPanel] = {
            "labelling": self.labelling,
            "spectra": self.spectra,
            "weights": self.weights,
        }
        self._switches, self._restoring = switches, False
        self.docks: dict[str, QgsDockWidget] = {}
        for name, panel in self._panels.items():
            dock = self.docks[name] = QgsDockWidget(f"HyperFlora {switches[name].text()}")
            dock.setObjectName(f"HyperFlora{switches[name].text()}")
            dock.setWidget(panel)
            iface.addDockWidget(AREAS[name], dock)
            iface.mainWindow().restoreDockWidget(dock)
            dock.hide()
            dock.toggleViewAction().toggled.connect(partial(self._set_open, name))
        # Layers come and go in bursts, and are whole only afterwards.
        self._timer = delayed(self, 0, self._follow_layers)
        self._connections = [
            (project.aboutToBeCleared, self._close_project),
            (project.writeProject, self._store),
            (project.layersAdded, self._soon),
            (project.layersRemoved, self._soon),
            (iface.mapCanvas().layersChanged, self._soon),
            (iface.currentLayerChanged, self._soon),
            (self.labelling.choosers.images.layerChanged, self._soon),
        ]
        for signal, slot in self._connections:
            signal.connect(slot)
        self.spectra.pins.table.itemChanged.connect(self._touch)
        self.spectra.pins.table.model().rowsInserted.connect(self._touch)

    def _is_open(self, name: str) -> bool:
        return self.docks[name].toggleViewAction().isChecked()

    def _set_open(self, name: str, is_open: bool) -> None:
        self._switches[name].setChecked(is_open)
        keys_on_map(self._panels[name], is_open)
        self._panels[name].set_active(is_open)
        if not any(map(self._is_open, self.docks)):
            self._stop_processes()

    def _stop_processes(self) -> None:
        self.pixels.stop()
        self.session.assistant.stop()

    def _touch(self, *ignored: object) -> None:
        """Pinned spectra live in the project, so QGIS should ask before it drops them."""
        if not self._restoring:
            QgsProject.instance().setDirty()

    def _soon(self, *ignored: object) -> None:
        self._timer.start()

    def _follow_layers(self) -> None:
        for layer in QgsProject.instance().mapLayers().values():
            if not layer.isValid():  # until it is repaired
                layer.dataSourceChanged.connect(self._timer.start)
        self.labelling.choosers.follow_top_scan()
        for panel in self._panels.values():
            panel.layers_changed()

    def _release(self, ids: list[str]) -> None:
        for panel in self._panels.values():
            panel.release(ids)
        if all(image.id() in ids for image in project_images()):
            self._stop_processes()

    def _close_project(self) -> None:
        self._release(list(QgsProject.instance().mapLayers()))
        self._restoring = True
        for panel in self._panels.values():
            panel.restore({})
        self._restoring = False

    def _store(self, *ignored: object) -> None:
        for name, panel in self._panels.items():
            write_state(name, {**panel.state(), "open": self._is_open(name)})

    def restore(self) -> None:
        self._restoring = True
        for name, panel in self._panels.items():
            state = read_state(name)
            panel.restore(state)
            if state.get("open"):
                self.docks[name].setUserVisible(True)
        self._restoring = False
        self._timer.start()

    def remove(self) -> None:
        if self.spectra.pins.curves:
            self._store()  # an upgrade of the plugin must not lose them
        self._timer.stop()
        QgsProject.instance().layersWillBeRemoved["QStringList"].disconnect(self._release)
        for signal, slot in self._connections:
            signal.disconnect(slot)
        for name, dock in self.docks.items():
            dock.hide()
            self._panels[name].remove()
        self._stop_processes()
        for dock in self.docks.values():
            utils.iface.removeDockWidget(dock)
            sip.delete(dock)
