"""A line chart drawn with QPainter, alike on the screen, in a PNG and in an SVG."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from qgis.PyQt.QtCore import QLineF, QPointF, QRectF, Qt
from qgis.PyQt.QtGui import QColor, QFontMetrics, QPainter, QPainterPath, QPen, QPolygonF

Range = tuple[float, float]
DOTS_BELOW = 40  # points; so few are worth marking one by one


@dataclass(frozen=True, eq=False)
class Line:
    name: str
    colour: str
    x: np.ndarray
    y: np.ndarray
    runs: Sequence[slice]  # the stretches that are joined; NaN breaks them further
    spread: np.ndarray | None = None
    dashed: bool = False

    def pieces(self) -> list[slice]:
        found = []
        for run in self.runs:
            edges = np.flatnonzero(np.diff(np.r_[False, np.isfinite(self.y[run]), False]))
            found += [slice(run.start + a, run.start + b) for a, b in edges.reshape(-1, 2)]
        return found

    def value_at(self, x: float) -> float | None:
        """At the nearest point, unless that is far or missing."""
        nearest = int(np.abs(self.x - x).argmin())
        step = np.median(np.abs(np.diff(self.x))) if len(self.x) > 1 else 1
        close = abs(self.x[nearest] - x) <= step and np.isfinite(self.y[nearest])
        return float(self.y[nearest]) if close else None


@dataclass(frozen=True)
class Shade:
    name: str
    colour: str
    spans: tuple[Range, ...]


def tick_step(span: Range, most: float) -> float:
    rough = (span[1] - span[0]) / max(most, 2)
    power = 10.0 ** math.floor(math.log10(rough))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)


def ticks(span: Range, most: float) -> list[float]:
    step = tick_step(span, most)
    return [
        i * step
        for i in range(math.ceil(span[0] / step - 1e-9), math.floor(span[1] / step + 1e-9) + 1)
    ]


def readable(colour: str, paper: QColor) -> QColor:
    """The same hue, moved away from the background's lightness if it is too near."""
    own, dark = QColor(colour), paper.lightnessF() < 0.5
    level = max(own.lightnessF(), 0.55) if dark else min(own.lightnessF(), 0.55)
    return QColor.fromHslF(own.hslHueF(), own.hslSaturationF(), level)


def faded(colour: QColor, alpha: int) -> QColor:
    return QColor(colour.red(), colour.green(), colour.blue(), alpha)


