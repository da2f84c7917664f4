"""Run inside QGIS by `make screenshots`: the demo project and every dialog, as PNG files."""

from __future__ import annotations

import os
from pathlib import Path

import processing
from hyperflora.scripts.window import run_and_quit, start_plugin
from qgis import utils
from qgis.core import QgsApplication, QgsProject
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QDockWidget, QGroupBox, QLineEdit, QTreeView, QWidget

OUT = Path(".cache/screenshots")
MANUAL = ("window", "trainclassifier")


def shoot(widget: QWidget, name: str) -> None:
    QTest.qWait(1200)
    for folder in (OUT, Path("docs/images")) if name in MANUAL else (OUT,):
        folder.mkdir(parents=True, exist_ok=True)
        widget.grab().save(str(folder / f"{name}.png"))


def show_toolbox(window: QWidget) -> None:
    window.findChild(QDockWidget, "Browser").hide()
    toolbox = window.findChild(QDockWidget, "ProcessingToolbox")
    toolbox.show()
    toolbox.findChild(QLineEdit).setText("hyperflora")
    toolbox.findChild(QTreeView).expandAll()
    toolbox.setMinimumWidth(250)
    window.findChild(QDockWidget, "Layers").setMinimumWidth(270)


def main() -> None:
    iface, project = utils.iface, QgsProject.instance()
    window = iface.mainWindow()
    window.resize(1400, 880)
    engine = os.environ.pop("HYPERFLORA_PYTHON")
    start_plugin()
    shoot(window, "no_engine")
    os.environ["HYPERFLORA_PYTHON"] = engine
    iface.messageBar().clearWidgets()
    project.read("demo/demo.qgz")
    show_toolbox(window)
    QTest.qWait(500)
    iface.mapCanvas().zoomToFullExtent()
    shoot(window, "window")
    nodes = project.layerTreeRoot().findLayers()
    for shown in ("Shannon index per 1 m cell", "Confidence", "Simulated image"):
        for node in nodes:
            node.setItemVisibilityChecked(node.name() in (shown, "Training polygons"))
        shoot(window, shown.split()[0].lower())
    layers = {node.name(): node.layerId() for node in nodes}
    filled = {
        "INPUT": [layers["Simulated image"]],
        "LABELS": layers["Training polygons"],
        "FIELD": "class",
    }
    provider = QgsApplication.processingRegistry().providerById("hyperflora")
    for algorithm in provider.in_order_of_work():
        values = filled if algorithm.name() == "trainclassifier" else {}
        dialog = processing.createAlgorithmDialog(algorithm.id(), values)
        dialog.resize(900, 760)
        dialog.show()
        shoot(dialog, algorithm.name())
        if values:
            dialog.runButton().click()
            while not dialog.results():
                QTest.qWait(200)
            shoot(dialog, "training_log")
            dialog.showParameters()
            dialog.findChild(QGroupBox, "grpAdvanced").setProperty("collapsed", False)
            dialog.resize(900, 1150)
            shoot(dialog, "training_advanced")
        dialog.close()
    utils.unloadPlugin("hyperflora")


run_and_quit(main)
