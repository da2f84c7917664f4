"""Puts the spectra dock together: its controls, and what its plot shows."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

from qgis import utils
from qgis.core import QgsPointXY, QgsProject
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QResizeEvent
from qgis.PyQt.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QFileDialog,
    QSplitter,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from ...hyperflora_core.errors import counted
from ...hyperflora_core.legend import PALETTE
from ...hyperflora_core.used_bands import UsedBands, used_bands
from ...plugin.assistant import Assistant
from ...processing_provider.sources import raster_source
from ...processing_provider.styling import TRUE_COLOUR_NM
from ..labelling.classes import LabelClass
from ..labelling.session import Session
from ..layers import file_of
from ..map_tools import ClickTool
from ..plot import Plot
from ..widgets import Note, action, delayed, give_key, menu_button, row, tool_bar
from .bands import COLOUR_INFRARED_NM, Bands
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
        self.bands: Bands | None = None
        self._model: tuple[UsedBands, str] | None = None
        self._cursor: QgsPointXY | None = None
        self.plot, self.status, self.pins = Plot(), Note(), Pins()
        self.probe, self.library, self.view = Probe(pixels), Library(pixels), QComboBox()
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
        self.plot.clicked.connect(partial(self._change_bands, Bands.show_nearest))
        self.plot.selected.connect(self._mark)
        self._canvas.xyCoordinates.connect(self._hover)
        session.changed.connect(self._means_timer.start)
        self._draw()

    def _make_actions(self) -> QWidget:
        self.picker = ClickTool(self.pin_at)
        tip = "Click the map to pin. With any other tool, K pins the spectrum under the mouse."
        pick = action(self, "Pin spectra", self._pick, "pin", tip, checkable=True)
        self.picker.setAction(pick)
        give_key(action(self, "Pin", lambda: self._cursor and self.pin_at(self._cursor)), "K", self)
        tip = "Shows the spectrum under the mouse, with any tool."
        self.follow = action(self, "Follow the mouse", self._drop_live, "mActionMapTips", tip, True)
        self.follow.setChecked(True)
        tip = (
            "Drag over a range of the plot, and the tools leave it out. Drag inside it to clear it."
        )
        self.marking = action(self, "Mark bad bands", self._start_marking, "bad_bands", tip, True)
        show = partial(self._change_bands, Bands.show_composite)
        self.true_colour = action(
            self, "True colour", partial(show, TRUE_COLOUR_NM, True), "true_colour"
        )
        self.infrared = action(
            self, "Colour infrared", partial(show, COLOUR_INFRARED_NM, False), "infrared"
        )
        tip = "The wheel zooms, dragging pans, and a click shows that band on the map."
        whole = action(self, "Show all", self.plot.show_all, "mActionZoomFullExtent", tip)
        self.class_means = action(self, "Class means and spread", self._ask_means, checkable=True)
        self.class_means.setChecked(True)
        self.model = action(
            self, "Bands of a model or selection…", self._pick_model, checkable=True
        )
        overlays = menu_button("Overlays", "mIconRasterGroup", self.class_means, self.model)
        export = menu_button("Export", "mActionFileSave", *self.export.commands.values())
        return tool_bar(
            pick,
            self.follow,
            None,
            self.marking,
            whole,
            None,
            self.true_colour,
            self.infrared,
            None,
            overlays,
            export,
        )

    def _lay_out(self, tools: QWidget) -> None:
        self.tabs = QTabWidget()
        self.tabs.addTab(self.pins, "Pinned")
        self.tabs.addTab(self.library, "Library")
        self._controls = QBoxLayout(QBoxLayout.Direction.TopToBottom)
        self._controls.addWidget(tools)
        self._controls.addWidget(row(self.probe, self.view, wide=0), 1)
        self._split = QSplitter(Qt.Orientation.Vertical)
        self._split.addWidget(self.plot)
        self._split.addWidget(self.tabs)
        self._split.setStretchFactor(0, 1)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(4, 2, 4, 4)
        layout.setSpacing(3)
        layout.addLayout(self._controls)
        layout.addWidget(self._split, 1)
        layout.addWidget(self.status)

    def resizeEvent(self, event: QResizeEvent) -> None:
        wide = self.width() >= SIDE_BY_SIDE_FROM
        orientation = Qt.Orientation.Horizontal if wide else Qt.Orientation.Vertical
        if orientation != self._split.orientation() or event.oldSize().isEmpty():
            ways = QBoxLayout.Direction
            self._controls.setDirection(ways.LeftToRight if wide else ways.TopToBottom)
            self._split.setOrientation(orientation)
            self._split.setSizes([self.width() - 290, 290] if wide else [self.height() - 220, 150])

    def _pick(self) -> None:
        self._canvas.setMapTool(self.picker)
        self.picker.action().setChecked(True)

    def _read(self, point: QgsPointXY, answered: Any, topic: str | None = None) -> None:
        self.probe.read(point, self.view.currentData(), answered, self.status.warn, topic)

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
        image = next(iter(self.probe.images()), None) if self._active else None
        self._pixels.forget("bands")
        self._drop_live()
        if self.bands and self.bands.layer is not image:
            self.bands = None

        def take(description: dict[str, Any]) -> None:
            self.bands, bad = Bands(image, description), description["bad"]
            own = (pin for pin in self.pins.curves if pin.get("image") == str(file_of(image)))
            outdated = [
                pin for pin in own if len(pin["bad"]) == len(bad) and (pin["bad"] != bad).any()
            ]
            for pin in outdated:
                pin["bad"] = bad
            self._change_view() if outdated else self._draw()

        if image is not None:
            self._pixels.ask(
                "describe", {"image": raster_source(image)}, take, self.status.warn, "bands"
            )
        self._draw()

    def _change_bands(self, change: Any, *arguments: Any) -> None:
        if self.bands:
            with self.status.reporting():
                self.status.say(change(self.bands, *arguments))

    def _start_marking(self) -> None:
        self.plot.selecting = self.marking.isChecked()
        self.plot.setCursor(
            Qt.CursorShape.SplitHCursor if self.plot.selecting else Qt.CursorShape.ArrowCursor
        )

    def _mark(self, low: float, high: float) -> None:
        self._change_bands(Bands.toggle_bad, low, high)
        self._describe()

    def _pick_model(self) -> None:
        files, folder = (
            "Models and selections (*.hfmodel *.hfselection)",
            QgsProject.instance().homePath(),
        )
        wanted = self.model.isChecked()
        self.shade_model(
            QFileDialog.getOpenFileName(self, "Model", folder, files)[0] if wanted else None
        )

    def shade_model(self, path: str | None) -> None:
        self._model = None
        with self.status.reporting():
            if path:
                self._model = used_bands(Path(path)), path
                self.status.say(
                    f"{Path(path).name} uses {counted(len(self._model[0].numbers), 'band')}."
                )
        self.model.setChecked(self._model is not None)
        self._draw()

    def _in_nm(self) -> bool:
        curves = [*self.live, *self.means, *self.pins.curves]
        return self.bands.in_nm if self.bands else not curves or any(c["in_nm"] for c in curves)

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
        plot, bands, curves = self.plot, self.bands, self.curves()
        plot.lines = [line_of(c, c["colour"], "angle" in c and "hidden" not in c) for c in curves]
        plot.shades = []
        if bands:
            shades = [
                bands.bad_shade(),
                *([bands.model_shade(*self._model)] if self._model else []),
            ]
            plot.shades = [shade for shade in shades if shade.spans]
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
        for command in (self.marking, self.true_colour, self.infrared):
            command.setEnabled(bands is not None)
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
        self._pixels.forget("bands")
        self._drop_live()
        self.bands = None

    def state(self) -> dict[str, Any]:
        project, model = QgsProject.instance(), self._model and self._model[1]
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
        self.shade_model(state.get("model") and project.readPath(state["model"]))
        self.plot.show_all()

    def remove(self) -> None:
        self._canvas.xyCoordinates.disconnect(self._hover)
        self._session.changed.disconnect(self._means_timer.start)
        self._means_timer.stop()
        self.picker.remove()
