"""From samples to final classifiers and the evidence of how well they do."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from ..feedback import Feedback
from ..parallel import core_count
from ..validation.folds import Folds, random_folds
from ..validation.metrics import Confusion
from ..validation.samples import Samples
from .classifier import Candidate, Classifier, fit_sharpness, sharpen
from .fitter import Fitter
from .held_out import HeldOut, cross_validate
from .search import Comparison, compare


@dataclass(frozen=True)
class Study:
    """Classifiers and their evidence by role: "pixel", and "context" if a spatial one won."""

    samples: Samples
    folds: Folds
    fitter: Fitter
    comparison: Comparison
    classifiers: dict[str, Classifier]
    evidence: dict[str, HeldOut]
    random_split: Confusion | None

    @property
    def chosen(self) -> Classifier:
        return self.classifiers.get("context", self.classifiers["pixel"])

    @property
    def held_out(self) -> HeldOut:
        return self.evidence.get("context", self.evidence["pixel"])

    def summary(self) -> dict[str, Any]:
        """What a model file keeps."""
        summary: dict[str, Any] = {
            "protocol": self.folds.protocol,
            "folds": len(self.folds),
            "buffer_px": self.folds.buffer,
            "block_size_px": self.folds.block_size,
            "samples": len(self.samples),
            "balanced": self.fitter.balance,
            "seed": self.fitter.seed,
        }
        if self.fitter.plan:
            summary["selection"] = asdict(self.fitter.plan)
        for role, held_out in self.evidence.items():
            figures = held_out.confusion.headline()
            summary[role] = {name: x for name, x in figures.items() if math.isfinite(x)}
        return summary


def conduct(
    candidates: Sequence[Candidate],
    samples: Samples,
    folds: Folds,
    fitter: Fitter,
    feedback: Feedback,
    *,
    context: str,
    budget_seconds: float,
    importance: bool,
    random_split: int,
) -> Study:
    """Compare, validate and fit. `random_split` is a number of folds, or 0 for none."""
    split = max(1 - 3 / len(candidates), 0.5) if len(candidates) > 1 else 0.0
    comparison = compare(
        candidates, samples, folds, fitter, budget_seconds, feedback.part(0, split)
    )
    if comparison.skipped:
        feedback.warn(
            f"The time for comparing ran out with {comparison.skipped} candidates untried."
        )
    winner = comparison.choose(context)
    spatial = winner.is_spatial and samples.places is not None
    roles = {"context": context, "pixel": "off"} if spatial else {"pixel": context}
    classifiers, evidence = {}, {}
    for index, (role, rule) in enumerate(roles.items()):
        step = feedback.part(split, 1).part(index / len(roles), (index + 1) / len(roles))
        choices = [comparison.choose(rule, fold) for fold in (*range(len(folds)), -1)]
        *by_fold, final = [c.without_texture() if index else c for c in choices]
        held_out = cross_validate(
            by_fold, samples, folds, fitter, step.part(0, 0.8), importance and index == 0
        )
        model = fitter.final().fit(final, samples, core_count())
        power = fit_sharpness(held_out.probabilities, held_out.truth) if len(folds) else 1.0
        classifiers[role] = replace(model, sharpness=power)
        evidence[role] = replace(held_out, probabilities=sharpen(held_out.probabilities, power))
    leaky = None
    if random_split:
        shuffled = random_folds(samples.classes, random_split, fitter.seed)
        leaky = cross_validate(
            [winner] * random_split, samples, shuffled, fitter, Feedback()
        ).confusion
    return Study(samples, folds, fitter, comparison, classifiers, evidence, leaky)
