"""Band removal, smoothing, denoising, normalising, resampling and masks."""

import numpy as np
import pytest
import rasterio
import spectral
from helpers import CRS, PLACE, read_raster, transformed, warned, write_raster
from scipy import ndimage
from scipy.signal import savgol_filter

from hyperflora_core import UserError, run, tiling
from hyperflora_core.parameters import Ranges

NM = np.arange(400.0, 1000, 5)
NOISE = np.random.default_rng(0).uniform(0.1, 0.6, (len(NM), 9, 70)).astype("float32")


def leaves(nm=NM, seed=0):
    """Smooth spectra that differ from pixel to pixel."""
    a, b, c = np.random.default_rng(seed).uniform(0.5, 1.5, (3, 40, 50))
    x = nm[:, None, None]
    return (
        0.05 * a
        + 0.4 * b / (1 + np.exp((715 - x) / 12))
        + 0.08 * c * np.exp(-(((x - 550) / 30) ** 2))
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("400-450, 761; 950-", [(400, 450), (761, 761), (950, np.inf)]),
        ("-420.5 1340 \N{EN DASH} 1445 nm", [(0, 420.5), (1340, 1445)]),
        (["400 to 450", 500, (600, 700)], [(400, 450), (500, 500), (600, 700)]),
    ],
)
def test_ranges_as_people_type_them(text, expected):
    assert Ranges("r").parse(text) == expected


@pytest.mark.parametrize(("window", "order"), [(5, 2), (7, 2), (11, 3), (31, 4), (9, 0)])
def test_smoothing_equals_scipy(window, order):
    values, _ = transformed("smooth", NOISE, NM, window=window, order=order)
    np.testing.assert_allclose(
        values, savgol_filter(NOISE.astype(float), window, order, axis=0), atol=3e-7
    )


@pytest.mark.parametrize("degree", [1, 2])
def test_derivatives_equal_scipy_per_nanometre(degree):
    values, _ = transformed(
        "smooth", NOISE, NM, order=3, derivative=["first", "second"][degree - 1]
    )
    np.testing.assert_allclose(
        values, savgol_filter(NOISE.astype(float), 7, 3, degree, 5, axis=0), atol=1e-7
    )


def test_smoothing_stops_at_gaps_overlaps_bad_bands_and_missing_values():
    nm = NM + np.select([NM >= 800, NM >= 600], [-5 - 7, 5])
    cube = NOISE.copy()
    cube[20], cube[100, 3, 4], cube[:, 0, 0] = np.nan, np.nan, np.nan
    values, _ = transformed("smooth", cube, nm)
    expected = np.full(cube.shape, np.nan)
    for run_ in np.s_[:20, 21:40, 40:80, 80:]:
        expected[run_] = savgol_filter(NOISE[run_].astype(float), 7, 2, axis=0)
    for run_ in np.s_[80:100, 101:]:
        expected[run_, 3, 4] = savgol_filter(NOISE[run_, 3, 4].astype(float), 7, 2)
    np.testing.assert_allclose(values, np.where(np.isnan(cube), np.nan, expected), atol=5e-7)


def test_smoothing_real_cubes(data):
    maize = data / "maize/4-22-22_right_same_B73_top_00.raw"
    run("smooth", input=maize, window=11, order=2, output="s.tif")
    expected = savgol_filter(read_raster(maize).astype(float), 11, 2, axis=0)
    np.testing.assert_allclose(read_raster("s.tif"), expected, rtol=1e-6, atol=1e-5)
    pines = data / "indian_pines/cube.bil"
    run("smooth", input=pines, output="s.tif")
    runs = np.split(read_raster(pines).astype(float), [31, 94, 103, 144])
    np.testing.assert_allclose(
        read_raster("s.tif"),
        np.concatenate([savgol_filter(r, 7, 2, axis=0) for r in runs]),
        rtol=1e-6,
    )


def test_smoothing_mistakes():
    assert warned(transformed("smooth", NOISE, NM, window=3)[1], "changes nothing")
    for settings, message in (({"window": 6}, "must be odd"), ({"window": 151}, "no run of 151")):
        with pytest.raises(UserError, match=message):
            transformed("smooth", NOISE, NM, **settings)


