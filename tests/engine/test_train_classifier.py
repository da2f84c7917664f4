import base64
import re
from pathlib import Path

import numpy as np
import pytest
from helpers import (
    classify,
    pixel_box,
    read_raster,
    read_vector,
    stripe_boxes,
    stripes,
    train,
    warned,
    write_raster,
    write_vector,
)
from rasterio.features import rasterize
from scipy import ndimage

from hyperflora_core import Feedback, run
from hyperflora_core.features.layers import Layers
from hyperflora_core.io.model_file import load_model
from hyperflora_core.models import LEARNERS
from hyperflora_core.models.classifier import Candidate
from hyperflora_core.models.fitter import Fitter
from hyperflora_core.models.held_out import cross_validate
from hyperflora_core.spectra.bands import BandSet
from hyperflora_core.validation.folds import random_folds
from hyperflora_core.validation.samples import Samples

CUBE, CODES = stripes()
BOXES, BOX_CODES = stripe_boxes()


def test_the_main_job_recovers_the_simulated_truth(steppe):
    trained = train(steppe.cube, steppe.labels, "auto")
    classify(steppe.cube)
    assessed = run("assess-map", input="map.tif", labels=steppe.truth)
    assert trained["overall_accuracy"] > 0.9
    assert assessed["overall_accuracy"] > 0.85
    for name, path in (("mapped", "map.tif"), ("true", steppe.truth)):
        run("diversity-map", input=path, cell_size=1.2, output=f"{name}.tif")
    mapped, true = (read_raster(f"{name}.tif")[1].ravel() for name in ("mapped", "true"))
    assert np.corrcoef(mapped, true)[0, 1] > 0.8


@pytest.mark.parametrize("method", LEARNERS)
def test_every_method_trains_saves_and_maps(method):
    cube, labels = write_raster("c.tif", CUBE), write_vector("l.gpkg", BOXES, code=BOX_CODES)
    outputs = train(cube, labels, method, rounds=20, balance=True, report="r.html")
    assert (outputs["chosen_method"], outputs["uses_context"]) == (method, False)
    assert np.mean(classify(cube)[0] == CODES) > 0.99


def test_auto_takes_context_where_single_pixels_are_too_noisy():
    noisy = CUBE + np.random.default_rng(0).normal(0, 0.3, CUBE.shape).astype("float32")
    outputs = train(
        write_raster("c.tif", noisy), write_vector("l.gpkg", BOXES, code=BOX_CODES), "auto"
    )
    assert outputs["uses_context"]
    assert (
        np.mean(classify("c.tif")[0] == CODES)
        > np.mean(classify("c.tif", context="off")[0] == CODES) + 0.1
    )


def test_random_search_repairs_a_bad_setting(steppe):
    bad = train(steppe.cube, steppe.labels, "svm", svm_gamma=50, max_pixels=500)
    searched = train(steppe.cube, steppe.labels, "svm", svm_gamma=50, max_pixels=500, search=5)
    assert searched["overall_accuracy"] > bad["overall_accuracy"] + 0.3


def test_the_time_budget_stops_the_comparison(steppe):
    outputs = train(steppe.cube, steppe.labels, "auto", time_budget=0, max_pixels=500)
    assert warned(outputs, "4 candidates untried")


def test_a_class_with_a_single_polygon_is_mapped_but_not_validated():
    labels = write_vector("l.gpkg", BOXES[:9], name=["a"] * 4 + ["b"] * 4 + ["lonely"])
    outputs = train(write_raster("c.tif", CUBE), labels, report="r.html")
    assert warned(outputs, "single polygon: lonely")
    assert "not validated" in Path("r.html").read_text(encoding="utf-8")
    assert np.array_equal(classify("c.tif")[0], CODES)


@pytest.mark.parametrize(
    ("height", "accuracy", "warning"), [(56, 1, "overstates"), (4, None, "could not be measured")]
)
def test_one_polygon_for_every_class(height, accuracy, warning):
    labels = write_vector(
        "l.gpkg", [pixel_box(1, c, height, 4) for c in (1, 25, 49)], code=[1, 2, 3]
    )
    outputs = train(write_raster("c.tif", CUBE), labels, "auto", report="r.html")
    assert outputs["overall_accuracy"] == accuracy
    assert warned(outputs, warning)
    assert np.array_equal(classify("c.tif")[0], CODES)


def test_huge_polygons_are_subsampled_and_small_ones_kept():
    cube, _ = stripes(600, 3)
    boxes = [
        pixel_box(0, 0, 290, 190),
        pixel_box(300, 0, 290, 190),
        pixel_box(9, 300, 4, 5),
        pixel_box(99, 300, 4, 5),
    ]
    train(write_raster("c.tif", cube), write_vector("l.gpkg", boxes, code=[1, 1, 2, 2]))
    assert load_model(Path("model")).validation["samples"] == pytest.approx(2040, rel=0.08)


