"""Saves every edit of a layer at once, and keeps QGIS's undo and redo working all the same.

Saving empties a layer's undo stack. So after each save the stack is filled again with empty
commands, one for each step so far, and a move along it is carried out as another saved edit.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from qgis.core import Qgis, QgsFeature, QgsFields, QgsProject, QgsVectorLayer
from qgis.PyQt.QtCore import QObject, pyqtSignal, pyqtSlot
from qgis.PyQt.QtWidgets import QUndoCommand

from ...hyperflora_core.errors import UserError
from ..widgets import delayed

MOST_STEPS = 200


@dataclass(frozen=True)
class _State:
    features: dict[int, QgsFeature | None]  # those that a step changed; None if absent
    fields: QgsFields
    extra: Any


@dataclass(frozen=True)
class _Step:
    text: str
    before: _State
    after: _State


def _same(one: QgsFeature | None, two: QgsFeature | None) -> bool:
    if one is None or two is None:
        return one is two
    return (
        one.attributeMap() == two.attributeMap()
        and one.geometry().asWkb() == two.geometry().asWkb()
    )


def _differing(old: dict[int, QgsFeature], new: dict[int, QgsFeature]) -> list[int]:
    return [id for id in {*old, *new} if not _same(old.get(id), new.get(id))]


class Autosave(QObject):
    """`extra` is any value that is undone with the features. `complete` runs before each save."""

    saved = pyqtSignal()
    failed = pyqtSignal(str)

    def __init__(self, layer: QgsVectorLayer, complete: Callable[[], None]) -> None:
        super().__init__()
        self._layer, self._complete = layer, complete
        self.features, self.paused = self._read(), False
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
        self._stop_editing()

    def _stop_editing(self) -> None:
        idle = not self.paused and self._layer.isEditable() and not self._layer.isModified()
        if idle and not self._layer.commitChanges():
            self.failed.emit("QGIS refused to turn editing off.")

    def pause(self, paused: bool) -> None:
        """While paused the layer is like any other, whose edits are saved or discarded by hand."""
        if paused:
            self.settle()
            self._stop_editing()
        self.paused = paused
        self._touched()

    def start(self) -> None:
        """Turn editing on, which QGIS's undo needs."""
        name = self._layer.name()
        if self._layer.subsetString():
            raise UserError(f"{name} is filtered. Clear its filter (Layer > Filter) to label.")
        if QgsProject.instance().transactionMode() != Qgis.TransactionMode.Disabled:
            raise UserError(
                "Undo cannot work with transaction groups. Under Project > Properties > Data "
                "Sources, set the transaction mode to Local Edit Buffer."
            )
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
        if self.paused or layer.dataProvider().transaction():
            if not layer.isModified():
                self._take(self._read())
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
                f"The last change could not be saved ({reason}). Undo it, or check that the disk "
                "has room and that no other program has the file open."
            )
            return False
        return True

    def _take(self, features: dict[int, QgsFeature], changed: bool = False) -> None:
        changed = changed or bool(_differing(self.features, features))
        self.features = features
        if changed:
            self.saved.emit()

    def _record(self, extra: Any) -> None:
        layer, provider = self._layer, self._layer.dataProvider()
        old = self._read()  # anew, so that what came by another way is no part of this step
        text, fields = layer.undoStack().undoText(), provider.fields()
        if layer.isModified():
            self._complete()
        if not self._commit():
            return
        new = self._read()
        changed = _differing(old, new)
        before = _State({id: old.get(id) for id in changed}, fields, extra)
        after = _State({id: new.get(id) for id in changed}, provider.fields(), self.extra)
        if is_step := bool(changed) or extra != self.extra or fields != after.fields:
            kept = self._steps[: self._position][1 - MOST_STEPS :]
            self._steps, self._position = [*kept, _Step(text, before, after)], len(kept) + 1
        self._refill_stack()
        self._take(new, is_step)

    def _travel(self, position: int) -> None:
        states = [step.before for step in reversed(self._steps[position : self._position])]
        states += [step.after for step in self._steps[self._position : position]]
        wanted = {id: feature for state in states for id, feature in state.features.items()}
        self._layer.undoStack().clear()
        self._layer.beginEditCommand("")
        self._restore_fields(states[-1].fields)
        present = self._read()
        restored = [self._restore(id, feature, id in present) for id, feature in wanted.items()]
        self._layer.endEditCommand()
        if not all(restored):
            self.failed.emit("QGIS refused to restore some of the labels.")
        self.extra, self._position = states[-1].extra, position
        if self._commit():
            self._refill_stack()
            self._take(self._read(), changed=True)

    def _restore_fields(self, fields: QgsFields) -> None:
        layer, present = self._layer, self._layer.dataProvider().fields().names()
        for name in set(present) - set(fields.names()):
            layer.deleteAttribute(layer.fields().indexOf(name))
        for field in fields:
            if field.name() not in present:
                layer.addAttribute(field)

    def _restore(self, id: int, feature: QgsFeature | None, present: bool) -> bool:
        layer = self._layer
        if feature is None:
            return not present or layer.deleteFeature(id)
        # By name, since the layer may have joined or virtual fields too. The fid is among them.
        values = {layer.fields().indexOf(name): x for name, x in feature.attributeMap().items()}
        values.pop(-1, None)
        if present:
            return layer.changeGeometry(id, feature.geometry()) and layer.changeAttributeValues(
                id, values
            )
        copy = QgsFeature(layer.fields())
        copy.setGeometry(feature.geometry())
        for index, value in values.items():
            copy.setAttribute(index, value)
        return layer.addFeature(copy)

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
