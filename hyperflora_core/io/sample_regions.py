"""Which pixels make up each sample: those under a shape, or a whole image."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np
import shapely

from ..errors import UserError, listing
from ..features.regions import Measured, RegionFeatures
from ..feedback import Feedback
from ..parallel import map_threads
from ..tiling import Tile, cut
from . import envi
from .labels import at_least_a_pixel
from .pairing import image_named
from .scene import Scene
from .tables import is_blank
from .vectors import Layer, burn

IMAGE_FIELDS = ("image", "file", "filename", "file_name", "file name", "image_name", "scan", "path")
TILE_VALUES = 2**22
NEIGHBOURHOOD = 64  # pixels

Pixels = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Region:
    row: int  # of the samples' table
    scene: Scene
    shape: shapely.Geometry | None = None  # in pixels; None is the whole scene

    @cached_property
    def area(self) -> Tile:
        whole = self.scene.grid.whole
        return whole if self.shape is None else _pixels_around(self.shape).overlap(whole) or whole

    @property
    def image(self) -> str:
        """In a mosaic, the one that holds most of the region."""
        shared = ((self.area.overlap(part.place), part.cube.name) for part in self.scene.parts)
        return max((tile.height * tile.width if tile else 0, name) for tile, name in shared)[1]

    def tiles(self, halo: int, read: Callable[[Tile], Pixels]) -> Iterator[Pixels]:
        """Values with a halo, and the mask of the region's pixels that have data."""
        area, part = self.area, self.scene.parts[0]
        pixels = TILE_VALUES // len(part.bands)
        size = (max(pixels // area.width, 8), area.width)
        if part.cube.block[1] < part.cube.grid.width:
            size = (max(int(pixels**0.5), min(part.cube.block[0], 256)),) * 2
        for piece in cut((area.height, area.width), size):
            tile = piece.moved(area.row, area.column).grown(halo)
            inside = np.True_ if self.shape is None else burn([self.shape], [0], tile) == 0
            if inside.any():
                values, valid = read(tile)
                yield values, valid & inside


def measure(
    regions: Sequence[Region], features: RegionFeatures, feedback: Feedback
) -> Iterator[tuple[Region, Measured]]:
    """Small regions that lie close together share one read, since each costs whole blocks."""
    batches: dict[object, list[Region]] = {}
    for number, region in enumerate(regions):
        row, column, *sides = region.area
        cell = id(region.scene), row // NEIGHBOURHOOD, column // NEIGHBOURHOOD
        batches.setdefault(cell if max(sides) <= NEIGHBOURHOOD else number, []).append(region)

    def work(batch: list[Region]) -> list[tuple[Region, Measured]]:
        read = batch[0].scene.read if len(batch) == 1 else _read_once(batch, features.halo)
        return [(region, features.of(region.tiles(features.halo, read))) for region in batch]

    return chain.from_iterable(map_threads(work, list(batches.values()), feedback))


def _read_once(regions: Sequence[Region], halo: int) -> Callable[[Tile], Pixels]:
    corners = np.hstack([region.area.window for region in regions]).T[:, ::-1]
    held = Tile.around(corners).grown(halo)
    values, valid = regions[0].scene.read(held)

    def read(tile: Tile) -> Pixels:
        where = tile.within(held).slices
        return values[(..., *where)], valid[where]

    return read


def _pixels_around(shape: shapely.Geometry) -> Tile:
    left, top, right, bottom = np.floor(shape.bounds).astype(int).tolist()
    return Tile(top, left, bottom - top + 1, right - left + 1)


def images_in(folder: Path) -> list[Path]:
    """GeoTIFF, VRT and ENVI images, in subfolders too."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    headers = {path.with_suffix("") for path in files if path.suffix.lower() == ".hdr"}
    return [
        path
        for path in files
        if not any(part.startswith(".") for part in path.relative_to(folder).parts)
        and (
            path.suffix.lower() in (".tif", ".tiff", ".vrt")
            or (
                path.suffix.lower() in envi.BINARY_SUFFIXES
                and headers & {path, path.with_suffix("")}
            )
        )
    ]


def named_images(
    table: Layer, field: str, paths: Sequence[Path], folder: Path, feedback: Feedback
) -> list[Path | None]:
    """The image that each row names."""
    names = ["" if is_blank(cell) else str(cell) for cell in table.columns[field].tolist()]
    found = {name: image_named(name, paths, folder) for name in dict.fromkeys(names)}
    if not any(found.values()):
        raise UserError(
            f"The field {field!r} of {table.name} ({listing(found, 3)}) names none of the images "
            f"({listing((path.name for path in paths), 3)}). Give it their file names."
        )
    if missing := [name for name, path in found.items() if name and not path]:
        feedback.warn(f"{table.name} names images that were not found: {listing(missing)}.")
    return [found[name] for name in names]


def regions_under(
    layer: Layer, scenes: Sequence[Scene], radius: float, images: Sequence[Path | None] | None
) -> Iterator[Region]:
    """A shape goes to the image that it names in `images`, or else to each that it lies on."""
    if images is None and len(scenes) > 1 and not all(scene.grid.located for scene in scenes):
        raise UserError(
            "Without georeferencing it is unclear which image each shape belongs to. Add a text "
            f"field 'image' to {layer.name}, with the file name."
        )
    for scene in scenes:
        frame = shapely.box(0, 0, scene.grid.width, scene.grid.height)
        for row, shape in enumerate(layer.in_pixels(scene.grid)):
            named = images[row] if images else None
            placed = named in scene.paths if named else scene.grid.located or len(scenes) == 1
            if not placed or shape is None or shape.is_empty:
                continue
            area = shape if shape.area else _buffered(shape, radius, scene.grid.pixel_metres)
            if area.intersects(frame):
                yield Region(row, scene, at_least_a_pixel(area.intersection(frame)))


def _buffered(
    shape: shapely.Geometry, radius: float, pixel_metres: tuple[float, float] | None
) -> shapely.Geometry:
    if not radius:
        return shape
    sides = np.array(pixel_metres or (1, 1))[::-1]
    on_the_ground = shapely.transform(shape, lambda points: points * sides).buffer(radius, 64)
    return shapely.transform(on_the_ground, lambda points: points / sides)
