"""The community table: how many, how much and how widespread each species is."""

from __future__ import annotations

import numpy as np

from .hill import shares_of

LEAST_MAPPED_SHARE = 0.5  # in less of a plot, a species may be missing only because it is unseen


def cover_of(counts: np.ndarray) -> np.ndarray:
    """Each species' share of the classified pixels, from counts by bin. NaN without any."""
    classified = counts[:-1].sum(axis=0)
    return counts[:-2] / np.where(classified > 0, classified, np.nan)


def community_table(
    counts: np.ndarray,
    plot_pixels: np.ndarray,
    individuals: np.ndarray,
    pixel_area: float,
    smallest: int,
) -> dict[str, np.ndarray]:
    """From (bins, plots) of pixels and each species' individuals in all plots together."""
    classified = counts[:-1].sum(axis=0)
    seen = classified >= LEAST_MAPPED_SHARE * np.maximum(plot_pixels, 1)
    seen = seen if seen.any() else classified > 0
    measures = {
        "density": individuals / (classified.sum() * pixel_area),
        "cover": cover_of(counts.sum(axis=1)),
        "frequency": (counts[:-2, seen] >= smallest).mean(axis=1),
    }
    relative = {f"relative_{name}": shares_of(values) for name, values in measures.items()}
    importance = shares_of(np.sum(list(relative.values()), axis=0))
    level = importance.round(12)
    rank = 1 + (level[None, :] > level[:, None]).sum(axis=1)
    present = importance > 0
    role = np.select(
        [~present, rank == 1, importance >= 1 / max(present.sum(), 1)],
        ["absent", "dominant", "subdominant"],
        "companion",
    )
    return {
        "rank": rank,
        "role": role.astype(object),
        "abundance": individuals,
        **measures,
        **relative,
        "importance_value": importance,
    }
