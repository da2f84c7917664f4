from pathlib import Path

import numpy as np
import pytest
import rasterio
import shapely
from affine import Affine
from helpers import read_csv, read_raster, warned, write_raster, write_vector
from pyproj import Transformer
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from scipy.stats import wasserstein_distance

from hyperflora_core import UserError, run
from hyperflora_core.geostat.kriging import Kriging
from hyperflora_core.geostat.variogram import MODELS, Variogram, fit_variogram
from hyperflora_core.validation.knndm import knndm_folds, random_plot_folds

ORIGIN = np.array([500_000, 4_999_900])


def simulated_field(model, count, seed, side=100):
    rng = np.random.default_rng(seed)
    points = rng.uniform(0, side, (count, 2))
    return points, 5 + np.linalg.cholesky(model.covariances(cdist(points, points))) @ rng.normal(
        size=count
    )


def table(points, values, header="x,y,value"):
    Path("plots.csv").write_text(
        "\n".join([header, *(f"{x},{y},{v}" for (x, y), v in zip(points, values))])
    )
    return "plots.csv"


def krige(plots, **options):
    options.setdefault("template", write_raster("grid.tif", np.ones((100, 100), "uint8")))
    outputs = run(
        "krige", plots=plots, field="value", output="map.tif", variance="variance.tif", **options
    )
    return read_raster("map.tif")[0], outputs


def test_a_given_variogram_gives_what_gstat_gives(data):
    meuse, expected = data / "meuse", read_csv(data / "meuse/kriging_expected.csv")
    given = {"nugget": 0.05, "partial_sill": 0.59, "range": 897, "report": "report.html"}
    run(
        "krige",
        plots=meuse / "samples.csv",
        field="log_zinc",
        template=meuse / "predictors.tif",
        output="map.tif",
        variance="variance.tif",
        **given,
    )
    cells, samples = (
        np.array([t["x"], t["y"]], float).T for t in (expected, read_csv(meuse / "samples.csv"))
    )
    untied = np.diff(KDTree(samples).query(cells, [12, 13])[0]).ravel() > 1e-6
    assert untied.mean() > 0.99
    for path, column in (("map.tif", "prediction"), ("variance.tif", "variance")):
        with rasterio.open(path) as raster:
            ours = np.ravel(list(raster.sample(cells)))
            assert raster.read(masked=True).count() == len(cells)
        np.testing.assert_allclose(
            ours[untied], np.array(expected[column], float)[untied], atol=1e-5
        )
    assert "897 m,\nas given" in Path("report.html").read_text(encoding="utf-8")


def test_the_fitted_variogram_of_meuse_is_near_gstats(data):
    outputs = run("krige", plots=data / "meuse/samples.csv", field="log_zinc", output="map.tif")
    ours = Variogram(
        "spherical", *(outputs[f"fitted_{x}"] for x in ("nugget", "partial_sill", "range"))
    )
    lags = np.array([100, 300, 600, 1500])
    np.testing.assert_allclose(ours(lags), Variogram("spherical", 0.05, 0.59, 897)(lags), rtol=0.2)


@pytest.mark.parametrize("kind", MODELS)
def test_every_model_equals_the_kriging_equations(kind):
    model = Variogram(kind, 0.2, 1.5, 40)
    points, values = simulated_field(model, 30, 0)
    target = np.array([[31.0, 62.0]])
    system = np.block(
        [[model.covariances(cdist(points, points)), np.ones((30, 1))], [np.ones(30), 0]]
    )
    wanted = np.r_[model.sill - model(cdist(points, target)[:, 0]), 1]
    weights = np.linalg.solve(system, wanted)
    estimate, variance = Kriging.fit(points, values, model, 30).predict(target)
    assert (estimate[0], variance[0]) == pytest.approx(
        (weights[:30] @ values, model.sill - weights @ wanted)
    )


@pytest.mark.parametrize("kind", MODELS)
def test_the_fit_recovers_a_simulated_variogram(kind):
    truth = Variogram(kind, 0.3, 1.0, 25)
    fits = [fit_variogram(kind, *simulated_field(truth, 250, seed)) for seed in range(3)]
    lags = np.array([3, 10, 40])
    np.testing.assert_allclose(np.mean([fit(lags) for fit in fits], axis=0), truth(lags), rtol=0.25)


