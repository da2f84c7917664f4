import itertools

import numpy as np
import pytest
import shapely
from affine import Affine
from helpers import PLACE, read_bands, read_raster, warned, write_raster, write_vector
from scipy.ndimage import gaussian_filter

from hyperflora_core import UserError, run
from hyperflora_core.geostat.fusion import weighted_median
from hyperflora_core.geostat.helmert import helmert_weights


def literal_ratio(first, second):
    """Equations 4 to 13 of the study, matrix by matrix. None if a component turns negative."""
    observed, design, weights = np.r_[first, second], np.ones((18, 1)), np.ones(2)
    for _ in range(1000):
        p = np.diag(np.repeat(weights, 9))
        inverse = np.linalg.inv(design.T @ p @ design)
        residuals = design @ inverse @ design.T @ p @ observed - observed
        halves = slice(9), slice(9, 18)
        sums = [residuals[h] @ p[h, h] @ residuals[h] for h in halves]
        a, b = (inverse @ design[h].T @ p[h, h] @ design[h] for h in halves)
        s = [
            [9 - 2 * np.trace(a) + np.trace(a @ a), np.trace(a @ b)],
            [np.trace(a @ b), 9 - 2 * np.trace(b) + np.trace(b @ b)],
        ]
        components = np.linalg.solve(s, sums)
        if components.min() <= 0:
            return None
        weights /= components
        if abs(components[0] / components[1] - 1) < 1e-9:
            break
    return weights[0] / weights[1]


def test_helmert_equals_the_published_equations():
    rng, compared = np.random.default_rng(0), 0
    blocks = rng.normal(rng.normal(0, 0.3, (40, 5, 1)), rng.uniform(0.3, 2, (40, 5, 1)), (40, 5, 9))
    for block, ours in zip(blocks, helmert_weights(blocks)):
        ratios = [[literal_ratio(one, two) for two in block] for one in block]
        if None not in itertools.chain(*ratios):
            weights, compared = np.prod(ratios, axis=1) ** (1 / 5), compared + 1
            np.testing.assert_allclose(ours, weights / weights.sum(), rtol=1e-4)
    assert compared > 30


def test_helmert_recovers_planted_variances():
    variances = np.array([0.25, 1, 4, 9])
    blocks = np.random.default_rng(0).normal(7, variances[:, None] ** 0.5, (5000, 4, 9))
    typical = np.exp(np.log(helmert_weights(blocks)).mean(axis=0))
    np.testing.assert_allclose(typical[1] / typical, variances, rtol=0.1)


@pytest.mark.parametrize("seed", range(3))
def test_helmert_weights_are_finite_and_sum_to_one_whatever_comes(seed):
    rng = np.random.default_rng(seed)
    blocks = rng.normal(size=(3000, 4, 9)) * rng.choice(
        [0, 1e-12, 1, 1e9], (3000, 4, 1)
    ) + rng.choice([0, 5], (3000, 4, 1))
    blocks[rng.random(blocks.shape) < 0.1 * seed] = np.nan
    weights = helmert_weights(blocks)
    assert (weights > 0).all()
    np.testing.assert_allclose(weights.sum(axis=1), 1)


def test_the_weighted_median_equals_that_of_repeated_values():
    rng = np.random.default_rng(0)
    values, counts = rng.normal(size=(200, 5)), rng.integers(1, 5, (200, 5))
    expected = [np.median(np.repeat(*pair)) for pair in zip(values, counts)]
    np.testing.assert_allclose(
        weighted_median(values, counts / counts.sum(axis=1, keepdims=True)), expected
    )


@pytest.fixture
def maps():
    """A true surface, two maps of it, a constant one, noise, and independent plots."""
    rng = np.random.default_rng(0)
    truth, *errors = (
        x / x.std() for x in gaussian_filter(rng.normal(size=(3, 300, 280)), (0, 3, 3))
    )
    layers = {
        "good": truth + 0.3 * errors[0],
        "fair": truth + 0.6 * errors[1],
        "flat": truth * 0,
        "noise": rng.normal(size=truth.shape),
    }
    for name, values in layers.items():
        write_raster(f"{name}.tif", values.astype("float32"))
    rows, columns = rng.integers(280, size=(2, 200))
    write_vector(
        "plots.gpkg",
        shapely.points(*(PLACE @ (columns + 0.5, rows + 0.5))),
        value=truth[rows, columns],
    )
    return truth


def fuse(*names, **options):
    files = {
        "input": [f"{name}.tif" for name in names],
        "plots": "plots.gpkg",
        "field": "value",
        "output": "out.tif",
    }
    return run("fuse-maps", **{**files, **options})


def test_useless_members_cost_the_default_little_and_the_published_rule_much(maps):
    alone = fuse("good", "fair")
    assert alone["r2"] > max(alone["member_r2"])
    assert fuse("good", "fair", "flat", "noise", fusion="helmert")["r2"] < alone["r2"] - 0.2
    outputs = fuse(
        "good", "fair", "flat", "noise", weights="w.tif", intervals="i.tif", report="r.html"
    )
    assert outputs["r2"] > alone["r2"] - 0.02
    weights, fused = read_bands("w.tif"), read_bands("out.tif")["weighted mean"]
    assert 1 - np.mean((fused - maps) ** 2) == pytest.approx(outputs["r2"], abs=0.02)
    np.testing.assert_allclose(sum(weights.values()), 1, atol=1e-5)
    assert weights["good.tif"].mean() > 0.6 and weights["good.tif"].std() > 0.02
    _, low, high = read_raster("i.tif")
    assert 0.92 < ((low <= maps) & (maps <= high)).mean() < 0.98


def test_tile_seams_edges_and_nodata_equal_a_plain_window(maps):
    good, fair = read_raster("good.tif")[0], read_raster("fair.tif")[0]
    good[255, 255] = np.nan
    write_raster("good.tif", good)
    assert warned(
        fuse("good", "fair", plots=None, fusion="helmert", weights="w.tif"), "Without plots"
    )
    padded, weights = (
        np.pad([good, fair], ((0, 0), (1, 1), (1, 1)), constant_values=np.nan),
        read_raster("w.tif"),
    )
    for row, column in ((0, 0), (255, 100), (256, 256), (299, 279)):
        window = padded[:, row : row + 3, column : column + 3].reshape(1, 2, 9)
        np.testing.assert_allclose(weights[:, row, column], helmert_weights(window)[0], rtol=1e-5)
    assert np.isnan(read_raster("out.tif")[:, 255, 255]).all()


def test_a_map_on_another_grid_is_laid_on_the_first(maps):
    coarse = maps.reshape(150, 2, 140, 2).mean(axis=(1, 3))
    write_raster("coarse.tif", coarse, PLACE @ Affine.scale(2))
    outputs = fuse("fair", "coarse")
    assert outputs["member_r2"][1] > 0.99 and warned(outputs, "coarse.tif matches the plots")
    with pytest.raises(UserError, match="from 2 to 20"):
        fuse("fair")


def test_a_finer_map_is_averaged_and_one_elsewhere_is_refused(maps):
    noisy = np.kron(maps, np.ones((4, 4))) + np.random.default_rng(1).normal(0, 1, (1200, 1120))
    write_raster("fine.tif", noisy.astype("float32"), PLACE @ Affine.scale(0.25))
    assert fuse("fair", "fine")["member_r2"][1] == pytest.approx(1 - 1 / 16, abs=0.03)
    write_raster("fine.tif", maps, PLACE @ Affine.translation(5000, 0))
    with pytest.raises(UserError, match="No cell has a value"):
        fuse("fair", "fine", plots=None)
