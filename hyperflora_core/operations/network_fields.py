"""The networks' settings, for the operations that learn from images."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import UserError, listing
from ..feedback import Feedback
from ..models.settings import NetworkSettings
from ..nets.catalogue import NETWORKS
from ..parameters import ModelFile, Number

if TYPE_CHECKING:
    from ..models.dataset import Dataset
    from ..models.fitter import Fitter
    from ..models.species_model import SpeciesModel

LAPTOP_MINUTES = 10


class NetworkFields(NetworkSettings):
    network_minutes = Number(
        "Networks: most time",
        f"For training and validating one network. Empty allows {LAPTOP_MINUTES} minutes, or any "
        "time with the published settings or a number of steps.",
        limits=(0.01, 100_000),
        unit="minutes",
        advanced=True,
    ).optional()

    def prepare_networks(self, methods: Sequence[str], feedback: Feedback) -> None:
        """Fails before any image is read if torch is missing."""
        from ..models.network import require_torch

        if set(methods) & set(NETWORKS):
            require_torch()
            from ..nets.devices import choose_device, device_name

            feedback.info(f"Networks run on: {device_name(choose_device(self.device))}.")

    def with_network_time(self, fitter: Fitter, trainings: int) -> Fitter:
        unlimited = self.network_preset == "published" or self.network_steps
        minutes = self.network_minutes or (math.inf if unlimited else LAPTOP_MINUTES)
        return replace(fitter, network_seconds=60 * minutes / trainings)


class Continuing:
    start_from = ModelFile(
        "Networks: continue from",
        "A model of a network from another site. Its bands, features and weights are the start, "
        "so fewer new labels are needed. Classes are matched by name.",
        advanced=True,
    ).optional()

    if TYPE_CHECKING:
        method: str

    def earlier_model(self) -> SpeciesModel | None:
        from ..io.model_file import load_model

        if self.start_from is None:
            return None
        model = load_model(Path(self.start_from.path))
        candidate = model.chosen.candidate
        if not candidate.is_network:
            raise UserError(
                f"{self.start_from.name} holds no network but {candidate.title}, which cannot "
                "continue training. Train anew with the images and labels of both sites."
            )
        if self.method not in ("auto", candidate.method):
            raise UserError(
                f"{self.start_from.name} holds {candidate.method_title}. To continue from it, "
                "choose that method (--method) or Automatic."
            )
        return model


def continued(
    fitter: Fitter, earlier: SpeciesModel, dataset: Dataset, feedback: Feedback
) -> Fitter:
    import numpy as np

    from ..models.network import NetworkLearner
    from ..models.network_training import Parent

    if fitter.plan or fitter.stored is not None:
        raise UserError("A network that continues training keeps its features. Turn selection off.")
    old, learner = earlier.legend, earlier.chosen.learner
    if not isinstance(learner, NetworkLearner):
        raise TypeError("only networks continue")
    positions = np.array(old.joined(dataset.legend)[1])
    positions[positions >= len(old)] = -1
    if new := [name for name, at in zip(dataset.legend.names, positions) if at < 0]:
        feedback.info(f"New to the network: {listing(new, 30)}.")
    if lost := [name for at, name in enumerate(old.names) if at not in positions]:
        feedback.warn(
            f"The new labels lack these classes, so the new model does not map them: "
            f"{listing(lost, 30)}. Label them too if they occur at this site."
        )
    if set(earlier.history) & set(dataset.history):
        feedback.warn(
            "The network has already been trained on these images. If it has seen these labels, "
            "the held-out accuracy is overstated: check with 'Assess map accuracy' and new labels."
        )
    return replace(fitter, parent=Parent(earlier.chosen.recipe, learner, positions))
