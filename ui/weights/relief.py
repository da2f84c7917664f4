"""One member's weights, as the colours of a map and the faces of a surface."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from qgis.core import QgsStyle
from qgis.PyQt.QtGui import QBrush, QColor, QImage

from ..chart import Range, tick_step

HEIGHT = 0.55  # of the surface, where half the ground's diagonal is 1
LIGHT = np.array([-0.45, 0.45, 0.77])  # from the upper left, as on a shaded relief map


@functools.cache
def ramp() -> np.ndarray:
    """(256, 3)."""
    colours = QgsStyle.defaultStyle().colorRamp("Viridis")
    return np.array([colours.color(level / 255).getRgb()[:3] for level in range(256)])


def colours_of(levels: np.ndarray, light: np.ndarray | float = 1) -> np.ndarray:
    """Qt's ARGB for levels from 0 to 1, and transparent for NaN."""
    rgb = ramp()[(np.nan_to_num(levels).clip(0, 1) * 255).round().astype(int)]
    lit = (rgb * np.asarray(light)[..., None]).clip(0, 255).astype(np.uint32)
    argb = lit @ np.array([2**16, 2**8, 1], np.uint32) | np.uint32(0xFF000000)
    return np.where(np.isnan(levels), 0, argb).astype(np.uint32)


def image_of(levels: np.ndarray) -> QImage:
    height, width = levels.shape
    pixels = colours_of(levels).tobytes()
    return QImage(pixels, width, height, 4 * width, QImage.Format.Format_ARGB32).copy()


def round_span(low: float, high: float) -> Range:
    """Round limits around some weights, even if they are all the same."""
    step = tick_step((low, max(high, low + 0.01)), 5)
    start = min(math.floor(low / step + 1e-4) * step, 1 - step)
    return start, max(math.ceil(high / step - 1e-4) * step, start + step)


def _mean(total: np.ndarray, count: np.ndarray) -> np.ndarray:
    return total / np.where(count > 0, count, np.nan)


def _around(grid: np.ndarray) -> np.ndarray:
    """The four corners of each cell of a grid of corners, clockwise along a new third axis."""
    return np.stack([grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]], 2)


class Mesh(NamedTuple):
    corners: np.ndarray  # (faces, 4, 3): east, north and up
    brushes: list[QBrush]


@dataclass(eq=False)
class Relief:
    name: str
    weights: np.ndarray
    span: Range
    site: dict[str, Any]  # the engine's `size`, `unit` and `north`

    def __post_init__(self) -> None:
        self.half = np.array(self.site["size"]) / math.hypot(*self.site["size"])
        self._meshes: dict[int, Mesh] = {}

    @functools.cached_property
    def levels(self) -> np.ndarray:
        return self.level_of(self.weights)

    @functools.cached_property
    def image(self) -> QImage:
        return image_of(self.levels)

    def level_of(self, weight: Any) -> Any:
        return (weight - self.span[0]) / (self.span[1] - self.span[0])

    def point(self, across: Any, down: Any, level: Any) -> np.ndarray:
        """In space, from shares of the map's width and height."""
        east, north = (2 * across - 1) * self.half[0], (1 - 2 * down) * self.half[1]
        return np.stack(np.broadcast_arrays(east, north, HEIGHT * level), -1)

    def mesh(self, most_faces: int) -> Mesh:
        if most_faces not in self._meshes:
            self._meshes[most_faces] = self._build(most_faces)
        return self._meshes[most_faces]

    def _build(self, most_faces: int) -> Mesh:
        height, width = self.levels.shape
        step = math.ceil(math.sqrt(height * width / most_faces))
        edges = [np.r_[0:side:step, side] for side in (height, width)]
        sums = np.array([np.nan_to_num(self.levels), np.isfinite(self.levels)], float)
        for axis, starts in enumerate(edges, 1):
            sums = np.add.reduceat(sums, starts[:-1], axis)
        faces = _mean(*sums)
        # A corner is as high as the faces that meet there, so holes leave clean rims.
        meeting = _around(np.pad(faces, 1, constant_values=np.nan))
        heights = _mean(np.nansum(meeting, 2), np.isfinite(meeting).sum(2))
        known = np.isfinite(faces)
        corners = _around(self.point(edges[1] / width, edges[0][:, None] / height, heights))[known]
        normals = np.cross(corners[:, 3] - corners[:, 1], corners[:, 2] - corners[:, 0])
        light = 0.75 + 0.33 * (normals @ LIGHT) / np.linalg.norm(normals, axis=1)
        return Mesh(corners, [QBrush(QColor(c)) for c in colours_of(faces[known], light).tolist()])