def test_degrees_duplicates_and_blank_rows_change_nothing():
    points, values = simulated_field(Variogram("spherical", 0.1, 1, 50), 60, 1)
    given = {"nugget": 0.1, "partial_sill": 1, "range": 50}
    plain, _ = krige(table(points + ORIGIN, values), **given)
    degrees = np.transpose(
        Transformer.from_crs(32633, 4326, always_xy=True).transform(*(points + ORIGIN).T)
    )
    twice = table(
        [*degrees, degrees[0], degrees[1]],
        [values[0] + 1, *values[1:], values[0] - 1, ""],
        "Longitude,Latitude,Value",
    )
    other, outputs = krige(twice, **given)
    np.testing.assert_allclose(other, plain, atol=1e-4)
    assert warned(outputs, "1 plot without")


def test_a_grid_in_degrees_or_none_keeps_the_range_in_metres():
    points, values = simulated_field(Variogram("spherical", 0.1, 1, 50), 60, 1)
    degrees = np.transpose(
        Transformer.from_crs(32633, 4326, always_xy=True).transform(*(points + ORIGIN).T)
    )
    plots = write_vector("plots.gpkg", shapely.points(degrees), "EPSG:4326", value=values)
    place = Affine(2e-5, 0, degrees[:, 0].min(), 0, -2e-5, degrees[:, 1].max())
    templates = [
        write_raster("a.tif", np.ones((100, 100))),
        write_raster("b.tif", np.ones((50, 70)), place, "EPSG:4326"),
        None,
    ]
    ranges = [krige(plots, template=template)[1]["fitted_range"] for template in templates]
    assert ranges == pytest.approx([ranges[0]] * 3, rel=0.05)
    mapped = np.isfinite(read_raster("map.tif")[0])
    assert len(mapped) > 100 and mapped.mean() > 0.7 and not mapped[0, 0]


def test_constant_values_give_a_constant_map():
    mapped, outputs = krige(
        table(np.random.default_rng(0).uniform(0, 100, (20, 2)) + ORIGIN, [3] * 20), report="r.html"
    )
    assert (mapped == 3).all() and not read_raster("variance.tif").any()
    assert (outputs["r2"], outputs["rmse"]) == (None, 0)


def test_a_typing_error_is_found_and_can_be_left_out():
    points, values = simulated_field(Variogram("gaussian", 0.02, 1, 60), 80, 2)
    clean, outputs = krige(table(points + ORIGIN, values))
    assert outputs["outliers"] == []
    values[6] *= 10
    kept, outputs = krige(table(points + ORIGIN, values))
    screened, _ = krige("plots.csv", remove_outliers=True)
    assert outputs["outliers"] == [7]
    assert np.abs(screened - clean).max() < 0.5 < np.abs(kept - clean).max()


@pytest.mark.parametrize(
    ("count", "shift", "options", "message"),
    [
        (5, ORIGIN, {}, "5 usable plots"),
        (20, (0, 0), {}, "No plot .* lies near"),
        (20, ORIGIN, {"nugget": 1}, "leave all three empty"),
        (20, ORIGIN, {"cell_size": 0.001}, "limit is a billion"),
        (5001, ORIGIN, {}, "limit is 5,000"),
    ],
)
def test_bad_input_gets_a_remedy(count, shift, options, message):
    points = np.random.default_rng(0).uniform(0, 100, (count, 2))
    with pytest.raises(UserError, match=message):
        krige(table(points + shift, points[:, 0]), **options)


@pytest.mark.parametrize("seed", range(3))
def test_knndm_holds_out_clusters_only_where_the_plots_are_clustered(seed):
    rng = np.random.default_rng(seed)
    cells, spread_out = (
        rng.uniform(0, 100, (2000, 2)),
        np.indices((10, 10)).reshape(2, -1).T * 10 + 5.0,
    )
    assert knndm_folds(spread_out, np.arange(100), cells, 5, seed).protocol == "random"
    clustered = np.repeat(rng.uniform(0, 100, (10, 2)), 10, axis=0) + rng.normal(0, 1, (100, 2))
    folds = knndm_folds(clustered, np.arange(100), cells, 5, seed)
    wanted = cdist(cells, clustered).min(axis=1)

    def mismatch(folds):
        apart = [
            cdist(clustered[folds.testing([k])], clustered[folds.training([k])]) for k in range(5)
        ]
        return wasserstein_distance(np.concatenate([x.min(axis=1) for x in apart]), wanted)

    assert mismatch(folds) < 0.6 * mismatch(random_plot_folds(np.arange(100), 5, seed))
