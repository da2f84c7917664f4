"""Whether labelled classes differ in their spectra, and which labels do not fit their class."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

COMPONENTS = 30
PAIR_COMPONENTS = 10
PIXELS_PER_COMPONENT = 10  # with fewer, two samples of one class would seem to differ
NEARER = 1.5  # times as near to another class as to its own
FARTHER = 3.0  # times as far from its class as the class's typical polygon


def leading_scores(spectra: np.ndarray, count: int = COMPONENTS) -> np.ndarray:
    """(samples, bands) on their leading principal components, in the same units."""
    centred = spectra - spectra.mean(axis=0, dtype=float)
    return centred @ np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :count]


def _scatter(scores: np.ndarray) -> np.ndarray:
    centred = scores - scores.mean(axis=0)
    return centred.T @ centred


def jeffries_matusita(first: np.ndarray, second: np.ndarray) -> float:
    """From 0 to 2, for two sets of (samples, features) of any size.

    It is taken in as many components as the smaller set supports, and each covariance leans on
    the pooled one by the weight of that many pixels.
    """
    supported = min(len(first), len(second)) // PIXELS_PER_COMPONENT
    scores = leading_scores(np.vstack([first, second]), min(max(supported, 1), PAIR_COMPONENTS))
    sets, size = np.split(scores, [len(first)]), scores.shape[1]
    floor = (1e-9 * scores[:, 0].var() + 1e-30) * np.eye(size)
    pooled = sum(map(_scatter, sets)) / max(len(scores) - 2, 1) + floor
    covariances = [(_scatter(own) + size * pooled) / (len(own) - 1 + size) for own in sets]
    mean_covariance, step = np.mean(covariances, axis=0), sets[0].mean(0) - sets[1].mean(0)
    logs = np.linalg.slogdet([mean_covariance, *covariances])[1]
    bhattacharyya = step @ np.linalg.solve(mean_covariance, step) / 8
    return float(2 * -np.expm1(-max(bhattacharyya + (logs[0] - logs[1:].mean()) / 2, 0)))


class Oddity(NamedTuple):
    polygon: int
    resembles: int | None  # another class, if one fits better
    ratio: float


def odd_polygons(pixels: Sequence[np.ndarray], classes: np.ndarray) -> list[Oddity]:
    """The oddest first, from each polygon's (pixels, features).

    A polygon is compared with the nearest polygons of a class and not with its mean, since one
    class may have several looks, such as in sun and shade.
    """
    from scipy.spatial.distance import cdist

    within = sum(_scatter(own) / len(own) for own in pixels) / len(pixels)
    means = np.array([own.mean(axis=0) for own in pixels])
    kinds, counts = np.unique(classes, return_counts=True)
    # Half of the polygons say how much a class varies, so that wrong ones do not hide themselves.
    departures = (
        means
        - np.array([np.median(means[classes == k], 0) for k in kinds])[
            np.searchsorted(kinds, classes)
        ]
    )
    lengths = np.linalg.norm(departures, axis=1)
    usual = departures[lengths <= np.median(lengths)]
    spread = within + usual.T @ usual / len(usual)
    spread += (1e-4 * np.trace(spread) + 1e-30) * np.eye(len(spread))
    whitened = np.linalg.solve(np.linalg.cholesky(spread), means.T).T
    distances = cdist(whitened, whitened)
    np.fill_diagonal(distances, np.inf)
    to_class = np.column_stack(
        [
            np.sort(distances[:, classes == kind])[:, : np.clip(count // 2, 1, 3)].mean(axis=1)
            for kind, count in zip(kinds, counts)
        ]
    ).clip(min=1e-9)
    found = []
    for polygon, own in enumerate(np.searchsorted(kinds, classes)):
        if counts[own] < 3:
            continue
        nearest, mine = to_class[polygon].argmin(), to_class[polygon, own]
        remoteness = mine / np.median(to_class[classes == kinds[own], own])
        if mine > NEARER * to_class[polygon, nearest] and remoteness > 1:
            found.append(Oddity(polygon, int(kinds[nearest]), float(remoteness)))
        elif remoteness > FARTHER:
            found.append(Oddity(polygon, None, float(remoteness)))
    return sorted(found, key=lambda oddity: -oddity.ratio)
