"""The HyperFlora menu under Raster: the toolbox's algorithms, in the order of work."""

from __future__ import annotations

from functools import partial

from qgis import processing, utils
from qgis.core import QgsApplication
from qgis.PyQt.QtWidgets import QMenu


def _open_dialog(algorithm_id: str, checked: bool = False) -> None:
    processing.execAlgorithmDialog(algorithm_id)


class Menu:
    def __init__(self) -> None:
        provider = QgsApplication.processingRegistry().providerById("hyperflora")
        self._parent = utils.iface.rasterMenu()
        self._menu = QMenu(provider.name(), self._parent)
        self._menu.setIcon(provider.icon())
        group = None
        for algorithm in provider.in_order_of_work():
            if group not in (None, algorithm.group()):
                self._menu.addSeparator()
            group = algorithm.group()
            action = self._menu.addAction(f"{algorithm.displayName()}…")
            action.triggered.connect(partial(_open_dialog, algorithm.id()))
        self._parent.addMenu(self._menu)

    def remove(self) -> None:
        self._parent.removeAction(self._menu.menuAction())
        self._menu.deleteLater()
