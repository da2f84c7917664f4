"""The QGIS half of docks.py: from a click or key until the result shows, as JSON on stdout."""

from __future__ import annotations

import json
import os
import shutil
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from hyperflora.scripts.window import LEFT, on_screen, press, run_and_quit, start_plugin, wait_until
from qgis import utils
from qgis.core import QgsProject, QgsRasterLayer, QgsRectangle, QgsVectorLayer
from qgis.PyQt.QtCore import QTimer
from qgis.PyQt.QtTest import QTest

VIEW_PIXELS, CLICKS = 1000, 15


def seconds_until(
    signal: Any, act: Callable[[], None], counts: Callable[[], bool] = lambda: True
) -> float:
    ends: list[float] = []
    connection = signal.connect(lambda: counts() and ends.append(time.perf_counter()))
    started = time.perf_counter()
    act()
    wait_until(lambda: ends, 120)
    signal.disconnect(connection)
    return ends[0] - started


class Bench:
    def __init__(self, cube: Path, labels: Path) -> None:
        self.canvas, project = utils.iface.mapCanvas(), QgsProject.instance()
        utils.iface.mainWindow().resize(1600, 1200)
        self.image = project.addMapLayer(QgsRasterLayer(str(cube), "cube"))
        layer = project.addMapLayer(QgsVectorLayer(shutil.copy(labels, cube.parent)))
        docks = start_plugin().docks
        for switch in docks.actions[:2]:
            switch.trigger()
        self.workspace = docks.workspace
        self.workspace.labelling.choosers.labels.setLayer(layer)
        self.rng = np.random.default_rng(0)
        self.show(0)
        QTest.qWait(8000)  # the engine's processes load while a user looks around

    def settle(self) -> None:
        helpers = self.workspace.pixels, self.workspace.session.assistant
        QTest.qWait(350)
        wait_until(lambda: not (any(h.busy for h in helpers) or self.canvas.isDrawing()), 200)
        QTest.qWait(50)

    def show(self, corner: int) -> None:
        """A square of VIEW_PIXELS, this far from the top left."""
        box, size = self.image.extent(), self.image.rasterUnitsPerPixelX()
        left, top, side = (
            box.xMinimum() + corner * size,
            box.yMaximum() - corner * size,
            VIEW_PIXELS * size,
        )
        self.canvas.setFixedSize(700, 700)
        QTest.qWait(100)
        self.canvas.setExtent(
            QgsRectangle(left, top - side, left + side, top).buffered(-0.01 * size)
        )
        self.canvas.refresh()
        self.corner = corner
        self.settle()

    def click(self) -> None:
        where = on_screen(self.image, *(self.corner + self.rng.uniform(50, VIEW_PIXELS - 50, 2)))
        QTest.mouseClick(self.canvas.viewport(), LEFT, pos=where)

    def spectrum(self) -> float:
        spectra = self.workspace.spectra
        spectra.pins.set([])
        self.settle()
        return seconds_until(spectra.plot.painted, self.click, lambda: bool(spectra.pins.curves))

    def wand(self) -> float:
        seconds = seconds_until(self.workspace.labelling.drawing.wand.grown, self.click)
        self.settle()
        self.workspace.labelling.drawing.undo.trigger()
        self.settle()
        return seconds

    def preview(self, corner: int) -> float:
        preview = self.workspace.labelling.preview
        self.show(corner)
        seconds = seconds_until(preview.shown, partial(press, "p"))
        if preview.answer["classes"].size < VIEW_PIXELS**2:
            raise RuntimeError(f"Only {preview.answer['classes'].shape} pixels were classified.")
        press("p")
        return seconds


def main() -> None:
    bench = Bench(Path(os.environ["BENCHMARK_CUBE"]), Path(os.environ["BENCHMARK_LABELS"]))
    beats: list[float] = []
    heart = QTimer(interval=5, timeout=lambda: beats.append(time.perf_counter()))
    heart.start()
    seconds: dict[str, Any] = {"preview": [bench.preview(corner) for corner in (0, 500, 1050)]}
    bench.workspace.spectra.picker.action().trigger()
    seconds["spectrum"] = [bench.spectrum() for _ in range(CLICKS)]
    press("w")
    seconds["wand"] = [bench.wand() for _ in range(CLICKS // 2)]
    print(json.dumps({**seconds, "pause": np.diff(beats).max()}))


run_and_quit(main)
