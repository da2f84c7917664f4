"""The toolbar that opens the docks. They are built at first use, so QGIS starts no slower."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from qgis import utils

from .layers import read_state
from .widgets import action

if TYPE_CHECKING:
    from .workspace import Workspace

# Title and tip, by the name of the icon and of the project's entry.
DOCKS = {
    "labelling": ("Labelling", "Draw training polygons, with a live preview of the map."),
    "spectra": ("Spectra", "See, compare and export the spectra of pixels and classes."),
    "weights": ("Weights", "See where each model of a fusion counts, as a surface and a map."),
}


class Docks:
    def __init__(self) -> None:
        self._workspace: Workspace | None = None
        self._bar = utils.iface.addToolBar("HyperFlora")
        self._bar.setObjectName("HyperFloraToolBar")
        self.switches = {
            name: action(self._bar, title, partial(self._switch, name), name, tip, checkable=True)
            for name, (title, tip) in DOCKS.items()
        }
        self.actions = list(self.switches.values())
        self._bar.addActions(self.actions)
        utils.iface.projectRead.connect(self._restore)
        self._restore()

    @property
    def workspace(self) -> Workspace:
        if self._workspace is None:
            from .workspace import Workspace

            self._workspace = Workspace(self.switches)
            self._workspace.restore()
        return self._workspace

    def _switch(self, name: str) -> None:
        wanted = self.switches[name].isChecked()
        self.workspace.docks[name].setUserVisible(wanted)

    def _restore(self) -> None:
        if self._workspace:
            self._workspace.restore()
        elif any(read_state(name).get("open") for name in DOCKS):
            self.workspace  # noqa: B018 - building it restores it

    def remove(self) -> None:
        utils.iface.projectRead.disconnect(self._restore)
        if self._workspace:
            self._workspace.remove()
        utils.iface.mainWindow().removeToolBar(self._bar)
        self._bar.deleteLater()