@pytest.mark.parametrize(
    ("operation", "settings"),
    [
        ("smooth", {}),
        ("denoise", {}),
        ("smooth-spatially", {}),
        ("normalise", {}),
        ("normalise", {"method": "continuum"}),
        ("mask-ground", {}),
        ("mosaic", {}),
        ("crop", {"extent": "0,1e7,0,1e7"}),
    ],
)
def test_steps_keep_wavelengths_bad_bands_nodata_and_place_in_any_tiling(
    operation, settings, monkeypatch
):
    stored = np.tile(leaves() * 10_000, (1, 3, 2)).astype("int16")
    stored[:, 5, 6] = -1
    write_raster("raw.tif", stored, nodata=-1, tiled=True, blockxsize=16, blockysize=16)
    run(
        "set-bands",
        input="raw.tif",
        wavelengths=list(NM),
        fwhm=6,
        bad_bands=3,
        scale="ten-thousand",
        output="in.vrt",
    )
    run(operation, input="in.vrt", output="a.tif", **settings)
    monkeypatch.setattr(tiling, "CACHE_FRIENDLY_BYTES", 2**16)
    monkeypatch.setattr(tiling, "MEMORY_BYTES", 2**22)
    run(operation, input="in.vrt", output="b.tif", **settings)
    np.testing.assert_allclose(read_raster("a.tif"), read_raster("b.tif"), rtol=1e-6)
    described = run("describe", input="a.tif")
    assert (described["wavelengths_nm"], described["fwhm_nm"]) == (list(NM), [6] * len(NM))
    assert (described["bad_bands"], described["crs"]) == ([3], CRS)
    assert described["scale"] == (None if operation == "normalise" else 0.0001)
    with rasterio.open("a.tif") as dataset:
        assert dataset.transform == PLACE
        assert np.argwhere(dataset.read_masks(60) == 0).tolist() == [[5, 6]]
        assert dataset.tags(2, ns="IMAGERY") == {
            "CENTRAL_WAVELENGTH_UM": "0.405",
            "FWHM_UM": "0.006",
        }


def test_removing_and_keeping_wavelengths_leaves_values_as_they_are():
    stored = (NOISE * 10_000).astype("uint16")
    values, outputs = transformed("select-bands", stored, NM, keep="500-700, 801", remove="550-695")
    assert values.dtype == "uint16"
    assert np.array_equal(values, stored[[*range(20, 30), 60, 80]])
    assert outputs["bands"] == 12
    with pytest.raises(UserError, match="No band"):
        transformed("select-bands", stored, NM, keep="0.4-0.9")
    with pytest.raises(UserError, match="carries no wavelengths"):
        transformed("select-bands", stored, remove="400-500")


def test_planted_noisy_bands_are_found():
    noise = np.full((len(NM), 1, 1), 0.001)
    noise[[0, 1, 2, 70, 118, 119]] = 0.05
    cube = np.random.default_rng(0).normal(leaves(), noise)
    assert transformed("select-bands", cube, NM, remove_noisy=True)[1]["removed_bands"] == [
        1,
        2,
        3,
        71,
        119,
        120,
    ]


def test_the_water_vapour_bands_of_a_real_cube_are_found(data):
    outputs = run(
        "select-bands",
        input=data / "neon_sjer/SJER_052_hyperspectral.tif",
        remove_noisy=True,
        output="o.tif",
    )
    removed = set(outputs["removed_bands"])
    cube = read_raster(data / "neon_sjer/SJER_052_hyperspectral.tif")
    impossible = np.flatnonzero((cube > 10_000).mean(axis=(1, 2)) > 0.01) + 1
    assert len(impossible) > 5
    assert removed >= set(impossible)
    assert not removed & {*range(15, 185), *range(220, 275), *range(325, 410)}


def test_wavelets_bring_spectra_nearer_the_truth_by_the_gain_they_promise():
    truth = leaves(np.arange(400.0, 1000, 2.5))
    noisy = np.random.default_rng(1).normal(truth, 0.02)
    errors = {}
    for basis in ("auto", "haar"):
        values, outputs = transformed("denoise", noisy, basis=basis)
        errors[basis] = np.mean((values - truth) ** 2)
        assert 10 * np.log10(0.02**2 / errors[basis]) == pytest.approx(outputs["psnr_gain"], abs=1)
    assert errors["auto"] < min(errors["haar"], 0.02**2 / 4)


@pytest.mark.parametrize("weights", ["mean", "gaussian"])
def test_spatial_smoothing_equals_a_plain_window(weights):
    cube = NOISE[:3].copy()
    cube[1, 4, 5] = np.nan
    kernel = np.exp(-0.5 * (np.hypot(*np.mgrid[-2:3, -2:3]) / 1.25) ** 2).ravel() ** (
        weights == "gaussian"
    )

    def mean(window):
        return (
            np.nan
            if np.isnan(window[12])
            else np.nansum(window * kernel) / kernel[~np.isnan(window)].sum()
        )

    expected = ndimage.generic_filter(cube, mean, (1, 5, 5), mode="constant", cval=np.nan)
    np.testing.assert_allclose(
        transformed("smooth-spatially", cube, window=5, weights=weights)[0], expected, rtol=1e-5
    )


