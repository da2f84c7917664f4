"""What every selector must do, and agreement with plain or published implementations."""

import numpy as np
import pytest
from sklearn import cross_decomposition, ensemble, feature_selection

from hyperflora_core.selection import SELECTORS, Plan, Problem, select
from hyperflora_core.selection.cars import pls
from hyperflora_core.selection.forests import Forest

PLANTED = [7, 31, 58]


def problem_of(features, target, plots=None):
    rows = np.arange(len(target))
    families = np.full(features.shape[1], "spectra")
    return Problem(features, target, rows, rows if plots is None else plots, families)


def planted(continuous, seed=0, count=240, width=80):
    random = np.random.default_rng(seed)
    features = random.normal(size=(count, width))
    if continuous:
        target = features[:, PLANTED].sum(axis=1) + random.normal(0, 0.3, count)
    else:
        target = np.arange(count) % 4
        features[:, PLANTED] += 2.5 * (target[:, None] == np.arange(3))
    return problem_of((features * np.geomspace(0.01, 100, width)).astype("float32"), target)


@pytest.mark.parametrize("name", SELECTORS)
@pytest.mark.parametrize("continuous", [False, True])
@pytest.mark.parametrize("seed", range(2))
def test_recovers_planted_features_whatever_their_units(name, continuous, seed):
    problem, plan = planted(continuous, seed), Plan(name, 3, seed=seed)
    ranking = select(problem, plan)
    assert ranking.kept.tolist() == PLANTED
    assert sorted(ranking.order) == list(range(80))
    np.testing.assert_array_equal(select(problem, plan).order, ranking.order)


@pytest.mark.parametrize("name", ["cars", "rfecv"])
@pytest.mark.parametrize("continuous", [False, True])
def test_chooses_a_small_number_by_itself(name, continuous):
    kept = select(planted(continuous, count=160), Plan(name)).kept
    assert set(PLANTED) <= set(kept)
    assert len(kept) < 45


@pytest.mark.parametrize("name", SELECTORS)
@pytest.mark.parametrize("target", [[0, 0, 2, 2, 5], [1, 1, 1, 1, 1], [0.5, 1, 1, 2, 3], [2.0] * 5])
@pytest.mark.parametrize("width", [1, 4])
def test_copes_with_few_samples_and_constant_or_repeated_features(name, target, width):
    features = np.array([[7] * 5, [1, 2, 3, 4, 5], [1, 2, 3, 4, 5], [0, 1, 0, 1, 0]], "float32").T
    with np.errstate(divide="raise", invalid="raise"):
        ranking = select(problem_of(features[:, :width], np.array(target)), Plan(name))
    assert sorted(ranking.order) == list(range(width))
    assert np.isfinite(ranking.scores).all()
    assert 1 <= ranking.count <= width


@pytest.mark.parametrize("continuous", [False, True])
def test_f_equals_scikit_learn(continuous):
    problem = planted(continuous)
    peer = feature_selection.f_regression if continuous else feature_selection.f_classif
    expected, _ = peer(problem.features.astype(float), problem.target)
    np.testing.assert_allclose(select(problem, Plan("f-test")).scores, expected, rtol=1e-6)


def test_relieff_equals_the_textbook_loop():
    problem = planted(False, count=50)
    x, y = problem.features.astype(float), np.minimum(problem.target, 2)
    y[:4] = 3
    x, priors, weights = x / np.ptp(x, axis=0), np.bincount(y) / 50, np.zeros(80)
    for row in range(50):
        gaps = np.abs(x - x[row])
        by_distance = [other for other in np.argsort(gaps.sum(axis=1)) if other != row]
        for position in range(4):
            mean = gaps[[other for other in by_distance if y[other] == position][:10]].mean(axis=0)
            weights += mean * (
                -1 if position == y[row] else priors[position] / (1 - priors[y[row]])
            )
    scores = select(problem_of(problem.features, y), Plan("relieff")).scores
    np.testing.assert_allclose(scores, weights / 50, atol=1e-6)


@pytest.mark.parametrize("name", ["relieff", "rfe"])
def test_finds_features_that_tell_only_together(name):
    features = np.random.default_rng(0).uniform(-1, 1, (400, 12))
    target = (features[:, 3] * features[:, 8] > 0).astype(int)
    assert select(problem_of(features, target), Plan(name, 2)).kept.tolist() == [3, 8]


def test_pls_equals_scikit_learn():
    problem = planted(True, count=40)
    x, y = problem.standardised(), problem.responses()
    for components in (1, 4, 10):
        peer = cross_decomposition.PLSRegression(components, scale=False).fit(x, y)
        np.testing.assert_allclose(pls(x, y)[components - 1], peer.coef_.T, atol=1e-8)


def test_forward_selection_takes_the_lowest_wilks_lambda_at_each_step():
    problem = planted(False)
    x = problem.features + 0.5 * np.roll(problem.features, 1, axis=1)
    within = x - np.array([x[problem.target == c].mean(axis=0) for c in range(4)])[problem.target]

    def wilks(columns):
        scatters = (np.atleast_2d(np.cov(part[:, columns].T)) for part in (within, x))
        return np.divide(*map(np.linalg.det, scatters))

    chosen = []
    for _ in range(5):
        chosen.append(min(set(range(80)) - set(chosen), key=lambda c: wilks([*chosen, c])))
    assert select(problem_of(x, problem.target), Plan("forward")).order[:5].tolist() == chosen


@pytest.mark.parametrize("continuous", [False, True])
def test_the_forest_agrees_with_scikit_learns(continuous):
    problem, new = planted(continuous), planted(continuous, seed=1, count=600)
    kind = ensemble.RandomForestRegressor if continuous else ensemble.RandomForestClassifier
    peer = kind(max_features=1 / 3 if continuous else "sqrt", random_state=0)
    peer.fit(problem.features, problem.target)
    importances, predicted = Forest(problem, 0, new.features).grow(np.arange(80))
    np.testing.assert_allclose(importances, peer.feature_importances_, atol=0.04)
    misses = predicted - new.target
    score = 1 - np.mean(misses**2) / new.target.var() if continuous else np.mean(misses == 0)
    assert score == pytest.approx(peer.score(new.features, new.target), abs=0.04)


def test_plots_outvote_one_large_plot():
    plots = np.r_[np.zeros(600, int), np.repeat(np.arange(1, 6), 40)]
    target = np.arange(800) % 2
    features = np.random.default_rng(0).normal(size=(800, 10))
    features[np.arange(800), np.where(plots, 2, 5)] += 4 * target
    ranking = select(problem_of(features, target, plots), Plan("forest", 1))
    assert (ranking.kept.tolist(), ranking.scores[2], ranking.scores[5]) == ([2], 5, 1)
