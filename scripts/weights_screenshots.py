"""Run inside QGIS by `make screenshots`: the weights dock on a simulated fusion."""

from __future__ import annotations

import tempfile
from pathlib import Path

from hyperflora.scripts.fusion_files import add_fusion, simulated_fusion
from hyperflora.scripts.window import move, on_screen, run_and_quit, start_plugin, wait_until
from hyperflora.ui.weights.export import save_picture
from qgis import utils
from qgis.core import QgsApplication, QgsProject
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QDockWidget

OUT, MANUAL = Path(".cache/screenshots"), Path("docs/images")


def main() -> None:
    window, canvas = utils.iface.mainWindow(), utils.iface.mapCanvas()
    OUT.mkdir(parents=True, exist_ok=True)
    window.resize(1400, 860)
    window.findChild(QDockWidget, "Browser").hide()
    docks = start_plugin().docks
    docks.switches["weights"].trigger()
    dock, panel = docks.workspace.docks["weights"], docks.workspace.weights

    def shoot(widget: QDockWidget, path: Path) -> None:
        QTest.qWait(700)
        canvas.waitWhileRendering()
        widget.grab().save(str(path))

    utils.iface.messageBar().clearWidgets()
    shoot(window, OUT / "weights_empty.png")
    window.resizeDocks([dock], [370], Qt.Orientation.Vertical)
    with tempfile.TemporaryDirectory(dir=OUT.absolute()) as folder:
        layers = add_fusion(simulated_fusion(160, 240), Path(folder), "simulated")
        wait_until(lambda: panel.fusion)
        panel.dominant.trigger()
        wait_until(lambda: not panel.job.running)
        for node in QgsProject.instance().layerTreeRoot().findLayers()[1:]:
            node.setExpanded(False)
            node.setItemVisibilityChecked(False)
        canvas.zoomToFullExtent()
        panel.status.say()
        move(canvas.viewport(), on_screen(layers["weights"], 150, 100))
        shoot(window, MANUAL / "weights.png")
        save_picture(panel.reliefs, panel.view.camera, panel.font(), OUT / "weights_export.png")
        dock.setFloating(True)
        for theme, name in (("default", "light"), ("Night Mapping", "dark")):
            QgsApplication.setUITheme(theme)
            dock.resize(350, 620)
            shoot(dock, OUT / f"weights_{name}.png")
        QgsProject.instance().clear()
        shoot(dock, OUT / "weights_dark_empty.png")
    utils.unloadPlugin("hyperflora")


run_and_quit(main)
