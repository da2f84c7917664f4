"""Reliefs as a picture for print."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path

from qgis.PyQt.QtCore import QIODevice, QRectF, QSaveFile, QSize
from qgis.PyQt.QtGui import QColor, QFont, QImage, QPainter

from ...hyperflora_core.errors import UserError
from ..plot import PNG_SCALE
from .drawing import Camera, Figure
from .relief import Relief
from .view import RESTING_FACES

PANEL = (640, 330)


def save_picture(reliefs: Sequence[Relief], camera: Camera, font: QFont, path: Path) -> None:
    """In black on white, with a panel for each."""
    columns = math.ceil(math.sqrt(len(reliefs) / 2))
    size = QSize(columns * PANEL[0], math.ceil(len(reliefs) / columns) * PANEL[1])
    image = QImage(size * PNG_SCALE, QImage.Format.Format_RGB32)
    image.setDevicePixelRatio(PNG_SCALE)
    image.fill(QColor("white"))
    font.setPixelSize(13)
    with QPainter(image) as painter:
        painter.setFont(font)
        for index, relief in enumerate(reliefs):
            row, column = divmod(index, columns)
            page = QRectF(column * PANEL[0], row * PANEL[1], *PANEL).adjusted(8, 4, -8, -4)
            figure = Figure(relief, camera, page, painter.fontMetrics().height(), QColor("black"))
            figure.draw_behind(painter)
            figure.draw_faces(painter, RESTING_FACES)
            figure.draw_in_front(painter)
    file = QSaveFile(str(path))
    if not (
        file.open(QIODevice.OpenModeFlag.WriteOnly) and image.save(file, "PNG") and file.commit()
    ):
        raise UserError(f"{path} could not be written. Choose another folder.")
