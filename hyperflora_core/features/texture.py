"""Grey-level co-occurrence texture, as ENVI defines it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

MEASURES = (
    "mean",
    "variance",
    "homogeneity",
    "contrast",
    "dissimilarity",
    "entropy",
    "second_moment",
    "correlation",
)
FOUR_DIRECTIONS = ((0, 1), (-1, 1), (-1, 0), (-1, -1))  # down and right: 0, 45, 90, 135 degrees
MAX_WINDOW, MAX_LEVELS, MAX_SHIFT = 101, 256, 50


@dataclass(frozen=True)
class Texture:
    """Measures are averaged over the shifts that have a pair of pixels with data."""

    window: int = 7
    levels: int = 64
    shifts: tuple[tuple[int, int], ...] = FOUR_DIRECTIONS

    def __post_init__(self) -> None:
        # The compiled loops check no bounds.
        if not (
            self.window in range(1, MAX_WINDOW + 1, 2)
            and 2 <= self.levels <= MAX_LEVELS
            and 0 < len(self.shifts) <= 8
            and self.reach <= MAX_SHIFT
        ):
            raise ValueError("its texture settings are out of range")

    @property
    def reach(self) -> int:
        return max(max(abs(down), abs(right)) for down, right in self.shifts)

    @property
    def halo(self) -> int:
        return self.window // 2 + self.reach

    def _grey(self, band: np.ndarray, valid: np.ndarray, limits: tuple[float, float]) -> np.ndarray:
        from .cooccurrence import quantise

        grey = np.empty(band.shape, np.int16)
        plain = np.ascontiguousarray(band, np.float32), np.ascontiguousarray(valid)
        quantise(*plain, *limits, self.levels, grey)
        return grey

    def moving(
        self,
        band: np.ndarray,
        valid: np.ndarray,
        limits: tuple[float, float],
        out: np.ndarray | None = None,
    ) -> np.ndarray:
        """(8, rows, columns) from a band with a halo; NaN without data or without any pair."""
        from .cooccurrence import in_windows

        if out is None:
            out = np.empty((len(MEASURES), *(n - 2 * self.halo for n in band.shape)), np.float32)
        grey = self._grey(band, valid, limits)
        in_windows(grey, self.levels, self.window, self.halo, np.array(self.shifts, np.int64), out)
        return out

    def count_pairs(
        self, band: np.ndarray, valid: np.ndarray, limits: tuple[float, float], counts: np.ndarray
    ) -> None:
        """Add to (shifts, levels, levels) the pairs that start inside a halo of `reach`."""
        from .cooccurrence import add_pairs

        grey = self._grey(band, valid, limits)
        add_pairs(grey, self.reach, np.array(self.shifts, np.int64), counts)

    @staticmethod
    def of_counts(counts: np.ndarray) -> np.ndarray:
        """The eight measures of a whole region."""
        from .cooccurrence import of_matrices

        out = np.empty((len(MEASURES), 1), np.float32)
        of_matrices(counts, out)
        return out[:, 0]
