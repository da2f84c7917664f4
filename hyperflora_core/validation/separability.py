"""Whether labelled classes differ in their spectra, and which labels do not fit their class."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

COMPONENTS = 30
PIXELS_PER_COMPONENT = 4
LEANING = 3  # pixels per component, by whose weight a covariance leans on the pooled one
NEARER = 1.5  # times as near to another class as to its own
FARTHER = 3.0  # times as far from its class as the class's typical polygon


def leading_scores(spectra: np.ndarray, count: int = COMPONENTS) -> np.ndarray:
    """(samples, bands) on their leading principal components, in the same units."""
    centred = spectra - spectra.mean(axis=0, dtype=float)
    return centred @ np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :count]


def _scatter(scores: np.ndarray) -> np.ndarray:
    centred = scores - scores.mean(axis=0)
    return centred.T @ centred


def jeffries_matusita(sets: Sequence[np.ndarray]) -> np.ndarray:
    """From 0 to 2 between each two classes, from (samples, leading components) of any size.

    A small class borrows the covariance of the pair, and the pair that of all classes. The distance
    that chance alone puts between two samples is taken off.
    """
    freedoms = np.array([len(own) - 1 for own in sets])
    size = int(np.clip(freedoms.sum() // PIXELS_PER_COMPONENT, 1, sets[0].shape[1]))
    sets, leaning = [own[:, :size] for own in sets], LEANING * size
    floor = (1e-9 * np.vstack(sets).var(axis=0).max() + 1e-30) * np.eye(size)
    pooled = sum(map(_scatter, sets)) / max(freedoms.sum(), 1) + floor
    scatters, means = list(map(_scatter, sets)), [own.mean(axis=0) for own in sets]
    # The expected excess of each term, to second order.
    unsteadiness = size * (size + 1) * freedoms / (freedoms + leaning) ** 2
    distances = np.zeros((len(sets), len(sets)))
    for pair in map(list, itertools.combinations(range(len(sets)), 2)):
        one, two = pair
        both = (scatters[one] + scatters[two] + leaning * pooled) / (freedoms[pair].sum() + leaning)
        own = [(scatters[i] + leaning * both) / (freedoms[i] + leaning) for i in pair]
        shared, step = np.mean(own, axis=0), means[one] - means[two]
        of_shared, *of_own = np.linalg.slogdet([shared, *own])[1]
        inflation = 1 + unsteadiness[pair].sum() / (4 * size) + (size + 1) / max(freedoms.sum(), 1)
        apart = (
            step @ np.linalg.solve(shared, step) / inflation
            - size * (1 / (freedoms[pair] + 1)).sum()
        )
        unlike = (of_shared - np.mean(of_own)) / 2 - unsteadiness[pair].sum() / 16
        distances[one, two] = 2 * -np.expm1(-max(apart, 0) / 8 - max(unlike, 0))
    return distances + distances.T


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