def test_continuum_removal_equals_spectral():
    expected = spectral.remove_continuum(NOISE.transpose(1, 2, 0).astype(float), NM).transpose(
        2, 0, 1
    )
    np.testing.assert_allclose(
        transformed("normalise", NOISE, NM, method="continuum")[0], expected, rtol=1e-5
    )


def test_brightness_normalisation_undoes_shade():
    shaded = NOISE * np.linspace(0.2, 1, 70, dtype="float32")
    np.testing.assert_allclose(
        transformed("normalise", shaded)[0], NOISE / np.sqrt(np.mean(NOISE**2, axis=0)), rtol=1e-5
    )


def test_resampling_equals_the_integral_over_the_sensors_response():
    values, outputs = transformed("resample-spectra", leaves(), NM, sensor="sentinel-2a")
    fine = np.arange(600.0, 800, 0.25)
    response = np.exp(-4 * np.log(2) * ((fine - 704.1) / np.sqrt(15**2 - 5**2)) ** 2)
    np.testing.assert_allclose(
        values[4], np.tensordot(response / response.sum(), leaves(fine), 1), atol=2e-4
    )
    assert outputs["bands"] == 10
    assert warned(outputs, "1613.7, 2202.4 nm")


def test_resampling_interpolates_narrow_bands_and_never_bridges_a_gap():
    kept = (NM < 700) | (NM > 800)
    values, outputs = transformed(
        "resample-spectra", NOISE[kept], NM[kept], wavelengths="400, 406, 750", fwhm=3
    )
    np.testing.assert_allclose(values, [NOISE[0], 0.8 * NOISE[1] + 0.2 * NOISE[2]], rtol=1e-6)
    assert warned(outputs, "750 nm")


def test_the_soil_mask_finds_the_simulated_plants(steppe):
    run("mask-ground", input=steppe.cube, output="o.tif", mask="m.tif")
    mask, truth = read_raster("m.tif")[0], read_raster(steppe.truth)[0]
    assert np.mean((mask == 1) == (truth < 6)) > 0.9
    assert np.array_equal(
        read_raster("o.tif")[9], np.where(mask == 1, read_raster(steppe.cube)[9], 65535)
    )


@pytest.mark.parametrize("factor", [1, 100, 10_000])
def test_savi_and_shadow_are_right_at_any_undeclared_scale_and_say_which(factor):
    cube = leaves() * np.linspace(0.1, 1, 50)
    red, infrared = cube[54], cube[80]
    expected = np.select(
        [infrared < 0.12, 1.5 * (infrared - red) / (infrared + red + 0.5) < 0.4], [3, 2], 1
    )
    _, outputs = transformed("mask-ground", cube * factor, NM, index="savi", soil=0.4, mask="m.tif")
    assert np.array_equal(read_raster("m.tif")[0], expected)
    assert warned(outputs, "states no reflectance scale") == (factor != 1)


def test_savi_is_refused_on_radiance_and_raw_counts(data):
    for name in ("indian_pines/cube.bil", "maize/4-22-22_right_same_B73_top_00.raw"):
        with pytest.raises(UserError, match="do not look like reflectance"):
            run("mask-ground", input=data / name, index="savi", mask="m.tif")


def test_removed_bands_are_a_gap_even_without_wavelengths():
    step = np.where(np.arange(40) < 20, 0.1, 0.5)[:, None, None] * np.ones((4, 4), "float32")
    run("set-bands", input=write_raster("c.tif", step), bad_bands="19-22", output="c.vrt")
    run("select-bands", input="c.vrt", output="fewer.tif")
    for operation, source in (("prepare-cube", "c.vrt"), ("smooth", "fewer.tif")):
        run(operation, input=source, output="o.tif")
        np.testing.assert_allclose(
            read_raster("o.tif"), np.delete(step, range(18, 22), axis=0), rtol=1e-6
        )


def test_a_pixel_that_lacks_bands_is_not_normalised_on_the_rest():
    cube = leaves()
    cube[70:, 3, 3] = np.nan
    values, outputs = transformed("normalise", cube, NM)
    assert np.argwhere(np.isnan(values[0])).tolist() == [[3, 3]]
    assert warned(outputs, "1 pixel")


def test_no_step_makes_other_values_pass_for_reflectance():
    for operation, cube in (("normalise", leaves()), ("smooth", (leaves() * 300).astype("int16"))):
        transformed(operation, cube, NM)
        with pytest.raises(UserError, match="reflectance"):
            run("mask-ground", input="out.tif", index="savi")
