"""Principal components and the minimum noise fraction (MNF), from sums that tiles add up to."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

NOISE_FLOOR = 1e-5  # of a band's noise; above what float32 sums get wrong


def leading_axes(
    covariance: np.ndarray, against: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Variances and their axes (columns), largest first; relative to the noise if given `against`.

    Each axis points along its largest loading, so that a result does not flip between machines.
    """
    from scipy.linalg import eigh

    strengths, axes = eigh(covariance, against)
    axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(len(axes))])
    return strengths[::-1], axes[:, ::-1]


@dataclass(frozen=True)
class Scatter:
    """The mean of some spectra, and the sum of their outer products around it."""

    count: int
    mean: np.ndarray
    products: np.ndarray

    @classmethod
    def of(cls, pixels: np.ndarray) -> Scatter:
        """From (bands, pixels), which is overwritten."""
        mean = pixels.sum(axis=1, dtype=float) / max(pixels.shape[1], 1)
        pixels -= mean.astype(pixels.dtype)[:, None]
        return cls(pixels.shape[1], mean, (pixels @ pixels.T).astype(float))

    def __add__(self, other: Scatter) -> Scatter:
        count, step = self.count + other.count, other.mean - self.mean
        share = other.count / max(count, 1)
        between = np.outer(step, step * self.count * share)
        return Scatter(count, self.mean + step * share, self.products + other.products + between)

    @property
    def covariance(self) -> np.ndarray:
        return self.products / (self.count - 1)


def scatters(values: np.ndarray, valid: np.ndarray, noise: bool) -> list[Scatter]:
    """Of the pixels and perhaps their noise, from a tile with one more row and column.

    The noise is the difference to the pixel on the lower right.
    """
    core, known = values[:, :-1, :-1], valid[:-1, :-1]
    parts = [(core, known)]
    if noise:
        parts.append((core - values[:, 1:, 1:], known & valid[1:, 1:]))
    return [
        Scatter.of(np.array(x).reshape(len(x), -1) if where.all() else x[:, where])
        for x, where in parts
    ]


@dataclass(frozen=True)
class Components:
    method: str  # "pc" or "mnf"
    mean: np.ndarray
    loadings: np.ndarray  # (components, bands)
    variances: np.ndarray  # of every component, kept or not; for MNF the noise has variance 1

    @classmethod
    def fit(cls, count: int, signal: Scatter, differences: Scatter | None = None) -> Components:
        noise = None
        if differences:
            noise = differences.covariance / 2
            # Smoothed, resampled and constant bands have no noise of their own.
            floor = np.maximum(np.diag(noise), np.diag(noise).mean() * 1e-3 or 1)
            noise += np.diag(NOISE_FLOOR * floor)
        variances, axes = leading_axes(signal.covariance, noise)
        return cls("mnf" if differences else "pc", signal.mean, axes.T[:count], variances.clip(0))

    @property
    def names(self) -> list[str]:
        return [f"{self.method}_{number + 1}" for number in range(len(self.loadings))]

    @property
    def shares(self) -> np.ndarray:
        return self.variances[: len(self.loadings)] / (self.variances.sum() or 1)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """(components, ...) from (bands, ...)."""
        centred = values.reshape(len(values), -1) - self.mean.astype(np.float32)[:, None]
        return (self.loadings.astype(np.float32) @ centred).reshape(-1, *values.shape[1:])
