"""The list of classes, with their counts, and all that can be done to a class."""

from __future__ import annotations

from collections import Counter
from functools import partial
from typing import Any

from qgis.gui import QgsColorDialog
from qgis.PyQt.QtCore import QPoint, QSignalBlocker, Qt
from qgis.PyQt.QtGui import QColor, QIcon, QPalette
from qgis.PyQt.QtWidgets import QHeaderView, QLineEdit, QMenu, QTreeWidgetItem, QVBoxLayout, QWidget

from ...hyperflora_core.diversity.species import is_not_plant
from ...hyperflora_core.errors import counted, listing
from ..widgets import Note, Table, action, give_key, icon, menu_button, row, swatch
from .classes import PRESETS, LabelClass
from .layout import class_key, key_of
from .session import Session
from .store import LabelStore

NAME, LABELS, PIXELS, PLANT, SPECIES = range(5)
HEADER_TIPS = (
    "Keys 1 to 0 choose the first ten. Double-click to rename; right-click for more.",
    "Polygons of this class",
    "Pixels that training can use",
    "Unticked classes are left out of diversity maps.",
    "Classes with one species name count as one in diversity maps. Double-click to enter it.",
)
ROOMY_PIXELS = 440
ENOUGH_PLACES = 5  # one for each fold of the validation


