"""Hill numbers: how many equally common species would give the same diversity."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np


def shares_of(abundance: np.ndarray) -> np.ndarray:
    """Species run along the first axis. All are 0 where nothing grows."""
    total = abundance.sum(axis=0, dtype=float)
    return abundance / np.where(total > 0, total, 1)


def hill_number(abundance: np.ndarray, order: float) -> np.ndarray:
    """Where nothing grows, it is 0 for order 0 and NaN for any other."""
    if order == 0:
        return (abundance > 0).sum(axis=0, dtype=float)
    shares = shares_of(abundance)
    largest = np.where(shares.any(axis=0), shares.max(axis=0), np.nan)
    if math.isclose(order, 1, abs_tol=1e-7):
        entropy = -(shares * np.log(np.maximum(shares, 1e-300))).sum(axis=0)
        return np.where(largest > 0, np.exp(entropy), np.nan)
    if order == math.inf:
        return 1 / largest
    # Relative to the largest share, or a high order would underflow.
    powers = np.log(((shares / largest) ** order).sum(axis=0)) + order * np.log(largest)
    return np.exp(powers / (1 - order))


def hill_name(order: float) -> str:
    return f"hill_{order:g}".replace(".", "_")


def hill_numbers(abundance: np.ndarray, orders: Sequence[float]) -> dict[str, np.ndarray]:
    return {hill_name(order): hill_number(abundance, order) for order in orders}


def alpha_and_gamma(abundance: np.ndarray, order: float) -> tuple[float, float]:
    """Of the mean plot and of all, from (species, plots). Plots with plants count alike."""
    shares = shares_of(abundance[:, abundance.any(axis=0)])
    alpha = hill_number(shares.ravel(), order) / shares.shape[1]
    return float(alpha), float(hill_number(shares.sum(axis=1), order))
