"""The report on a trained classifier."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..models.classifier import Candidate
from ..models.held_out import band_regions
from ..models.search import CONTEXT_MARGIN
from ..models.settings import LearnerSettings
from ..models.species_model import SpeciesModel
from ..models.training import Study
from ..validation.metrics import Curves, accuracy_interval
from . import figures
from .accuracy import class_rows
from .page import render


def training_report(
    model: SpeciesModel, study: Study, inputs: Mapping[str, list[str]], warnings: Sequence[str]
) -> str:
    samples, held_out, legend = study.samples, study.held_out, model.legend
    confusion = held_out.confusion
    rows = class_rows(confusion, legend)
    spectra = []
    for position, row in enumerate(rows):
        own = samples.classes == position
        curves = Curves.of(held_out.truth == position, held_out.probabilities[:, position])
        row.update(pixels=own.sum(), groups=len(np.unique(study.folds.groups[own])), curves=curves)
        spectra.append(np.percentile(samples.values[own, 0], (25, 50, 75), axis=0))
    charts: dict[str, str] = {"spectra": figures.class_spectra(model.bands, legend, spectra)}
    interval = None
    if confusion.total:
        charts["curves"] = figures.class_curves(legend, [row["curves"] for row in rows])
        groups = study.folds.groups[held_out.tested]
        interval = accuracy_interval(held_out.mapped == held_out.truth, groups, study.fitter.seed)
    if held_out.importance is not None:
        regions = band_regions(len(model.bands))
        charts["importance"] = figures.importance(model.bands, regions, held_out.importance)
    return render(
        "training.html",
        model=model,
        study=study,
        confusion=confusion,
        interval=interval,
        rows=rows,
        charts=charts,
        candidates=_candidate_rows(study),
        settings=_settings(study.chosen.candidate),
        context_margin=CONTEXT_MARGIN,
        inputs=inputs,
        warnings=warnings,
    )


def _settings(candidate: Candidate) -> str:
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
            "settings": _settings(candidate),
            "score": score,
            "seconds": seconds,
            "chosen": candidate == study.chosen.candidate,
        }
        for candidate, score, seconds in zip(
            comparison.candidates, comparison.scores[:, -1], comparison.seconds
        )
        if np.isfinite(score)
    ]
    return sorted(rows, key=lambda row: -row["score"])