class ClassList(QWidget):
    def __init__(self, dock: QWidget, session: Session, status: Note) -> None:
        super().__init__()
        self._session, self._status = session, status
        self._counts: dict[str, tuple[int, int]] | None = None  # separate places, and pixels
        self._without_pixels = 0
        self.table = Table(("Class", "Labels", "Pixels", "Plant", "Species"))
        self.table.header().setSectionResizeMode(SPECIES, QHeaderView.ResizeMode.Interactive)
        for column, tip in enumerate(HEADER_TIPS):
            self.table.headerItem().setToolTip(column, tip)
        self.table.currentItemChanged.connect(lambda item: self.choose(self.table.row_of(item)))
        self.table.itemDoubleClicked.connect(self._edit)
        self.table.itemChanged.connect(self._take_edit)
        self.table.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.table.customContextMenuRequested.connect(self._pop_up)
        self.entry = QLineEdit()
        self.entry.setPlaceholderText("New class: type its name, press Enter")
        colours = self.entry.palette()
        colours.setColor(QPalette.ColorRole.PlaceholderText, QColor("gray"))  # reads in any theme
        self.entry.setPalette(colours)
        self.entry.returnPressed.connect(self._add)
        more = menu_button(
            "Presets; rename, recolour, set the species, merge or delete", "mActionOptions"
        )
        self.menu: QMenu = more.menu()
        self.menu.aboutToShow.connect(self._fill_menu)
        self.hint = Note()
        layout = QVBoxLayout(self)
        layout.setContentsMargins(2, 2, 2, 2)
        for widget in (self.table, row(self.entry, more, wide=0), self.hint):
            layout.addWidget(widget)
        for index in range(10):
            choose = action(self, f"Class {index + 1}", partial(self.choose, index))
            give_key(choose, str((index + 1) % 10), dock)
        session.changed.connect(self.refresh)
        self.refresh()

    def choose(self, index: int) -> None:
        store = self._session.store
        if store and 0 <= index < len(store.classes):
            store.current = store.classes[index].name
            with QSignalBlocker(self.table):
                self.table.setCurrentItem(self.table.topLevelItem(index))

    def count(self) -> None:
        self._session.ask("count_labels", self._take_counts, self.hint.warn)

    def _take_counts(self, answer: dict[str, Any], classes: tuple[LabelClass, ...]) -> None:
        self._counts = {key_of(classes[i].name): (places, n) for i, places, n in answer["classes"]}
        self._without_pixels = answer["empty"]
        self.refresh()

    def refresh(self) -> None:
        store = self._session.store
        self.setEnabled(store is not None)
        if not self._session.ready:
            self._counts, self._without_pixels = None, 0
        drawn = Counter(map(class_key, store.features.values() if store else ()))
        rows, few = [], []
        for item in self._session.classes:
            key = key_of(item.name)
            places, pixels = (self._counts or {}).get(key, (0, 0))
            shown = "…" if self._counts is None and drawn[key] else f"{pixels:,}"
            rows.append((item.name, f"{drawn[key]:,}", shown, "", item.species))
            few.append(self._counts is not None and places < ENOUGH_PLACES)
        with QSignalBlocker(self.table):
            items = self.table.fill(rows, numbers=(LABELS, PIXELS))
            for index, (line, item) in enumerate(zip(items, self._session.classes)):
                line.setFlags(line.flags() | Qt.ItemFlag.ItemIsEditable)
                line.setIcon(NAME, swatch(item.colour, str((index + 1) % 10) if index < 10 else ""))
                line.setIcon(LABELS, icon("mIconWarning") if few[index] else QIcon())
                line.setCheckState(
                    PLANT, Qt.CheckState.Checked if item.is_plant else Qt.CheckState.Unchecked
                )
                if store and store.find(store.current) == item:
                    self.table.setCurrentItem(line, self.table.currentColumn() % 5)
        if self.table.state() != Table.State.EditingState:
            self._fit_species()
        self._advise([texts[NAME] for texts, short in zip(rows, few) if short] if drawn else [])

    def _fit_species(self) -> None:
        """In a narrow dock the names need the room, until a class has a species."""
        unused = not any(item.species for item in self._session.classes)
        self.table.setColumnHidden(SPECIES, unused and self.width() < ROOMY_PIXELS)
        self.table.setColumnWidth(SPECIES, self.width() // 5)

    def resizeEvent(self, event: object) -> None:
        self._fit_species()

    def _advise(self, short: list[str]) -> None:
        store, hints = self._session.store, []
        if short:
            hints.append(
                f"To validate, label {ENOUGH_PLACES} separate places of {listing(short, 3)}."
            )
        if self._without_pixels:
            hints.append(
                f"Off the image or under other labels: {counted(self._without_pixels, 'label')}."
            )
        features = store.features.values() if store and self._session.ready else ()
        if absent := sum(self._session.image_of(feature) is None for feature in features):
            hints.append(f"On scans that are not in the project: {counted(absent, 'label')}.")
        self.hint.say(" ".join(hints))

    def _do(self, change: Any, *arguments: Any, **options: Any) -> None:
        if self._session.store:
            with self._status.reporting():
                change(self._session.store, *arguments, **options)
            self.refresh()

    def _add(self) -> None:
        if name := " ".join(self.entry.text().split()):
            self.entry.clear()
            self._do(LabelStore.add_classes, [LabelClass(name, "", not is_not_plant(name))])

    def _edit(self, line: QTreeWidgetItem, column: int) -> None:
        if column in (NAME, SPECIES):
            self.table.showColumn(column)
            self.table.editItem(line, column)

    def _take_edit(self, line: QTreeWidgetItem, column: int) -> None:
        item, text = (
            self._session.classes[self.table.row_of(line)],
            " ".join(line.text(column).split()),
        )
        changes = {
            NAME: {"name": text},
            SPECIES: {"species": text},
            PLANT: {"is_plant": line.checkState(PLANT) == Qt.CheckState.Checked},
        }
        self._do(LabelStore.update_class, item, **changes[column])

    def _recolour(self, item: LabelClass) -> None:
        colour = QgsColorDialog.getColor(QColor(item.colour), self, item.name)
        if colour.isValid():
            self._do(LabelStore.update_class, item, colour=colour.name())

    def _delete(self, item: LabelClass) -> None:
        self._do(LabelStore.remove_class, item)
        if item not in self._session.classes:
            self._status.say(f"Deleted {item.name} and its labels. Undo brings them back.")

    def _pop_up(self, where: QPoint) -> None:
        self.menu.popup(self.table.viewport().mapToGlobal(where))

    def _fill_menu(self) -> None:
        menu, line = self.menu, self.table.currentItem()
        menu.clear()
        if line is not None:
            item = self._session.classes[self.table.row_of(line)]
            menu.addAction(action(menu, "Rename", partial(self._edit, line, NAME)))
            menu.addAction(action(menu, "Change colour…", partial(self._recolour, item)))
            menu.addAction(action(menu, "Set species", partial(self._edit, line, SPECIES)))
            heirs = menu.addMenu("Merge into")
            for heir in self._session.classes:
                if heir != item:
                    merge = partial(self._do, LabelStore.remove_class, item, heir)
                    heirs.addAction(action(heirs, heir.name, merge))
            heirs.setEnabled(not heirs.isEmpty())
            menu.addAction(action(menu, "Delete with its labels", partial(self._delete, item)))
        menu.addSection("Add a preset")
        for title, classes in PRESETS.items():
            menu.addAction(action(menu, title, partial(self._do, LabelStore.add_classes, classes)))
