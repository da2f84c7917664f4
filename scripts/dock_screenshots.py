"""Run inside QGIS by `make screenshots`: the docks at work on a copy of the demo's survey."""

from __future__ import annotations

import shutil
import tempfile
from pathlib import Path
from typing import Any

from hyperflora.processing_provider.styling import style_cube
from hyperflora.scripts.window import (
    LEFT,
    move,
    on_screen,
    press,
    run_and_quit,
    start_plugin,
    wait_until,
)
from qgis import utils
from qgis.core import QgsApplication, QgsProject, QgsRasterLayer, QgsVectorLayer
from qgis.PyQt.QtCore import QPoint, Qt
from qgis.PyQt.QtGui import QColor, QImage, QPainter
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QDockWidget, QWidget

OUT, MANUAL = Path(".cache/screenshots"), Path("docs/images")
NARROW = (350, 560)


def settle(workspace: Any) -> None:
    for _ in range(2):
        QTest.qWait(500)
        wait_until(lambda: not (workspace.pixels.busy or workspace.session.assistant.busy), 60)
    utils.iface.mapCanvas().waitWhileRendering()


def side_by_side(pictures: list[QImage], path: Path) -> None:
    sheet = QImage(len(pictures) * (NARROW[0] + 8) - 8, NARROW[1], QImage.Format.Format_RGB32)
    sheet.fill(QColor("white"))
    with QPainter(sheet) as painter:
        for index, picture in enumerate(pictures):
            painter.drawImage(index * (NARROW[0] + 8), 0, picture)
    sheet.save(str(path))


def narrow(dock: QWidget, workspace: Any) -> QImage:
    dock.setFloating(True)
    dock.resize(*NARROW)
    settle(workspace)
    return dock.grab().toImage()


def load_survey(folder: Path, workspace: Any) -> QgsRasterLayer:
    image = QgsRasterLayer(shutil.copy("demo/image.tif", folder), "Simulated image")
    labels = QgsVectorLayer(shutil.copy("demo/training.gpkg", folder), "Training polygons")
    style_cube(image)
    for layer in (image, labels):
        QgsProject.instance().addMapLayer(layer)
        settle(workspace)
    workspace.labelling.choosers.labels.setLayer(labels)
    canvas = utils.iface.mapCanvas()
    canvas.setExtent(image.extent().scaled(0.45))
    canvas.refresh()
    return image


def main() -> None:
    window, canvas = utils.iface.mainWindow(), utils.iface.mapCanvas()
    OUT.mkdir(parents=True, exist_ok=True)
    window.resize(1400, 900)
    window.findChild(QDockWidget, "Browser").hide()
    docks = start_plugin().docks
    for switch in docks.actions[:2]:
        switch.trigger()
    workspace = docks.workspace
    labelling, spectra = workspace.labelling, workspace.spectra
    window.resizeDocks([workspace.docks["spectra"]], [270], Qt.Orientation.Vertical)
    settle(workspace)
    utils.iface.messageBar().clearWidgets()
    window.grab().save(str(OUT / "docks_empty.png"))
    with tempfile.TemporaryDirectory(dir=OUT.absolute()) as folder:
        image = load_survey(Path(folder), workspace)
        middle = image.width() / 2
        spectra.picker.action().trigger()
        for offset in (0, 40):
            QTest.mouseClick(canvas.viewport(), LEFT, pos=on_screen(image, middle + offset, middle))
        spectra.plot.selected.emit(960, 1000)
        store = workspace.session.store
        store.current = store.classes[0].name
        store.relabel(store.members(store.classes[-2])[0])  # a mistake for the checks to find
        press("w")
        settle(workspace)
        window.grab().save(str(OUT / "docks_plain.png"))
        press("p")
        move(canvas.viewport(), on_screen(image, middle - 30, middle + 10))
        settle(workspace)
        window.grab().save(str(MANUAL / "docks.png"))
        press("u"), press("n")
        settle(workspace)
        window.grab().save(str(OUT / "docks_uncertainty.png"))
        spectra.plot.save(OUT / "spectra_export.png")
        for theme, name in (("default", "docks_light"), ("Night Mapping", "docks_dark")):
            QgsApplication.setUITheme(theme)
            pictures = []
            for page in (0, 1, 2) if theme == "default" else (0, 1):
                labelling.tabs.setCurrentIndex(page)
                pictures.append(narrow(workspace.docks["labelling"], workspace))
            move(spectra.plot, QPoint(230, 100))
            pictures.append(narrow(workspace.docks["spectra"], workspace))
            side_by_side(pictures[-3:], MANUAL / f"{name}.png")
        QgsProject.instance().clear()
    utils.unloadPlugin("hyperflora")


run_and_quit(main)
