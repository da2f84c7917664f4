"""What every learner must do, and agreement with the library that it stands in for."""

import numpy as np
import pytest
from sklearn import discriminant_analysis, ensemble, neighbors, pipeline, preprocessing, svm

from hyperflora_core.models import LEARNERS
from hyperflora_core.models.classifier import fit_sharpness, sharpen
from hyperflora_core.models.learner import Training
from hyperflora_core.models.settings import LearnerSettings

DEFAULTS = {name: p.default for name, p in vars(LearnerSettings).items() if hasattr(p, "default")}


def blobs(class_count, spread, seed=0, count=3300):
    random = np.random.default_rng(seed)
    classes = np.arange(count) % class_count
    points = random.normal(size=(class_count, 12))[classes] + random.normal(0, spread, (count, 12))
    points = (points * np.geomspace(0.01, 100, 12)).astype("float32")
    return points[:300], classes[:300], points[300:], classes[300:]


def fitted(name, x, y, weights=None, **settings):
    kind, count = LEARNERS[name], y.max() + 1
    weights = np.ones(count) if weights is None else weights
    own = {key: {**DEFAULTS, "rounds": 30, **settings}[key] for key in kind.settings}
    return kind(kind.fit(Training(x, y, weights, own, 0)), x.shape[1], count)


def columns(x):
    return np.ascontiguousarray(x.T)


@pytest.mark.parametrize("name", LEARNERS)
@pytest.mark.parametrize("class_count", [2, 5])
def test_learns_repeatably_with_probabilities_that_match_its_labels(name, class_count):
    x, y, new, truth = blobs(class_count, 0.7)
    learner = fitted(name, x, y)
    labels, shares = learner.labels(columns(new)), learner.probabilities(columns(new))
    assert np.mean(labels == truth) > 0.9
    assert np.array_equal(shares.argmax(axis=1), labels)
    assert shares.min() >= 0
    np.testing.assert_allclose(shares.sum(axis=1), 1, atol=1e-5)
    np.testing.assert_array_equal(fitted(name, x, y).probabilities(columns(new)), shares)


@pytest.mark.parametrize("name", LEARNERS)
def test_copes_with_a_constant_feature_and_a_class_of_one_sample(name):
    x, y, new, truth = blobs(2, 0.5)
    x[:, 3] = new[:, 3] = 7
    y[0] = 2
    assert np.mean(fitted(name, x, y).labels(columns(new)) == truth) > 0.9


@pytest.mark.parametrize("name", LEARNERS)
def test_a_heavier_class_is_mapped_more_often(name):
    x, y, new, _ = blobs(2, 3.0)
    soft = {"leaf_size": 10, "svm_c": 0.3}
    plain = fitted(name, x, y, **soft).labels(columns(new))
    weighted = fitted(name, x, y, np.array([0.3, 3.0]), **soft).labels(columns(new))
    assert weighted.mean() > plain.mean() + 0.05


@pytest.mark.parametrize("name", LEARNERS)
def test_searches_only_valid_values_of_its_own_settings(name):
    for key, values in LEARNERS[name].search_space.items():
        assert key in LEARNERS[name].settings
        assert [getattr(LearnerSettings, key).check(value) for value in values] == list(values)


def scaled(estimator):
    return pipeline.make_pipeline(preprocessing.StandardScaler(), estimator)


@pytest.mark.parametrize("class_count", [2, 7])
@pytest.mark.parametrize(
    ("name", "settings", "peer"),
    [
        ("random-forest", {}, ensemble.RandomForestClassifier(random_state=0)),
        (
            "random-forest",
            {"leaf_size": 5},
            ensemble.RandomForestClassifier(min_samples_leaf=5, random_state=0),
        ),
        (
            "extra-trees",
            {"trees": 7, "tree_depth": 4},
            ensemble.ExtraTreesClassifier(7, max_depth=4, random_state=0),
        ),
        ("svm", {}, scaled(svm.SVC(C=100, gamma="auto"))),
        ("svm", {"svm_kernel": "linear", "svm_c": 1}, scaled(svm.SVC(kernel="linear"))),
        ("knn", {}, scaled(neighbors.KNeighborsClassifier(weights="distance"))),
        ("lda", {"shrinkage": 0}, discriminant_analysis.LinearDiscriminantAnalysis()),
    ],
)
def test_gives_the_labels_of_scikit_learn(name, settings, peer, class_count):
    x, y, new, _ = blobs(class_count, 2.0)
    ours = fitted(name, x, y, **settings).labels(columns(new))
    assert np.sum(ours != peer.fit(x, y).predict(new)) <= (
        0 if "trees" in LEARNERS[name].settings else 3
    )


@pytest.mark.parametrize("seed", range(5))
def test_forest_takes_the_same_side_as_scikit_learn_at_its_thresholds(seed):
    x, y, new, _ = blobs(3, 2.0, seed)
    peer = ensemble.RandomForestClassifier(10, random_state=0).fit(x, y)
    tree = peer.estimators_[0].tree_
    for row, node in enumerate(np.flatnonzero(tree.feature >= 0)):
        new[row::100, tree.feature[node]] = tree.threshold[node]
    ours = fitted("random-forest", x, y, trees=10).probabilities(columns(new))
    np.testing.assert_allclose(ours, peer.predict_proba(new), atol=1e-12)


def test_calibration_undoes_a_known_overconfidence():
    random = np.random.default_rng(0)
    true = random.dirichlet([1, 1, 1], 20_000)
    classes = (random.random((len(true), 1)) > true.cumsum(axis=1)).sum(axis=1)
    assert fit_sharpness(sharpen(true, 4), classes) == pytest.approx(0.25, rel=0.2)


@pytest.mark.parametrize("class_count", [2, 7])
def test_the_forest_of_a_small_table_agrees_with_scikit_learns(class_count):
    x, y, new, truth = blobs(class_count, 1.5)
    x, y = x[:256], y[:256]
    ours = fitted("random-forest", x, y, trees=500).probabilities(columns(new))
    peer = ensemble.RandomForestClassifier(500, random_state=0).fit(x, y).predict_proba(new)
    assert np.abs(ours - peer).mean() < 0.025
    accuracies = [np.mean(shares.argmax(axis=1) == truth) for shares in (ours, peer)]
    assert accuracies[0] == pytest.approx(accuracies[1], abs=0.015)


def test_the_forest_of_a_small_table_splits_adjacent_floats_and_shares_out_ties():
    one = np.float32(1)
    x = np.repeat([np.nextafter(one, 0), one, np.nextafter(one, 2)], 40)[:, None]
    y = np.r_[[0] * 40, [1] * 40, [0] * 10, [1] * 30]
    shares = fitted("random-forest", x, y).probabilities(columns(x[::40]))
    np.testing.assert_allclose(shares[:, 1], [0, 1, 0.75], atol=0.03)
    heavy = fitted("random-forest", x, y, np.array([3.0, 1.0])).probabilities(columns(x[-1:]))
    assert heavy[0, 1] == pytest.approx(0.5, abs=0.03)
