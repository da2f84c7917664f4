"""The report on a map against field plots."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from ..diversity.comparison import SurveyComparison
from ..diversity.turnover import known_mean
from ..validation.agreement import agreement
from .community_figures import against_survey
from .figures import GREEN
from .page import render

TITLES = {
    "vegetation_cover": "Vegetation cover (%)",
    "shannon": "Shannon",
    "richness": "Richness",
    "gini_simpson": "Gini-Simpson",
    "inverse_simpson": "Inverse Simpson",
    "pielou": "Pielou's evenness",
}
MOST_PANELS, MOST_PLOTS = 12, 200


def comparison_report(
    comparison: SurveyComparison,
    plots: Sequence[str],
    colours: Sequence[str],
    inputs: Mapping[str, list[str]],
    warnings: Sequence[str],
) -> str:
    totals = {
        name: np.multiply(comparison.totals[name], 100 if name == "vegetation_cover" else 1)
        for name in TITLES
        if comparison.is_cover or name != "vegetation_cover"
    }
    species = [
        (comparison.names[index], colours[index], 100 * pair.surveyed, 100 * pair.mapped)
        for index, pair in sorted(comparison.by_species.items(), key=lambda x: -x[1].surveyed.sum())
    ]
    unlike, abundance = comparison.dissimilarity, comparison.abundance
    worst = np.argsort(-unlike, kind="stable")[:MOST_PLOTS]
    return render(
        "survey_comparison.html",
        unit=comparison.unit,
        totals={name: {"title": TITLES[name], **agreement(*x)} for name, x in totals.items()},
        totals_figure=against_survey([(TITLES[n], GREEN, x[0], x[1]) for n, x in totals.items()]),
        species=[{"name": n, "colour": c, **agreement(*pair)} for n, c, *pair in species],
        species_figure=species and against_survey(species[:MOST_PANELS]),
        unseen=abundance[len(comparison.cover) :].sum() / (abundance.sum() or 1),
        dissimilarity=known_mean(unlike),
        plot_count=len(plots),
        plots=[
            (plots[row], unlike[row], {name: x[:, row] for name, x in totals.items()})
            for row in worst
        ],
        inputs=inputs,
        warnings=warnings,
    )