@dataclass
class Chart:
    """The axes of one picture: where values lie in `frame`, and how things are drawn there."""

    frame: QRectF
    metrics: QFontMetrics
    x: Range
    y: Range
    titles: tuple[str, str]
    paper: QColor
    ink: QColor
    area: QRectF = field(init=False)

    def __post_init__(self) -> None:
        line = self.metrics.height()
        self._y_ticks = ticks(self.y, self.frame.height() / (2.2 * line) - 1)
        widest = max(
            map(self.metrics.horizontalAdvance, (f"{y:g}" for y in self._y_ticks)), default=0
        )
        self.area = self.frame.adjusted(line + widest + 10, line * 0.6, -line, -2 * line - 6)

    def across(self, x: np.ndarray | float) -> Any:
        return self.area.left() + np.subtract(x, self.x[0]) / np.ptp(self.x) * self.area.width()

    def down(self, y: np.ndarray | float) -> Any:
        return self.area.bottom() - np.subtract(y, self.y[0]) / np.ptp(self.y) * self.area.height()

    def values_at(self, point: QPointF) -> tuple[float, float]:
        return (
            self.x[0] + (point.x() - self.area.left()) / self.area.width() * np.ptp(self.x),
            self.y[0] + (self.area.bottom() - point.y()) / self.area.height() * np.ptp(self.y),
        )

    def _text(self, painter: QPainter, x: float, y: float, text: str, anchor: float) -> None:
        """Centred on y; `anchor` is the share of its width that lies left of x."""
        left = x - anchor * self.metrics.horizontalAdvance(text)
        painter.setPen(self.ink)
        painter.drawText(QPointF(left, y + self.metrics.capHeight() / 2), text)

    def _x_ticks(self) -> list[float]:
        return ticks(self.x, self.area.width() / self.metrics.horizontalAdvance("0000000"))

    def draw_grid(self, painter: QPainter) -> None:
        area = self.area
        painter.fillRect(area, self.paper)
        painter.setPen(faded(self.ink, 28))
        for x in self._x_ticks():
            painter.drawLine(QLineF(self.across(x), area.top(), self.across(x), area.bottom()))
        for y in self._y_ticks:
            painter.drawLine(QLineF(area.left(), self.down(y), area.right(), self.down(y)))

    def draw_axes(self, painter: QPainter, page: QRectF) -> None:
        """Drawn last, over all that sticks out of the area, since Qt 5 does not clip in SVG."""
        area, line = self.area, self.metrics.height()
        margins = QPainterPath()
        margins.addRect(page)
        margins.addRect(area)
        painter.fillPath(margins, self.paper)
        painter.setPen(faded(self.ink, 120))
        painter.drawRect(area)
        for x in self._x_ticks():
            self._text(painter, self.across(x), area.bottom() + 0.7 * line, f"{x:g}", 0.5)
        for y in self._y_ticks:
            self._text(painter, area.left() - 4, self.down(y), f"{y:g}", 1)
        self._text(painter, area.center().x(), area.bottom() + 1.75 * line, self.titles[0], 0.5)
        painter.save()
        painter.translate(self.frame.left() + 0.6 * line, area.center().y())
        painter.rotate(-90)
        self._text(painter, 0, 0, self.titles[1], 0.5)
        painter.restore()

    def draw_shade(self, painter: QPainter, shade: Shade) -> None:
        for span in shade.spans:
            left, right = self.across(np.array(span))
            box = QRectF(left, self.area.top(), max(right - left, 1.5), self.area.height())
            painter.fillRect(box.intersected(self.area), faded(QColor(shade.colour), 60))

    def _points(self, x: np.ndarray, y: np.ndarray) -> QPolygonF:
        return QPolygonF(
            list(map(QPointF, self.across(x).tolist(), self.down(y).clip(-1e5, 1e5).tolist()))
        )

    def _pen(self, line: Line) -> QPen:
        style = Qt.PenStyle.DashLine if line.dashed else Qt.PenStyle.SolidLine
        return QPen(readable(line.colour, self.paper), 1.5, style)

    def draw_line(self, painter: QPainter, line: Line) -> None:
        pen = self._pen(line)
        painter.save()
        painter.setClipRect(self.area)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for piece in line.pieces():
            x, y = line.x[piece], line.y[piece]
            if line.spread is not None:
                rims = np.r_[y - line.spread[piece], (y + line.spread[piece])[::-1]]
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(faded(pen.color(), 38))
                painter.drawPolygon(self._points(np.r_[x, x[::-1]], rims))
            painter.setPen(pen)
            painter.drawPolyline(self._points(x, y))
            if len(line.x) < DOTS_BELOW or len(x) == 1:
                painter.setPen(QPen(pen.color(), 4, cap=Qt.PenCapStyle.RoundCap))
                painter.drawPoints(self._points(x, y))
        painter.restore()

    def draw_key(
        self, painter: QPainter, corner: QPointF, entries: Sequence[tuple[Line | Shade, str]]
    ) -> None:
        line = self.metrics.height()
        for index, (item, text) in enumerate(entries):
            x, y = corner.x(), corner.y() + (index + 0.5) * line
            if isinstance(item, Line):
                painter.setPen(self._pen(item))
                painter.drawLine(QLineF(x, y, x + line, y))
            else:
                box = QRectF(x, y - 0.3 * line, line, 0.6 * line)
                painter.fillRect(box, faded(QColor(item.colour), 60))
            self._text(painter, x + 1.3 * line, y, text, 0)

    def key_width(self, texts: Sequence[str]) -> float:
        return 1.3 * self.metrics.height() + max(
            map(self.metrics.horizontalAdvance, texts), default=0
        )
