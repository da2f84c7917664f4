"""For scripts that run inside the QGIS window: starting, waiting, and a hand on the mouse."""

from __future__ import annotations

import os
import sys
import time
import traceback
from collections.abc import Callable, Sequence
from typing import Any

from qgis import utils
from qgis.core import QgsPointXY, QgsRasterLayer
from qgis.PyQt.QtCore import QEvent, QPoint, QPointF, Qt, QTimer
from qgis.PyQt.QtGui import QMouseEvent
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QApplication, QWidget

LEFT = Qt.MouseButton.LeftButton


def run_and_quit(main: Callable[[], int | None]) -> None:
    """Once QGIS has started. It would show an error in a dialog that nobody can close."""

    def run() -> None:
        status = 1
        sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__
        try:
            status = int(main() or 0)
        except Exception:  # noqa: BLE001 - reported, and the status says so
            traceback.print_exc()
        sys.stdout.flush()
        os._exit(status)

    QTimer.singleShot(500, run)


def start_plugin() -> Any:
    utils.loadPlugin("hyperflora")
    utils.startPlugin("hyperflora")
    return utils.plugins["hyperflora"]


def wait_until(condition: Callable[[], Any], seconds: float = 20) -> None:
    end = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > end:
            raise TimeoutError(f"Still waiting at line {condition.__code__.co_firstlineno}.")
        QTest.qWait(1)


def on_screen(image: QgsRasterLayer, column: float, row: float) -> QPoint:
    canvas, box = utils.iface.mapCanvas(), image.extent()
    point = QgsPointXY(
        box.xMinimum() + column * image.rasterUnitsPerPixelX(),
        box.yMaximum() - row * image.rasterUnitsPerPixelY(),
    )
    on_map = canvas.mapSettings().layerToMapCoordinates(image, point)
    return canvas.getCoordinateTransform().transform(on_map).toQPointF().toPoint()


def move(widget: QWidget, point: QPoint, held: Any = Qt.MouseButton.NoButton) -> None:
    """QTest's own move goes through the window system, which drops it."""
    nothing = Qt.MouseButton.NoButton, held, Qt.KeyboardModifier.NoModifier
    QApplication.sendEvent(widget, QMouseEvent(QEvent.Type.MouseMove, QPointF(point), *nothing))


def drag(widget: QWidget, points: Sequence[QPoint]) -> None:
    QTest.mousePress(widget, LEFT, pos=points[0])
    for point in points[1:]:
        move(widget, point, LEFT)
    QTest.mouseRelease(widget, LEFT, pos=points[-1])


def press(key: Any, modifier: Any = Qt.KeyboardModifier.NoModifier) -> None:
    """With the focus on the map."""
    canvas = utils.iface.mapCanvas()
    QApplication.setActiveWindow(utils.iface.mainWindow())
    canvas.setFocus()
    QTest.keyClick(canvas, key, modifier)
    QTest.qWait(5)
