import zipfile
from pathlib import Path

import numpy as np
import pytest
import rasterio
import shapely
import torch
from affine import Affine
from helpers import PLACE, read_bands, read_raster, read_vector, warned, write_raster, write_vector
from scipy.ndimage import gaussian_filter
from sklearn.ensemble import RandomForestRegressor
from sklearn.svm import SVR

from hyperflora_core import Feedback, UserError, run
from hyperflora_core.features.sites import Footprint, Sites, sites_in
from hyperflora_core.models import ensemble
from hyperflora_core.models.members import MEMBERS, MemberSettings
from hyperflora_core.nets import regression
from hyperflora_core.nets.regressors import REGRESSORS, Attention, pixel_graph
from hyperflora_core.validation.knndm import random_plot_folds
from hyperflora_core.validation.metrics import r_squared

NM = np.linspace(450, 900, 6)
QUICK = ["kriging", "pls"]
FIXTURES = Path(__file__).with_name("format_ensemble_1")


def meadow(seed=0):
    """A cube of 1 m pixels, and the value that it shows in cells of 3 m."""
    rng = np.random.default_rng(seed)
    value = gaussian_filter(rng.normal(size=(30, 31)), 3)
    value = (value - value.min()) / np.ptp(value)
    cube = 0.2 + np.linspace(-0.1, 0.3, 6)[:, None, None] * np.kron(value, np.ones((3, 3)))
    return (cube + rng.normal(0, 0.01, cube.shape)).astype("float32"), value


@pytest.fixture
def site():
    cube, value = meadow()
    rows, columns = np.indices((8, 8)).reshape(2, -1) * 4
    squares = shapely.box(
        *(PLACE @ (3 * columns, 3 * rows + 3)), *(PLACE @ (3 * columns + 3, 3 * rows))
    )
    write_raster("cube.tif", cube, wavelengths=NM)
    write_vector("plots.gpkg", squares, value=value[rows, columns])
    return value


def mapped(**options):
    files = {"input": "cube.tif", "plots": "plots.gpkg", "field": "value", "output": "map.tif"}
    return run("ensemble-map", **{**files, **options})


