"""The engine's curves as lines of the plot, and the list of those that are pinned."""

from __future__ import annotations

from typing import Any

from qgis.gui import QgsColorDialog
from qgis.PyQt.QtCore import QSignalBlocker, Qt, pyqtSignal
from qgis.PyQt.QtGui import QColor, QKeySequence
from qgis.PyQt.QtWidgets import QTreeWidgetItem, QVBoxLayout, QWidget

from ...hyperflora_core.spectra.axis import Axis
from ..chart import DOTS_BELOW, Line
from ..widgets import Table, action, swatch, tool_bar

Curve = dict[str, Any]  # as in the engine's interactive/curves.py; pins add `colour` and `hidden`
# More vivid than the colours that classes start with.
PIN_COLOURS = (
    "#e6194b",
    "#4343ff",
    "#00b8c4",
    "#a020f0",
    "#ff6f00",
    "#ff40d0",
    "#00b000",
    "#708090",
)


def line_of(curve: Curve, colour: str, dashed: bool = False) -> Line:
    x = curve["x"]
    # A few bands are far apart by design, and not for lack of those in between.
    runs = Axis(curve["bad"], x).runs() if len(x) >= DOTS_BELOW else [slice(0, len(x))]
    return Line(curve["name"], colour, x, curve["shown"], runs, curve.get("spread"), dashed)


class Pins(QWidget):
    changed = pyqtSignal()

    def __init__(self) -> None:
        super().__init__()
        self.curves: list[Curve] = []
        self.table = Table(("Name",))
        self.table.setHeaderHidden(True)
        self.table.setEditTriggers(
            Table.EditTrigger.DoubleClicked | Table.EditTrigger.EditKeyPressed
        )
        self.table.setSelectionMode(Table.SelectionMode.ExtendedSelection)
        self.table.itemChanged.connect(self._take_edit)
        self.rename = action(
            self,
            "Rename",
            lambda: self.table.editItem(self.table.currentItem()),
            "mActionToggleEditing",
        )
        self.recolour = action(self, "Change colour…", self._recolour, "mIconColorWheel")
        self.delete = action(
            self, "Remove the selected curves", self._delete, "mActionDeleteSelected"
        )
        self.delete.setShortcut(QKeySequence(Qt.Key.Key_Delete))
        self.delete.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        self.table.addActions([self.rename, self.recolour, self.delete])
        self.table.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.table.itemSelectionChanged.connect(self._enable)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(2, 2, 2, 0)
        layout.setSpacing(0)
        layout.addWidget(self.table)
        layout.addWidget(tool_bar(*self.table.actions()))
        self._enable()

    @property
    def current(self) -> Curve | None:
        row = self.table.row_of(self.table.currentItem())
        return self.curves[row] if 0 <= row < len(self.curves) else None

    def add(self, curves: list[Curve]) -> None:
        for curve in curves:
            used = [pin["colour"] for pin in self.curves]
            colour = min(PIN_COLOURS, key=used.count)
            self.curves.append({**curve, "colour": colour, "hidden": False})
        self.set(self.curves)
        self.table.setCurrentItem(self.table.topLevelItem(len(self.curves) - len(curves)))

    def set(self, curves: list[Curve]) -> None:
        self.curves = curves
        with QSignalBlocker(self.table):
            for item, curve in zip(self.table.fill([[curve["name"]] for curve in curves]), curves):
                item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
                item.setIcon(0, swatch(curve["colour"]))
                item.setCheckState(
                    0, Qt.CheckState.Unchecked if curve["hidden"] else Qt.CheckState.Checked
                )
        self._enable()
        self.changed.emit()

    def _enable(self) -> None:
        for command in self.table.actions():
            command.setEnabled(bool(self.table.selectedItems()))

    def _take_edit(self, item: QTreeWidgetItem) -> None:
        curve = self.curves[self.table.row_of(item)]
        curve["name"] = item.text(0).strip() or curve["name"]
        curve["hidden"] = item.checkState(0) != Qt.CheckState.Checked
        self.set(self.curves)

    def _selected(self) -> list[int]:
        return [self.table.row_of(item) for item in self.table.selectedItems()]

    def _recolour(self) -> None:
        rows = self._selected()
        colour = QgsColorDialog.getColor(QColor(self.curves[rows[0]]["colour"]), self)
        for row in rows if colour.isValid() else ():
            self.curves[row]["colour"] = colour.name()
        self.set(self.curves)

    def _delete(self) -> None:
        rows = self._selected()
        self.table.clearSelection()
        self.set([curve for row, curve in enumerate(self.curves) if row not in rows])
