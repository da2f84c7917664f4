"""Feature groups, selection and comparison on the pixels of images."""

from pathlib import Path

import numpy as np
import pytest
from affine import Affine
from helpers import (
    PLACE,
    classify,
    read_csv,
    read_raster,
    stripe_boxes,
    stripes,
    train,
    warned,
    write_raster,
    write_vector,
)

from hyperflora_core import UserError, run, tiling
from hyperflora_core.io.model_file import load_model
from hyperflora_core.operations.feature_fields import MODEL_GROUPS, PRESETS
from hyperflora_core.used_bands import used_bands

NM = np.arange(400, 1001, 10)
STORED = Path(__file__).with_name("format_2")  # never made again


def survey(values=None, wavelengths=NM):
    values = stripes(bands=len(NM))[0] if values is None else values
    boxes, codes = stripe_boxes()
    cube = write_raster("c.tif", values, wavelengths=wavelengths)
    return cube, write_vector("l.gpkg", boxes, code=codes)


def patterned():
    """Stripes with the same pixels, which are smooth, checked or lined."""
    rows, columns = np.indices((60, 60))
    codes = columns // 20 + 1
    bright = np.choose(codes - 1, [rows // 15 % 2, (rows + columns) % 2, rows % 2])
    noise = np.random.default_rng(0).normal(0, 0.005, (len(NM), 60, 60))
    return (0.2 + 0.2 * bright + noise).astype("float32"), codes


@pytest.mark.parametrize(
    "settings",
    [
        *({"features": name} for name in PRESETS),
        *({"feature_groups": name} for name in MODEL_GROUPS),
        {"feature_groups": MODEL_GROUPS, "context": "on", "keep": 30},
    ],
    ids=str,
)
def test_mapping_sees_the_features_of_training_whatever_the_tiling(settings, monkeypatch):
    """The labels are arbitrary, so the nearest neighbour is right only if it is the pixel itself."""
    values, boxes = stripes(bands=len(NM))[0], stripe_boxes()[0]
    values[:, 8, 8] = np.nan
    cube = write_raster("c.tif", values, wavelengths=NM)
    labels = write_vector("l.gpkg", boxes, code=[1, 2] * 6)
    train(cube, labels, "knn", neighbours=1, report="r.html", **settings)
    whole, _ = classify(cube)
    assert run("assess-map", input="map.tif", labels=labels)["overall_accuracy"] == 1
    monkeypatch.setattr(tiling.Tiling, "plan", small_tiles)
    assert np.mean(classify(cube)[0] == whole) > 0.999


@pytest.mark.parametrize("preset", PRESETS)
def test_presets_map_another_image(preset):
    train(*survey(), "extra-trees", features=preset, trees=30)
    values, codes = stripes(bands=len(NM), seed=1)
    assert np.mean(classify(write_raster("new.tif", values, wavelengths=NM))[0] == codes) > 0.95


def small_tiles(shape, *_):
    return tiling.Tiling(tiling.cut(shape, (17, 23)), 2)


@pytest.mark.parametrize(
    ("settings", "most"),
    [
        ({"features": "light"}, 8),
        ({"keep": 3}, 3),
        ({"keep": 3, "context": "on"}, 3),
        ({"feature_groups": "indices", "keep": 2}, 8),
    ],
)
def test_a_model_needs_only_the_bands_that_it_uses(settings, most):
    train(*survey(), **settings)
    used = np.isin(NM, used_bands("model").wavelengths)
    assert used.sum() <= most
    values, codes = stripes(bands=len(NM), seed=1)
    few = write_raster("few.tif", (values[used] * 10_000).astype("int16"), wavelengths=NM[used])
    assert np.mean(classify(few)[0] == codes) > 0.9


def test_texture_holds_only_at_its_pixel_size():
    values, codes = patterned()
    cube, labels = survey(values)
    outputs = train(cube, labels, "extra-trees", features="spectra-indices-texture")
    assert outputs["overall_accuracy"] > 0.9 and outputs["uses_context"]
    assert load_model(Path("model")).validation["pixel"]["overall_accuracy"] < 0.6
    assert np.mean(classify(cube)[0] == codes) > 0.75
    coarse = write_raster("coarse.tif", values, PLACE @ Affine.scale(3), wavelengths=NM)
    _, outputs = classify(coarse)
    assert not outputs["used_context"] and warned(outputs, "per-pixel model")
    with pytest.raises(UserError, match="differ in pixel size, so texture"):
        train([cube, coarse], labels, feature_groups="texture")


@pytest.mark.parametrize("wavelengths", [NM, None])
def test_a_selection_serves_training_and_subsetting(wavelengths):
    _, codes = stripes()
    values = np.random.default_rng(0).normal(0.3, 0.01, (len(NM), 60, 60)).astype("float32")
    values[[9, 40]] += 0.1 * (codes == np.array([1, 2])[:, None, None])
    cube, labels = survey(values, wavelengths)
    outputs = run("select-features", input=labels, images=cube, keep=2, output="s", report="r.html")
    assert outputs["overall_accuracy"] > 0.99
    assert used_bands("s").numbers == [10, 41]
    run("select-bands", input=cube, selection="s", output="few.tif")
    np.testing.assert_array_equal(read_raster("few.tif"), values[[9, 40]])
    train(cube, labels, selection="s")
    assert used_bands("model") == used_bands("s")
    assert np.mean(classify(cube)[0] == codes) > 0.99
    with pytest.raises(UserError, match=r"lacks 1 of|cannot be matched"):
        train(*survey(values[:20], None if wavelengths is None else NM[:20]), selection="s")


def test_comparison_on_pixels_finds_that_only_texture_tells():
    cube, labels = survey(patterned()[0])
    settings = {"methods": "lda,knn", "output": "r.csv", "report": "r.html", "model": "model"}
    outputs = run("compare-models", input=labels, images=cube, **settings)
    assert outputs["compared"] == 14 and "texture" in outputs["chosen_features"]
    ranked = read_csv("r.csv")
    for features, score in zip(ranked["features"], ranked["score"]):
        assert "texture" in features or float(score) < 0.6
    assert classify(cube)[1]["used_context"]


@pytest.mark.parametrize("context", ["auto", "off"])
def test_a_stored_model_with_every_group_still_maps(context):
    values, codes = stripes(bands=len(NM), seed=1)
    cube = write_raster("c.tif", values, wavelengths=NM)
    mapped, outputs = classify(cube, STORED / "every-group.hfmodel", context=context)
    assert outputs["used_context"] == (context == "auto")
    assert np.mean(mapped == codes) > 0.9


def test_an_image_as_the_table_is_explained():
    with pytest.raises(UserError, match="--images"):
        run("select-features", input=survey()[0], output="s")


def test_an_image_that_a_selection_cut_tells_training_so():
    cube, labels = survey()
    run("select-features", input=labels, images=cube, keep=5, output="s")
    run("select-bands", input=cube, selection="s", output="few.tif")
    assert warned(train("few.tif", labels, report="r.html"), "from c.tif, by s")
    assert "is overstated" in Path("r.html").read_text(encoding="utf-8")
    assert warned(run("extract-samples", input="few.tif", output="t.csv"), "overstated")
    run("normalise", input="few.tif", output="later.tif")
    assert warned(train("later.tif", labels), "from c.tif, by s")
    run("select-bands", input=cube, keep="500-600", output="few.tif")
    assert not warned(train("few.tif", labels), "overstated")


def test_a_selection_from_a_table_brings_its_indices_to_the_pixels():
    cube, labels = survey()
    run("extract-samples", input=cube, samples=labels, output="t.csv")
    settings = {"field": "code", "features": "indices", "keep": 3, "output": "s"}
    selected = run("select-features", input="t.csv", **settings)["selected"]
    assert train(cube, labels, selection="s")["overall_accuracy"] > 0.95
    assert set(load_model(Path("model")).extras) == set(selected)
