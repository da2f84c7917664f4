"""Map tools that report a click or a drawn shape, in the map's CRS."""

from __future__ import annotations

from collections.abc import Callable

from qgis import utils
from qgis.core import Qgis, QgsGeometry, QgsPointXY
from qgis.gui import QgsMapMouseEvent, QgsMapTool, QgsRubberBand
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QPoint, Qt
from qgis.PyQt.QtGui import QColor, QKeyEvent

LEFT = Qt.MouseButton.LeftButton
SLIP_PIXELS = 3  # a shorter drag was meant as a click


def discard_item(item: object) -> None:
    utils.iface.mapCanvas().scene().removeItem(item)


class Sketch:
    """An outline on the map, which is there only while it is shown."""

    def __init__(self) -> None:
        self._band: QgsRubberBand | None = None

    def show(self, shape: QgsGeometry, colour: str) -> None:
        if self._band is None:
            self._band = QgsRubberBand(utils.iface.mapCanvas(), Qgis.GeometryType.Polygon)
        fill = QColor(colour)
        fill.setAlpha(70)
        self._band.setFillColor(fill)
        self._band.setStrokeColor(QColor(colour))
        self._band.setSecondaryStrokeColor(QColor("white"))
        self._band.setWidth(2)
        self._band.setToGeometry(shape, None)

    def hide(self) -> None:
        band, self._band = self._band, None
        if band is not None:
            discard_item(band)


class Tool(QgsMapTool):
    def __init__(self) -> None:
        super().__init__(utils.iface.mapCanvas())
        self.setCursor(Qt.CursorShape.CrossCursor)

    def put_down(self) -> None:
        if self.canvas().mapTool() is self:
            utils.iface.actionPan().trigger()

    def remove(self) -> None:
        self.put_down()
        sip.delete(self)  # the canvas is its parent and would keep it


class ClickTool(Tool):
    def __init__(self, clicked: Callable[[QgsPointXY], None]) -> None:
        super().__init__()
        self._clicked = clicked

    def canvasReleaseEvent(self, event: QgsMapMouseEvent) -> None:
        if event.button() == LEFT:
            self._clicked(event.mapPoint())


class ShapeTool(Tool):
    def __init__(self, drawn: Callable[[QgsGeometry], None], colour: Callable[[], str]) -> None:
        super().__init__()
        self._drawn, self._colour = drawn, colour
        self._points: list[QgsPointXY] = []
        self._sketch = Sketch()

    def _show(self, *more: QgsPointXY) -> None:
        self._sketch.show(QgsGeometry.fromPolygonXY([[*self._points, *more]]), self._colour())

    def _drop(self) -> list[QgsPointXY]:
        points, self._points = self._points, []
        self._sketch.hide()
        return points

    def _finish(self) -> None:
        points = self._drop()
        if len(points) > 2:
            # An outline that crosses itself keeps all that it encloses.
            shape = QgsGeometry.fromPolygonXY([points]).makeValid(Qgis.MakeValidMethod.Structure)
            if shape.area() > (SLIP_PIXELS * self.canvas().mapUnitsPerPixel()) ** 2:
                self._drawn(shape)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self._drop()

    def deactivate(self) -> None:
        self._drop()
        super().deactivate()


class PolygonTool(ShapeTool):
    """A click for each corner; a right click, a double click or Enter closes it."""

    _closed_by_double_click = False

    def canvasMoveEvent(self, event: QgsMapMouseEvent) -> None:
        if self._points:
            self._show(event.mapPoint())

    def canvasReleaseEvent(self, event: QgsMapMouseEvent) -> None:
        if self._closed_by_double_click:
            self._closed_by_double_click = False
        elif event.button() == LEFT:
            self._points.append(event.mapPoint())
            self._show()
        else:
            self._finish()

    def canvasDoubleClickEvent(self, event: QgsMapMouseEvent) -> None:
        self._closed_by_double_click = len(self._points) > 2
        if self._closed_by_double_click:
            self._finish()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._finish()
        elif event.key() in (Qt.Key.Key_Backspace, Qt.Key.Key_Delete) and self._points:
            self._points.pop()
            self._show()
            event.ignore()  # QGIS's way of saying that it must not delete the selection too
        else:
            super().keyPressEvent(event)


class FreehandTool(ShapeTool):
    def canvasPressEvent(self, event: QgsMapMouseEvent) -> None:
        if event.button() == LEFT:
            self._points = [event.mapPoint()]

    def canvasMoveEvent(self, event: QgsMapMouseEvent) -> None:
        if self._points:
            self._extend(event.pixelPoint())
            self._show()

    def _extend(self, pixel: QPoint) -> None:
        self._points.append(self.toMapCoordinates(pixel))

    def canvasReleaseEvent(self, event: QgsMapMouseEvent) -> None:
        self.canvasMoveEvent(event)
        self._finish()


class RectangleTool(FreehandTool):
    def _extend(self, pixel: QPoint) -> None:
        """Upright on the screen, also on a rotated map."""
        start = self.toCanvasCoordinates(self._points[0])
        corners = QPoint(pixel.x(), start.y()), pixel, QPoint(start.x(), pixel.y())
        self._points[1:] = map(self.toMapCoordinates, corners)
