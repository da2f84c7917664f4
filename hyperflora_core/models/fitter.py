"""From a candidate and samples to a classifier."""

from __future__ import annotations

import hashlib
import math
from dataclasses import dataclass, field, replace

import numpy as np

from ..features.layers import Layers
from ..features.recipe import Recipe
from ..feedback import Feedback
from ..selection import ByGroup, Plan, Problem, select
from ..validation.samples import Samples
from . import LEARNERS
from .classifier import Candidate, Classifier
from .learner import Training
from .network import classifier_kind
from .network_training import NetworkTrainer, Parent


@dataclass(frozen=True)
class Fitter:
    """Fits everything, selection and projection included, on the samples that it is given."""

    layers: Layers
    class_count: int
    balance: bool = False
    seed: int = 0
    components: int = 0  # how many make up that group, where it is not among the layers
    plan: Plan | None = None
    exempt: tuple[str, ...] = ()  # groups that selection leaves whole
    # A stored selection. With a plan, it serves only the final model, and folds select anew.
    stored: np.ndarray | None = None
    network_seconds: float = math.inf  # for each training
    parent: Parent | None = None
    _selected: dict[bytes, np.ndarray] = field(default_factory=dict)

    def final(self) -> Fitter:
        return self if self.stored is None else replace(self, plan=None)

    @property
    def usual_count(self) -> float:
        """How many features its selections have kept so far, or 0."""
        return float(np.median([len(kept) for kept in self._selected.values()] or [0]))

    def fit(
        self,
        candidate: Candidate,
        samples: Samples,
        threads: int = 1,
        feedback: Feedback | None = None,
    ) -> Classifier:
        known, classes, counts = np.unique(samples.classes, return_inverse=True, return_counts=True)
        if len(known) < 2:
            return Classifier(candidate, Recipe(), None, np.r_[known, 0][:1], self.class_count)
        recipe = self.recipe(candidate, samples)
        if candidate.is_network:
            trainer = NetworkTrainer(
                self.layers.bands, self.balance, self.seed, self.network_seconds, self.parent
            )
            network = trainer.train(candidate, recipe, samples, feedback or Feedback())
            return classifier_kind(network)(candidate, recipe, network, known, self.class_count)
        features = recipe.of_samples(samples.values).T
        weights = counts.mean() / counts if self.balance else np.ones(len(known))
        kind = LEARNERS[candidate.method]
        arrays = kind.fit(
            Training(features, classes, weights, candidate.settings, self.seed, threads)
        )
        learner = kind(arrays, features.shape[1], len(known))
        return Classifier(candidate, recipe, learner, known, self.class_count)

    def recipe(self, candidate: Candidate, samples: Samples) -> Recipe:
        if self.parent and candidate.is_network:
            return self.parent.recipe
        projected = bool(self.components) and "components" in candidate.groups
        offered = self.layers.in_groups(candidate.groups + ("spectra",) * projected)
        columns, values = self._select(offered, samples), samples.values
        bands = int((columns < len(self.layers.bands)).sum())
        gaps_possible = samples.places is None and bands < len(columns)
        fill = medians(values[:, 0, columns]) if gaps_possible else None
        start = Recipe(columns=columns, fill=fill)
        if projected and bands and candidate.view == "bands":
            keep = "spectra" in candidate.groups
            return start.with_components(values, bands, self.components, keep)
        if candidate.is_network and candidate.view != "bands":
            return start.compressed(values, self.layers.groups[columns], candidate.uses_context)
        return Recipe.fit(candidate.view, values, samples.scales, start, bands, samples.classes)

    def _select(self, columns: np.ndarray, samples: Samples) -> np.ndarray:
        groups = self.layers.groups[columns]
        exempt = np.isin(groups, self.exempt)
        if self.plan is None:
            kept = (
                columns if self.stored is None else columns[exempt | np.isin(columns, self.stored)]
            )
            return kept if len(kept) else columns
        # Group by group where that is the same, so that combinations of groups share the work.
        pools = groups if self.plan.selector == ByGroup.name else np.zeros(len(columns))
        parts = [columns[~exempt & (pools == pool)] for pool in np.unique(pools[~exempt])]
        chosen = [self._kept(part, samples, self.plan) for part in parts]
        return np.sort(np.concatenate([columns[exempt], *chosen]))

    def _kept(self, columns: np.ndarray, samples: Samples, plan: Plan) -> np.ndarray:
        """Remembered, since every candidate meets the same folds."""
        parts = (columns, samples.classes, samples.values[:, 0, columns])
        key = hashlib.sha256(b"".join(part.tobytes() for part in parts)).digest()
        if key not in self._selected:
            problem = problem_of(samples, self.layers).columns(columns)
            self._selected[key] = columns[select(problem, plan).kept]
        return self._selected[key]


def medians(values: np.ndarray) -> np.ndarray:
    """Of each column's filled cells, or 0 if it has none."""
    ordered, filled = np.sort(values, axis=0), (~np.isnan(values)).sum(axis=0)
    return np.nan_to_num(ordered[filled // 2, np.arange(values.shape[1])])


def problem_of(samples: Samples, layers: Layers) -> Problem:
    values = samples.values[:, 0]
    if np.isnan(values).any():
        values = np.where(np.isnan(values), medians(values), values)
    return Problem(values, samples.classes, samples.patches, samples.plots, layers.groups)
