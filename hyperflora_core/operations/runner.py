"""Runs an operation with the guarantees that all of them share."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

from ..errors import explaining_file_errors
from ..feedback import Feedback
from ..io.staging import Staging
from .base import Operation


def execute(operation: Operation, feedback: Feedback) -> dict[str, Any]:
    """Outputs appear whole or not at all, never replace an input, and are valid JSON."""
    feedback = replace(feedback, warnings=[])
    destinations = operation.destinations()
    staging = Staging([p for s in operation.sources() for p in (s.path, s.origin) if p], feedback)
    with explaining_file_errors(), staging:
        staging.reserve(list(destinations.values()))
        results = operation.run(feedback, staging)
    feedback.progress(1.0)
    outputs = {**{name: str(path) for name, path in destinations.items()}, **results}
    outputs["warnings"] = list(feedback.warnings)
    return {name: _none_for_nan(value) for name, value in outputs.items()}


def _none_for_nan(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else value
