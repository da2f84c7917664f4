"""How unlike communities are. Species run along the first axis."""

from __future__ import annotations

import itertools

import numpy as np


def bray_curtis(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """0 for equal communities, 1 if they share nothing, and NaN if both are empty."""
    total = first.sum(axis=0, dtype=float) + second.sum(axis=0, dtype=float)
    unshared = np.abs(np.subtract(first, second, dtype=float)).sum(axis=0)
    return unshared / np.where(total > 0, total, np.nan)


def between_plots(abundance: np.ndarray) -> np.ndarray:
    """(plots, plots) from (species, plots)."""
    matrix = np.array([bray_curtis(plot[:, None], abundance) for plot in abundance.T])
    np.fill_diagonal(matrix, 0)
    return matrix


def known_mean(values: np.ndarray) -> float:
    known = values[np.isfinite(values)]
    return float(known.mean()) if known.size else np.nan


def mean_of_pairs(matrix: np.ndarray) -> float:
    return known_mean(matrix[np.triu_indices(len(matrix), 1)])


def to_neighbours(abundance: np.ndarray) -> np.ndarray:
    """Each cell's mean dissimilarity to the eight around it. A cell without data is NaN."""
    _, height, width = abundance.shape
    padded = np.pad(abundance, ((0, 0), (1, 1), (1, 1)), constant_values=np.nan)
    total, count = np.zeros((2, height, width))
    for row, column in itertools.product(range(3), repeat=2):
        if (row, column) != (1, 1):
            unlike = bray_curtis(abundance, padded[:, row : row + height, column : column + width])
            total += np.nan_to_num(unlike)
            count += np.isfinite(unlike)
    return total / np.where(count > 0, count, np.nan)
