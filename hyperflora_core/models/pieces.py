"""The pieces of image that hold samples. Most of a flight lies between them and is never read."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..tiling import Tile
from ..validation.samples import Imagery, Samples

CELL = 160  # pixels; the samples of one cell are read together


@dataclass(frozen=True)
class Piece:
    image: Imagery
    tile: Tile
    members: np.ndarray
    rows: np.ndarray  # of the members, inside the tile
    columns: np.ndarray

    def read(self, halo: int) -> tuple[np.ndarray, np.ndarray]:
        return self.image(self.tile.grown(halo))


def pieces_around(samples: Samples) -> list[Piece]:
    if samples.places is None:
        raise ValueError("the rows of a table have no surroundings")
    cells = np.unique(samples.places // (1, CELL, CELL), axis=0, return_inverse=True)[1].ravel()
    pieces = []
    for members in np.split(cells.argsort(kind="stable"), np.bincount(cells).cumsum())[:-1]:
        scene, pixels = samples.places[members[0], 0], samples.places[members, 1:]
        corner = pixels.min(axis=0)
        tile = Tile(*corner.tolist(), *(np.ptp(pixels, axis=0) + 1).tolist())
        pieces.append(Piece(samples.images[scene], tile, members, *(pixels - corner).T))
    return pieces
