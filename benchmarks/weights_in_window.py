"""Frames a second of the weights dock while the mouse turns it. Run with scripts/in-window."""

from __future__ import annotations

import tempfile
import time
from pathlib import Path

import numpy as np
from hyperflora.benchmarks.common import header, row, verdict
from hyperflora.scripts.fusion_files import add_fusion, simulated_fusion
from hyperflora.scripts.window import LEFT, move, run_and_quit, start_plugin, wait_until
from qgis import utils
from qgis.core import QgsProject
from qgis.PyQt.QtCore import QPoint
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QApplication

FRAMES, TARGET = 180, 30
CASES = (((210, 1190), (1100, 370)), ((210, 210), (350, 620)), ((1500, 2000), (1500, 1000)))


def main() -> None:
    docks = start_plugin().docks
    docks.switches["weights"].trigger()
    dock, panel = docks.workspace.docks["weights"], docks.workspace.weights
    dock.setFloating(True)
    utils.iface.mapCanvas().setRenderFlag(False)
    painted: list[float] = []
    panel.view.painted.connect(lambda: painted.append(time.perf_counter()))
    header("weights", "dock", "until shown", "frames a second", "slowest frame", "target")
    for shape, size in CASES:
        with tempfile.TemporaryDirectory() as folder:
            dock.resize(*size)
            add_fusion(simulated_fusion(*shape), Path(folder))
            started = time.perf_counter()
            wait_until(lambda: panel.fusion, 60)
            loading = time.perf_counter() - started
            QTest.qWait(1000)
            QTest.mousePress(panel.view, LEFT, pos=QPoint(50, 100))
            painted.clear()
            for frame in range(FRAMES):
                move(panel.view, QPoint(54 + 4 * frame, 100 + frame % 40), LEFT)
                while len(painted) <= frame:
                    QApplication.processEvents()
            gaps = np.diff(painted)
            QTest.mouseRelease(panel.view, LEFT)
            rate = 1 / gaps.mean()
            sizes = (f"{width} x {height}" for width, height in (shape[::-1], size))
            slowest = f"{1000 * gaps.max():.0f} ms"
            row(*sizes, f"{loading:.2f} s", f"{rate:.0f}", slowest, verdict(rate >= TARGET))
            QgsProject.instance().clear()
    utils.unloadPlugin("hyperflora")


run_and_quit(main)
