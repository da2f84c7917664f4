"""The HyperFlora menu under Raster: the docks, then the algorithms in the order of work."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from qgis import processing, utils
from qgis.core import QgsApplication
from qgis.PyQt.QtWidgets import QAction, QMenu


def _open_dialog(algorithm_id: str, checked: bool = False) -> None:
    processing.execAlgorithmDialog(algorithm_id)


class Menu:
    def __init__(self, dock_actions: Sequence[QAction]) -> None:
        provider = QgsApplication.processingRegistry().providerById("hyperflora")
        self._parent = utils.iface.rasterMenu()
        self._menu = QMenu(provider.name(), self._parent)
        self._menu.setIcon(provider.icon())
        self._menu.addActions(dock_actions)
        self._menu.addSeparator()
        groups: dict[str, QMenu] = {}
        for algorithm in provider.in_order_of_work():
            if algorithm.group() not in groups:
                groups[algorithm.group()] = self._menu.addMenu(algorithm.group())
            action = groups[algorithm.group()].addAction(f"{algorithm.displayName()}…")
            action.triggered.connect(partial(_open_dialog, algorithm.id()))
        self._parent.addMenu(self._menu)

    def remove(self) -> None:
        self._parent.removeAction(self._menu.menuAction())
        self._menu.deleteLater()
