"""Cubes made comparable: the same bands, in the same units, with tiles joined into scenes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..errors import UserError, listing
from ..features.feature_set import FeatureSet
from ..feedback import Feedback
from ..spectra.bands import BandSet
from ..spectra.scale import Radiometry
from ..tiling import Tile, Tiling
from .cube import Cube
from .grid import Grid

# Images far apart would make a mosaic of almost nothing but nodata.
SPARSE_MOSAIC_PIXELS = 10**8


@dataclass(frozen=True)
class Part:
    cube: Cube
    bands: np.ndarray
    scale: float
    place: Tile


@dataclass(frozen=True)
class Scene:
    """One cube, or several that lie side by side on one grid."""

    grid: Grid
    parts: list[Part]
    features: FeatureSet | None = None

    @property
    def layer_count(self) -> int:
        return len(self.parts[0].bands) + len(self.features or ())

    @property
    def feature_halo(self) -> int:
        return self.features.halo if self.features and len(self.features) else 0

    @property
    def name(self) -> str:
        return listing((part.cube.name for part in self.parts), 2)

    @property
    def paths(self) -> list[Path]:
        return [part.cube.path for part in self.parts]

    def read(self, tile: Tile) -> tuple[np.ndarray, np.ndarray]:
        """Reflectance (bands, rows, columns) and its valid pixels. The tile may stick out."""
        values = np.zeros((len(self.parts[0].bands), tile.height, tile.width), np.float32)
        valid = np.zeros((tile.height, tile.width), bool)
        for part in self.parts:
            if shared := tile.overlap(part.place):
                target = shared.within(tile).slices
                _, valid[target] = part.cube.read(
                    shared.within(part.place), part.bands, part.scale, values[(..., *target)]
                )
        return values, valid

    def layers(self, tile: Tile) -> tuple[np.ndarray, np.ndarray]:
        """As `read`, with the features' indices, moments and texture after the bands."""
        return self.with_features(*self.read(tile.grown(self.feature_halo)))

    def with_features(self, values: np.ndarray, valid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The layers inside the features' halo."""
        if self.features is None or not len(self.features):
            return values, valid
        inside = Tile(0, 0, *valid.shape).grown(-self.feature_halo).slices
        extras = self.features.compute(values, valid)
        extras *= valid[inside]
        return np.concatenate([values[(..., *inside)], extras]), valid[inside]

    def covers(self, tile: Tile) -> np.ndarray:
        covered = np.zeros((tile.height, tile.width), bool)
        for part in self.parts:
            if shared := tile.overlap(part.place):
                covered[shared.within(tile).slices] = True
        return covered

    def tiling(self, extra_layers: int = 0, halo: int = 0) -> Tiling:
        """`extra_layers` is how many float32 layers the work holds beside the scene's own."""
        first = self.parts[0]
        if self.features is not None and len(self.features):
            extra_layers += self.layer_count + len(self.features)
            halo += self.features.halo
        pixel_bytes = len(first.bands) * (4 + first.cube.dtype.itemsize) + 4 * extra_layers
        plan = Tiling.plan(self.grid.shape, first.cube.block, pixel_bytes, halo)
        needed = [tile for tile in plan.tiles if any(tile.overlap(p.place) for p in self.parts)]
        return replace(plan, tiles=needed)


def common_bands(cubes: Sequence[Cube]) -> tuple[BandSet, Radiometry]:
    """The bands that are good in every cube, and their common units."""
    first = next((cube for cube in cubes if len(cube.sample.pixels)), None)
    if first is None:
        raise UserError(f"{cubes[0].name} holds only nodata or zeros. Choose another image.")
    bands = first.every_band.subset(~first.unreliable_bands)
    for cube in cubes:
        if len(bands):
            positions = bands.locate(cube.wavelengths, cube.count, cube.name, first.name)
            bands = bands.subset(~cube.unreliable_bands[positions])
    owns = [bands.locate(c.wavelengths, c.count, c.name) for c in cubes] if len(bands) else []
    images = [(c.sample_pixels(own), c.declared_scale) for c, own in zip(cubes, owns)]
    images = [image for image in images if image[0].size]
    if not images:
        raise UserError(
            "No band has data in all of the images. Check their bad-band lists and nodata values."
        )
    return bands, Radiometry.of(images)


def build_scenes(
    cubes: Sequence[Cube], bands: BandSet, radiometry: Radiometry, feedback: Feedback
) -> list[Scene]:
    """One scene if the cubes are tiles of a mosaic, otherwise one for each cube."""
    parts = [_conform(cube, bands, radiometry, feedback) for cube in cubes]
    mosaic = _mosaic(parts) if len(parts) > 1 else None
    return [mosaic] if mosaic else [Scene(part.cube.grid, [part]) for part in parts]


def _conform(cube: Cube, bands: BandSet, radiometry: Radiometry, feedback: Feedback) -> Part:
    positions = bands.locate(cube.wavelengths, cube.count, cube.name)
    if (cube.wavelengths is None) != (bands.wavelengths is None):
        feedback.warn(
            f"Only one of {cube.name} and the training images states wavelengths, so their "
            "bands are matched by order."
        )
    bad = positions[cube.bad_bands[positions]]
    if len(bad):
        raise UserError(
            f"The model needs bands that are marked bad or hold no data in {cube.name}: "
            f"{listing(bad + 1)}. Train again with this image among the inputs, so that the "
            "model leaves them out."
        )
    scale = radiometry.scale_for(cube.sample_pixels(positions), cube.declared_scale, cube.name)
    if scale != radiometry.scale and not cube.declared_scale:
        feedback.warn(
            f"{cube.name} seems to be stored at another scale than the training images, so its "
            f"values are taken times {scale:g}."
        )
    return Part(cube, positions, scale, cube.grid.whole)


def _mosaic(parts: list[Part]) -> Scene | None:
    first = parts[0].cube.grid
    places: list[Tile] = []
    for part in parts:
        grid = part.cube.grid
        offset = grid.offset_in(first) if grid.georeferenced and first.georeferenced else None
        place = offset and Tile(*offset, *grid.shape)
        # Overlapping cubes may be two dates, and neither should hide the other.
        if not place or any(place.overlap(other) for other in places):
            return None
        places.append(place)
    top, left = min(p.row for p in places), min(p.column for p in places)
    bottom = max(p.row + p.height for p in places)
    right = max(p.column + p.width for p in places)
    whole = Tile(top, left, bottom - top, right - left)
    covered = sum(p.height * p.width for p in places)
    if whole.height * whole.width > max(10 * covered, SPARSE_MOSAIC_PIXELS):
        return None
    placed = [replace(part, place=place.within(whole)) for part, place in zip(parts, places)]
    return Scene(first.part(whole), placed)
