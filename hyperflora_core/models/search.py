"""Choosing among candidates so that the choice cannot flatter the reported accuracy."""

from __future__ import annotations

import itertools
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..feedback import Feedback
from ..nets.catalogue import NETWORKS
from ..validation.folds import Folds, Split, folds_for_choosing, nested_splits, thinned
from ..validation.samples import Samples
from . import LEARNERS
from .classifier import Candidate
from .fitter import Fitter
from .held_out import map_fits
from .settings import NETWORK_SETTINGS

# The first of each list is the choice when nothing can be compared.
AUTO_PER_PIXEL = (
    ("lda", "bands"),
    ("svm", "components"),
    ("svm", "bands"),
    ("extra-trees", "components"),
)
AUTO_CONTEXT = (("extra-trees", "context"), ("svm", "context"))
# Tables have few rows and many correlated columns. Ledoit and Wolf's estimate shrinks too much
# for those, since the faint directions of a spectrum are the telling ones.
AUTO_TABLE: tuple[tuple[str, str, Mapping[str, Any]], ...] = (
    ("lda", "shapes", {"shrinkage": 0.01}),
    ("svm", "whitened", {"svm_c": 10, "svm_width": 3}),
    ("lda", "shapes", {"shrinkage": 0.001}),
    ("lda", "shapes", {}),
    ("svm", "bands", {"svm_c": 10}),
    ("extra-trees", "bands", {}),
)
NETWORK_SPACE: Mapping[str, Sequence[Any]] = {"network_rate": (3e-4, 1e-3, 2e-3, 5e-3, 1e-2)}
COMPARISON_PIXELS = 4000
# Context blurs small plants in ways that labels drawn well inside them do not reveal,
# so it has to earn its place.
CONTEXT_MARGIN = 0.02


def candidate_for(
    method: str, view: str, settings: Mapping[str, Any], groups: tuple[str, ...]
) -> Candidate:
    """A network has a view of its own: its preset says whether features are compressed."""
    if method in NETWORKS:
        network = NETWORKS[method]
        compress = getattr(network, settings["network_preset"]).compress
        view = "denoised" if network.sees_patches else "components"
        view = view if compress and "components" not in groups else "bands"
        return Candidate(method, view, {k: settings[k] for k in NETWORK_SETTINGS}, groups)
    return Candidate(method, view, {k: settings[k] for k in LEARNERS[method].settings}, groups)


def pixel_candidates(
    method: str, context: bool, settings: Mapping[str, Any], groups: tuple[str, ...]
) -> list[Candidate]:
    """Per-pixel and context candidates in turn, so that a short time budget still tries both."""
    if method in NETWORKS:
        return [candidate_for(method, "", settings, groups)]
    per_pixel = AUTO_PER_PIXEL if method == "auto" else ((method, "bands"),)
    spatial = AUTO_CONTEXT if method == "auto" else ((method, "context"),)
    turns = itertools.chain(*itertools.zip_longest(per_pixel, spatial if context else ()))
    return [candidate_for(name, view, settings, groups) for name, view in filter(None, turns)]


def table_candidates(
    method: str, settings: Mapping[str, Any], groups: tuple[str, ...]
) -> list[Candidate]:
    entries = AUTO_TABLE if method == "auto" else ((method, "bands", {}),)
    return [candidate_for(name, view, {**settings, **own}, groups) for name, view, own in entries]


def combinations(groups: Sequence[str]) -> list[tuple[str, ...]]:
    """Every combination, the small ones first, so that they win a tie."""
    sizes = range(1, len(groups) + 1)
    return [chosen for size in sizes for chosen in itertools.combinations(groups, size)]


