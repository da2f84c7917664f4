"""The plot widget: a chart that zooms, pans, reads values out and saves itself."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from qgis.PyQt.QtCore import QIODevice, QLineF, QPointF, QRectF, QSaveFile, QSize, Qt, pyqtSignal
from qgis.PyQt.QtGui import (
    QColor,
    QFontMetrics,
    QImage,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPixmap,
    QWheelEvent,
)
from qgis.PyQt.QtSvg import QSvgGenerator
from qgis.PyQt.QtWidgets import QApplication, QLabel

from ..hyperflora_core.errors import UserError
from .chart import Chart, Line, Range, Shade, faded, tick_step
from .widgets import delayed

EXPORT_SIZE = (720, 440)
PNG_SCALE = 3


def _scaled(span: Range, around: float, factor: float) -> Range:
    low, high = (around + (end - around) * factor for end in span)
    return (low, high) if 1e-5 * max(abs(around), 1e-3) < high - low < 1e12 else span


class Plot(QLabel):
    """`lines` are drawn once and kept, so that `live` ones can follow the mouse quickly.

    Dragging pans or, while `selecting`, picks a range.
    """

    clicked = pyqtSignal(float)
    selected = pyqtSignal(float, float)
    painted = pyqtSignal()

    def __init__(self) -> None:
        super().__init__()
        self.lines: Sequence[Line] = ()
        self.live: Sequence[Line] = ()
        self.shades: Sequence[Shade] = ()
        self.titles, self.message = ("", ""), ""
        self.whole_x: Range = (0, 1)  # shown when there is no line
        self.selecting = False
        self._zoom: tuple[Range, Range | None] | None = None
        self._kept: tuple[object, QPixmap] | None = None
        self._pressed: tuple[QPointF, Chart] | None = None
        self._mouse: QPointF | None = None
        self._dragged = False
        self._click = delayed(self, 0, lambda: self.clicked.emit(self._clicked_at))
        self.setMouseTracking(True)
        self.setMinimumSize(200, 150)

    def sizeHint(self) -> QSize:
        return QSize(480, 240)

    @property
    def ink(self) -> QColor:
        """QGIS's themes give a text colour to labels, which is why this is one."""
        return self.palette().windowText().color()

    def show_all(self) -> None:
        self._zoom = None
        self.update()

    def fit_height(self) -> None:
        self._zoom = self._zoom and (self._zoom[0], None)

    def _ranges(self) -> tuple[Range, Range]:
        lines = [*self.lines, *self.live]
        xs = np.concatenate([line.x[np.isfinite(line.y)] for line in lines] or [[]])
        whole = np.r_[xs, self.whole_x] if self.shades or not len(xs) else xs
        x, y = self._zoom or ((whole.min(), max(whole.max(), whole.min() + 1)), None)
        if y:
            return x, y
        heights = [
            (line.y + sign * (0 if line.spread is None else line.spread))[
                (line.x >= x[0]) & (line.x <= x[1])
            ]
            for line in lines
            for sign in (-1, 1)
        ]
        ys = np.concatenate(heights or [[]])
        ys = ys[np.isfinite(ys)].astype(float)
        if not len(ys):
            return x, (0, 1)
        low = ys.min() if self._zoom else min(ys.min(), 0)
        span = low, max(ys.max(), low + 1e-6 * max(abs(low), 1))
        # Round limits keep the axis still while the mouse moves over the map.
        step = tick_step(span, 10)
        return x, (math.floor(span[0] / step) * step, math.ceil(span[1] / step + 0.1) * step)

    def chart(self) -> Chart:
        colours = QColor("#202020" if self.ink.lightnessF() > 0.5 else "white"), self.ink
        return Chart(
            QRectF(self.rect()), self.fontMetrics(), *self._ranges(), self.titles, *colours
        )

    def _draw(self, painter: QPainter, chart: Chart, lines: Sequence[Line], page: QRectF) -> None:
        chart.draw_grid(painter)
        for shade in self.shades:
            chart.draw_shade(painter, shade)
        for line in lines:
            chart.draw_line(painter, line)
        chart.draw_axes(painter, page)

    def paintEvent(self, event: QPaintEvent) -> None:
        chart, ratio = self.chart(), self.devicePixelRatioF()
        look = (chart, ratio, tuple(self.lines), tuple(self.shades))
        if self._kept is None or self._kept[0] != look:
            self._kept = look, QPixmap(self.size() * ratio)
            self._kept[1].fill(chart.paper)
            self._kept[1].setDevicePixelRatio(ratio)
            with QPainter(self._kept[1]) as painter:
                painter.setFont(self.font())
                self._draw(painter, chart, self.lines, chart.frame)
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._kept[1])
            for line in self.live:
                chart.draw_line(painter, line)
            if not (self.lines or self.live):
                painter.setPen(chart.ink)
                flags = int(Qt.AlignmentFlag.AlignCenter) | int(Qt.TextFlag.TextWordWrap)
                painter.drawText(chart.area.adjusted(12, 0, -12, 0), flags, self.message)
            if self._mouse is not None and self._pressed and self.selecting:
                span = sorted(chart.values_at(p)[0] for p in (self._pressed[0], self._mouse))
                chart.draw_shade(painter, Shade("", chart.ink.name(), ((span[0], span[1]),)))
            if self._mouse is not None and chart.area.contains(self._mouse):
                self._draw_readout(painter, chart, self._mouse)
        self.painted.emit()

    def readout(self, x: float) -> list[tuple[Line, float]]:
        values = ((line, line.value_at(x)) for line in (*self.live, *self.lines))
        return [(line, value) for line, value in values if value is not None]

    def _draw_readout(self, painter: QPainter, chart: Chart, mouse: QPointF) -> None:
        x, area, height = chart.values_at(mouse)[0], chart.area, chart.metrics.height()
        values = self.readout(x)[: max(int(area.height() / height) - 2, 1)]
        if values:
            x = values[0][0].x[np.abs(values[0][0].x - x).argmin()]
        painter.setPen(faded(chart.ink, 130))
        painter.drawLine(QLineF(chart.across(x), area.top(), chart.across(x), area.bottom()))
        room, elide = int(area.width() * 0.45), Qt.TextElideMode.ElideRight
        entries = [
            (line, chart.metrics.elidedText(f"{y:.4g}  {line.name}", elide, room))
            for line, y in values
        ]
        heading = f"{x:.1f} nm" if "nm" in self.titles[0] else f"{self.titles[0]} {x:.0f}"
        width = chart.key_width([heading, *(text for _, text in entries)]) + 8
        left = area.left() + 4 if mouse.x() > area.center().x() else area.right() - width - 4
        box = QRectF(left, area.top() + 4, width, height * (len(entries) + 1) + 4)
        painter.fillRect(box, faded(chart.paper, 225))
        painter.setPen(chart.ink)
        painter.drawText(box.topLeft() + QPointF(4, chart.metrics.ascent() + 1), heading)
        chart.draw_key(painter, box.topLeft() + QPointF(4, height + 2), entries)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._pressed, self._dragged = (QPointF(event.pos()), self.chart()), False

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._mouse = QPointF(event.pos())
        if self._pressed:
            start, chart = self._pressed
            self._dragged |= (self._mouse - start).manhattanLength() > 3
            if self._dragged and not self.selecting:
                dx, dy = np.subtract(chart.values_at(start), chart.values_at(self._mouse))
                self._zoom = (chart.x[0] + dx, chart.x[1] + dx), (chart.y[0] + dy, chart.y[1] + dy)
        self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)
        pressed, self._pressed = self._pressed, None
        if pressed is None:
            return
        start, chart = pressed
        if self.selecting:
            self.selected.emit(*sorted(chart.values_at(p)[0] for p in (start, self._mouse)))
        elif not self._dragged and chart.area.contains(start):
            # It may yet turn out to be half of a double click.
            self._clicked_at = chart.values_at(start)[0]
            self._click.start(min(QApplication.doubleClickInterval(), 250))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self._click.stop()
        self.show_all()

    def leaveEvent(self, event: object) -> None:
        self._mouse = None
        self.update()

    def wheelEvent(self, event: QWheelEvent) -> None:
        """Zooms along x and lets y follow; with Ctrl, along y."""
        chart, factor = self.chart(), 0.8 ** (event.angleDelta().y() / 120)
        x, y = chart.values_at(event.position())
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self._zoom = chart.x, _scaled(chart.y, y, factor)
        else:
            self._zoom = _scaled(chart.x, x, factor), None
        self.update()

    def save(self, path: Path) -> None:
        """As PNG or SVG, in black on white and with a key."""
        font = self.font()
        font.setPixelSize(13)
        drawn: list[Line | Shade] = [*self.lines, *self.shades]
        entries = [(item, item.name) for item in drawn]
        chart = replace(
            self.chart(),
            frame=QRectF(0, 0, *EXPORT_SIZE).adjusted(8, 4, 0, -4),
            metrics=QFontMetrics(font),
            paper=QColor("white"),
            ink=QColor("black"),
        )
        key_height = chart.metrics.height() * (len(entries) + 1)
        width = EXPORT_SIZE[0] + chart.key_width([text for _, text in entries]) + 12
        page = QRectF(0, 0, math.ceil(width), max(EXPORT_SIZE[1], key_height))
        file, as_svg = QSaveFile(str(path)), path.suffix.lower() == ".svg"
        problem = UserError(f"{path} could not be written. Choose another folder.")
        if not file.open(QIODevice.OpenModeFlag.WriteOnly):
            raise problem
        if as_svg:
            device = QSvgGenerator()
            device.setOutputDevice(file)
            device.setSize(page.size().toSize())
            device.setViewBox(page)
        else:
            device = QImage(page.size().toSize() * PNG_SCALE, QImage.Format.Format_RGB32)
            device.setDevicePixelRatio(PNG_SCALE)
        with QPainter(device) as painter:
            painter.setFont(font)
            painter.fillRect(page, chart.paper)
            self._draw(painter, chart, self.lines, page)
            chart.draw_key(painter, QPointF(EXPORT_SIZE[0], chart.area.top()), entries)
        if not ((as_svg or device.save(file, "PNG")) and file.commit()):
            raise problem
