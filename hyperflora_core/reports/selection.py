"""The report on a selection of bands or features."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from ..features.layers import group_title
from ..models.dataset import Dataset
from ..models.kept_curve import JUDGES, SelectionStudy
from ..selection import SELECTORS, Plan
from ..validation.metrics import accuracy_interval
from . import figures
from .page import render

LISTED = 100


def selection_report(
    dataset: Dataset,
    plan: Plan,
    study: SelectionStudy,
    ranked: Mapping[str, np.ndarray],
    warnings: Sequence[str],
) -> str:
    selector, ranking, bands = SELECTORS[plan.selector], study.ranking, dataset.layers.bands
    classes, folds = bool(len(dataset.legend)), dataset.folds
    charts, interval, chance = {}, None, None
    if len(bands):
        charts["spectrum"] = figures.selected_bands(
            bands,
            np.percentile(dataset.samples.values[:, 0, : len(bands)], (25, 50, 75), axis=0),
            ranking.scores[: len(bands)],
            ranking.kept[ranking.kept < len(bands)],
        )
    truth = dataset.samples.classes[study.tested]
    if len(truth):
        curves = dict(zip(JUDGES, study.curves))
        charts["curve"] = figures.kept_curve(study.counts, curves, ranking.count, classes)
    if len(truth) and classes:
        right = study.predicted == truth
        interval = accuracy_interval(right, folds.groups[study.tested], plan.seed)
        chance = np.bincount(truth).max() / len(truth)
    rows = [dict(zip(ranked, cells)) for cells in zip(*ranked.values())]
    return render(
        "selection.html",
        dataset=dataset,
        study=study,
        selector=selector,
        classes=classes,
        interval=interval,
        chance=chance,
        charts=charts,
        rows=rows[: min(ranking.count, LISTED)],
        group_title=group_title,
        seed=plan.seed,
        inputs=dataset.inputs,
        warnings=warnings,
    )
