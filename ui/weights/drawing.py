"""A relief drawn with QPainter as a surface and as a map, alike on the screen and in a file."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
from qgis.PyQt.QtCore import QLineF, QPointF, QRectF, Qt
from qgis.PyQt.QtGui import QColor, QPainter, QPen, QPolygonF

from ..chart import faded, ticks
from .relief import HEIGHT, Relief, image_of

RIM = np.array([[0, 1], [1, 1], [1, 0], [0, 0]])  # from the map's lower left, anticlockwise


@dataclass(frozen=True)
class Camera:
    """Without perspective, so that heights compare wherever they are."""

    turn: float = -25  # degrees
    tilt: float = 32  # degrees above the horizon
    zoom: float = 1
    right: float = 0  # the shift, as a share of the frame
    down: float = 0

    def turned(self, turn: float, tilt: float) -> Camera:
        return replace(self, turn=(self.turn + turn) % 360, tilt=min(max(self.tilt + tilt, 0), 90))

    def shifted(self, right: float, down: float) -> Camera:
        return replace(self, right=self.right + right, down=self.down + down)

    def zoomed(self, factor: float, right: float, down: float) -> Camera:
        """What lies this far from the frame's middle stays where it is."""
        zoom = min(max(self.zoom * factor, 0.5), 20)
        more = zoom / self.zoom - 1
        moved = self.shifted((self.right - right) * more, (self.down - down) * more)
        return replace(moved, zoom=zoom)

    def project(self, points: np.ndarray, frame: QRectF) -> tuple[np.ndarray, np.ndarray]:
        """Places in the frame, and distances from the eye along the ground."""
        turn, tilt = math.radians(self.turn), math.radians(self.tilt)
        across = np.array([math.cos(turn), -math.sin(turn), 0])
        away = np.array([math.sin(turn), math.cos(turn), 0])
        up = away * math.sin(tilt) + (0, 0, math.cos(tilt))
        tall = 2 * math.sin(tilt) + HEIGHT * math.cos(tilt)
        scale = self.zoom * min(frame.width() / 2, frame.height() / tall)
        middle = np.add(
            (frame.center().x(), frame.center().y()),
            (self.right * frame.width(), self.down * frame.height()),
        )
        places = (points - (0, 0, HEIGHT / 2)) @ np.column_stack([across, -up]) * scale + middle
        return places, points @ away


