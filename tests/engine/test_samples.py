"""Training, classifying, selecting and comparing on tables."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
import shapely
from helpers import classify, read_csv, read_vector, warned, write_raster, write_vector

from hyperflora_core import UserError, run
from hyperflora_core.features.columns import wavelength_of
from hyperflora_core.models import LEARNERS
from hyperflora_core.selection import SELECTORS
from hyperflora_core.used_bands import used_bands

NM = [f"{nm}" for nm in range(400, 1000, 50)]
NAMES = np.array(["early", "late", "middle"])
STORED = Path(__file__).with_name("format_2")  # trained on `stages()`, and never made again


def write_table(columns, path="t.csv"):
    with Path(path).open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows([columns, *zip(*columns.values())])
    return path


def stages(seed=0, count=60, scale=1):
    """The stage shows at 550 and 800 nm and, more faintly, in one index."""
    random, classes = np.random.default_rng(seed), np.arange(count) % 3
    spectra = random.normal(0.3, 0.01, (len(NM), count))
    spectra[[3, 8]] += 0.1 * (classes == np.array([[0], [1]]))
    return {
        "id": np.arange(count),
        "plot": np.arange(count) // 6,
        "stage": NAMES[classes],
        **dict(zip(NM, (spectra * scale).round(5))),
        "vi_A": random.normal(classes, 1).round(3),
        "tex_contrast_550": random.normal(size=count).round(3),
    }


def noise(seed=0, count=60, width=500):
    values = np.random.default_rng(seed).normal(size=(width, count)).round(3)
    return {"stage": np.arange(count) % 2, **{f"vi_{n}": x for n, x in enumerate(values)}}


def learn(columns, method="lda", **settings):
    table = write_table(columns) if isinstance(columns, dict) else columns
    settings = {"field": "stage", "method": method, "model": "model", **settings}
    return run("train-sample-classifier", input=table, **settings)


def predict(columns, model="model", **settings):
    table = write_table(columns, "new.csv")
    outputs = run("classify-samples", input=table, model=model, output="out.csv", **settings)
    return read_csv("out.csv"), outputs


def choose(columns, **settings):
    settings = {"field": "stage", "output": "selection", **settings}
    return run("select-features", input=write_table(columns), **settings)


def without(columns, *names):
    return {name: cells for name, cells in columns.items() if name not in names}


@pytest.mark.parametrize("method", ["auto", *LEARNERS])
def test_classifies_new_rows_in_any_column_order_and_scale(method):
    assert learn(stages(), method, rounds=20, trees=30)["overall_accuracy"] > 0.75
    new = stages(1, scale=100)
    result, outputs = predict(dict(reversed(without(new, "stage").items())), probabilities=True)
    assert np.mean(result["predicted"] == new["stage"]) > 0.8
    assert result["id"] == tuple(map(str, range(60)))
    assert warned(outputs, "another scale")
    shares = np.array([result[f"probability_{name}"] for name in NAMES], float)
    np.testing.assert_allclose(shares.max(axis=0), np.array(result["confidence"], float))


def test_codes_stay_codes_and_a_layer_keeps_its_shapes():
    columns = {**stages(), "code": [10, 20, 35] * 20}
    layer = write_vector("l.gpkg", shapely.points(np.arange(60), 0), **columns)
    learn(layer, field="code")
    run("classify-samples", input=layer, model="model", output="out.gpkg")
    result = read_vector("out.gpkg")
    assert result["predicted"].tolist() == columns["code"]
    assert shapely.get_x(result["geometry"]).tolist() == list(range(60))


def test_ids_coordinates_and_codes_of_the_target_are_never_features():
    random, classes = np.random.default_rng(0), np.repeat([0, 1], 30)
    columns = {
        "stage": NAMES[classes],
        "stage_number": classes,
        "tree_id": classes * 100 + random.permutation(60),
        "Easting": classes * 100 + random.random(60),
        "Northing": classes * 100 + random.random(60),
        "running": np.arange(60),
        "a": random.random(60),
        "b": random.random(60),
    }
    outputs = learn(columns)
    assert warned(outputs, "are used: a, b.")
    assert outputs["overall_accuracy"] < 0.7


@pytest.mark.parametrize(
    ("features", "bands", "needed"),
    [
        ("500-600, indices", [500, 550, 600], "vi_A"),
        ("TEX_*, 800", [800], "tex_contrast_550"),
        ("all", list(map(int, NM)), "vi_A"),
    ],
)
def test_features_by_name_pattern_range_or_group(features, bands, needed):
    learn(stages(), features=features)
    assert used_bands("model").wavelengths == bands
    with pytest.raises(UserError, match=f"lacks 1 of .* {needed}"):
        predict(without(stages(), needed))


@pytest.mark.parametrize("grouping", ["named", "found", "place", "copies"])
def test_rows_that_are_alike_are_held_out_together(grouping):
    random, plots = np.random.default_rng(0), np.repeat(np.arange(40), 5)
    values = random.normal(size=(8, 40))[:, plots]
    values += random.normal(0, 0.01 * (grouping != "copies"), values.shape)
    columns = {"stage": plots % 2, **{f"vi_{n}": x for n, x in enumerate(values)}}
    more = {
        "named": {"unit": plots},
        "found": {"Polygon ID": plots},
        "place": {"x": plots * 100 + random.random(200), "y": plots % 3},
        "copies": {},
    }[grouping]
    group = "unit" if grouping == "named" else None
    assert learn({**columns, **more}, "knn", group=group)["overall_accuracy"] < 0.7
    if more:
        leaky = learn(columns, "knn")
        assert leaky["overall_accuracy"] > 0.95
        assert warned(leaky, "one by one")


def test_gaps():
    columns = {name: cells.astype(object) for name, cells in stages().items()}
    columns["vi_A"][:9] = columns["950"][:30] = columns["550"][10] = columns["stage"][11] = ""
    outputs = learn(columns, "auto", report="r.html")
    assert warned(outputs, "2 rows") and warned(outputs, "columns 950")
    result, outputs = predict(columns)
    assert (outputs["classified_samples"], result["predicted"][10]) == (59, "")
    assert result["predicted"][:9] == tuple(columns["stage"][:9])
    with pytest.raises(UserError, match=r"empty in new\.csv: 550"):
        predict({**columns, "550": [""] * 60})


@pytest.mark.parametrize(
    ("change", "settings", "message"),
    [
        ({"550": ["oops"] + [0.1] * 59}, {}, "'550' of t.csv holds 'oops'"),
        ({"stage": ["early"] * 60}, {}, "do not differ"),
        ({}, {"features": "stage"}, "cannot be a feature"),
        ({}, {"features": "lidar"}, "No column of t.csv matches"),
        ({}, {"group": "block"}, "no field 'block'"),
        ({}, {"field": "vi_A"}, "does not hold classes"),
        ({}, {"selection": "t.csv"}, "not a HyperFlora selection"),
    ],
)
def test_mistakes_are_named(change, settings, message):
    with pytest.raises(UserError, match=message):
        learn({**stages(), **change}, **settings)
    assert not Path("model").exists()


def test_a_single_group_gives_a_model_and_no_accuracy():
    columns = {**stages(), "plot": [1] * 60}
    outputs = learn(columns, "auto", group="plot", keep=2, report="r.html")
    assert outputs["overall_accuracy"] is None and warned(outputs, "could not be measured")
    outputs = choose(columns, group="plot", keep=2, report="s.html")
    assert (outputs["overall_accuracy"], sorted(outputs["selected"])) == (None, ["550", "800"])


def test_a_model_of_spectra_maps_an_image_and_one_of_other_columns_does_not():
    new = stages(1)
    cube = write_raster("c.tif", np.reshape([new[nm] for nm in NM], (-1, 6, 10)), wavelengths=NM)
    learn(stages(), "auto", features="spectra")
    assert np.mean(NAMES[classify(cube)[0].ravel() - 1] == new["stage"]) > 0.95
    learn(stages())
    with pytest.raises(UserError, match="Classify samples"):
        classify(cube)


@pytest.mark.parametrize("selector", SELECTORS)
def test_pure_noise_scores_near_chance(selector):
    """Selecting on all the rows first gives about 0.9 here."""
    assert choose(noise(), selector=selector, elimination_step=0.3)["overall_accuracy"] < 0.68
    assert learn("t.csv", selector=selector, elimination_step=0.3)["overall_accuracy"] < 0.68


def test_a_selection_file_made_from_the_same_rows_does_not_flatter():
    selected = choose(noise(), selector="f-test")["selected"]
    assert learn("t.csv", features=selected)["overall_accuracy"] > 0.8
    assert learn("t.csv", selection="selection")["overall_accuracy"] < 0.68
    only = {name: cells for name, cells in noise().items() if name in ["stage", *selected]}
    assert predict(only)[1]["classified_samples"] == 60
    assert warned(learn(only, selection="selection"), "overstated")


def test_selection_for_a_measured_value():
    columns = stages()
    columns["shannon"] = columns["450"] - 2 * columns["900"]
    outputs = choose(columns, field="shannon", keep=2, table="r.csv", report="r.html")
    assert (outputs["selected"], outputs["overall_accuracy"]) == (["900", "450"], None)
    assert outputs["r2"] > 0.99
    ranked = read_csv("r.csv")
    assert ranked["kept"] == ("1",) * 2 + ("0",) * 12
    assert (ranked["wavelength_nm"][0], ranked["share_of_folds"][0]) == ("900.0", "1.0")
    assert used_bands("selection") == ([450, 900], [2, 11])
    assert Path("r.html").read_text(encoding="utf-8").count("data:image/svg") == 2
    columns["shannon"] = np.random.default_rng(5).random(60)
    assert choose(columns, field="shannon", keep=5)["r2"] < 0.1


def test_by_group_keeps_some_of_each():
    selected = choose(stages(), selector="by-group", keep=1)["selected"]
    assert {"vi_A", "tex_contrast_550"} < set(selected) and len(selected) == 3


@pytest.mark.parametrize(
    "change",
    [{"format": "x"}, {"bands": {}}, {"plan": None}, {"format_version": 9}],
)
def test_a_damaged_or_newer_selection_is_refused(change):
    choose(stages(), keep=2)
    Path("bad").write_text(json.dumps({**json.loads(Path("selection").read_text()), **change}))
    with pytest.raises(UserError, match=r"damaged|Update the plugin"):
        learn("t.csv", selection="bad")


@pytest.mark.parametrize("content", [b"", b"[1]", b"{}", b"PK\x03\x04", b"\xff\xfe\x00"])
def test_used_bands_refuses_other_files(content):
    Path("bad").write_bytes(content)
    with pytest.raises(UserError, match="neither"):
        used_bands("bad")


def test_comparison_ranks_every_combination_and_saves_the_winner():
    settings = {"methods": "lda,knn", "output": "r.csv", "report": "r.html", "model": "model"}
    outputs = run("compare-models", input=write_table(stages()), field="stage", **settings)
    ranked = read_csv("r.csv")
    assert outputs["compared"] == len(set(zip(ranked["method"], ranked["features"]))) == 14
    assert (outputs["chosen_features"], ranked["chosen"][0]) == (["spectra"], "1")
    scores = dict(zip(zip(ranked["method"], ranked["features"]), map(float, ranked["score"])))
    alone = learn("t.csv", features="indices", model="other")["overall_accuracy"]
    assert scores["lda", "vegetation indices"] == pytest.approx(alone, abs=1e-4)
    assert scores["lda", "texture"] < 0.5
    assert predict(without(stages(1), "vi_A"))[0]["predicted"] == tuple(stages()["stage"])


def test_the_winner_does_not_profit_from_being_picked():
    stated, best = [], []
    for seed in range(4):
        values = np.random.default_rng(seed).normal(size=(4, 3, 60)).round(3)
        columns = {
            f"{prefix}{n}": x
            for prefix, group in zip(("vi_", "tex_", "moment_", "lidar_"), values)
            for n, x in enumerate(group)
        }
        table = write_table({"class": np.arange(60) % 2, **columns})
        outputs = run("compare-models", input=table, methods="lda,knn", output="r.csv")
        stated.append(outputs["overall_accuracy"])
        best.append(float(read_csv("r.csv")["score"][0]))
    assert np.mean(stated) < 0.57 < np.mean(best)


def test_reports_keep_text_as_text():
    columns = {**stages(), "stage": ["<b>x", "{{ 7 * 7 }}", "=1+1"] * 20, "vi_<i>": range(60)}
    learn(columns, keep=15, report="a.html")
    choose(columns, report="b.html")
    run("compare-models", input="t.csv", field="stage", methods="lda", report="c.html")
    for name in "abc":
        html = Path(f"{name}.html").read_text(encoding="utf-8")
        assert "<b>x" not in html and "vi_<i>" not in html and "pixel" not in html
    assert predict(columns)[0]["predicted"][2] == "'=1+1"


@pytest.mark.parametrize("name", ["shapes", "whitened", "selected"])
def test_stored_models_still_classify(name):
    new = stages(1)
    assert np.mean(predict(new, STORED / f"{name}.hfmodel")[0]["predicted"] == new["stage"]) > 0.95


def test_a_stored_selection_still_opens():
    learn(stages(), selection=STORED / "bands.hfselection")
    assert used_bands("model").wavelengths == [550, 800]


def test_vegetation_library(data):
    settings = {"field": "species", "group": "polygon", "method": "auto"}
    table = data / "libraries/vegetation.csv"
    assert learn(table, **settings)["overall_accuracy"] >= 0.93
    assert learn(table, keep=20, **settings)["overall_accuracy"] >= 0.90
    assert len(used_bands("model").wavelengths) == 20


@pytest.mark.parametrize("period", [2, 4], ids=["renamed", "split"])
def test_a_selection_made_for_the_same_classes_under_other_names_does_not_flatter(period):
    names = np.array(list("abcd"))[np.arange(60) % period]
    columns = {**noise(), "name": names, "other": np.arange(60) // 30}
    choose(columns, field="name", selector="f-test", keep=60)
    outputs = learn("t.csv", selection="selection")
    assert outputs["overall_accuracy"] < 0.68 and not warned(outputs, "another field")
    assert warned(learn("t.csv", selection="selection", field="other"), "another field")
    assert not warned(learn(noise(seed=1), selection="selection"), "another field")


@pytest.mark.parametrize(
    ("field", "distinct", "measured"),
    [("code", 15, False), ("class_id", 15, False), ("richness", 6, True), ("height", 15, True)],
)
def test_whole_numbers_are_classes_or_a_value_by_the_name_of_their_field(field, distinct, measured):
    outputs = choose({**stages(), field: np.arange(60) % distinct}, field=field, keep=2)
    assert (outputs["r2"] is not None) == measured


def test_searched_indices_are_flagged_in_training():
    assert not warned(learn(stages()), "index search")
    assert warned(learn({**stages(), "vi_best_1": stages()["vi_A"]}), "index search")


@pytest.mark.parametrize("name", ["4.505E+02", "\uff14\uff15\uff10\uff0e\uff15", "0.4505 \xb5m"])
def test_wavelengths_as_spreadsheets_write_them(name):
    assert wavelength_of(name) == 450.5
