"""Saves every edit of a layer at once, and keeps QGIS's undo and redo working all the same.

Saving empties a layer's undo stack. So after each save the stack is filled again with empty
commands, one for each step so far, and a move along it is carried out as another saved edit.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from qgis.core import QgsFeature, QgsVectorLayer
from qgis.PyQt.QtCore import QObject, pyqtSignal, pyqtSlot
from qgis.PyQt.QtWidgets import QUndoCommand

from ...hyperflora_core.errors import UserError
from ..widgets import delayed

MOST_STEPS = 200


@dataclass(frozen=True)
class _State:
    features: dict[int, QgsFeature | None]  # those that a step changed; None if absent
    extra: Any


@dataclass(frozen=True)
class _Step:
    text: str
    before: _State
    after: _State


def _same(one: QgsFeature | None, two: QgsFeature | None) -> bool:
    if one is None or two is None:
        return one is two
    return one.attributes() == two.attributes() and one.geometry().asWkb() == two.geometry().asWkb()


class Autosave(QObject):
    """`extra` is any value that is undone with the features. `complete` runs before each save."""

    saved = pyqtSignal()
    failed = pyqtSignal(str)

    def __init__(self, layer: QgsVectorLayer, complete: Callable[[], None]) -> None:
        super().__init__()
        self._layer, self._complete = layer, complete
        self.features, self._fields = self._read(), layer.fields().names()
        self.extra: Any = None
        self._steps: list[_Step] = []
        self._position = 0
        self._busy = self._edited = False
        self._timer = delayed(self, 0, self.settle)
        self._connections = [
            (layer.undoStack().indexChanged, self._moved),
            (layer.editCommandEnded, self._touched),
            (layer.editCommandDestroyed, self._touched),
            (layer.afterCommitChanges, self._touched),
            (layer.afterRollBack, self._touched),
            (layer.editingStarted, self._touched),
            (layer.subsetStringChanged, self._start_over),
            (layer.dataSourceChanged, self._start_over),
        ]
        for signal, slot in self._connections:
            signal.connect(slot)

    def close(self) -> None:
        self.settle()
        self._timer.stop()
        for signal, slot in self._connections:
            signal.disconnect(slot)
        if self._layer.isEditable() and not self._layer.isModified():
            self._layer.rollBack()

    def start(self) -> None:
        """Turn editing on, which QGIS's undo needs."""
        name = self._layer.name()
        if self._layer.subsetString():
            raise UserError(f"{name} is filtered. Clear its filter (Layer > Filter) to label.")
        if not (self._layer.isEditable() or self._layer.startEditing()):
            raise UserError(f"{name} is read-only. Save a copy in a folder that you can write to.")

    @contextmanager
    def editing(self, text: str) -> Iterator[None]:
        """What is changed inside becomes one step."""
        self.start()
        self.settle()
        extra = self.extra
        self._layer.beginEditCommand(text)
        try:
            yield
        finally:
            self._layer.endEditCommand()
            with self._undisturbed():
                self._record(extra)

    @pyqtSlot()
    def _moved(self) -> None:
        if not self._busy:
            self._timer.start()

    @pyqtSlot()
    def _touched(self) -> None:
        self._edited = self._edited or not self._busy
        self._moved()

    @pyqtSlot()
    def _start_over(self) -> None:
        self.features, self._steps, self._position = self._read(), [], 0
        self.saved.emit()

    def settle(self) -> None:
        """Catch up with what QGIS's own tools, undo or redo have done."""
        layer, stack = self._layer, self._layer.undoStack()
        if self._busy or layer.isEditCommandActive():
            return
        buffer = layer.editBuffer()
        pending = buffer is not None and (
            buffer.addedFeatures()
            or buffer.deletedFeatureIds()
            or buffer.changedGeometries()
            or buffer.changedAttributeValues()
        )
        with self._undisturbed():
            if self._edited or pending or (buffer and stack.count() != len(self._steps)):
                self._record(self.extra)
            elif buffer and stack.index() != self._position:
                self._travel(stack.index())

    @contextmanager
    def _undisturbed(self) -> Iterator[None]:
        self._busy = True
        try:
            yield
        finally:
            self._busy = self._edited = False

    def _read(self) -> dict[int, QgsFeature]:
        return {feature.id(): feature for feature in self._layer.dataProvider().getFeatures()}

    def _commit(self) -> bool:
        layer = self._layer
        if layer.isModified() and not layer.commitChanges(False):
            reason = " ".join(layer.commitErrors()[-1:]).strip()
            self.failed.emit(
                f"The last change could not be saved ({reason}). It is still in the layer: check "
                "that the disk has room and that no other program has the file open."
            )
            return False
        return True

    def _record(self, extra: Any) -> None:
        text, old = self._layer.undoStack().undoText(), self.features
        if self._layer.isModified():
            self._complete()
        if not self._commit():
            return
        new = self.features = self._read()
        changed = [id for id in {*old, *new} if not _same(old.get(id), new.get(id))]
        if self._fields != self._layer.fields().names():
            self._fields, self._steps, self._position = self._layer.fields().names(), [], 0
        elif changed or extra != self.extra:
            before = _State({id: old.get(id) for id in changed}, extra)
            after = _State({id: new.get(id) for id in changed}, self.extra)
            kept = self._steps[: self._position][1 - MOST_STEPS :]
            self._steps, self._position = [*kept, _Step(text, before, after)], len(kept) + 1
        self._refill_stack()
        if changed or extra != self.extra:
            self.saved.emit()

    def _travel(self, position: int) -> None:
        layer = self._layer
        states = [step.before for step in reversed(self._steps[position : self._position])]
        states += [step.after for step in self._steps[self._position : position]]
        wanted = {id: feature for state in states for id, feature in state.features.items()}
        layer.undoStack().clear()
        for id, feature in wanted.items():
            if feature is None:
                layer.deleteFeatures([id] if id in self.features else [])
            elif id in self.features:
                layer.updateFeature(QgsFeature(feature))
            else:
                layer.addFeature(QgsFeature(feature))  # its fid is among the attributes
        self.extra, self._position = states[-1].extra, position
        if self._commit():
            self.features = self._read()
            self._refill_stack()
            self.saved.emit()

    def _refill_stack(self) -> None:
        if self._layer.isEditable():
            stack = self._layer.undoStack()
            stack.clear()
            for step in self._steps:
                stack.push(QUndoCommand(step.text))
            stack.setIndex(self._position)
            stack.setClean()
            # QGIS looks at this again only when told.
            self._layer.layerModified.emit()
