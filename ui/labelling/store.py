"""The label layer: its classes, and the edits that the dock makes.

Every label carries its class's fields, so the file is complete by itself. The project adds only
the order of the classes, and those that have no label yet.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from typing import Any

from qgis.core import QgsFeature, QgsField, QgsGeometry, QgsRectangle, QgsVectorLayer
from qgis.PyQt.QtCore import QObject, pyqtSignal

from ...hyperflora_core.diversity.species import is_not_plant
from ...hyperflora_core.errors import UserError
from ...hyperflora_core.legend import MAX_CLASSES, default_colour
from .autosave import Autosave
from .classes import LabelClass
from .layout import FIELDS, class_key, class_of, key_of, value_of

CLASS_LIST = "hyperflora/classes"


class LabelStore(QObject):
    """A label that comes without them gets the class `current` and the image `scan`."""

    changed = pyqtSignal()

    def __init__(self, layer: QgsVectorLayer) -> None:
        super().__init__()
        self.layer = layer
        self.current: str | None = None
        self.scan: tuple[str, QgsRectangle] | None = None  # its tag and its extent
        self.autosave = Autosave(layer, self._complete)
        stored = json.loads(layer.customProperty(CLASS_LIST, "[]"))
        self.autosave.extra = tuple(LabelClass(**entry) for entry in stored)
        self.autosave.saved.connect(self._read_classes)
        self._read_classes()

    @property
    def classes(self) -> tuple[LabelClass, ...]:
        return self.autosave.extra

    @property
    def features(self) -> dict[int, QgsFeature]:
        return self.autosave.features

    def find(self, name: str | None) -> LabelClass | None:
        return next((c for c in self.classes if key_of(c.name) == key_of(name)), None)

    def members(self, item: LabelClass) -> list[int]:
        return [id for id, f in self.features.items() if class_key(f) == key_of(item.name)]

    def _read_classes(self) -> None:
        labels: dict[str, list[QgsFeature]] = {}
        for feature in self.features.values():
            labels.setdefault(class_key(feature), []).append(feature)
        classes = {key_of(item.name): item for item in self.classes}
        for key in filter(None, labels):
            classes[key] = class_of(labels[key], [*classes, key].index(key))
        self.autosave.extra = tuple(classes.values())
        self.layer.setCustomProperty(CLASS_LIST, json.dumps(list(map(asdict, self.classes))))
        if not self.find(self.current):
            self.current = self.classes[0].name if self.classes else None
        self.changed.emit()

    def _write(self, ids: Iterable[int], values: dict[str, Any]) -> None:
        places = {self.layer.fields().lookupField(name): value for name, value in values.items()}
        places.pop(-1, None)
        for id in ids if places else ():
            if not self.layer.changeAttributeValues(id, places):
                self.autosave.failed.emit(f"QGIS refused to change label {id}.")

    def _fields_of(self, item: LabelClass) -> dict[str, Any]:
        return {name: x for name, x in item.fields.items() if name != "code" or x is not None}

    def _complete(self) -> None:
        """Whichever tool made the edit, all labels of a class end up with the same fields."""
        buffer, names = self.layer.editBuffer(), self.layer.fields().names()
        added = list(buffer.addedFeatures())
        edits = {
            id: {names[i].lower() for i in new}
            for id, new in buffer.changedAttributeValues().items()
        }
        moved = [id for id, fields in edits.items() if "class" in fields]
        for id in added + moved:
            feature = self.layer.getFeature(id)
            name = value_of(feature, "class") or (self.current if id in added else None)
            if key_of(name):
                item = self.find(name) or self._typed_class(name or "", id, moved)
                self._write([id], self._fields_of(item))
        spread = {}
        for id, fields in edits.items():
            feature = self.layer.getFeature(id)
            for field in () if id in moved else fields & {"colour", "is_plant", "species"}:
                spread[class_key(feature), field] = value_of(feature, field)
        for (key, field), value in spread.items():
            self._write(
                [f.id() for f in self.layer.getFeatures() if class_key(f) == key], {field: value}
            )
        if self.scan and added:
            # Those that name no scan were shown on this one.
            tag, extent = self.scan
            shown = self.layer.getFeatures(extent)
            labels = (*map(self.layer.getFeature, added), *shown)
            self._write([f.id() for f in labels if not value_of(f, "image")], {"image": tag})

    def _typed_class(self, name: str, id: int, moved: list[int]) -> LabelClass:
        """For a name typed in the attribute table. If a whole class got it, that is a renaming."""
        old = self.find(value_of(self.features[id], "class")) if id in self.features else None
        if old is None or not set(self.members(old)) <= set(moved):
            return self._new_class(LabelClass(name, "", not is_not_plant(name)))
        renamed = replace(old, name=" ".join(name.split()))
        self.autosave.extra = tuple(renamed if item == old else item for item in self.classes)
        return renamed

    def _new_class(self, item: LabelClass) -> LabelClass:
        """Append it, with a colour and a code of its own."""
        name = " ".join(item.name.split())
        used, codes = (
            {c.colour for c in self.classes},
            [c.code for c in self.classes if c.code is not None],
        )
        colours = (default_colour(position, name) for position in range(MAX_CLASSES))
        colour = item.colour or next(
            (c for c in colours if c not in used), default_colour(len(used), "")
        )
        item = replace(item, name=name, colour=colour, code=max(codes) + 1 if codes else None)
        self.autosave.extra = (*self.classes, item)
        return item

    @contextmanager
    def _editing(self, text: str) -> Iterator[None]:
        with self.autosave.editing(text):
            for name, kind in FIELDS.items():
                if self.layer.fields().lookupField(name) < 0:
                    self.layer.addAttribute(QgsField(name, kind))
            yield

    def _need_room(self, count: int) -> None:
        if len(self.classes) + count > MAX_CLASSES:
            raise UserError(f"There can be {MAX_CLASSES} classes at most. Merge some.")

    def add_classes(self, items: Sequence[LabelClass]) -> None:
        """Those that are there already stay as they are. The first becomes the current one."""
        new = [item for item in items if not self.find(item.name)]
        self._need_room(len(new))
        with self._editing("Add class"):
            for item in new:
                self._new_class(item)
            self.current = items[0].name
        self.changed.emit()

    def update_class(self, old: LabelClass, **changes: Any) -> None:
        new = replace(old, **changes)
        if not new.name:
            raise UserError("A class needs a name.")
        if self.find(new.name) not in (None, old):
            raise UserError(f"There is a class {new.name} already. To join the two, choose Merge.")
        with self._editing(f"Change {old.name}"):
            if self.find(self.current) == old:
                self.current = new.name
            self.autosave.extra = tuple(new if item == old else item for item in self.classes)
            self._write(
                self.members(old), {k: x for k, x in new.fields.items() if x != old.fields[k]}
            )

    def remove_class(self, old: LabelClass, heir: LabelClass | None = None) -> None:
        """Its labels go to `heir`, or else are deleted."""
        with self._editing(f"Merge {old.name}" if heir else f"Delete {old.name}"):
            self.autosave.extra = tuple(item for item in self.classes if item != old)
            if heir:
                self.current = heir.name
                self._write(self.members(old), {"class": heir.name})
            else:
                self.layer.deleteFeatures(self.members(old))

    def _current_class(self) -> LabelClass:
        item = self.find(self.current)
        if item is None:
            raise UserError("Add a class first: type its name under the list and press Enter.")
        return item

    def _add(self, shape: QgsGeometry, name: str) -> None:
        for part in shape.coerceToType(self.layer.wkbType()):
            feature = QgsFeature(self.layer.fields())
            feature.setGeometry(part)
            feature["class"] = name
            self.layer.addFeature(feature)

    def add(
        self, shape: QgsGeometry, name: str | None = None, instead_of: Sequence[int] = ()
    ) -> list[int]:
        """The new labels' ids. The shape is in the layer's CRS."""
        name, before = name or self._current_class().name, set(self.features)
        with self._editing(f"Label {name}"):
            self.layer.deleteFeatures(list(instead_of))
            self._add(shape, name)
        return sorted(set(self.features) - before)

    def add_labels(self, labels: Sequence[tuple[QgsGeometry, LabelClass]]) -> None:
        self._need_room(len({key_of(c.name) for _, c in labels if not self.find(c.name)}))
        with self._editing("Import labels"):
            for shape, item in labels:
                self._add(shape, (self.find(item.name) or self._new_class(item)).name)

    def relabel(self, id: int) -> None:
        name = self._current_class().name
        with self._editing(f"Relabel as {name}"):
            self._write([id], {"class": name})

    def delete(self, id: int) -> None:
        with self._editing("Delete label"):
            self.layer.deleteFeature(id)
