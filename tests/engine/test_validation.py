import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn import metrics

from hyperflora_core.validation.folds import folds_for_choosing, nested_splits, spatial_folds
from hyperflora_core.validation.metrics import Confusion, Curves, accuracy_interval
from hyperflora_core.validation.samples import Samples


def random_polygons(seed, gap=None):
    random = np.random.default_rng(seed)
    patches = np.repeat(np.arange(30), random.integers(5, 40, 30))
    classes = np.r_[0, 0, 1, 1, 4, random.integers(0, 4, 25)][patches]
    positions = random.integers(0, 120, (30, 2))[patches] + random.integers(0, 8, (len(patches), 2))
    values = np.zeros((len(patches), 1, 1))
    return Samples(values, classes, patches, positions + 0.5, (), True, len(patches), 8, gap)


@pytest.mark.parametrize("protocol", ["polygons", "blocks"])
@pytest.mark.parametrize("seed", range(8))
def test_no_training_pixel_shares_a_group_or_the_buffer_with_a_test_pixel(protocol, seed):
    samples = random_polygons(seed)
    folds = spatial_folds(samples, protocol, 5, 3, None, seed)
    assert (folds.protocol, len(folds)) == (protocol, 5)
    for fold in range(5):
        train, test = folds.training([fold]), folds.testing([fold])
        train = train[folds.fold_of[train] >= 0]
        assert not set(folds.groups[train]) & set(folds.groups[test])
        assert cdist(samples.positions[train], samples.positions[test], "chebyshev").min() > 3


@pytest.mark.parametrize("seed", range(8))
def test_a_class_is_spread_over_folds_unless_it_has_one_polygon(seed):
    samples = random_polygons(seed)
    folds = spatial_folds(samples, "auto", 5, 0, None, seed)
    for position in np.unique(samples.classes):
        own = samples.classes == position
        polygons = len(set(samples.patches[own]))
        if polygons == 1:
            assert set(folds.fold_of[own]) == {-1}
        else:
            assert len(set(folds.fold_of[own])) == min(polygons, 5)


@pytest.mark.parametrize("gap", [None, 2])
def test_the_choice_for_a_fold_never_sees_that_fold(gap):
    samples = random_polygons(0, gap)
    outer = spatial_folds(samples, "auto", 5, 3, None, 0)
    inner = folds_for_choosing(samples, outer, 0)
    assert (inner is outer) == (gap is None)
    served = set()
    for split in nested_splits(outer, inner):
        for fold, test in split.tests.items():
            served.add(fold)
            assert not set(split.train) & set(test)
            assert fold < 0 or not set(outer.testing([fold])) & {*split.train, *test}
    assert served == {-1, 0, 1, 2, 3, 4}


@pytest.mark.parametrize("seed", range(5))
def test_measures_equal_scikit_learn_with_unclassified_pixels(seed):
    random = np.random.default_rng(seed)
    truth = random.integers(0, 5, 500)
    mapped = np.where(random.random(500) < 0.6, truth, random.integers(-1, 5, 500))
    confusion = Confusion.tally(truth, mapped, 5)
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(
        truth, mapped, labels=range(5)
    )
    assert confusion.unclassified == np.sum(mapped < 0)
    assert confusion.overall_accuracy == pytest.approx(metrics.accuracy_score(truth, mapped))
    assert confusion.kappa == pytest.approx(metrics.cohen_kappa_score(truth, mapped))
    assert confusion.average_accuracy == pytest.approx(recall.mean())
    np.testing.assert_allclose(
        [confusion.precision, confusion.recall, confusion.f1], [precision, recall, f1]
    )


@pytest.mark.parametrize("seed", range(5))
def test_curve_areas_equal_scikit_learn_with_ties(seed):
    random = np.random.default_rng(seed)
    truth = random.random(400) < 0.3
    score = (truth * 0.3 + random.random(400)).round(1)
    curves = Curves.of(truth, score)
    assert curves.roc_area == pytest.approx(metrics.roc_auc_score(truth, score))
    assert curves.average_precision == pytest.approx(metrics.average_precision_score(truth, score))


def test_the_interval_is_as_wide_as_the_number_of_polygons_implies():
    groups = np.repeat(np.arange(100), 50)
    low, high = accuracy_interval(groups % 2 == 0, groups, 0)
    assert (high - low) / 2 == pytest.approx(1.96 * np.sqrt(0.25 / 100), rel=0.15)
