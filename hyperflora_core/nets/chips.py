"""The pieces of image around labelled pixels, packed so that any crop is one look-up."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

NOWHERE = -1  # the last entry of `Chips.pixels`, which stands for nodata


@dataclass(frozen=True)
class Chips:
    pixels: np.ndarray  # (pixels + 1, features): standardised, and 0 where there is no data
    shapes: np.ndarray  # (chips, 2)
    places: np.ndarray  # (samples, 3): chip, row and column
    denoised: np.ndarray | None = None  # like `pixels`
    # The features of a black pixel, with NaN for those that brightness does not scale.
    black: np.ndarray | None = None

    @staticmethod
    def packed(images: Sequence[np.ndarray]) -> np.ndarray:
        """`pixels` from images of (rows, columns, features)."""
        flat = [image.reshape(-1, image.shape[2]) for image in images]
        return np.concatenate([*flat, np.zeros_like(flat[0][:1])], dtype=np.float32)

    @classmethod
    def of(cls, images: Sequence[np.ndarray], places: np.ndarray) -> Chips:
        return cls(cls.packed(images), np.array([image.shape[:2] for image in images]), places)

    def subset(self, keep: np.ndarray) -> Chips:
        return replace(self, places=self.places[keep])

    def locate(self, chips: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Positions in `pixels`. The arguments broadcast, and may point outside a chip."""
        heights, widths = self.shapes.T
        starts = np.cumsum(heights * widths) - heights * widths
        inside = (rows >= 0) & (rows < heights[chips]) & (columns >= 0) & (columns < widths[chips])
        return np.where(inside, starts[chips] + rows * widths[chips] + columns, NOWHERE)

    def crowding(self, side: int) -> np.ndarray:
        """How many samples lie in a square of this side around each, itself included."""
        from scipy.spatial import KDTree

        apart = self.places * (10**6, 1, 1)
        return KDTree(apart).query_ball_point(apart, side // 2, p=np.inf, return_length=True)
