"""The area of applicability and the Monte Carlo test."""

from pathlib import Path

import numpy as np
import pytest
from helpers import (
    classify,
    read_bands,
    read_raster,
    stripe_boxes,
    stripes,
    train,
    write_raster,
    write_vector,
)
from scipy.spatial.distance import cdist, pdist
from scipy.stats import norm

from hyperflora_core import UserError, run, tiling
from hyperflora_core.validation.applicability import Applicability
from hyperflora_core.validation.folds import random_folds
from hyperflora_core.validation.perturbation import Perturbation


def test_the_dissimilarity_index_follows_its_definition():
    rng = np.random.default_rng(0)
    values, new, weights = rng.normal(5, 2, (6, 90)), rng.normal(5, 4, (6, 700)), rng.random(6)
    folds = random_folds(np.zeros(90, int), 3, 0)
    area = Applicability.fit(values, weights, folds, np.arange(90))
    known, unknown = ((x.T - values.mean(1)) / values.std(1) * weights for x in (values, new))
    typical = pdist(known).mean()
    np.testing.assert_allclose(
        area.dissimilarity(new), cdist(unknown, known).min(1) / typical, 1e-4
    )
    apart = np.where(folds.fold_of[:, None] == folds.fold_of, np.inf, cdist(known, known)).min(1)
    low, high = np.percentile(apart, (25, 75))
    assert area.threshold == pytest.approx(min(2.5 * high - 1.5 * low, apart.max()) / typical, 1e-4)


@pytest.mark.parametrize(("bands", "context"), [(5, "off"), (200, "on")])
def test_an_unknown_material_lies_outside_the_area(bands, context):
    values, _ = stripes(bands=bands)
    boxes, codes = stripe_boxes()
    train(write_raster("a.tif", values), write_vector("l.gpkg", boxes, code=codes), context=context)
    values[:, 10:15, 10:50] = np.random.default_rng(1).uniform(0.1, 0.6, (bands, 1, 1))
    values[:, 55:] = np.nan
    _, outputs = classify(write_raster("b.tif", values), applicability="area.tif")
    outside, index = read_bands("area.tif").values()
    assert outside[10:15, 10:50].all()
    assert outside[15:55].mean() < 0.06
    assert np.isnan(outside[55:]).all()
    assert index[outside == 1].min() > index[outside == 0].max()
    assert outputs["outside_share"] == pytest.approx(np.nanmean(outside))


def test_an_earlier_model_says_that_it_has_no_area():
    model = Path(__file__).with_name("format_1") / "lda.hfmodel"
    with pytest.raises(UserError, match="no area of applicability"):
        classify(write_raster("cube.tif", stripes()[0]), model, applicability="area.tif")


@pytest.mark.parametrize("strength", [0.3, 1])
def test_a_class_keeps_its_mean_and_covariance(strength):
    covariance = np.array([[4, 3], [3, 9]])
    spectra = np.random.default_rng(0).multivariate_normal([10, 20], covariance, 40_000)
    image, tile = spectra.T.reshape(2, 200, 200).astype("float32"), tiling.Tile(0, 0, 200, 200)
    perturbation = Perturbation.fit([spectra[:0], spectra], strength, True, 0)
    drawn = perturbation.apply(image, np.ones((200, 200), int), tile, 1).reshape(2, -1)
    np.testing.assert_allclose(drawn.mean(axis=1), [10, 20], atol=0.15)
    np.testing.assert_allclose(np.cov(drawn), covariance, rtol=0.1)
    assert np.corrcoef(drawn[0], spectra[:, 0])[0, 1] == pytest.approx(
        (1 - strength**2) ** 0.5, abs=0.02
    )


def robustness(cube, model="model", **settings):
    outputs = run("assess-robustness", input=cube, model=model, output="c.tif", **settings)
    return read_raster("c.tif")[0], outputs


def test_changes_match_a_known_overlap_of_two_classes():
    codes = np.tile(np.arange(120) // 60 + 1, (120, 1)).astype("uint8")
    values = np.random.default_rng(0).normal(0.3, 0.01, (2, 120, 120)).astype("float32")
    values[0] += 0.02 * (codes - 1.5)
    values[:, :3] = np.nan
    cube, labels = write_raster("cube.tif", values), write_raster("truth.tif", codes)
    train(cube, labels)
    changes, outputs = robustness(cube, labels=labels, repeats=40, report="r.html")
    # A mapped class is what lies on one side of the boundary, which is at 0.3.
    margin = np.abs(values[0] - 0.3)
    mean, spread, kept = np.nanmean(margin), np.nanstd(margin), 0.75**0.5
    expected = norm.cdf(-(kept * margin + (1 - kept) * mean) / (0.5 * spread))
    assert 1 - outputs["agreement"] == pytest.approx(np.nanmean(expected), rel=0.1)
    assert np.corrcoef(changes[3:].ravel(), expected[3:].ravel())[0, 1] > 0.85
    assert np.isnan(changes[:3]).all()
    assert outputs["undisturbed_accuracy"] == pytest.approx(norm.cdf(1), abs=0.01)
    assert outputs["accuracy"] < outputs["undisturbed_accuracy"]
    assert 0 < outputs["accuracy_spread"] < 0.01
    assert f"{outputs['agreement']:.1%}" in Path("r.html").read_text(encoding="utf-8")
    assert robustness(cube, strength=0)[1]["agreement"] == 1


def test_changes_do_not_depend_on_the_tiling(steppe, monkeypatch):
    train(steppe.cube, steppe.labels, context="on", features="spectra-indices-texture", folds=3)
    whole, outputs = robustness(steppe.cube, repeats=2)
    assert outputs["accuracy"] is None
    assert 0.5 < outputs["agreement"] < 1
    plan = lambda shape, *_: tiling.Tiling(tiling.cut(shape, (130, 150)), 2)  # noqa: E731
    monkeypatch.setattr(tiling.Tiling, "plan", plan)
    assert (robustness(steppe.cube, repeats=2)[0] != whole).mean() < 1e-4
