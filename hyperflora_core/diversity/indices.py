"""Diversity indices from abundances."""

from __future__ import annotations

import numpy as np

INDICES = ("richness", "shannon", "gini_simpson", "simpson_finite", "inverse_simpson", "pielou")


def diversity_indices(abundance: np.ndarray) -> dict[str, np.ndarray]:
    """Species run along the first axis. An index is NaN where it is not defined."""
    shape = abundance.shape[1:]
    total = abundance.sum(axis=0, dtype=float)
    divisor = np.where(total > 0, total, 1)
    richness, shannon, dominance = np.zeros(shape, int), np.zeros(shape), np.zeros(shape)
    for amounts in abundance:
        share = amounts / divisor
        richness += amounts > 0
        shannon -= share * np.log(np.maximum(share, 1e-300))
        dominance += share * share
    counts = abundance.dtype.kind in "iu" or np.all(abundance % 1 == 0, axis=0)
    gini_simpson = np.where(total > 0, 1 - dominance, 0)
    values = (
        richness,
        shannon,
        gini_simpson,
        gini_simpson * total / np.where(counts & (total > 1), total - 1, np.nan),
        1 / np.where(total > 0, dominance, np.nan),
        shannon / np.log(np.where(richness > 1, richness, np.nan)),
    )
    return dict(zip(INDICES, values))
