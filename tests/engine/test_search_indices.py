import csv
import itertools
from pathlib import Path

import numpy as np
import pytest
from helpers import read_bands, read_csv, write_raster
from scipy import stats

from hyperflora_core import UserError, run

NM = np.arange(400, 1000, 10)


def spectra(rows=90, seed=0):
    return np.random.default_rng(seed).uniform(0.1, 0.6, (len(NM), rows))


def search(values, truth, nm=NM, output="found.csv", **settings):
    with Path("t.csv").open("w", newline="") as stream:
        csv.writer(stream).writerows([["y", *nm], *zip(truth, *values)])
    return run("search-indices", input="t.csv", field="y", output=output, **settings)


def test_scores_equal_an_analysis_of_variance_of_every_pair():
    values, classes = spectra(40)[:8], np.repeat(["a", "b", "<i>$c"], (10, 12, 18))
    search(values, classes, NM[:8], count=1, report="r.html")
    found = read_csv("found.csv")

    def explained(pair, groups):
        index = (values[pair[1]] - values[pair[0]]) / (values[pair[1]] + values[pair[0]])
        f = stats.f_oneway(*(index[groups == g] for g in set(groups))).statistic
        between = f * (len(set(groups)) - 1)
        return between / (between + 40 - len(set(groups)))

    for formula, goal, score in zip(found["formula"], found["tells"], found["explained"]):
        groups = classes if goal == "all classes" else classes == goal
        best, (a, b) = max((explained(p, groups), p) for p in itertools.combinations(range(8), 2))
        assert formula == f"(R{NM[b]} - R{NM[a]}) / (R{NM[b]} + R{NM[a]})"
        assert float(score) == pytest.approx(best, abs=1e-4)
    report = Path("r.html").read_text(encoding="utf-8")
    assert len(found["name"]) == 4 and "&lt;i&gt;$c" in report and "<i>" not in report


@pytest.mark.parametrize("output", ["found.csv", "found.gpkg"])
def test_a_planted_triple_is_found_and_can_be_mapped(output):
    values = spectra()
    truth = (values[34] - values[13]) / values[51]
    outputs = search(values, truth, forms="triples", output=output, report="r.html")
    assert outputs["r2"] > 0.999 and search(values, truth, output="pairs.csv")["r2"] < 0.9
    cube = write_raster("cube.tif", values.reshape(-1, 9, 10).astype("float32"), wavelengths=NM)
    run("vegetation-indices", input=cube, formulas=output, output="map.tif")
    np.testing.assert_allclose(abs(read_bands("map.tif")["best_1"].ravel()), abs(truth), atol=1e-5)


def test_one_sample_below_zero_does_not_hide_the_best_pair():
    values = spectra()
    truth = (values[40] - values[27]) / (values[40] + values[27])
    values[40, 0], values[27, 0] = 0.003, -0.003
    assert search(values, truth)["best_formula"] == "(R800 - R670) / (R800 + R670)"


def test_noise_scores_near_chance_when_held_out():
    accuracies = [
        search(spectra(60, seed), ["a", "b"] * 30, forms="triples")["overall_accuracy"]
        for seed in range(4)
    ]
    assert np.mean(accuracies) < 0.6 and float(read_csv("found.csv")["explained"][0]) > 0.15
    assert search(spectra(60), np.random.default_rng(9).random(60))["r2"] < 0.05


def test_tables_that_cannot_be_searched():
    with pytest.raises(UserError, match="1 wavelength columns"):
        search(spectra()[:1], ["a", "b"] * 45, NM[:1])
    with pytest.raises(UserError, match="No index varies"):
        search(np.outer([1, 2, 3], spectra()[0]), ["a", "b"] * 45, NM[:3])
