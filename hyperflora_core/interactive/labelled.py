"""The pixels under each label. A label that has not changed is not read again."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from scipy import sparse

from ..feedback import Feedback
from ..io.cube import Cube
from ..io.grid import apply
from ..io.labels import LABEL_TILE, at_least_a_pixel
from ..io.scene import Part, build_scenes, common_bands
from ..io.vectors import burn
from ..tiling import Tile, cut
from .images import cube_of

PIXELS_PER_LABEL = 100
LOOKED_AT_PIXELS = 2500  # of a shape's bounding box; a larger one is thinned
MOST_PARTS = 8

# For each image: `image`, and the lists `ids`, `classes` and `shapes` (WKB in its coordinates).
Sheets = list[dict[str, Any]]


@dataclass(frozen=True)
class Label:
    id: int
    position: int  # of its class
    place: tuple[int, int]  # shared by labels of one class that touch
    pixel_count: int
    spectra: np.ndarray  # (pixels, bands) of some of them, in the units that training would use


def shapes_in_pixels(cube: Cube, shapes: list[np.ndarray]) -> np.ndarray:
    parsed = shapely.from_wkb([wkb.tobytes() for wkb in shapes], on_invalid="fix")
    moved = shapely.transform(parsed, lambda points: apply(~cube.grid.drawn_transform, points))
    return shapely.make_valid(moved, method="structure")


@functools.lru_cache(maxsize=4)
def conformed(*cubes: Cube) -> list[Part]:
    bands, radiometry = common_bands(cubes)
    return [build_scenes([cube], bands, radiometry, Feedback())[0].parts[0] for cube in cubes]


def read_labels(sheets: Sheets) -> tuple[list[Part], list[Label]]:
    """Each image's bands and scale, and the labels that have pixels."""
    parts, labels = conformed(*(cube_of(sheet["image"]) for sheet in sheets)), []
    for index, (sheet, part) in enumerate(zip(sheets, parts)):
        if not sheet["ids"]:
            continue
        shapes = np.array(list(map(at_least_a_pixel, shapes_in_pixels(part.cube, sheet["shapes"]))))
        classes, tree = np.array(sheet["classes"]), shapely.STRtree(shapes)
        rivals: list[list[bytes]] = [[] for _ in shapes]
        own, other = tree.query(shapes, "intersects")
        # As in training, a pixel counts once, and not at all if two classes claim it.
        for one, two in zip(own, other):
            if two > one or classes[one] != classes[two]:
                rivals[one].append(shapes[two].wkb)
        own, other = tree.query(shapes, "dwithin", 0.5)
        alike = classes[own] == classes[other]
        graph = sparse.coo_array(
            (np.ones(alike.sum()), (own[alike], other[alike])), (len(shapes),) * 2
        )
        places = sparse.csgraph.connected_components(graph, directed=False)[1]
        for row, shape in enumerate(shapes):
            count, stored = _pixels_under(part.cube, shape.wkb, tuple(sorted(rivals[row])))
            spectra = stored[:, part.bands] * np.float32(part.scale)
            spectra = spectra[np.isfinite(spectra).all(axis=1)]
            if len(spectra):
                place = index, int(places[row])
                labels.append(Label(sheet["ids"][row], int(classes[row]), place, count, spectra))
    return parts, labels


@functools.lru_cache(maxsize=5000)
def _pixels_under(cube: Cube, wkb: bytes, rivals: tuple[bytes, ...]) -> tuple[int, np.ndarray]:
    """How many have data, and some of them as (pixels, bands)."""
    shapes = shapely.from_wkb([wkb, *rivals])

    def covered(tile: Tile, step: int = 1) -> np.ndarray:
        shift = step // 2 + 0.5 - step / 2  # from the middle of a square to the pixel read for it
        scaled = shapely.transform(shapes, lambda points: (points - shift) / step)
        return burn(scaled, range(len(scaled)), tile) == 0

    count = sum(int(covered(tile).sum()) for tile in _tiles_under(shapes[0], cube))
    pieces = sorted(shapely.get_parts(shapes[0]), key=lambda piece: -piece.area)[:MOST_PARTS]
    found = [np.empty((0, cube.count), np.float32)]
    for box in filter(None, (_box(piece, cube.grid.whole) for piece in pieces if count)):
        step = math.ceil(math.sqrt(box.height * box.width / LOOKED_AT_PIXELS))
        # A thin shape may slip between the pixels that are looked at.
        for trial in dict.fromkeys((step, -(-step // 3))):
            thin = cube.thinned(trial)
            corners = np.array(box.window).T[:, ::-1] / trial
            cells = Tile.around(corners).overlap(thin.grid.whole)
            if cells and (inside := covered(cells, trial)).any():
                found.append(thin.read_values(cells, np.arange(cube.count))[:, inside].T)
                break
    spectra = np.concatenate(found)
    valid = np.isfinite(spectra[:, ~cube.unreliable_bands]).all(axis=1)
    chosen = np.random.default_rng(0).permutation(np.flatnonzero(valid))[:PIXELS_PER_LABEL]
    return round(count * valid.mean()) if len(spectra) else 0, spectra[chosen]


def _box(shape: shapely.Geometry, whole: Tile) -> Tile | None:
    if shape.is_empty:
        return None
    left, top, right, bottom = np.floor(np.clip(shape.bounds, -1, 2**31)).astype(int).tolist()
    return Tile(top, left, bottom - top + 1, right - left + 1).overlap(whole)


def _tiles_under(shape: shapely.Geometry, cube: Cube) -> list[Tile]:
    box = _box(shape, cube.grid.whole)
    return [t.moved(box.row, box.column) for t in cut(box[2:], LABEL_TILE)] if box else []
