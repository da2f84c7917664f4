"""A picture laid over the map. It is no layer, so it leaves nothing in the project."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from qgis import utils
from qgis.core import QgsMapLayer, QgsPointXY
from qgis.gui import QgsMapCanvasItem
from qgis.PyQt.QtCore import QPointF, QRectF
from qgis.PyQt.QtGui import QColor, QImage, QPainter, QPen, QPolygonF, QTransform

RING_PIXELS = 16


def indexed_picture(indices: np.ndarray, colours: Sequence[QColor]) -> QImage:
    height, width = indices.shape
    data = indices.astype(np.uint8).tobytes()
    picture = QImage(data, width, height, width, QImage.Format.Format_Indexed8)
    picture.setColorTable([colour.rgba() for colour in colours])
    return picture.convertToFormat(QImage.Format.Format_ARGB32_Premultiplied)


class Overlay(QgsMapCanvasItem):
    """Corners and the ring are in the coordinates of `layer`."""

    def __init__(self, layer: QgsMapLayer) -> None:
        self._canvas, self._layer = utils.iface.mapCanvas(), layer
        self._picture, self._corners = QImage(), [[0.0, 0.0]] * 4
        self._outline = QPolygonF()
        self.ring: list[float] | None = None
        self.strength = 1.0
        super().__init__(self._canvas)
        self.setZValue(-5)  # over the map, under what is being drawn

    def lay(self, picture: QImage, corners: list[list[float]]) -> None:
        self._picture, self._corners = picture, corners
        self.updatePosition()

    def _on_screen(self, point: list[float]) -> QPointF:
        on_map = self._canvas.mapSettings().layerToMapCoordinates(self._layer, QgsPointXY(*point))
        return self.toCanvasCoordinates(on_map)

    def updatePosition(self) -> None:
        self.prepareGeometryChange()
        self._outline = QPolygonF(list(map(self._on_screen, self._corners)))
        self.update()

    def boundingRect(self) -> QRectF:
        margin = RING_PIXELS + 3
        return self._outline.boundingRect().adjusted(-margin, -margin, margin, margin)

    def paint(self, painter: QPainter, *ignored: object) -> None:
        placing = QTransform()
        if QTransform.squareToQuad(self._outline, placing):
            painter.save()
            painter.setOpacity(self.strength)
            painter.setTransform(placing, True)
            painter.drawImage(QRectF(0, 0, 1, 1), self._picture)
            painter.restore()
        if self.ring:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for colour, width in (("black", 5), ("white", 2.5)):
                painter.setPen(QPen(QColor(colour), width))
                painter.drawEllipse(self._on_screen(self.ring), RING_PIXELS, RING_PIXELS)
