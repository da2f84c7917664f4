"""A spectral library's best matches for one curve."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any

from qgis.core import QgsProject
from qgis.PyQt.QtCore import QSignalBlocker, pyqtSignal
from qgis.PyQt.QtGui import QIcon
from qgis.PyQt.QtWidgets import QFileDialog, QVBoxLayout, QWidget

from ...hyperflora_core.errors import counted
from ...hyperflora_core.legend import PALETTE
from ...plugin.assistant import Assistant
from ..widgets import Note, Table, action, button, swatch, tool_bar
from .curves import Curve

FILES = "Spectra (*.gpkg *.sli *.hdr *.csv *.txt *.xlsx *.asd *.sig *.sed);;All files (*)"
SHOWN_AT_FIRST = 3


class Library(QWidget):
    """The selected rows are drawn."""

    changed = pyqtSignal()
    opened = pyqtSignal()
    pinned = pyqtSignal(list)

    def __init__(self, pixels: Assistant) -> None:
        super().__init__()
        self._pixels = pixels
        self.path: str | None = None
        self.matches: list[Curve] = []
        self.table, self.note = Table(("Best matches", "Angle")), Note()
        self.table.setSelectionMode(Table.SelectionMode.ExtendedSelection)
        self.table.itemSelectionChanged.connect(self._select)
        self.browse = action(self, "Open…", self._browse, "mActionFileOpen", "A spectral library.")
        self.keep = action(self, "Pin the selected spectra", self._pin, "pin")
        self.shut = action(self, "Close the library", lambda: self.open(None), "mActionRemove")
        layout = QVBoxLayout(self)
        layout.setContentsMargins(2, 2, 2, 0)
        layout.setSpacing(0)
        for widget in (self.note, self.table, tool_bar(button(self.browse), self.keep, self.shut)):
            layout.addWidget(widget)
        self.open(None)

    def drawn(self) -> list[tuple[Curve, str]]:
        rows = sorted(map(self.table.row_of, self.table.selectedItems()))
        return [(self.matches[row], PALETTE[-1 - row % len(PALETTE)]) for row in rows]

    def _browse(self) -> None:
        folder = self.path or QgsProject.instance().homePath()
        if path := QFileDialog.getOpenFileName(self, "Spectral library", folder, FILES)[0]:
            self.open(path)

    def _pin(self) -> None:
        self.pinned.emit([curve for curve, _ in self.drawn()])

    def open(self, path: str | None) -> None:
        self.path = path
        self._pixels.forget("library")
        self._list([])
        self.shut.setEnabled(path is not None)
        self.note.say("Reading…" if path else "Open a library to rank it against a spectrum.")
        self.opened.emit()

    def rank(self, curve: Curve | None, view: str) -> None:
        if not self.path:
            return
        name = Path(self.path).name

        def take(answer: dict[str, Any]) -> None:
            self._list(answer["matches"])
            size = f"{counted(answer['count'], 'spectrum', 'spectra')} of {name}"
            self.note.say(
                f"{size}, against {curve['name']}"
                if curve
                else f"{size}. Pin a spectrum to rank them."
            )

        def fail(message: str) -> None:
            self._list([])
            self.note.warn(message)

        arguments = {"path": self.path, "curve": curve, "view": view}
        self._pixels.ask("library_matches", arguments, take, fail, "library")

    def _list(self, matches: list[Curve]) -> None:
        fresh, self.matches = not self.matches, matches
        rows = [
            (m["name"], "" if math.isnan(m["angle"]) else f"{m['angle']:.1f}°") for m in matches
        ]
        with QSignalBlocker(self.table):
            for item in self.table.fill(rows, numbers=(1,))[: SHOWN_AT_FIRST * fresh]:
                item.setSelected(True)
        self._select()

    def _select(self) -> None:
        colours = {id(curve): colour for curve, colour in self.drawn()}
        for row, match in enumerate(self.matches):
            colour = colours.get(id(match))
            self.table.topLevelItem(row).setIcon(0, swatch(colour) if colour else QIcon())
        self.keep.setEnabled(bool(colours))
        self.changed.emit()