def polygon_of(points: np.ndarray) -> QPolygonF:
    """Filled through its memory, since a QPointF for each corner costs more than the drawing."""
    polygon = QPolygonF()
    polygon.fill(QPointF(), points.size // 2)
    memory = polygon.data()
    memory.setsize(8 * points.size)
    np.frombuffer(memory, np.float64)[:] = points.ravel()
    return polygon


@dataclass
class Figure:
    """Where the surface, the map and the colour bar lie on a page, and how each is drawn."""

    relief: Relief
    camera: Camera
    page: QRectF
    line: float  # the height of a line of text
    ink: QColor

    def __post_init__(self) -> None:
        line, (wide, high) = self.line, self.relief.half
        body = self.page.adjusted(0, 1.4 * line, 0, -2.6 * line)
        self.surface, room = QRectF(body), QRectF(body)
        if body.width() >= body.height():
            width = min(0.42 * body.width(), body.height() * wide / high + line)
            self.surface.setRight(body.right() - width)
            room.setLeft(self.surface.right())
        else:
            height = min(0.42 * body.height(), body.width() * high / wide + line)
            self.surface.setBottom(body.bottom() - height)
            room.setTop(self.surface.bottom())
        scale = max(min((room.width() - line) / wide, (room.height() - line / 2) / high), 1)
        self.map = QRectF(0, 0, scale * wide, scale * high)
        self.map.moveCenter(room.center())
        self.frame = self.surface.adjusted(1.8 * line, 0.3 * line, -0.3 * line, -0.5 * line)
        self._floor, self._distances = self.project(self.relief.point(RIM[:, 0], RIM[:, 1], 0))

    def project(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.camera.project(points, self.frame)

    def _text(self, painter: QPainter, x: float, y: float, text: str, anchor: float = 0.5) -> None:
        metrics = painter.fontMetrics()
        left = x - anchor * metrics.horizontalAdvance(text)
        painter.setPen(self.ink)
        painter.drawText(QPointF(left, y + metrics.capHeight() / 2), text)

    @contextmanager
    def _on_surface(self, painter: QPainter, smooth: bool) -> Iterator[None]:
        painter.save()
        painter.setClipRect(self.surface.toRect())
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, smooth)
        yield
        painter.restore()

    def draw_in_front(self, painter: QPainter) -> None:
        with self._on_surface(painter, smooth=True):
            self._draw_scales(painter, self._floor, self._distances)
        painter.drawImage(self.map, self.relief.image)
        painter.setPen(faded(self.ink, 120))
        painter.drawRect(self.map)
        self._draw_bar(painter)

    @property
    def _rise(self) -> float:
        """From the floor to the top of the scale, on the page."""
        ends = self.project(self.relief.point(0, 0, np.arange(2)))[0]
        return ends[0, 1] - ends[1, 1]

    def _height_ticks(self) -> list[tuple[float, float]]:
        """Each one's weight, and how far above the floor it is drawn."""
        length = self._rise
        weights = (
            ticks(self.relief.span, length / self.line / 1.1) if length > 2 * self.line else []
        )
        return [(weight, length * self.relief.level_of(weight)) for weight in weights]

    def draw_behind(self, painter: QPainter) -> None:
        """The floor, and lines of equal weight on the two far walls."""
        walls = self._floor[(self._distances.argmax() + np.arange(-1, 2)) % 4]
        with self._on_surface(painter, smooth=True):
            painter.setPen(faded(self.ink, 110))
            painter.setBrush(faded(self.ink, 14))
            painter.drawPolygon(polygon_of(self._floor))
            painter.setPen(faded(self.ink, 50))
            for _, rise in self._height_ticks():
                painter.drawPolyline(polygon_of(walls - (0, rise)))

    def draw_faces(self, painter: QPainter, most: int) -> None:
        """From the back to the front. Smoothed edges would show the seams between them."""
        mesh = self.relief.mesh(most)
        places, distances = self.project(mesh.corners)
        corners = polygon_of(places)
        with self._on_surface(painter, smooth=False):
            painter.setPen(Qt.PenStyle.NoPen)
            for face in np.argsort(-distances.sum(axis=1)).tolist():
                painter.setBrush(mesh.brushes[face])
                painter.drawPolygon(corners.mid(4 * face, 4))

    def _draw_scales(self, painter: QPainter, floor: np.ndarray, distances: np.ndarray) -> None:
        x, y = floor[floor[:, 0].argmin()]
        for weight, rise in self._height_ticks():
            self._text(painter, x - 4, y - rise, f"{weight:.3g}", 1)
        painter.setPen(self.ink)
        painter.drawLine(QLineF(x, y, x, y - self._rise))
        site, nearest = self.relief.site, int(distances.argmin())
        for side in (nearest - 1, nearest):
            start, end = floor[side], floor[(side + 1) % 4]
            if end[0] - start[0] > 2 * self.line:
                length = site["size"][side % 2]
                text = f"{length:{'.3g' if length < 100 else ',.0f'}} {site['unit']}"
                slope = (end - start) / np.hypot(*(end - start))
                x, y = (start + end) / 2 + 0.7 * self.line * slope[::-1] * (-1, 1)
                self._text(painter, x, y, text, 0.5 + 0.5 * slope[1])
        if site["north"] is not None:
            ends = self.project(np.array([[0, 0, 0], [*site["north"] * (1, -1), 0]]))[0]
            self._draw_north(painter, ends[1] - ends[0])

    def _draw_north(self, painter: QPainter, direction: np.ndarray) -> None:
        step = 0.55 * self.line * direction / (np.hypot(*direction) or 1)
        middle = np.add((self.surface.left(), self.surface.bottom()), (self.line, -self.line))
        side = 0.5 * step[::-1] * (-1, 1)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(self.ink)
        painter.drawPolygon(
            polygon_of(middle + np.array([step, side - step, -step / 2, -side - step]))
        )
        self._text(painter, middle[0] + 0.7 * self.line, middle[1], "N", 0)

    def _draw_bar(self, painter: QPainter) -> None:
        line, page, span = self.line, self.page, self.relief.span
        width = min(page.width() - 4 * line, 20 * line)
        bar = QRectF(page.center().x() - width / 2, page.bottom() - 2.1 * line, width, 0.6 * line)
        painter.drawImage(bar, image_of(np.linspace(0, 1, 256)[None]))
        for weight in ticks(span, width / (2.6 * line)):
            x = bar.left() + width * self.relief.level_of(weight)
            self._text(painter, x, bar.bottom() + 0.7 * line, f"{weight:.3g}")
        title = painter.fontMetrics().elidedText(
            f"Weight of {self.relief.name}", Qt.TextElideMode.ElideRight, int(page.width() - line)
        )
        self._text(painter, page.center().x(), page.top() + 0.8 * line, title)

    def draw_marker(self, painter: QPainter, across: float, down: float, weight: float) -> None:
        """A ring on the map, and a pin through the surface."""
        levels = np.array([0, self.relief.level_of(weight)])
        foot, head = (QPointF(*p) for p in self.project(self.relief.point(across, down, levels))[0])
        on_map = self.map.topLeft() + QPointF(across * self.map.width(), down * self.map.height())
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for colour, width in (("white", 3.5), ("#d50000", 1.5)):
            painter.setPen(QPen(QColor(colour), width))
            painter.setClipping(False)
            painter.drawEllipse(on_map, 4, 4)
            painter.setClipRect(self.surface)
            painter.drawLine(foot, head)
            painter.drawEllipse(head, 4, 4)
