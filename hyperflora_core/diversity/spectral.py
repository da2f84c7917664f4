"""Diversity of spectra, which needs no labels."""

from __future__ import annotations

import warnings
from dataclasses import dataclass

import numpy as np

from .hill import shares_of
from .indices import diversity_indices

SPECTRAL_INDICES = (
    "spectral_shannon",
    "spectral_richness",
    "rao_q",
    "spectral_cv",
    "spectral_variance",
    "vegetation_share",
)
ROUNDS = 30


def unit_length(spectra: np.ndarray) -> np.ndarray:
    """Divides (bands, pixels) in place, so that only each spectrum's shape remains."""
    spectra /= np.sqrt(np.einsum("bp,bp->p", spectra, spectra)).clip(1e-20)
    return spectra


@dataclass(frozen=True)
class SpectralSpecies:
    """Clusters of spectra. A tally has a column for each unit, and tallies of its parts add up.

    Its rows are the pixels of each cluster, the masked pixels, and by band the sums of the
    differences from `mean` and of their squares.
    """

    mean: np.ndarray
    centres: np.ndarray  # (clusters, bands), less the mean

    @classmethod
    def fit(cls, spectra: np.ndarray, count: int, seed: int) -> SpectralSpecies:
        """By k-means on (bands, pixels), the commonest cluster first."""
        from scipy.cluster.vq import kmeans2

        mean = spectra.mean(axis=1, dtype=float).astype(np.float32)
        points = np.ascontiguousarray(spectra.T - mean)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "One of the clusters is empty")
            start = _spread_out(points, count, np.random.default_rng(seed))
            centres, labels = kmeans2(points, start, ROUNDS, minit="matrix", check_finite=False)
        sizes = np.bincount(labels)
        return cls(mean, centres[np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]])

    @property
    def tally_rows(self) -> int:
        return len(self.centres) + 1 + 2 * len(self.mean)

    def tally(
        self, spectra: np.ndarray, units: np.ndarray, masked: np.ndarray, into: np.ndarray
    ) -> np.ndarray:
        """Adds (bands, pixels), which is overwritten, and returns the pixels' clusters.

        `units` is each pixel's column of `into`, in order. `masked` is that of each masked one.
        """
        count, width = len(self.centres), into.shape[1]
        spectra -= self.mean[:, None]
        closeness = spectra.T @ self.centres.T - (self.centres**2).sum(axis=1) / 2
        clusters = closeness.argmax(axis=1)
        into[:count] += np.bincount(clusters * width + units, None, count * width).reshape(
            -1, width
        )
        into[count] += np.bincount(masked, None, width)
        starts = np.flatnonzero(np.diff(units, prepend=-1))
        sums, squares = np.split(into[count + 1 :], 2)
        sums[:, units[starts]] += np.add.reduceat(spectra, starts, axis=1)
        squares[:, units[starts]] += np.add.reduceat(
            np.square(spectra, out=spectra), starts, axis=1
        )
        return clusters

    def indices(self, tally: np.ndarray, least_pixels: int) -> np.ndarray:
        """`SPECTRAL_INDICES` along the first axis."""
        counts, masked = tally[: len(self.centres)], tally[len(self.centres)]
        sums, squares = np.split(tally[len(self.centres) + 1 :], 2)
        total = counts.sum(axis=0)
        pixels = np.where(total >= least_pixels, total, np.nan)
        variance = (squares - sums**2 / pixels).clip(0) / (pixels - 1)
        means = sums / pixels + self.mean[:, None]
        # A band whose mean is not positive has no coefficient of variation.
        ratios = np.sqrt(variance) / np.where(means > 0, means, np.inf)
        apart = np.array([np.linalg.norm(self.centres - one, axis=1) for one in self.centres])
        shares, usual = shares_of(counts), diversity_indices(counts)
        values = (
            usual["shannon"],
            usual["richness"],
            (shares * (apart @ shares)).sum(axis=0),
            ratios.sum(axis=0) / (means > 0).sum(axis=0).clip(1),
            variance.sum(axis=0),
        )
        share = total / np.where(total + masked > 0, total + masked, np.nan)
        return np.vstack([np.where(pixels > 0, values, np.nan), share])


def _spread_out(points: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """The starts of k-means++, which are fewer than `count` if the different points are."""
    chosen: list[np.ndarray] = []
    nearest, chances = np.full(len(points), np.inf), None
    while len(chosen) < count and nearest.any():
        chosen.append(points[rng.choice(len(points), p=chances)])
        steps = points - chosen[-1]
        nearest = np.minimum(nearest, np.einsum("pb,pb->p", steps, steps))
        nearest[nearest < 1e-11 * (chosen[0] @ chosen[0])] = 0  # rounding, and no difference
        chances = nearest / (nearest.sum() or 1)
    return np.array(chosen)