def with_random_settings(
    plain: Sequence[Candidate], random_draws: int, seed: int
) -> list[Candidate]:
    candidates, rng = list(plain), np.random.default_rng(seed)
    for base in itertools.islice(itertools.cycle(plain), 20 * random_draws):
        space = NETWORK_SPACE if base.is_network else LEARNERS[base.method].search_space
        drawn = {key: values[int(rng.integers(len(values)))] for key, values in space.items()}
        candidate = replace(base, settings={**base.settings, **drawn})
        if candidate not in candidates and len(candidates) < len(plain) + random_draws:
            candidates.append(candidate)
    return candidates


@dataclass(frozen=True)
class Comparison:
    """`scores[c, k]` is candidate c's score without fold k; the last column uses every fold."""

    candidates: list[Candidate]
    scores: np.ndarray
    seconds: list[float]
    spreads: list[float]  # the standard deviation of the last score among the folds
    near_labels: bool = False  # whether it used small blocks of its own
    skipped: int = 0

    def choose(self, context: str, fold: int = -1) -> Candidate:
        """`context` is "on", "off" or "auto"."""
        spatial = np.array([candidate.uses_context for candidate in self.candidates])
        handicap = {"on": -np.inf, "off": np.inf, "auto": CONTEXT_MARGIN}[context]
        scores = np.nan_to_num(self.scores[:, fold]) - np.where(spatial, handicap, 0).clip(-9, 9)
        return self.candidates[int(scores.argmax())]


def compare(
    candidates: Sequence[Candidate],
    samples: Samples,
    folds: Folds,
    fitter: Fitter,
    budget_seconds: float,
    feedback: Feedback,
) -> Comparison:
    """Nested cross-validation: each fold's scores come from the other folds alone."""
    if len(candidates) == 1 or len(folds) < 3:
        unscored = np.full((len(candidates), len(folds) + 1), np.nan)
        nothing = [0.0] * len(candidates)
        return Comparison(list(candidates), unscored, nothing, nothing)
    keep = thinned(samples.classes, COMPARISON_PIXELS, fitter.seed)
    samples, folds = samples.subset(keep), folds.subset(keep)
    inner = folds_for_choosing(samples, folds, fitter.seed)
    splits = list(nested_splits(folds, inner))
    scores, spreads = [], []
    seconds: list[float] = []
    for index, candidate in enumerate(candidates):
        if index >= 2 and sum(seconds) > budget_seconds:
            break
        started = time.perf_counter()
        step = feedback.part(index / len(candidates), (index + 1) / len(candidates))
        own, spread = _inner_scores(candidate, samples, splits, len(folds), fitter, step)
        scores.append(own)
        spreads.append(spread)
        seconds.append(time.perf_counter() - started)
        feedback.info(f"{candidate.title}: {scores[-1][-1]:.1%} in the comparison")
    tried, skipped = list(candidates[: len(scores)]), len(candidates) - len(scores)
    return Comparison(tried, np.array(scores), seconds, spreads, inner is not folds, skipped)


def _inner_scores(
    candidate: Candidate,
    samples: Samples,
    splits: Sequence[Split],
    fold_count: int,
    fitter: Fitter,
    feedback: Feedback,
) -> tuple[np.ndarray, float]:
    samples = samples if candidate.uses_context else samples.without_context()
    classes = samples.classes
    weights = 1 / np.bincount(classes)[classes] if fitter.balance else np.ones(len(classes))

    def run(split: Split, step: Feedback) -> np.ndarray:
        model = fitter.fit(candidate, samples.subset(split.train), feedback=step)
        sums = np.zeros((2, fold_count + 1))
        for outer, test in split.tests.items():
            if len(test):
                right = model.labels_of(samples.subset(test)) == classes[test]
                sums[:, outer] = weights[test] @ right, weights[test].sum()
        return sums

    hits, totals = np.array(map_fits(run, splits, [candidate], feedback)).swapaxes(0, 1)
    tested = totals[:, -1] > 0
    spread = np.std(hits[tested, -1] / totals[tested, -1], ddof=1) if tested.sum() > 1 else 0.0
    return hits.sum(axis=0) / totals.sum(axis=0).clip(min=1e-9), float(spread)