def test_a_random_split_is_fooled_by_smooth_noise_and_the_default_is_not():
    random = np.random.default_rng(0)
    cube = 0.3 + ndimage.gaussian_filter(random.normal(size=(12, 200, 200)), (0, 3, 3))
    boxes = [pixel_box(r, c, 6, 6) for r in range(5, 200, 20) for c in range(5, 200, 20)]
    labels = write_vector("l.gpkg", boxes, code=random.integers(1, 3, len(boxes)))
    outputs = train(
        write_raster("c.tif", cube), labels, "extra-trees", context="on", random_split=True
    )
    assert outputs["random_split_accuracy"] > 0.9
    assert outputs["overall_accuracy"] < 0.62


def test_importance_finds_the_one_telling_stretch_of_the_spectrum():
    random = np.random.default_rng(0)
    classes = np.arange(1000) % 2
    values = random.normal(size=(1000, 1, 64)).astype("float32")
    values[:, 0, 21:23] += 3 * classes[:, None]
    samples = Samples(values, classes, classes, np.zeros((1000, 2)), (), False, 1000, 1, None)
    candidates = [Candidate("lda", "bands", {"shrinkage": None})] * 3
    fitter = Fitter(Layers(BandSet(np.arange(64), 64, None)), 2)
    held_out = cross_validate(
        candidates, samples, random_folds(classes, 3, 0), fitter, Feedback(), True
    )
    assert held_out.importance[5] > 0.3
    assert np.delete(held_out.importance, 5).max() < 0.03


def test_the_report_is_complete_self_contained_and_keeps_text_as_text():
    names = ["<script>alert(1)</script>"] * 4 + ["$\\oops{ & 针茅"] * 4 + ["{{ 7 * 7 }}"] * 4
    labels = write_vector("l.gpkg", BOXES, name=names)
    train(write_raster("c.tif", CUBE), labels, "auto", report="r.html", random_split=True)
    html = Path("r.html").read_text(encoding="utf-8")
    assert "<script" not in html
    for text in (
        "&lt;script&gt;",
        "针茅",
        "{{ 7 * 7 }}",
        "Kappa",
        "Average accuracy",
        "Confusion matrix",
        "ROC area",
        "Whole polygons",
        "random split",
        "(chosen)",
    ):
        assert text in html
    figures = re.findall(r'src="([^"]*)"', html)
    assert len(figures) == 3
    assert all(
        b"<svg" in base64.b64decode(f.removeprefix("data:image/svg+xml;base64,")) for f in figures
    )


@pytest.mark.parametrize(("split", "target"), [("random10", 0.98), ("blocks", 0.87)])
def test_indian_pines_with_default_settings(data, split, target):
    folder = data / "indian_pines"
    trained = train(folder / "cube.bil", folder / f"{split}_train.tif", "auto")
    classify(folder / "cube.bil")
    tested = run("assess-map", input="map.tif", labels=folder / f"{split}_test.tif")
    assert tested["overall_accuracy"] >= target
    assert trained["overall_accuracy"] <= tested["overall_accuracy"]


@pytest.mark.parametrize("as_raster", [False, True])
def test_fields_with_random_classes_score_near_chance(data, as_raster):
    import rasterio

    fields = read_vector(data / "indian_pines/fields.gpkg")
    codes = np.random.default_rng(int(as_raster)).integers(1, 5, len(fields["code"]))
    labels = write_vector("l.gpkg", fields["geometry"], fields["crs"], code=codes)
    if as_raster:
        with rasterio.open(data / "indian_pines/labels.tif") as grid:
            burned = rasterize(zip(fields["geometry"], codes), grid.shape, transform=grid.transform)
            labels = write_raster("l.tif", burned.astype("uint8"), grid.transform, grid.crs)
    outputs = train(data / "indian_pines/cube.bil", labels, "auto")
    assert outputs["overall_accuracy"] < 0.4
    assert outputs["kappa"] < 0.15


def test_potsdams_tiles_train_and_map_as_they_are(data):
    tiles = sorted((data / "potsdam/tiles").glob("*.tif"))
    train(tiles, data / "potsdam/enmap_landcover_unstyled.tif", "auto")
    codes, outputs = classify(tiles)
    assert codes.shape == (192, 160)
    # Three pixels are zero in every band.
    assert (outputs["classified_pixels"], outputs["unclassified_pixels"]) == (18 * 32 * 32 - 3, 3)
    assert set(np.unique(codes)) == set(range(7))
    points = train(tiles, data / "potsdam/landcover_potsdam_point.gpkg", "auto", field="level_1")
    assert points["kappa"] > 0.3
