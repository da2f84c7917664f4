"""Spectra drawn anew from the statistics of their class, for a Monte Carlo test."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..tiling import Tile

DRAWS = 4096  # for each class; drawing every pixel afresh would take longer than classifying it


def scattered(tile: Tile, key: int) -> np.ndarray:
    """A random 32-bit number for each pixel, which depends on its place and not on the tile."""
    rows, columns = np.indices((tile.height, tile.width), np.int64)
    mixed = (((rows + tile.row) << 32) + columns + tile.column).view(np.uint64)
    mixed += np.random.SeedSequence(key).generate_state(1, np.uint64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):  # SplitMix64
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    return (mixed >> np.uint64(32)).astype(np.int64)


@dataclass(frozen=True)
class Perturbation:
    """Keeps part of a pixel's departure from its class mean, and draws the rest.

    So a class keeps its mean and spread at any strength. At 1 nothing of the pixel remains.
    """

    kept: float
    drawn: np.ndarray  # (bands, classes x draws): all that is added to the kept part

    @classmethod
    def fit(
        cls, spectra: Sequence[np.ndarray], strength: float, correlated: bool, seed: int
    ) -> Perturbation:
        """`spectra` is (pixels, bands) for each class; a class may have none."""
        rng, kept, pools = np.random.default_rng(seed), (1 - strength**2) ** 0.5, []
        for own in spectra:
            mean = own.sum(axis=0, dtype=float) / max(len(own), 1)
            covariance = (own - mean).T @ (own - mean) / max(len(own) - 1, 1)
            strengths, axes = np.linalg.eigh(
                covariance if correlated else np.diag(np.diag(covariance))
            )
            noise = (
                rng.standard_normal((DRAWS, len(mean))) * np.sqrt(strengths.clip(min=0)) @ axes.T
            )
            pools.append((1 - kept) * mean + strength * noise)
        return cls(kept, np.concatenate(pools).T.astype(np.float32, order="C"))

    def apply(self, values: np.ndarray, classes: np.ndarray, tile: Tile, key: int) -> np.ndarray:
        """`values` is (bands, rows, columns) and `classes` is -1 where there is no data."""
        changed = self.drawn.take(
            classes.astype(int) * DRAWS + scattered(tile, key) % DRAWS, axis=1
        )
        changed += np.float32(self.kept) * values
        changed[:, classes < 0] = 0
        return changed


class Tally:
    """What became of each class, and of the accuracy, in each repeat."""

    def __init__(self, class_count: int, repeats: int) -> None:
        self.moves = np.zeros((repeats, class_count, class_count), int)  # from, to
        self.right = np.zeros(1 + repeats, int)  # the undisturbed map first
        self.labelled = 0

    def add(self, maps: np.ndarray, truth: np.ndarray | None) -> np.ndarray:
        """Count a tile's maps, and return the share of repeats in which each pixel changed."""
        valid, count = maps[0] >= 0, self.moves.shape[1]
        for moves, disturbed in zip(self.moves, maps[1:]):
            pairs = maps[0][valid].astype(int) * count + disturbed[valid]
            moves += np.bincount(pairs, minlength=count**2).reshape(count, count)
        if truth is not None:
            known = valid & (truth >= 0)
            self.right += (maps[:, known] == truth[known]).sum(axis=1)
            self.labelled += int(known.sum())
        return np.where(valid, (maps[1:] != maps[0]).mean(axis=0), np.nan).astype(np.float32)

    @property
    def pixels(self) -> int:
        return int(self.moves[0].sum())

    @property
    def agreements(self) -> np.ndarray:
        return self.moves.trace(axis1=1, axis2=2) / self.pixels

    @property
    def accuracies(self) -> np.ndarray:
        return self.right / (self.labelled or np.nan)

    def of_class(self, position: int) -> dict[str, float]:
        """The share that keeps the class, its spread, and the class that most others go to."""
        moves = self.moves[:, position]
        shares = moves / (moves[0].sum() or np.nan)
        others = np.where(np.arange(len(moves[0])) == position, 0, moves.sum(axis=0))
        return {
            "pixels": moves[0].sum(),
            "kept": shares[:, position].mean(),
            "spread": shares[:, position].std(ddof=1),
            "rival": others.argmax(),
            "lost": shares[:, others.argmax()].mean() if others.any() else 0,
        }

    def headline(self) -> dict[str, float]:
        undisturbed, disturbed = self.accuracies[0], self.accuracies[1:]
        return {
            "agreement": float(self.agreements.mean()),
            "agreement_spread": float(self.agreements.std(ddof=1)),
            "undisturbed_accuracy": float(undisturbed),
            "accuracy": float(disturbed.mean()),
            "accuracy_spread": float(disturbed.std(ddof=1)),
        }
