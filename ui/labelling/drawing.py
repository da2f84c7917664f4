"""The row of drawing tools, and what each does to the labels."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from qgis import utils
from qgis.core import QgsGeometry, QgsPointXY, QgsProject
from qgis.PyQt.QtWidgets import QVBoxLayout, QWidget

from ...hyperflora_core.errors import UserError
from ...plugin.assistant import Assistant
from ..layers import moved
from ..map_tools import SLIP_PIXELS, ClickTool, FreehandTool, PolygonTool, RectangleTool, Tool
from ..widgets import Note, action, give_key, tool_bar
from .session import Session
from .store import LabelStore
from .wand import Wand

# Name, key, icon and how to use it.
TOOLS = (
    (
        "Polygon",
        "G",
        "mActionCapturePolygon",
        "Click the corners. Right-click, double-click or press Enter to close it.",
    ),
    ("Rectangle", "B", "mActionAddBasicRectangle", "Drag from one corner to the opposite one."),
    ("Freehand", "F", "mActionSelectFreehand", "Drag around the plant."),
    ("Point", "O", "mActionCapturePoint", "Click to label one pixel."),
    ("Magic wand", "W", "wand", "Click to label the connected pixels that have a like spectrum."),
    ("Relabel", "L", "mActionChangeLabelProperties", "Click a label to give it the current class."),
    ("Delete", "X", "mActionDeleteSelected", "Click a label to delete it."),
)


class Drawing(QWidget):
    def __init__(self, dock: QWidget, session: Session, pixels: Assistant, status: Note) -> None:
        super().__init__()
        self._session, self._status = session, status
        self.wand = Wand(session, pixels, status)
        made = (
            *(kind(self._add, self._colour) for kind in (PolygonTool, RectangleTool, FreehandTool)),
            ClickTool(self.wand.take_pixel),
            ClickTool(self.wand.grow),
            ClickTool(partial(self._change, LabelStore.relabel)),
            ClickTool(partial(self._change, LabelStore.delete)),
        )
        self.tools: dict[str, Tool] = {}
        for tool, (name, key, picture, tip) in zip(made, TOOLS):
            command = action(self, name, partial(self.take_up, name), picture, tip, checkable=True)
            tool.setAction(give_key(command, key, dock))
            self.tools[name] = tool
        self.undo = action(self, "Undo", partial(self._step, -1), "mActionUndo", "Also Ctrl+Z.")
        self.redo = action(self, "Redo", partial(self._step, 1), "mActionRedo")
        commands = [tool.action() for tool in made]
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(tool_bar(*commands[:5], None, *commands[5:], None, self.undo, self.redo))
        layout.addWidget(self.wand)
        self.wand.hide()
        self.tools["Magic wand"].activated.connect(self.wand.show)
        self.tools["Magic wand"].deactivated.connect(self.wand.hide)
        session.changed.connect(self._follow)
        self._follow()

    def _follow(self) -> None:
        ready = self._session.ready
        for command in (self.undo, self.redo, *(tool.action() for tool in self.tools.values())):
            command.setEnabled(ready)
        if not ready:
            self.put_down()

    def _start(self) -> LabelStore:
        """QGIS's undo acts on the active layer, and the user should see what is drawn."""
        store = self._session.store
        if store is None:
            raise UserError("Choose or create the labels first.")
        store.autosave.start()
        utils.iface.setActiveLayer(store.layer)
        if node := QgsProject.instance().layerTreeRoot().findLayer(store.layer):
            node.setItemVisibilityCheckedParentRecursive(True)
        return store

    def take_up(self, name: str) -> None:
        tool, canvas = self.tools[name], utils.iface.mapCanvas()
        with self._status.reporting():
            self._start()
            canvas.setMapTool(tool)
            canvas.setFocus()
            self._status.say(next(tip for title, _, _, tip in TOOLS if title == name))
        tool.action().setChecked(canvas.mapTool() is tool)

    def put_down(self) -> None:
        for tool in self.tools.values():
            tool.put_down()

    def remove(self) -> None:
        self._session.changed.disconnect(self._follow)
        for tool in self.tools.values():
            tool.remove()

    def _colour(self) -> str:
        store = self._session.store
        item = store.find(store.current) if store else None
        return item.colour if item else "#808080"

    def _add(self, shape: QgsGeometry) -> None:
        with self._status.reporting():
            store = self._start()
            store.add(moved(shape, None, store.layer))

    def _change(self, change: Callable[[LabelStore, int], None], point: QgsPointXY) -> None:
        with self._status.reporting():
            store, spot = self._start(), QgsGeometry.fromPointXY(point)
            near = spot.buffer(SLIP_PIXELS * utils.iface.mapCanvas().mapUnitsPerPixel(), 2)
            spot, near = (moved(shape, None, store.layer) for shape in (spot, near))
            hits = [f for f in self._session.labels_here() if f.geometry().intersects(near)]
            if not hits:
                raise UserError("There is no label there.")
            best = min(hits, key=lambda f: (f.geometry().distance(spot), f.geometry().area()))
            change(store, best.id())

    def _step(self, direction: int) -> None:
        with self._status.reporting():
            store = self._start()
            store.autosave.settle()
            stack = store.layer.undoStack()
            stack.setIndex(stack.index() + direction)
