"""How well the best few features predict samples that had no say in choosing them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from ..features.layers import Layers
from ..feedback import Feedback
from ..parallel import map_threads
from ..selection import Plan, Problem, Ranking, select
from ..selection.forests import Forest
from ..validation.folds import Folds
from ..validation.metrics import r_squared
from ..validation.samples import Samples
from .fitter import medians, problem_of
from .lda import ShrinkageLda
from .learner import Training, standardisation

JUDGES = ("Linear model", "Random forest")
CURVE_POINTS = 12
LDA_SHRINKAGE = 0.005  # for as many features as samples, and in proportion to their ratio


@dataclass(frozen=True)
class SelectionStudy:
    """Scores are accuracies or, for a measured value, R². They are NaN without folds."""

    ranking: Ranking  # from all the samples
    counts: np.ndarray
    curves: np.ndarray  # (judges, counts)
    score: float  # with each fold's own selection, and the judge that its training part preferred
    tested: np.ndarray
    predicted: np.ndarray  # for the tested samples
    stability: np.ndarray  # the share of folds that kept each feature


def study_selection(
    samples: Samples, layers: Layers, folds: Folds, plan: Plan, feedback: Feedback
) -> SelectionStudy:
    samples = samples.without_context()
    final = select(problem_of(samples, layers), plan)
    steps = np.geomspace(1, len(layers), CURVE_POINTS).round().astype(int)
    counts = np.unique([*steps[np.abs(np.log(steps / final.count)) > 0.15], final.count])
    curves = np.zeros((len(JUDGES), len(counts), len(samples)), samples.classes.dtype)
    # With the number that each fold chose, and with the number that is saved.
    headline = np.zeros((2, len(samples)), samples.classes.dtype)

    def run(fold: int) -> Ranking:
        training, test = samples.subset(folds.training([fold])), folds.testing([fold])
        problem, unseen = problem_of(training, layers).thinned(), samples.values[test, 0]
        unseen = np.where(np.isnan(unseen), medians(problem.features), unseen)
        ranking = select(problem, plan)
        subsets = [ranking.order[:count] for count in (*counts, ranking.count)]
        answers = _predictions(problem, unseen, subsets, plan.seed)
        judged = answers[_best_judge(problem.columns(ranking.kept), plan.seed)]
        curves[..., test] = answers[:, :-1]
        headline[:, test] = judged[[-1, np.searchsorted(counts, final.count)]]
        return ranking

    usable = [fold for fold in range(len(folds)) if len(folds.training([fold])) > 1]
    stability = np.zeros(len(layers))
    for ranking in map_threads(run, usable, feedback):
        stability[ranking.kept] += 1 / len(usable)
    tested = folds.testing(usable)
    truth, curves, headline = samples.classes[tested], curves[..., tested], headline[:, tested]
    # The saved number may be smaller than the folds', or chosen with a glance at them.
    predicted = headline[_scores(headline, truth).argmin()]
    score = float(_scores(predicted, truth))
    return SelectionStudy(
        final, counts, _scores(curves, truth), score, tested, predicted, stability
    )


def _scores(predicted: np.ndarray, truth: np.ndarray) -> np.ndarray:
    if not len(truth):
        return np.full(predicted.shape[:-1], np.nan)
    if truth.dtype.kind == "f":
        return np.apply_along_axis(partial(r_squared, truth), -1, predicted)
    return (predicted == truth).mean(axis=-1)


def _predictions(
    problem: Problem, unseen: np.ndarray, subsets: list[np.ndarray], seed: int
) -> np.ndarray:
    """(judges, subsets, unseen samples)."""
    forest = Forest(problem, seed, unseen)
    linear = [_linear(problem.columns(columns), unseen[:, columns]) for columns in subsets]
    return np.array([linear, [forest.grow(columns)[1] for columns in subsets]])


def _best_judge(problem: Problem, seed: int) -> int:
    errors = np.zeros(len(JUDGES))
    for train, test in problem.splits(seed):
        everything = [np.arange(problem.width)]
        answers = _predictions(problem.rows(train), problem.features[test], everything, seed)
        misses = answers[:, 0] - problem.target[test]
        errors += (misses**2 if problem.continuous else misses != 0).sum(axis=1)
    return int(errors.argmin())


def _linear(problem: Problem, unseen: np.ndarray) -> np.ndarray:
    """Ridge regression, or shrinkage LDA."""
    if not np.ptp(problem.target):
        return np.repeat(problem.target[0], len(unseen))
    if problem.continuous:
        from sklearn.linear_model import RidgeCV

        mean, spread = standardisation(problem.features)
        ridge = RidgeCV(np.geomspace(1e-3, 1e4, 15)).fit(problem.standardised(), problem.target)
        return ridge.predict((unseen - mean) / spread)
    known, classes = np.unique(problem.target, return_inverse=True)
    settings = {"shrinkage": min(LDA_SHRINKAGE * problem.width / len(problem), 0.5)}
    arrays = ShrinkageLda.fit(Training(problem.features, classes, np.ones(len(known)), settings, 0))
    return known[ShrinkageLda(arrays, problem.width, len(known)).labels(unseen.T)]
