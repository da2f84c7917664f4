"""Polygons, points and label rasters, laid on an image's pixels in one common way."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
import shapely

from ..errors import UserError, counted
from ..feedback import Feedback
from ..legend import Legend
from ..parameters import Source
from ..tiling import Tile
from .class_maps import ClassMap
from .grid import Grid
from .label_classes import class_field, read_classes
from .pairing import image_named, pair_files
from .vectors import Layer, burn, is_vector, read_layer

LABEL_TILE = (1024, 1024)
UNLABELLED = -1
DISPUTED = -2  # labelled as two classes at once


class Image(NamedTuple):
    """What labels are laid on: a grid, and the files behind it."""

    grid: Grid
    paths: Sequence[Path]


class Burned(NamedTuple):
    classes: np.ndarray  # positions in the legend, UNLABELLED or DISPUTED
    features: np.ndarray | None  # which feature covers each pixel, or -1


class PlacedLabels(Protocol):
    def burn(self, tile: Tile) -> Burned | None:
        """None if no label is near the tile."""


@dataclass(frozen=True)
class _Drawn:
    layer: Layer
    classes: np.ndarray
    first_feature: int
    folder: Path

    @property
    def images(self) -> np.ndarray | None:
        field = self.layer.find_column("image")
        return self.layer.columns[field] if field else None


class Labels:
    """`kind` is "polygons", "points" or "raster"."""

    def __init__(
        self,
        sources: Sequence[Source],
        field: str | None,
        feedback: Feedback,
        fallback_crs: str | None = None,
        zero: str = "auto",
    ) -> None:
        self._stems = [source.layer or Path(source.name).stem for source in sources]
        self._feedback = feedback
        self._drawn: list[_Drawn] = []
        self._rasters: list[tuple[ClassMap, np.ndarray]] = []
        self._pixel_size = 0.0
        self.feature_count = 0
        self.legend = Legend(())
        vectors = [is_vector(source) for source in sources]
        if any(vectors) != all(vectors):
            raise UserError("Give the labels as vector layers or as rasters, not as both.")
        for index, source in enumerate(sources):
            if vectors[index]:
                layer = read_layer(source, fallback_crs)
                layer.shapes()
                legend, classes = read_classes(layer, class_field(layer, field), source)
            else:
                raster = ClassMap(source, fallback_crs, zero)
                legend = raster.legend
            self.legend, positions = (self.legend if index else legend).joined(legend)
            lookup = np.array([*positions, UNLABELLED], np.int16)
            if vectors[index]:
                self._add_layer(layer, lookup[classes], source.folder)
            else:
                self._add_raster(raster, lookup, zero)
        shapes = [drawn.layer.shapes() for drawn in self._drawn]
        polygons = any(np.any(shapely.get_dimensions(part) > 0) for part in shapes)
        self.kind = "raster" if self._rasters else "polygons" if polygons else "points"

    def _add_layer(self, layer: Layer, classes: np.ndarray, folder: Path) -> None:
        blank = (
            (classes < 0) | shapely.is_missing(layer.shapes()) | shapely.is_empty(layer.shapes())
        )
        if blank.any():
            self._feedback.warn(
                f"Left out of {layer.name}: {counted(blank.sum(), 'feature')} without a class "
                "or a shape."
            )
        self._drawn.append(
            _Drawn(layer, np.where(blank, UNLABELLED, classes), self.feature_count, folder)
        )
        self.feature_count += len(classes)

    def _add_raster(self, raster: ClassMap, lookup: np.ndarray, zero: str) -> None:
        if zero == "auto" and (raster.zero_dropped or "0" in raster.legend.names):
            meaning = "unlabelled" if raster.zero_dropped else "a class"
            self._feedback.warn(
                f"Zero in the label raster is read as {meaning}. If that is wrong, set "
                "'Zero in a label raster' (--zero)."
            )
        self._rasters.append((raster, lookup))

    def account_for(self, pixels: int, features: int, disputed: int) -> None:
        """Say what became of the labels, given what was found on the images."""
        if not pixels:
            raise UserError(
                "No label lies on the image. Check that the two show in the same place in QGIS, "
                "that each has the right CRS (--crs for a file without one), "
                "and that any 'image' field holds the image's file name."
            )
        if disputed:
            self._feedback.warn(f"Left out: {counted(disputed, 'pixel')} labelled as two classes.")
        expected = sum(
            raster.pixel_counts.sum()
            * (size / self._pixel_size if size and self._pixel_size else 1) ** 2
            for raster, _ in self._rasters
            for size in [raster.grid.pixel_size]
        )
        if pixels + disputed < 0.9 * expected:
            self._feedback.warn(
                f"About {1 - pixels / expected:.0%} of the labels lie outside the images."
            )
        usable = sum(int((drawn.classes >= 0).sum()) for drawn in self._drawn)
        if features < usable:
            self._feedback.warn(
                f"{usable - features:,} of the {usable:,} labels add no pixel: they lie outside "
                "the images or under other labels."
            )

    def place(self, images: Sequence[Image]) -> list[PlacedLabels]:
        located = all(image.grid.located for image in images) and all(
            raster.grid.located for raster, _ in self._rasters
        )
        tagged = bool(self._drawn) and all(
            drawn.images is not None and any(drawn.images) for drawn in self._drawn
        )
        owners = None
        self._pixel_size = max(image.grid.pixel_size or 0 for image in images)
        if not located and not tagged:
            owners = pair_files(
                self._stems, [image.paths[0].stem for image in images], self._feedback
            )
        placed: list[PlacedLabels] = []
        for index, image in enumerate(images):
            own = [i for i in range(len(self._stems)) if owners is None or owners[i] == index]
            if self._rasters:
                placed.append(_PlacedRasters([self._rasters[i] for i in own], image.grid))
            else:
                layers = [self._drawn[i] for i in own]
                wanted = [_meant_for(drawn, image, images, tagged) for drawn in layers]
                placed.append(_PlacedShapes(layers, wanted, image.grid))
        return placed


def _meant_for(drawn: _Drawn, image: Image, images: Sequence[Image], tagged: bool) -> np.ndarray:
    """A feature that names an image goes to that one; any other goes where it lies."""
    if not tagged or drawn.images is None:
        return drawn.classes >= 0
    paths = [path for other in images for path in other.paths]

    def belongs(value: object) -> bool:
        if named := image_named(value or "", paths, drawn.folder):
            return named in image.paths
        return image.grid.located or (not value and len(images) == 1)

    verdicts = {value: belongs(value) for value in set(drawn.images)}
    return np.array([verdicts.get(value, False) for value in drawn.images]) & (drawn.classes >= 0)


@dataclass(frozen=True)
class _PlacedRasters:
    rasters: list[tuple[ClassMap, np.ndarray]]
    grid: Grid

    def burn(self, tile: Tile) -> Burned | None:
        classes = np.full((tile.height, tile.width), UNLABELLED, np.int16)
        for raster, lookup in self.rasters:
            new = lookup[raster.read_on(self.grid, tile)]
            agreed = np.where((classes == UNLABELLED) | (classes == new), new, DISPUTED)
            classes = np.where(new == UNLABELLED, classes, agreed)
        return Burned(classes, None) if np.any(classes != UNLABELLED) else None


class _PlacedShapes:
    def __init__(self, layers: list[_Drawn], wanted: list[np.ndarray], grid: Grid) -> None:
        rows = [
            (drawn.classes[row], drawn.first_feature + row, shape)
            for drawn, keep in zip(layers, wanted)
            for row, shape in enumerate(drawn.layer.in_pixels(grid))
            if keep[row] and not shape.is_empty
        ]
        rows.sort(key=lambda row: row[:2])
        # The trailing entries are what a pixel under no shape, numbered -1, looks up.
        self._classes = np.array([*(row[0] for row in rows), UNLABELLED], np.int16)
        self._features = np.array([*(row[1] for row in rows), -1], np.int32)
        self._tree = shapely.STRtree([at_least_a_pixel(row[2]) for row in rows])

    def burn(self, tile: Tile) -> Burned | None:
        (top, bottom), (left, right) = tile.window
        near = np.sort(self._tree.query(shapely.box(left, top, right, bottom))).tolist()
        if not near:
            return None
        # In order of class and back again: the two differ only where classes overlap.
        last, first = (
            burn(self._tree.geometries[order], order, tile) for order in (near, near[::-1])
        )
        classes = np.where(
            self._classes[last] == self._classes[first], self._classes[last], DISPUTED
        )
        return Burned(classes, self._features[last])


def at_least_a_pixel(shape: shapely.Geometry) -> shapely.Geometry:
    """A polygon that holds no pixel centre stands for the pixel that it lies in."""
    left, top, right, bottom = np.floor(shape.bounds)
    if not 0 < shape.area < 50 or (right - left + 1) * (bottom - top + 1) > 10_000:
        return shape
    x, y = np.meshgrid(np.arange(left, right + 1) + 0.5, np.arange(top, bottom + 1) + 0.5)
    return shape if shapely.contains_xy(shape, x, y).any() else shape.representative_point()
