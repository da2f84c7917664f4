"""The part of a training report that only networks have."""

from __future__ import annotations

from typing import Any

from ..models.classifier import Candidate
from ..models.network import NetworkLearner
from ..models.network_training import settings_of
from ..models.training import Study
from ..nets.catalogue import AUGMENTATIONS
from . import figures


def network_settings(candidate: Candidate) -> str:
    preset, rate = candidate.settings["network_preset"], candidate.settings["network_rate"]
    return f"{preset} settings" + (f"; learning rate: {rate:g}" if rate else "")


def network_section(study: Study) -> dict[str, Any] | None:
    learner, candidate = study.chosen.learner, study.chosen.candidate
    if not isinstance(learner, NetworkLearner) or learner.history is None:
        return None
    schedule = settings_of(candidate.method, candidate.settings, study.fitter.parent).schedule
    return {
        "history": learner.history,
        "chart": figures.learning_curves(learner.history.checks),
        "patch": learner.shape.patch,
        "features": learner.feature_count,
        "weights": sum(array.size for array in learner.weights.values()),
        "rate": schedule.rate,
        "augmentations": [
            x.lower() for k, x in AUGMENTATIONS.items() if k in schedule.augmentations
        ],
        "continued": study.fitter.parent is not None,
    }
