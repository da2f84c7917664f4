"""The report on change between two dates."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from ..diversity.species import MAP_INDICES, map_indices
from ..diversity.turnover import bray_curtis
from .community import species_rows
from .community_figures import MOST_SPECIES, before_and_after
from .page import render


def change_report(
    table: Mapping[str, np.ndarray],
    colours: Sequence[str],
    moves: np.ndarray,
    cell_means: Mapping[str, float],
    inputs: Mapping[str, list[str]],
    warnings: Sequence[str],
) -> str:
    counts, cover = (moves.sum(axis=1), moves.sum(axis=0)), ("cover_before", "cover_after")
    before, after = (dict(zip(MAP_INDICES, map_indices(date, 1))) for date in counts)
    top = np.argsort(-table[cover[0]] - table[cover[1]], kind="stable")[:MOST_SPECIES]
    rows = species_rows(table, colours)
    items = [*(rows[index]["item"] for index in top), {"name": "No plant", "colour": "#dcc9a3"}]
    shown = np.r_[top, len(rows)]
    return render(
        "change.html",
        before=before,
        after=after,
        dissimilarity=float(np.nan_to_num(bray_curtis(*(date[:-2] for date in counts)))),
        cell_means=cell_means,
        rows=sorted(rows, key=lambda row: -abs(row["cover_change"])),
        figure=before_and_after(
            table["species"][top].tolist(), *(100 * table[c][top] for c in cover)
        ),
        items=items,
        moves=(moves / moves.sum(axis=1, keepdims=True).clip(1))[np.ix_(shown, shown)].tolist(),
        inputs=inputs,
        warnings=warnings,
    )
