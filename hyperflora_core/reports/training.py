"""The report on a trained classifier."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..features.layers import group_title
from ..models import TITLES
from ..models.classifier import Candidate
from ..models.dataset import Dataset
from ..models.held_out import band_regions
from ..models.search import CONTEXT_MARGIN
from ..models.settings import LearnerSettings
from ..models.species_model import SpeciesModel
from ..models.training import Study
from ..selection import SELECTORS
from ..validation.metrics import Curves, accuracy_interval
from . import figures
from .accuracy import class_rows
from .network import network_section, network_settings
from .page import render


def training_report(
    template: str, model: SpeciesModel, dataset: Dataset, study: Study, warnings: Sequence[str]
) -> str:
    samples, held_out, legend = study.samples, study.held_out, model.legend
    confusion = held_out.confusion
    rows = class_rows(confusion, legend)
    bands, spectra = dataset.layers.bands, []
    for position, row in enumerate(rows):
        own = samples.classes == position
        curves = Curves.of(held_out.truth == position, held_out.probabilities[:, position])
        row.update(pixels=own.sum(), groups=len(np.unique(study.folds.groups[own])), curves=curves)
        spectra.append(np.percentile(samples.values[own, 0, : len(bands)], (25, 50, 75), axis=0))
    charts: dict[str, str] = {}
    if len(bands):
        charts["spectra"] = figures.class_spectra(bands, legend, spectra)
    interval = None
    if confusion.total:
        charts["curves"] = figures.class_curves(legend, [row["curves"] for row in rows])
        groups = study.folds.groups[held_out.tested]
        interval = accuracy_interval(held_out.mapped == held_out.truth, groups, study.fitter.seed)
    group_losses = {}
    if held_out.importance is not None:
        runs = band_regions(len(bands))
        if runs and {"spectra", "components"} & set(study.chosen.candidate.groups):
            charts["importance"] = figures.importance(bands, runs, held_out.importance)
        others = map(group_title, dict.fromkeys(dataset.layers.groups[len(bands) :]))
        group_losses = dict(zip(others, held_out.importance[len(runs) :]))
    candidates, plan = _candidate_rows(study), study.fitter.plan
    used = model.chosen.recipe.columns
    selected = plan is not None or study.fitter.stored is not None
    return render(
        template,
        dataset=dataset,
        group_losses=group_losses,
        network=network_section(study),
        grid=_grid(candidates),
        selector=plan and SELECTORS[plan.selector].title,
        selected=np.array(model.layers.names)[used].tolist() if selected else [],
        model=model,
        study=study,
        confusion=confusion,
        interval=interval,
        rows=rows,
        charts=charts,
        candidates=candidates,
        settings=_settings(study.chosen.candidate),
        context_margin=CONTEXT_MARGIN,
        inputs=dataset.inputs,
        warnings=warnings,
    )


def _settings(candidate: Candidate) -> str:
    if candidate.is_network:
        return network_settings(candidate)
    labels = {
        name: getattr(LearnerSettings, name).label.partition(": ")[2] for name in candidate.settings
    }
    given = {labels[name]: x for name, x in candidate.settings.items() if x is not None}
    words = (f"{label}: {x if isinstance(x, str) else f'{x:g}'}" for label, x in given.items())
    return "; ".join(words) or "default settings"


def _candidate_rows(study: Study) -> list[dict[str, Any]]:
    comparison = study.comparison
    rows = [
        {
            "title": candidate.title,
            "method": candidate.method,
            "features": candidate.features_title,
            "settings": _settings(candidate),
            "score": score,
            "spread": spread,
            "seconds": seconds,
            "chosen": candidate == study.chosen.candidate,
        }
        for candidate, score, spread, seconds in zip(
            comparison.candidates, comparison.scores[:, -1], comparison.spreads, comparison.seconds
        )
        if np.isfinite(score)
    ]
    return sorted(rows, key=lambda row: -row["score"])


def _grid(candidates: list[dict[str, Any]]) -> dict[str, Any]:
    """The best candidate of each learner on each set of features."""
    rows: dict[str, dict[str, Any]] = {}
    for row in candidates:
        rows.setdefault(row["features"], {}).setdefault(TITLES[row["method"]], row)
    return {"rows": rows, "learners": list(dict.fromkeys(x for row in rows.values() for x in row))}


def ranking_columns(study: Study) -> dict[str, np.ndarray]:
    rows = _candidate_rows(study)
    return {
        "rank": np.arange(len(rows)) + 1,
        **{k: np.array([row[k] for row in rows], object) for k in ("method", "features")},
        **{k: np.round([row[k] for row in rows], 4) for k in ("score", "spread", "seconds")},
        "chosen": np.array([row["chosen"] for row in rows], int),
        "settings": np.array([row["settings"] for row in rows], object),
    }
