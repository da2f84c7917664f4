"""The part that all accuracy reports share, and the report on a finished map."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ..legend import Legend
from ..validation.metrics import Confusion
from .page import render


def class_rows(confusion: Confusion, legend: Legend) -> list[dict[str, Any]]:
    return [
        {
            "item": item,
            "labelled": confusion.labelled[position],
            "precision": confusion.precision[position],
            "recall": confusion.recall[position],
            "f1": confusion.f1[position],
            "counts": confusion.counts[position].tolist(),
        }
        for position, item in enumerate(legend.classes)
    ]


def assessment_report(
    confusion: Confusion, legend: Legend, inputs: Mapping[str, list[str]], warnings: Sequence[str]
) -> str:
    rows = class_rows(confusion, legend)
    return render(
        "assessment.html", confusion=confusion, rows=rows, inputs=inputs, warnings=warnings
    )