def sites_of(count, bands, side, seed):
    """The value shows in the first band and grows eastwards."""
    rng = np.random.default_rng(seed)
    values = rng.uniform(0, 1, count)
    patches = rng.normal(0, 0.1, (count, bands, side, side)).astype("float32")
    patches[:, : -(-bands // 2)] += values[:, None, None, None]
    positions = np.column_stack([100 * values, rng.uniform(0, 100, count)])
    return Sites(
        positions, patches.mean((2, 3)), patches.std((2, 3)), patches, patches[:, 0] < 0
    ), values


@pytest.mark.parametrize("name", MEMBERS)
def test_every_member_learns_from_three_bands_and_repeats_itself(name, monkeypatch):
    monkeypatch.setattr(regression, "LAPTOP", regression.Schedule(steps=50, batch=16, rate=2e-3))
    (train, values), (test, truth), kind = (
        sites_of(60, 3, 3, 0),
        sites_of(40, 3, 3, 1),
        MEMBERS[name],
    )
    first, again = (
        kind(kind.fit(train, values, MemberSettings(device="cpu")), "cpu").predict(test)
        for _ in range(2)
    )
    assert r_squared(truth, first) > 0.7
    np.testing.assert_array_equal(first, again)


def test_the_forest_and_the_published_svr_equal_scikit_learn():
    (train, values), (test, _) = sites_of(60, 8, 3, 0), sites_of(40, 8, 3, 1)
    forest = RandomForestRegressor(200, min_samples_leaf=2, max_features=0.34, random_state=0)
    mean, spread = train.features.mean(axis=0), train.features.std(axis=0)
    unit = (values - values.min()) / np.ptp(values)
    expected = {
        "random-forest": values.min()
        + np.ptp(values) * forest.fit(train.features, unit).predict(test.features),
        "svr": SVR(C=500, epsilon=0.3)
        .fit((train.features - mean) / spread, values)
        .predict((test.features - mean) / spread),
    }
    for name, theirs in expected.items():
        arrays = MEMBERS[name].fit(train, values, MemberSettings(published=name == "svr"))
        np.testing.assert_allclose(MEMBERS[name](arrays).predict(test), theirs, atol=1e-3)


def test_attention_equals_a_loop_over_the_edges():
    torch.manual_seed(0)
    layer, nodes = Attention(5, 2), torch.randn(1, 9, 5)
    ours, messages = (
        layer(nodes, pixel_graph(3).float().log())[0],
        layer.linear(nodes[0]).reshape(9, 2, 64),
    )
    for node, neighbours in ((0, [0, 1, 3]), (4, [1, 3, 4, 5, 7])):
        for head, (target, source) in enumerate(layer.scorers.mT):
            scores = torch.stack(
                [messages[node, head] @ target + messages[n, head] @ source for n in neighbours]
            )
            expected = (
                torch.nn.functional.leaky_relu(scores, 0.2).softmax(0) @ messages[neighbours, head]
            )
            torch.testing.assert_close(ours[node].reshape(2, 64)[head], expected)


@pytest.mark.parametrize("kind", REGRESSORS)
@pytest.mark.parametrize(("bands", "side"), [(3, 1), (52, 4), (53, 6), (96, 7), (480, 9)])
def test_the_networks_take_any_patch(kind, bands, side):
    estimates, _ = REGRESSORS[kind](bands, side)(torch.randn(2, bands, side, side))
    assert estimates.shape == (2,) and estimates.isfinite().all()


def test_augmentation_turns_patches_and_blackens_only_soil():
    sites, values = sites_of(8, 3, 3, 0)
    lesson = regression.PlotLesson(
        sites.patches, values, sites.soil, np.float32(-9), ("mirror", "rotation", "soil-mask")
    )
    patches, drawn = lesson.draw(200, np.random.default_rng(0))
    kinds = set()
    for patch, value in zip(patches, drawn):
        row, masked = values.tolist().index(value), (patch == -9).any()
        expected = np.where(sites.soil[row] & masked, -9, sites.patches[row])
        assert sorted(patch.ravel()) == sorted(expected.ravel())
        kinds.add((masked, (patch == expected).all()))
    assert len(kinds) > 2 and (sites.patches != -9).all()


@pytest.mark.parametrize(("cell", "least"), [(1, 3), (2, 3), (7, 3), (12, 1)])
def test_cells_equal_plain_means_and_deviations(cell, least):
    footprint, rng = Footprint.of(cell, least), np.random.default_rng(cell)
    halo, shape = footprint.halo, np.array([3, 4]) * cell + 2 * footprint.halo
    valid = rng.random(shape) > 0.2
    values = (rng.normal(1000, 1, (2, *shape)) * valid).astype("float32")
    sites, present = sites_in(values, valid, np.zeros((12, 2)), footprint, True)
    known = np.ma.array(values, float, mask=[~valid] * 2)
    for index, (row, column) in enumerate(np.ndindex(3, 4)):
        patch = known[:, row * cell :, column * cell :][:, : footprint.patch, : footprint.patch]
        own = patch[:, halo : halo + cell, halo : halo + cell]
        assert present[index] == (own.count() >= own.size / 2)
        if present[index]:
            np.testing.assert_allclose(
                sites.features[index], [*own.mean((1, 2)), *patch.std((1, 2))], rtol=1e-5
            )
    assert sites.patches.shape[2] == min(footprint.patch, 9) and sites.patches[present].min() > 990


def test_no_member_sees_the_fold_that_tests_it_or_its_weights(monkeypatch):
    class Snitch(MEMBERS["pls"]):
        @classmethod
        def fit(cls, sites, values, settings):
            return {"seen": values}

        def predict(self, sites):
            return np.full(len(sites), self.arrays["seen"].sum())

    monkeypatch.setitem(MEMBERS, "pls", Snitch)
    monkeypatch.setattr(
        ensemble.Ensemble,
        "predict",
        lambda self, sites, _: self.members["pls"].predict(sites)[None],
    )
    plots = ensemble.Plots(2.0 ** np.arange(20), sites_of(180, 3, 1, 0)[0], np.ones((20, 9), bool))
    folds = random_plot_folds(np.arange(20), 4, 0)
    table = ensemble.held_out_observations(["pls"], plots, folds, MemberSettings(), Feedback())
    for fold, plot in np.ndindex(4, 20):
        assert (
            table[fold, plot, 0, 4]
            == plots.values[~np.isin(folds.fold_of, (fold, folds.fold_of[plot]))].sum()
        )


def test_the_whole_job_recovers_a_simulated_value(site):
    names = ("weights", "member_maps", "intervals", "applicability")
    outputs = mapped(
        **{name: f"{name}.tif" for name in names}, report="report.html", held_out="held.gpkg"
    )
    maps, weights, members = (
        read_bands("map.tif"),
        read_raster("weights.tif"),
        read_raster("member_maps.tif"),
    )
    assert min(outputs["r2"], *(r_squared(site, own) for own in maps.values())) > 0.97
    np.testing.assert_allclose((weights * members).sum(axis=0), maps["weighted mean"], atol=1e-5)
    assert len(weights) == 5 and read_raster("applicability.tif")[0].mean() < 0.15
    held = read_vector("held.gpkg")
    assert r_squared(held["value"], held["predicted"]) == pytest.approx(outputs["r2"])
    report = Path("report.html").read_text(encoding="utf-8")
    assert report.count("<img") == 4 and report.count(" + ") == 49
    assert not list(Path().glob(".hyperflora*"))


def test_a_saved_ensemble_maps_another_flight_without_its_kriging(site):
    mapped(members=[*QUICK, "svr"], keep=3, model="saved")
    cube, value = meadow(1)
    cube[:, :9, :9] = 0.9
    write_raster(
        "other.tif", cube[::-1] * 10_000, PLACE @ Affine.translation(5000, 0), wavelengths=NM[::-1]
    )
    outputs = run(
        "apply-ensemble",
        input="other.tif",
        model="saved",
        output="other_map.tif",
        applicability="unlike.tif",
    )
    assert outputs["member_names"] == ["Partial least squares", "Support vector regression"]
    assert r_squared(value[4:], read_raster("other_map.tif")[0, 4:]) > 0.95
    assert read_raster("unlike.tif")[0, :3, :3].all()
    write_raster("coarse.tif", cube, PLACE @ Affine.scale(2), wavelengths=NM)
    with pytest.raises(UserError, match="2 m here and was 1 m"):
        run("apply-ensemble", input="coarse.tif", model="saved")
    with zipfile.ZipFile("saved") as whole, zipfile.ZipFile("cut", "w") as cut:
        for name in whole.namelist():
            cut.writestr(name, whole.read(name.replace("svr/vectors", "svr/terms")))
    with pytest.raises(UserError, match="damaged"):
        run("apply-ensemble", input="other.tif", model="cut")


def test_an_ensemble_of_format_1_still_opens(site):
    run(
        "apply-ensemble",
        input="cube.tif",
        model=FIXTURES / "meadow.hfensemble",
        output="map.tif",
        member_maps="members.tif",
    )
    assert (
        min(r_squared(site, own) for own in (*read_raster("map.tif"), *read_raster("members.tif")))
        > 0.9
    )


def test_shuffled_values_score_nothing_and_constant_ones_work(site):
    plots = read_vector("plots.gpkg")
    write_vector(
        "plots.gpkg",
        plots["geometry"],
        value=np.random.default_rng(0).permutation(plots["value"]),
        same=[0.0] * 64,
    )
    outputs = mapped(members=[*QUICK, "residual-kriging"])
    assert outputs["r2"] < 0.1 and warned(outputs, "no more than")
    assert (
        mapped(field="same", report="report.html")["r2"] is None
        and not read_raster("map.tif").any()
    )


def test_intervals_widen_away_from_clustered_plots(site):
    rows, columns = np.indices((8, 8)).reshape(2, -1) * 2
    local = gaussian_filter(np.random.default_rng(5).normal(size=site.shape), 2)
    points = shapely.points(*(PLACE @ (3 * columns + 1.5, 3 * rows + 1.5)))
    write_vector("plots.gpkg", points, value=(site + local)[rows, columns])
    outputs = mapped(
        members=["residual-kriging", "random-forest"], plot_size=3, intervals="intervals.tif"
    )
    assert outputs["r2"] < outputs["r2_among_plots"]
    width = read_raster("intervals.tif")[0]
    assert width[:14, :14].mean() < 0.8 * width[22:, 22:].mean()


def test_a_stack_of_maps_keeps_its_units_zeros_and_band_names(site):
    value = np.kron(np.where(site > 0.4, site, 0), np.ones((3, 3)))
    maps = {"height": 30 * value, "cover": value**2, "gaps": value * 0}

    def stack(path, names, columns=slice(None)):
        write_raster(
            path,
            np.array([maps.get(n, value)[:, columns] for n in names], "float32"),
            PLACE @ Affine.translation(columns.start or 0, 0),
        )
        with rasterio.open(path, "r+") as raster:
            raster.descriptions = names
        return path

    maps["height"][:3, 45:] = -9999
    plots = read_vector("plots.gpkg")
    write_vector(
        "plots.gpkg", plots["geometry"], value=np.where(plots["value"] > 0.4, plots["value"], 0)
    )
    tiles = [stack("a.tif", tuple(maps), slice(45)), stack("b.tif", tuple(maps), slice(45, None))]
    mapped(input=tiles, members=["pls"], model="saved")
    run(
        "apply-ensemble",
        input=stack("other.tif", ("gaps", "height", "cover")),
        model="saved",
        output="other_map.tif",
    )
    for result in (read_raster("map.tif")[0], read_raster("other_map.tif")[0]):
        assert np.isnan(result[0, 15:]).all() and r_squared(value[3::3, ::3], result[1:]) > 0.99
    with pytest.raises(UserError, match="height, cover, gaps are needed"):
        run("apply-ensemble", input=stack("other.tif", ("slope", "height", "cover")), model="saved")


def test_subplots_do_not_vouch_for_one_another(site):
    rng = np.random.default_rng(0)
    pixels = np.repeat(rng.uniform(5, 85, (30, 2)), 3, axis=0) + rng.uniform(0, 0.4, (90, 2))
    write_vector(
        "plots.gpkg", shapely.points(*(PLACE @ pixels.T)), value=np.repeat(rng.normal(size=30), 3)
    )
    outputs = mapped(members=QUICK)
    assert max(outputs["r2"], outputs["r2_among_plots"]) < 0.2


def test_slips_are_named_and_intervals_stay_possible(site):
    plots = read_vector("plots.gpkg")
    values = 100 * plots["value"]
    values[9], values[20] = -9999, 100 * (values[20] < 50)
    write_vector("plots.gpkg", plots["geometry"], value=values)
    outputs = mapped(members=QUICK, intervals="intervals.tif")
    assert warned(outputs, "1 plot without") and warned(outputs, "Outliers, in rows 21")
    width, low, high = read_raster("intervals.tif")
    assert width.min() >= 0 and low.min() >= 0 and high.max() <= 100


def test_plots_off_the_image_are_named(site):
    cube, _ = meadow()
    write_raster("cube.tif", cube[:, :45])
    assert warned(mapped(members=QUICK), "32 plots outside the image")
    write_raster("cube.tif", cube, PLACE @ Affine.translation(5000, 0))
    with pytest.raises(UserError, match=r"0 usable plots, since 64 are outside.*CRS"):
        mapped()


def test_meuse_is_mapped_better_than_by_kriging(data):
    outputs = mapped(
        input=data / "meuse/predictors.tif", plots=data / "meuse/samples.csv", field="log_zinc"
    )
    assert outputs["r2"] >= max(0.72, max(outputs["member_r2"]) - 0.02)
    assert 0.9 <= outputs["interval_coverage"] <= 0.99
