import itertools

import numpy as np
import pytest
from helpers import pixel_box, read_bands, read_raster, read_vector, write_raster, write_vector
from scipy import stats
from scipy.spatial.distance import cdist

from hyperflora_core import UserError, run, tiling
from hyperflora_core.io import spectral_census

NM = [480, 550, 670, 720, 800, 900]
SPECTRA = np.array(
    [
        [0.03, 0.09, 0.04, 0.20, 0.50, 0.50],
        [0.05, 0.15, 0.08, 0.30, 0.40, 0.35],
        [0.02, 0.04, 0.03, 0.10, 0.35, 0.45],
        [0.20, 0.25, 0.30, 0.32, 0.35, 0.38],  # soil
        [0.01, 0.01, 0.01, 0.03, 0.06, 0.06],  # shadow
    ]
)


@pytest.fixture
def scene(monkeypatch):
    """Three plants in uneven light, among soil and shadow."""
    monkeypatch.setattr(tiling, "CACHE_FRIENDLY_BYTES", 2**13)
    monkeypatch.setattr(spectral_census, "PIECE_VALUES", 6 * 150)
    rng = np.random.default_rng(0)
    truth = rng.choice(5, (40, 50), p=[0.3, 0.15, 0.1, 0.3, 0.15])
    truth[:10, :10], truth[:10, 10:20] = 3, rng.choice([0, 3, 4], (10, 10))
    values = SPECTRA[truth] * rng.uniform(0.6, 1.4, (40, 50, 1)) + rng.normal(0, 1e-4, (40, 50, 6))
    write_raster("cube.tif", values.transpose(2, 0, 1).astype("float32"), wavelengths=NM)
    return truth, values


def test_indices_equal_plain_formulas_on_the_true_species(scene):
    truth, values = scene
    run(
        "spectral-diversity",
        input="cube.tif",
        cell_size=10,
        clusters=3,
        output="d.tif",
        species="s.tif",
    )
    assert (read_raster("s.tif")[0] == truth + 1).all()
    bands, shapes = read_bands("d.tif"), values / np.linalg.norm(values, axis=2, keepdims=True)
    for row, column in list(itertools.product(range(4), range(5)))[1:]:
        cell = np.s_[10 * row : 10 * row + 10, 10 * column : 10 * column + 10]
        kinds, pixels = truth[cell][truth[cell] < 3], shapes[cell][truth[cell] < 3]
        expected = {
            "spectral_shannon": stats.entropy(np.bincount(kinds)),
            "spectral_richness": len(set(kinds)),
            "spectral_cv": stats.variation(pixels, ddof=1).mean(),
            "spectral_variance": pixels.var(axis=0, ddof=1).sum(),
            "vegetation_share": len(kinds) / 100,
        }
        assert {k: bands[k][row, column] for k in expected} == pytest.approx(
            expected, rel=0.01, abs=1e-7
        )
        assert bands["rao_q"][row, column] == pytest.approx(cdist(pixels, pixels).mean(), abs=1e-3)
    assert np.isnan(bands["rao_q"][0, 0]) and bands["vegetation_share"][0, 0] == 0
    run("diversity-map", input="s.tif", cell_size=10, output="again.tif")
    assert read_bands("again.tif")["shannon"][1:] == pytest.approx(bands["spectral_shannon"][1:])


def test_plots_cells_layouts_and_scales_agree(scene):
    common = {"cell_size": 10, "keep_brightness": True}
    run("spectral-diversity", input="cube.tif", output="a.tif", **common)
    blocks = {"tiled": True, "blockxsize": 16, "blockysize": 16}
    write_raster("tiled.tif", read_raster("cube.tif") * 10_000, wavelengths=NM, **blocks)
    plots = write_vector("p.gpkg", [pixel_box(20, 30, 10, 10), pixel_box(99, 0, 5, 5)], plot=[1, 2])
    run(
        "spectral-diversity",
        input="tiled.tif",
        output="b.tif",
        plots=plots,
        table="t.gpkg",
        **common,
    )
    np.testing.assert_allclose(read_raster("b.tif"), read_raster("a.tif"), rtol=1e-3)
    table = read_vector("t.gpkg")
    for name, band in read_bands("b.tif").items():
        assert table[name] == pytest.approx([band[2, 3], np.nan], rel=1e-4, nan_ok=True)


def test_the_mask_is_that_of_mask_ground_and_it_matters(steppe):
    rule = {"input": steppe.cube, "index": "savi", "soil": 0.2, "shadow": 0.2}
    run("mask-ground", mask="mask.tif", **rule)
    masked = run("spectral-diversity", output="d.tif", species="s.tif", **rule)
    assert ((read_raster("s.tif").astype(int) - 19).clip(1) == read_raster("mask.tif")).all()
    whole = run("spectral-diversity", input=steppe.cube, soil=-1, shadow=0, output="d.tif")
    assert whole["vegetation_share"] == 1 and whole["rao_q"] > masked["rao_q"]


def test_one_spectrum_has_no_diversity():
    write_raster("flat.tif", np.tile(SPECTRA[0][:, None, None], (20, 20)).astype("float32"))
    outputs = run("spectral-diversity", input="flat.tif", soil=-1, shadow=0, output="d.tif")
    assert [outputs[k] for k in ("spectral_shannon", "rao_q", "spectral_cv")] == pytest.approx(
        [0] * 3, abs=1e-6
    )
    with pytest.raises(UserError, match="has no wavelengths, by which soil"):
        run("spectral-diversity", input="flat.tif", output="d.tif")


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"soil": 0.99}, "is soil, shadow or nodata"), ({"cell_size": 2}, "No cell holds 10 pixels")],
)
def test_too_little_vegetation(scene, settings, message):
    with pytest.raises(UserError, match=message):
        run("spectral-diversity", input="cube.tif", output="d.tif", species="s.tif", **settings)
