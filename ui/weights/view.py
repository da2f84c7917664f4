"""The widget in which a relief is turned and zoomed."""

from __future__ import annotations

from qgis.PyQt.QtCore import QPointF, QRectF, Qt, pyqtSignal
from qgis.PyQt.QtGui import QImage, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QWheelEvent
from qgis.PyQt.QtWidgets import QLabel

from ..widgets import delayed
from .drawing import Camera, Figure
from .relief import Relief

MOVING_FACES, RESTING_FACES = 2500, 12_000
DEGREES_PER_PIXEL = 0.5
ARROWS = {
    Qt.Key.Key_Left: (-10, 0),
    Qt.Key.Key_Right: (10, 0),
    Qt.Key.Key_Up: (0, -5),
    Qt.Key.Key_Down: (0, 5),
}


class ReliefView(QLabel):
    """While it moves the surface is coarser. At rest it is drawn once, finely, and kept."""

    painted = pyqtSignal()

    def __init__(self) -> None:
        super().__init__()
        self.relief: Relief | None = None
        self.camera = Camera()
        self.marker: tuple[float, ...] | None = None  # across, down and weight
        self._mouse: QPointF | None = None
        self._kept: tuple[object, QImage] | None = None
        self._settling = delayed(self, 200, self.update)
        self.setMinimumSize(220, 150)
        self.setWordWrap(True)
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.setMargin(12)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)

    def show_relief(self, relief: Relief | None, message: str = "") -> None:
        self.relief, self._kept = relief, None
        self.setText(message)
        self.setCursor(Qt.CursorShape.OpenHandCursor if relief else Qt.CursorShape.ArrowCursor)
        self.update()

    def look(self, camera: Camera) -> None:
        self.camera = camera
        self._settling.start()
        self.update()

    def reset(self) -> None:
        self.look(Camera())

    def figure(self, relief: Relief) -> Figure:
        ink = self.palette().color(self.foregroundRole())
        return Figure(relief, self.camera, QRectF(self.rect()), self.fontMetrics().height(), ink)

    def _fine(self, figure: Figure) -> QImage:
        """At twice the size, which smooths the edges when it is shrunk."""
        look = figure, self.devicePixelRatioF()
        if self._kept is None or self._kept[0] != look:
            ratio = max(look[1], 2)
            image = QImage(self.size() * ratio, QImage.Format.Format_ARGB32_Premultiplied)
            image.setDevicePixelRatio(ratio)
            image.fill(0)
            with QPainter(image) as painter:
                figure.draw_faces(painter, RESTING_FACES)
            self._kept = look, image
        return self._kept[1]

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if self.relief is None:
            return
        figure = self.figure(self.relief)
        with QPainter(self) as painter:
            figure.draw_behind(painter)
            if self._mouse is not None or self._settling.isActive():
                figure.draw_faces(painter, MOVING_FACES)
            else:
                painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
                painter.drawImage(0, 0, self._fine(figure))
                painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, False)
            figure.draw_in_front(painter)
            if self.marker:
                figure.draw_marker(painter, *self.marker)
        self.painted.emit()

    def resizeEvent(self, event: object) -> None:
        self._settling.start()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._mouse = QPointF(event.pos())

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._mouse is None or self.relief is None:
            return
        step, self._mouse = QPointF(event.pos()) - self._mouse, QPointF(event.pos())
        if event.buttons() == Qt.MouseButton.LeftButton:
            self.look(
                self.camera.turned(DEGREES_PER_PIXEL * step.x(), DEGREES_PER_PIXEL * step.y())
            )
        else:
            frame = self.figure(self.relief).frame
            self.look(self.camera.shifted(step.x() / frame.width(), step.y() / frame.height()))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._mouse = None
        self.update()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.reset()

    def contextMenuEvent(self, event: QMouseEvent) -> None:
        """The right button pans, so the window's menu of panels must not open."""
        event.accept()

    def wheelEvent(self, event: QWheelEvent) -> None:
        if self.relief:
            figure, where = self.figure(self.relief), event.position()
            frame = figure.frame
            off = where - frame.center() if figure.surface.contains(where) else QPointF()
            factor = 1.2 ** (event.angleDelta().y() / 120)
            self.look(self.camera.zoomed(factor, off.x() / frame.width(), off.y() / frame.height()))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in ARROWS:
            self.look(self.camera.turned(*ARROWS[event.key()]))
        else:
            super().keyPressEvent(event)
