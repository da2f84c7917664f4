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
    # A network is nearly all of the work, and its time left is read from the progress bar.
    ends = (0, 1 if len(roles) == 1 else 0.99 if winner.is_network else 0.5, 1)
    rest, tested = feedback.part(split, 1), len(folds) / (len(folds) + 1)
    last = 1 - random_split / (random_split + len(folds) + 1)
    for index, (role, rule) in enumerate(roles.items()):
        step = rest.part(0, last).part(*ends[index : index + 2])
        choices = [comparison.choose(rule, fold) for fold in (*range(len(folds)), -1)]
        *by_fold, final = [c.per_pixel() if index else c for c in choices]
        held_out = cross_validate(
            by_fold, samples, folds, fitter, step.part(0, tested), importance and index == 0
        )
        model = fitter.final().fit(final, samples, core_count(), step.part(tested, 1))
        power = fit_sharpness(held_out.probabilities, held_out.truth) if len(folds) else 1.0
        classifiers[role] = replace(model, sharpness=power)
        evidence[role] = replace(held_out, probabilities=sharpen(held_out.probabilities, power))
    leaky = None
    if random_split:
        shuffled = random_folds(samples.classes, random_split, fitter.seed)
        leaky = cross_validate(
            [winner] * random_split, samples, shuffled, fitter, rest.part(last, 1)
        ).confusion
    return Study(samples, folds, fitter, comparison, classifiers, evidence, leaky)
