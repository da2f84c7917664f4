"""The networks as users meet them: trained, saved, and applied to images."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from affine import Affine
from helpers import (
    PLACE,
    classify,
    pixel_box,
    read_csv,
    read_raster,
    stripe_boxes,
    stripes,
    train,
    warned,
    write_raster,
    write_vector,
)

from hyperflora_core import Feedback, UserError, run, tiling
from hyperflora_core.models import LEARNERS, TITLES, network_training
from hyperflora_core.nets.catalogue import NETWORKS

QUICK = {"network_steps": 12, "folds": 3}


def scene(bands=8, **options):
    values, codes = stripes(bands=bands)
    cube = write_raster("cube.tif", values, wavelengths=np.linspace(400, 1000, bands), **options)
    boxes, classes = stripe_boxes()
    return cube, write_vector("labels.gpkg", boxes, code=classes), codes


def scattered_labels(codes):
    labelled = np.random.default_rng(0).random(codes.shape) < 0.1
    return write_raster("points.tif", codes * labelled)


def in_one_block(cube, labels, method, **settings):
    """Nothing can be held out of a single block, so this trains once."""
    return train(cube, labels, method, validation="blocks", block_size=999, **settings)


def arrays(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist() if name.endswith(".npy")}


@pytest.mark.parametrize("bands", [5, 480])
@pytest.mark.parametrize("method", NETWORKS)
def test_every_network_learns_reloads_and_copes_with_nodata_and_edges(method, bands, monkeypatch):
    from hyperflora_core.io import model_file

    values, codes = stripes(42, bands)
    values[:, 15:22, 3:30] = values[:, 0, 0] = np.nan
    hole, cube = np.isnan(values[0]), write_raster("cube.tif", values)
    saved, save = [], model_file.save_model
    monkeypatch.setattr(model_file, "save_model", lambda m, p: (saved.append(m), save(m, p)))
    # G2C's gradient term makes it slow to see past noise.
    steps = {"g2c-conv2d": 300, "g2c-conv3d": 150}.get(method, 30)
    in_one_block(cube, scattered_labels(codes), method, network_steps=steps)
    mapped, outputs = classify(cube, probabilities="p.tif")
    assert outputs["used_context"] == NETWORKS[method].sees_patches
    assert outputs["unclassified_pixels"] == hole.sum()
    assert np.isnan(read_raster("p.tif")[:, hole]).all()
    right, rim = mapped == codes, np.pad(np.zeros((38, 38), bool), 2, constant_values=True)
    assert right[~hole].mean() > 0.9
    assert right[rim & ~hole].mean() > 0.85
    unsaved = saved[0].chosen
    padding = [(unsaved.halo, unsaved.halo)] * 2
    image, valid = np.pad(np.nan_to_num(values), [(0, 0), *padding]), np.pad(~hole, padding)
    np.testing.assert_allclose(read_raster("p.tif"), unsaved.map(image, valid, True)[1], atol=1e-4)


def test_every_method_is_offered_and_keeps_its_place():
    assert set(TITLES) == {*LEARNERS, *NETWORKS}
    assert [list(TITLES).index(name) for name in ("catboost", "encoder-cnn", "vit-caf")] == [
        6,
        7,
        15,
    ]


def test_held_out_accuracy_progress_and_report(monkeypatch):
    monkeypatch.setattr(network_training, "SECONDS_BETWEEN_MESSAGES", 0)
    cube, labels, _ = scene()
    events = []
    feedback = Feedback(lambda *event: events.append(event))
    settings = {"input": cube, "labels": labels, "method": "cnn-3d-2d", "report": "r.html"}
    outputs = run("train-classifier", feedback, **settings, folds=3, network_steps=30, model="m")
    assert (outputs["overall_accuracy"], outputs["uses_context"]) == (1, True)
    progress = [round(value, 9) for kind, value in events if kind == "progress"]
    assert progress == sorted(progress)
    assert any(
        kind == "info" and "loss" in text and "seconds left" in text for kind, text in events
    )
    report = Path("r.html").read_text(encoding="utf-8")
    assert "Learning curves" in report
    assert "took 30 steps" in report


def test_labels_that_mean_nothing_score_near_chance():
    values = np.random.default_rng(0).normal(0.3, 0.02, (6, 96, 96)).astype("float32")
    boxes = [
        pixel_box(row, column, 4, 4) for row in range(2, 96, 12) for column in range(2, 96, 12)
    ]
    labels = write_vector("l.gpkg", boxes, code=np.random.default_rng(1).permutation(64) % 2 + 1)
    cube = write_raster("cube.tif", values)
    outputs = train(cube, labels, "cnn-3d-2d", folds=3, network_steps=110, augmentations="none")
    classify(cube)
    assert run("assess-map", input="map.tif", labels=labels)["overall_accuracy"] > 0.8
    assert outputs["overall_accuracy"] < 0.65


def test_a_seed_repeats_exactly():
    cube, labels, _ = scene()
    models = []
    for seed in (1, 1, 2):
        in_one_block(cube, labels, "encoder-cnn", network_steps=3, seed=seed)
        models.append(arrays("model"))
    assert models[0] == models[1] != models[2]


@pytest.mark.parametrize("method", ["unet", "g2c-conv2d"])
def test_maps_have_no_seams_between_tiles(method, monkeypatch):
    cube, labels, _ = scene()
    in_one_block(cube, labels, method, network_steps=3)
    classify(cube, probabilities="whole.tif")
    plan = lambda shape, *_: tiling.Tiling(tiling.cut(shape, (23, 37)), 2)  # noqa: E731
    monkeypatch.setattr(tiling.Tiling, "plan", plan)
    classify(cube, probabilities="tiled.tif")
    np.testing.assert_allclose(read_raster("tiled.tif"), read_raster("whole.tif"), atol=1e-4)


@pytest.mark.parametrize(
    ("method", "settings"),
    [
        ("encoder-cnn", {"features": "spectra-indices-texture", "augmentations": "preset, wavelets, brightness"}),
        ("unet", {"features": "full", "balance": True}),
        ("g2c-conv2d", {"features": "light", "patch": 25}),
        ("cnn-3d-2d", {"network_preset": "published", "keep": 6, "network_rate": 0.005}),
    ],
)  # fmt: skip
def test_other_features_and_settings(method, settings):
    cube, _, codes = scene(bands=40)
    in_one_block(cube, scattered_labels(codes), method, network_steps=30, **settings)
    assert (classify(cube)[0] == codes).mean() > 0.85


def test_another_pixel_size_gets_the_per_pixel_model():
    cube, labels, codes = scene()
    in_one_block(cube, labels, "unet", network_steps=2)
    coarse = write_raster("coarse.tif", stripes()[0], PLACE @ Affine.scale(5))
    mapped, outputs = classify(coarse)
    assert not outputs["used_context"]
    assert warned(outputs, "per-pixel model")
    assert (mapped == codes).all()


def test_training_continues_at_a_new_site():
    values, _ = stripes()
    boxes, classes = stripe_boxes()
    names = np.array(["", "moss", "rock", "ice"])[classes].tolist()
    first = write_raster("first.tif", values)
    in_one_block(first, write_vector("a.gpkg", boxes, name=names), "vit", network_steps=60)
    Path("model").rename("first")
    # There is no moss here, so the other classes have other places in the legend.
    second = write_raster("second.tif", stripes(seed=1)[0] * np.float32(1.02))
    labels = write_vector("b.gpkg", boxes[4:], name=names[4:])
    frozen = {"network_steps": 1, "network_rate": 1e-6, "folds": 3}
    outputs = train(second, labels, "auto", start_from="first", **frozen)
    assert (outputs["chosen_method"], outputs["overall_accuracy"]) == ("vit", 1)
    assert warned(outputs, "does not map them: moss")
    assert not warned(outputs, "already been trained")
    assert train(second, labels, "vit", **frozen)["overall_accuracy"] < 0.9
    assert warned(train(first, labels, "vit", start_from="first", **frozen), "already been trained")
    with pytest.raises(UserError, match="holds ViT"):
        train(second, labels, "unet", start_from="first")


def test_networks_take_part_in_a_comparison():
    cube, labels, _ = scene()
    settings = {"input": labels, "images": cube, "features": "spectra", "output": "ranks.csv"}
    run("compare-models", **settings, methods="lda, cnn-3d-2d", **QUICK)
    ranks = read_csv("ranks.csv")
    assert set(ranks["method"]) == {"lda", "cnn-3d-2d"}
    assert min(map(float, ranks["score"])) > 0.7


def test_little_time_or_memory_shortens_training_and_says_so(monkeypatch):
    cube, labels, _ = scene()
    monkeypatch.setattr(network_training, "CHIP_BYTES", 1)
    monkeypatch.setattr("hyperflora_core.models.pieces.CELL", 15)
    outputs = in_one_block(cube, labels, "unet", network_minutes=0.01, network_steps=10**6)
    assert warned(outputs, "time for the network ran out")
    assert warned(outputs, "a random part of them")
    assert classify(cube)[1]["classified_pixels"] == 3600


def test_mistakes(steppe):
    cube, labels, _ = scene()
    with pytest.raises(UserError, match="always judges a pixel by the pixels around it"):
        train(cube, labels, "unet", context="off")
    with pytest.raises(UserError, match="holds no network"):
        train(cube, labels, "auto", start_from=steppe.model)
    with pytest.raises(UserError, match="not from a table"):
        run("compare-models", input=labels, methods="lda, vit")


@pytest.mark.parametrize(
    "change", [{"widths": [32, 48]}, {"widths": [10**9]}, {"patch": 33}, {"kind": "x"}]
)
def test_a_damaged_network_is_refused(change):
    cube, labels, _ = scene()
    in_one_block(cube, labels, "unet", network_steps=1)
    with zipfile.ZipFile("model") as archive, zipfile.ZipFile("damaged", "w") as damaged:
        description = json.loads(archive.read("model.json"))
        description["classifiers"]["context"]["network"].update(change)
        for name, content in {**arrays("model"), "model.json": json.dumps(description)}.items():
            damaged.writestr(name, content)
    with pytest.raises(UserError, match="is damaged"):
        classify(cube, "damaged")


def test_without_torch_classic_learners_work_and_networks_name_the_install():
    cube, labels, _ = scene()
    in_one_block(cube, labels, "vit", network_steps=1)
    code = """
import sys, pytest
from hyperflora_core import UserError, run
data = dict(input="cube.tif", labels="labels.gpkg", model="m")
run("train-classifier", **data, method="lda", report="r.html")
run("classify", input="cube.tif", model="m", output="o.tif", applicability="a.tif")
assert "torch" not in sys.modules
sys.modules["torch"] = None
with pytest.raises(UserError, match="Install the engine"):
    run("train-classifier", **data, method="unet")
with pytest.raises(UserError, match="Install the engine"):
    run("classify", input="cube.tif", model="model", output="o.tif")
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("method", [name for name in NETWORKS if name != "unet-64"])
def test_stored_networks_still_give_the_same_probabilities(method):
    stored = Path(__file__).with_name("format_2")  # narrow networks, which are never made again
    cube = write_raster("cube.tif", stripes(24, 5, seed=1)[0])
    classify(cube, stored / f"{method}.hfmodel", probabilities="p.tif")
    then = np.load(stored / "network-probabilities.npz")[method]
    np.testing.assert_allclose(read_raster("p.tif")[:, ::3, ::3], then, atol=1e-3)
