"""The report on a community."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..diversity.hill import alpha_and_gamma
from ..diversity.indices import diversity_indices
from ..diversity.turnover import between_plots, mean_of_pairs
from . import community_figures as charts
from .page import render

MOST_PLOTS = 60
PROFILE_PLOTS = 20_000
ORDERS = np.linspace(0, 4, 21)


@dataclass(frozen=True)
class Community:
    """Species are in the order of their rank."""

    table: dict[str, np.ndarray]
    colours: list[str]
    plots: list[str]
    cover: np.ndarray  # (species, plots)
    in_metres: bool


def species_rows(table: Mapping[str, np.ndarray], colours: Sequence[str]) -> list[dict[str, Any]]:
    """With `item`, which the templates draw as a swatch and a name."""
    rows = [dict(zip(table, cells)) for cells in zip(*(c.tolist() for c in table.values()))]
    return [
        {**row, "item": {"name": row["species"], "colour": colour}}
        for row, colour in zip(rows, colours)
    ]


def _some(places: np.ndarray, most: int) -> np.ndarray:
    return np.sort(np.random.default_rng(0).permutation(places)[:most])


def community_report(
    community: Community, smallest: int, inputs: Mapping[str, list[str]], warnings: Sequence[str]
) -> str:
    table, cover = community.table, community.cover
    top = {name: values[: charts.MOST_SPECIES] for name, values in table.items()}
    names, colours = top["species"].tolist(), community.colours[: charts.MOST_SPECIES]
    density = "per m²" if community.in_metres else "per pixel"
    measures = {
        "Individuals": top["abundance"],
        f"Density ({density})": top["density"],
        "Cover (%)": 100 * top["cover"],
        "Frequency (%)": 100 * top["frequency"],
    }
    parts = {
        f"Relative {name}": 100 / 3 * top[f"relative_{name}"]
        for name in ("density", "cover", "frequency")
    }
    shown = _some(np.arange(cover.shape[1]), MOST_PLOTS)
    plots, indices = [community.plots[i] for i in shown], diversity_indices(cover[:, shown])
    titles = {"Shannon": "shannon", "Gini-Simpson": "gini_simpson", "Pielou's evenness": "pielou"}
    by_plot = {title: indices[name] for title, name in titles.items()}
    vegetated = cover[:, _some(np.flatnonzero(cover.any(axis=0)), PROFILE_PLOTS)]
    profiles = np.array([alpha_and_gamma(vegetated, order) for order in ORDERS])
    matrix = between_plots(cover[:, shown])
    return render(
        "community.html",
        rows=species_rows(table, community.colours),
        density=density,
        smallest=smallest,
        plot_count=len(community.plots),
        shown=len(shown),
        measures=charts.species_bars(names, colours, measures),
        importance=charts.stacked_parts(names, parts, "Importance value (%)"),
        by_plot=charts.plot_by_plot(plots, 100 * cover[:, shown], community.colours, by_plot),
        turnover=charts.profile_and_turnover(ORDERS, profiles, plots, matrix),
        hill=[(order, *alpha_and_gamma(cover, order)) for order in (0, 1, 2)],
        dissimilarity=mean_of_pairs(matrix),
        inputs=inputs,
        warnings=warnings,
    )
