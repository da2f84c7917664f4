"""How a community changed between two dates."""

from __future__ import annotations

import numpy as np

from .community import cover_of
from .indices import diversity_indices
from .turnover import bray_curtis

CHANGE_INDICES = (
    "shannon_change",
    "richness_change",
    "vegetation_cover_change",
    "bray_curtis",
    "species_gained",
    "species_lost",
    "mapped_share",
)


def change_indices(before: np.ndarray, after: np.ndarray, area: np.ndarray | float) -> np.ndarray:
    """`CHANGE_INDICES` along the first axis, from the counts by bin of the same pixels."""
    old, new, classified = before[:-2], after[:-2], before[:-1].sum(axis=0)
    was, now = diversity_indices(old), diversity_indices(new)
    values = (
        now["shannon"] - was["shannon"],
        now["richness"] - was["richness"],
        (cover_of(after) - cover_of(before)).sum(axis=0),
        # Ground that stayed bare has not changed.
        np.nan_to_num(bray_curtis(old, new)),
        ((old == 0) & (new > 0)).sum(axis=0),
        ((old > 0) & (new == 0)).sum(axis=0),
        classified / area,
    )
    return np.where(classified > 0, values, np.nan)


def change_by_species(moves: np.ndarray) -> dict[str, np.ndarray]:
    """Shares of the ground, from the pixels by their earlier bin (rows) and their later one."""
    before, after = cover_of(moves.sum(axis=1)), cover_of(moves.sum(axis=0))
    stayed = np.diag(moves)[:-2] / moves[:-1].sum()
    return {
        "cover_before": before,
        "cover_after": after,
        "cover_change": after - before,
        "cover_gained": after - stayed,
        "cover_lost": before - stayed,
    }
