"""A quick classification of the view, and the places where another label would help most."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from scipy import ndimage

from ..errors import UserError
from ..features.layers import Layers
from ..feedback import Feedback
from ..io.cube import Cube
from ..io.grid import apply
from ..io.vectors import burn
from ..models.classifier import Candidate, Classifier
from ..models.fitter import Fitter
from ..parallel import core_count
from ..spectra.bands import BandSet
from ..tiling import Tile, Tiling
from ..validation.samples import Samples
from .classes import pooled_spectra
from .images import spread_evenly
from .labelled import Label, Sheets, read_labels, shapes_in_pixels

MOST_PIXELS = 1_050_000  # a larger view is thinned
MOST_BANDS = 64
TRAINING_PIXELS = 6000
FOREST = {"trees": 24, "tree_depth": None, "leaf_size": 2, "split_share": None}
PLACES = 30


def preview(
    sheets: Sheets, corners: list[list[float]], feedback: Feedback | None = None
) -> dict[str, Any]:
    """`corners` bound the view, in the coordinates of the first image, which is classified.

    Labelled pixels and nodata get the class -1, and uncertainty runs from 0 to 255.
    """
    (part, *_), labels = read_labels(sheets)
    if len({label.position for label in labels}) < 2:
        raise UserError("Label two classes or more on the image, and the preview appears.")
    cube, area = _visible(part.cube, np.array(corners))
    used = spread_evenly(part.bands, MOST_BANDS)
    classifier = _train(labels, used)

    def classify(tile: Tile) -> tuple[np.ndarray, np.ndarray]:
        values, valid = cube.read(tile.moved(area.row, area.column), part.bands[used], part.scale)
        positions, shares = classifier.map(values, valid, soft=True)
        best = np.partition(np.nan_to_num(shares), -2, axis=0)[-2:]
        return positions, 1 - (best[1] - best[0])

    classes, doubt = np.empty(area[2:], np.int16), np.empty(area[2:], np.float32)
    block = (1, area.width) if cube.block[1] >= part.cube.grid.width else cube.block
    pixel_bytes = 8 * len(used) + 16 * classifier.class_count
    for tile, answer in Tiling.plan(classes.shape, block, pixel_bytes).map(classify, feedback):
        classes[tile.slices], doubt[tile.slices] = answer
    if shapes := [s for s in shapes_in_pixels(cube, sheets[0]["shapes"]) if not s.is_empty]:
        classes[burn(shapes, [0] * len(shapes), area) == 0] = -1
    doubt[classes < 0] = 0
    place = cube.grid.part(area).transform
    rim = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * (area.width, area.height)
    return {
        "classes": classes,
        "uncertainty": (255 * doubt).astype(np.uint8),
        "corners": apply(place, rim).tolist(),
        "places": apply(place, most_uncertain(doubt)[:, ::-1] + 0.5).tolist(),
    }


def _visible(cube: Cube, corners: np.ndarray) -> tuple[Cube, Tile]:
    def part_of(image: Cube) -> Tile:
        pixels = apply(~image.grid.drawn_transform, corners).clip(-1, 2**31)
        area = Tile.around(pixels).overlap(image.grid.whole)
        if area is None:
            raise UserError(f"{cube.name} is not in view. Move the map to it.")
        return area

    area = part_of(cube)
    thin = cube.thinned(math.ceil(math.sqrt(area.height * area.width / MOST_PIXELS)))
    return thin, part_of(thin)


def _train(labels: list[Label], bands: np.ndarray) -> Classifier:
    pieces = pooled_spectra(labels, TRAINING_PIXELS)
    classes = np.repeat([label.position for label in labels], list(map(len, pieces)))
    fitter = Fitter(Layers(BandSet(bands, len(bands), None)), int(classes.max()) + 1, True)
    samples = Samples.of_rows(np.concatenate(pieces)[:, bands], classes, classes)
    return fitter.fit(Candidate("extra-trees", "components", FOREST), samples, core_count())


def most_uncertain(doubt: np.ndarray) -> np.ndarray:
    """Rows and columns, well apart. Areas count, since the rim of every plant is uncertain."""
    around = ndimage.uniform_filter(doubt, max(min(doubt.shape) // 100, 2) * 2 + 1, mode="constant")
    around[doubt == 0] = 0
    apart = max(min(doubt.shape) // 12, 2)
    found: list[tuple[Any, Any]] = []
    while len(found) < PLACES and around.max() > 0.01:
        row, column = np.unravel_index(around.argmax(), around.shape)
        found.append((row, column))
        around[max(row - apart, 0) : row + apart, max(column - apart, 0) : column + apart] = 0
    return np.array(found, float).reshape(-1, 2)
