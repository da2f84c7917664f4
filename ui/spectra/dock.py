"""Puts the spectra dock together: its controls, and what its plot shows."""

from __future__ import annotations

from typing import Any

from qgis import utils
from qgis.core import QgsPointXY, QgsProject
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QResizeEvent
from qgis.PyQt.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QSplitter,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from ...hyperflora_core.legend import PALETTE
from ...plugin.assistant import Assistant
from ..labelling.classes import LabelClass
from ..labelling.session import Session
from ..layers import file_of
from ..map_tools import ClickTool
from ..plot import Plot
from ..widgets import Note, action, delayed, give_key, menu_button, row, tool_bar
from .band_controls import BandControls
from .curves import Curve, Pins, line_of
from .export import Export
from .library import Library
from .probe import Probe

# The engine's name, the title in the list, and the title of the axis.
VIEWS = {
    "raw": ("Raw", "{}"),
    "smoothed": ("Smoothed", "{}, smoothed"),
    "derivative": ("First derivative", "First derivative"),
    "continuum": ("Continuum removed", "Continuum removed"),
}
SIDE_BY_SIDE_FROM = 640  # pixels of width


class SpectraPanel(QWidget):
    def __init__(self, session: Session, pixels: Assistant) -> None:
        super().__init__()
        self._session, self._pixels, self._canvas = session, pixels, utils.iface.mapCanvas()
        self._active = False
        self.live: list[Curve] = []
        self.means: list[Curve] = []
        self._cursor: QgsPointXY | None = None
        self.plot, self.status, self.pins = Plot(), Note(), Pins()
        self.probe, self.library, self.view = Probe(pixels, session), Library(pixels), QComboBox()
        self.controls = BandControls(self.plot, pixels, self.status)
        self.export = Export(self.plot, pixels, self.status, self.curves, lambda: self.library.path)
        for name, (title, _) in VIEWS.items():
            self.view.addItem(title, name)
        self._lay_out(self._make_actions())
        self._means_timer = delayed(self, 150, self._ask_means)
        self.view.currentIndexChanged.connect(self._change_view)
        self.probe.changed.connect(self._describe)
        self.pins.changed.connect(self._draw)
        self.pins.table.currentItemChanged.connect(self._rank)
        self.library.changed.connect(self._draw)
        self.library.opened.connect(self._rank)
        self.library.pinned.connect(self.pins.add)
        self.controls.changed.connect(self._follow_bands)
        self._canvas.xyCoordinates.connect(self._hover)
        session.changed.connect(self._means_timer.start)
        self._draw()

    def _make_actions(self) -> QWidget:
        self.picker = ClickTool(self.pin_at)
        tip = "Click the map to pin. With any other tool, K pins the spectrum under the mouse."
        pick = action(self, "Pin spectra", self._pick, "pin", tip, checkable=True)
        self.picker.setAction(pick)
        give_key(action(self, "Pin", self._pin_under_mouse), "K", self)
        tip = "Shows the spectrum under the mouse, with any tool."
        self.follow = action(self, "Follow the mouse", self._drop_live, "mActionMapTips", tip, True)
        self.follow.setChecked(True)
        tip = "The wheel zooms, dragging pans, and a click shows that band on the map."
        whole = action(self, "Show all", self.plot.show_all, "mActionZoomFullExtent", tip)
        self.class_means = action(self, "Class means and spread", self._ask_means, checkable=True)
        self.class_means.setChecked(True)
        bands = self.controls
        overlays = menu_button("Overlays", "mIconRasterGroup", self.class_means, bands.model)
        export = menu_button("Export", "mActionFileSave", *self.export.commands.values())
        groups = (bands.marking, whole, None, bands.true_colour, bands.infrared)
        return tool_bar(pick, self.follow, None, *groups, None, overlays, export)

    def _lay_out(self, tools: QWidget) -> None:
        self.tabs = QTabWidget()
        self.tabs.addTab(self.pins, "Pinned")
        self.tabs.addTab(self.library, "Library")
        self._top = QBoxLayout(QBoxLayout.Direction.TopToBottom)
        self._top.addWidget(tools)
        self._top.addWidget(row(self.probe, self.view, wide=0), 1)
        self._split = QSplitter(Qt.Orientation.Vertical)
        self._split.addWidget(self.plot)
        self._split.addWidget(self.tabs)
        self._split.setStretchFactor(0, 1)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(4, 2, 4, 4)
        layout.setSpacing(3)
        layout.addLayout(self._top)
        layout.addWidget(self._split, 1)
        layout.addWidget(self.status)

    def resizeEvent(self, event: QResizeEvent) -> None:
        wide = self.width() >= SIDE_BY_SIDE_FROM
        orientation = Qt.Orientation.Horizontal if wide else Qt.Orientation.Vertical
        if orientation != self._split.orientation() or event.oldSize().isEmpty():
            ways = QBoxLayout.Direction
            self._top.setDirection(ways.LeftToRight if wide else ways.TopToBottom)
            self._split.setOrientation(orientation)
            self._split.setSizes([self.width() - 290, 290] if wide else [self.height() - 220, 150])

    def _pick(self) -> None:
        self._canvas.setMapTool(self.picker)
        self.picker.action().setChecked(True)

    def _read(self, point: QgsPointXY, answered: Any, topic: str | None = None) -> None:
        self.probe.ask_at(point, self.view.currentData(), answered, self.status.warn, topic)

    def _hover(self, point: QgsPointXY) -> None:
        self._cursor = QgsPointXY(point)
        if self._active and self.follow.isChecked():
            self._read(point, self._take_live, "hover")

    def _take_live(self, curves: list[Curve]) -> None:
        if curves or self.live:
            self.live = curves
            self._draw_live()

    def _drop_live(self) -> None:
        self._pixels.forget("hover")
        self._take_live([])

    def _pin_under_mouse(self) -> None:
        if self._cursor is not None:
            self.pin_at(self._cursor)

    def pin_at(self, point: QgsPointXY) -> None:
        view = self.view.currentData()

        def take(curves: list[Curve]) -> None:
            if not curves:
                self.status.warn("No ticked image has data there.")
                return
            self.status.say()
            self.live = []
            self.pins.add(curves)
            if view != self.view.currentData():
                self._change_view()

        self._read(point, take)

    def _rank(self) -> None:
        self.library.rank(self.pins.current, self.view.currentData())

    def _ask_means(self) -> None:
        if self._active and self.class_means.isChecked() and self._session.ready:
            view = self.view.currentData()
            self._session.ask("class_spectra", self._take_means, self.status.warn, view=view)
        else:
            self._session.assistant.forget("class_spectra")
            self._take_means([], ())

    def _take_means(self, curves: list[Curve], classes: tuple[LabelClass, ...]) -> None:
        owners = (classes[curve["class"]] for curve in curves)
        self.means = [
            {**c, "name": own.name, "colour": own.colour} for c, own in zip(curves, owners)
        ]
        self._draw()

    def _change_view(self) -> None:
        pins = list(self.pins.curves)

        def take(views: list[Any]) -> None:
            for curve, shown in zip(pins, views):
                curve["shown"] = shown
            self.plot.fit_height()
            self._draw()

        self._drop_live()
        self.means = []
        self._ask_means()
        self._rank()
        if pins:
            arguments = {"curves": pins, "view": self.view.currentData()}
            self._pixels.ask("views_of", arguments, take, self.status.warn, "views")
        else:
            take([])

    def _describe(self) -> None:
        self._drop_live()
        self.controls.describe(next(iter(self.probe.images()), None) if self._active else None)
        self._draw()

    def _follow_bands(self) -> None:
        """Pinned spectra get the gaps that their image has now."""
        bands, outdated = self.controls.bands, False
        for pin in self.pins.curves:
            if (
                bands
                and pin.get("image") == str(file_of(bands.layer))
                and len(pin["x"]) == len(bands.axis)
            ):
                outdated |= bool((pin["bad"] != bands.axis.bad).any())
                pin["bad"] = bands.axis.bad
        self._change_view() if outdated else self._draw()

    def _in_nm(self) -> bool:
        bands, curves = self.controls.bands, [*self.live, *self.means, *self.pins.curves]
        return bands.in_nm if bands else not curves or any(c["in_nm"] for c in curves)

    def _fitting(self, curves: list[Curve]) -> list[Curve]:
        """Wavelengths and band numbers cannot share an axis."""
        fitting = [curve for curve in curves if curve["in_nm"] == self._in_nm()]
        if len(fitting) < len(curves):
            self.status.warn("Spectra with and without wavelengths cannot be drawn together.")
        return fitting

    def curves(self) -> list[Curve]:
        """All that are drawn, except the one under the mouse."""
        matches = [{**curve, "colour": colour} for curve, colour in self.library.drawn()]
        return self._fitting(
            [*self.means, *matches, *(c for c in self.pins.curves if not c["hidden"])]
        )

    def _draw_live(self) -> None:
        colours = (self.plot.ink.name(), *PALETTE[::-1])
        self.plot.live = [
            line_of(c, colour) for c, colour in zip(self._fitting(self.live), colours)
        ]
        self.plot.update()

    def _draw(self) -> None:
        plot, bands, curves = self.plot, self.controls.bands, self.curves()
        plot.lines = [line_of(c, c["colour"], "angle" in c and "hidden" not in c) for c in curves]
        plot.shades = self.controls.shades()
        plot.whole_x = (
            (bands.axis.positions.min(), bands.axis.positions.max()) if bands else (400, 1000)
        )
        scaled = all(c.get("is_reflectance", True) for c in curves) and (
            not bands or bands.is_reflectance
        )
        quantity = VIEWS[self.view.currentData()][1].format("Reflectance" if scaled else "Value")
        plot.titles = "Wavelength (nm)" if self._in_nm() else "Band", quantity
        plot.message = "Move the mouse over the image, and press K to pin a spectrum."
        if not self.probe.images():
            plot.message = "Add a hyperspectral image to the project, and tick it above."
        self._draw_live()

    def set_active(self, active: bool) -> None:
        self._active = active
        if not active:
            self.picker.put_down()
        self.layers_changed()
        self._means_timer.start()

    def layers_changed(self) -> None:
        self.probe.list_images()

    def release(self, ids: list[str]) -> None:
        """These layers are about to go."""
        if all(image.id() in ids for image in self.probe.images()):
            self.picker.put_down()
        self._drop_live()
        self.controls.describe(None)

    def state(self) -> dict[str, Any]:
        project, model = QgsProject.instance(), self.controls.model_path
        return {
            "pins": self.pins.curves,
            "images": self.probe.choices,
            "view": self.view.currentData(),
            "follow": self.follow.isChecked(),
            "means": self.class_means.isChecked(),
            "library": self.library.path and project.writePath(self.library.path),
            "model": model and project.writePath(model),
        }

    def restore(self, state: dict[str, Any]) -> None:
        project = QgsProject.instance()
        self.probe.choices = state.get("images", {})
        self.pins.set([])
        self.view.setCurrentIndex(max(self.view.findData(state.get("view")), 0))
        self.pins.set(state.get("pins", []))
        self.follow.setChecked(state.get("follow", True))
        self.class_means.setChecked(state.get("means", True))
        self.library.open(state.get("library") and project.readPath(state["library"]))
        self.controls.shade_model(state.get("model") and project.readPath(state["model"]))
        self.plot.show_all()

    def remove(self) -> None:
        self._canvas.xyCoordinates.disconnect(self._hover)
        self._session.changed.disconnect(self._means_timer.start)
        self._means_timer.stop()
        self.picker.remove()
