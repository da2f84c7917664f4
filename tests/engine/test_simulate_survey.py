import numpy as np
from helpers import read_csv, read_raster

from hyperflora_core import run


def test_labels_and_plots_agree_with_the_truth(steppe):
    assert run("assess-map", input=steppe.truth, labels=steppe.labels)["overall_accuracy"] > 0.95
    truth, plots = read_raster(steppe.truth)[0], read_csv(steppe.plots)
    for x, y, cover in zip(plots["x"], plots["y"], plots["Artemisia frigida"]):
        row, column = round((4_627_000 - float(y)) / 0.02), round((float(x) - 575_000) / 0.02)
        quadrat = truth[row - 25 : row + 25, column - 25 : column + 25]
        assert float(cover) == np.sum(quadrat == 2) * 100 / 2500


def test_plants_are_sparse_and_green_and_soil_is_not(steppe):
    cube, truth = read_raster(steppe.cube).astype(float), read_raster(steppe.truth)[0]
    red, infrared = cube[18], cube[26]
    ndvi = (infrared - red) / (infrared + red)
    assert 0.6 < np.mean(truth == 7) < 0.9
    assert np.median(ndvi[truth == 7]) < 0.2
    assert all(np.median(ndvi[truth == code]) > 0.35 for code in range(1, 6))


def test_the_seed_fixes_the_survey():
    cubes = []
    for seed in (1, 1, 2):
        run("simulate-survey", size=100, bands=5, seed=seed, output="c.tif")
        cubes.append(read_raster("c.tif"))
    assert np.array_equal(cubes[0], cubes[1])
    assert not np.array_equal(cubes[0], cubes[2])
