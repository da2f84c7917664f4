from pathlib import Path

import numpy as np
import pytest
from helpers import pixel_box, read_raster, transformed, warned, write_raster, write_vector
from scipy.signal import savgol_filter

from hyperflora_core import UserError, run, tiling
from hyperflora_core.io import streams

NM = np.linspace(400, 900, 11)
RNG = np.random.default_rng(0)
TRUTH = RNG.uniform(0.05, 0.6, (11, 30, 20))
DARK, LIGHT = RNG.uniform(90, 110, (11, 1, 20)), RNG.uniform(2000, 3000, (11, 1, 20))
PRECISION = {"rtol": 2e-6, "atol": 2e-7}


@pytest.fixture(autouse=True)
def small_tiles(monkeypatch):
    monkeypatch.setattr(tiling, "CACHE_FRIENDLY_BYTES", 2**15)
    monkeypatch.setattr(streams, "STRIP_PIXELS", 1)


def scan(name, values):
    return write_raster(f"{name}.tif", np.asarray(values, "float32"), None, None, NM)


def curve(name, **columns):
    rows = zip(*([title, *values] for title, values in columns.items()))
    Path(name).write_text("\n".join(";".join(map(str, row)) for row in rows))
    return name


def calibrated(raw, **settings):
    return transformed("calibrate", raw, NM, **settings)


def test_maize_equals_the_formula(data):
    names = ("4-22-22_right_same_B73_top_00", "white_reference_crop", "dark_reference_crop")
    raw, white, dark = (data / f"maize/{name}.raw" for name in names)
    outputs = run(
        "calibrate", input=raw.with_suffix(".hdr"), white=white, dark=dark, output="r.tif"
    )
    raw, white, dark = (read_raster(path).astype(float) for path in (raw, white, dark))
    expected = (raw - dark) / np.where(white > dark, white - dark, np.nan)
    np.testing.assert_allclose(read_raster("r.tif"), expected, rtol=2e-7)
    assert (outputs["unlit_values"], outputs["saturated_values"]) == (1539, 0)
    described = run("describe", input="r.tif")
    assert (described["scale"], described["scale_source"]) == (1, "declared")
    assert described["wavelengths_nm"][0] == 366.551


@pytest.mark.parametrize(("lines", "averaging"), [(1, "auto"), (8, "auto"), (30, "columns")])
def test_reference_lines_calibrate_each_detector_column(lines, averaging):
    flicker = np.resize([1, -1], (lines, 1)) * (lines > 1)
    white, dark = scan("white", DARK + 0.5 * LIGHT + 9 * flicker), scan("dark", DARK + flicker)
    values, _ = calibrated(
        DARK + TRUTH * LIGHT, white=white, dark=dark, panel_reflectance=0.5, averaging=averaging
    )
    np.testing.assert_allclose(values, TRUTH, **PRECISION)


def test_references_as_spectra_and_a_panel_curve_in_percent():
    light, dark, panel = LIGHT[..., :1], DARK[..., :1], np.linspace(0.9, 0.8, 11)
    values, _ = calibrated(
        dark + TRUTH * light,
        white=curve("w.csv", wavelength=NM, counts=dark.ravel() + panel * light.ravel()),
        dark=scan("dark", dark),
        panel_curve=curve("p.txt", nm=[400, 650, 900], panel=[90, 85, 80]),
    )
    np.testing.assert_allclose(values, TRUTH, **PRECISION)


def test_light_that_fades_between_two_white_scans():
    fading = LIGHT * np.linspace(0.9, 0.8, 30)[:, None]
    whites = {"white": scan("a", LIGHT), "white_after": scan("b", 0.6 * LIGHT)}
    values, _ = calibrated(TRUTH * fading, flight_part="25-50", **whites)
    np.testing.assert_allclose(values, TRUTH, **PRECISION)


def scene_with_panels(*levels):
    truth = TRUTH.copy()
    for index, level in enumerate(levels):
        truth[:, 6 * index : 6 * index + 5, :5] = np.reshape(level, (-1, 1, 1))
    return truth, [pixel_box(6 * index + 1, 1, 3, 3) for index in range(len(levels))]


def test_one_panel_in_the_scene():
    truth, boxes = scene_with_panels(0.5)
    panels = write_vector("p.gpkg", boxes, id=[1])
    values, _ = calibrated(
        DARK + truth * LIGHT[..., :1], panels=panels, dark=scan("d", DARK), panel_reflectance=0.5
    )
    np.testing.assert_allclose(values, truth, **PRECISION)


@pytest.mark.parametrize("known", [[0.05, 0.25, 0.7], [5, 25, 70], ["5%", "Grey", "70"]])
def test_the_empirical_line_finds_gain_and_haze(known):
    truth, boxes = scene_with_panels(0.05, 0.25, 0.7)
    panels = write_vector("p.gpkg", boxes, reflectance=known)
    grey = curve("c.csv", wavelength=[400, 900], grey=[0.25, 0.25])
    values, _ = calibrated(
        3 * DARK[..., :1] + truth * LIGHT[..., :1], panels=panels, panel_curve=grey
    )
    np.testing.assert_allclose(values, truth, atol=1e-6)


def test_saturated_and_unlit_values_are_nodata_and_counted():
    raw, white = (TRUTH * LIGHT).astype("uint16"), LIGHT.astype("uint16")
    raw[2, :3, 0], raw[:, 29, 19], white[4, 0, 7], white[5, 0, 8] = 4095, 0, 0, 4095
    values, outputs = calibrated(raw, white=write_raster("w.tif", white))
    assert (outputs["saturated_values"], outputs["unlit_values"]) == (3, 60)
    assert np.isnan(values).sum() == 3 + 60 + 11
    assert warned(outputs, "3 values")
    raw[0, 0, 0] = 9000
    assert calibrated(raw, white="w.tif")[1]["saturated_values"] == 0


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (lambda: {}, "Give either a white reference"),
        (lambda: {"white": scan("a", DARK), "dark": scan("b", LIGHT)}, "not swapped"),
        (lambda: {"white": scan("a", LIGHT[..., :9])}, "9 pixels wide"),
        (lambda: {"white": write_raster("a.tif", LIGHT[:5])}, "has 5 bands against the 11"),
        (
            lambda: {"panels": write_vector("p.gpkg", [pixel_box(90, 0, 2, 2)], a=[1])},
            "covers no pixel",
        ),
        (
            lambda: {
                "white": scan("a", LIGHT),
                "panel_curve": curve("c.csv", nm=[500, 600], r=[1, 1]),
            },
            "covers 500 to 600",
        ),
    ],
)
def test_mistakes(settings, message):
    with pytest.raises(UserError, match=message):
        calibrated(TRUTH * LIGHT, **settings())


def test_prepare_cube_equals_its_steps_in_numpy_and_scipy():
    references = {"white": scan("w", DARK + LIGHT), "dark": scan("d", DARK)}
    values, outputs = transformed(
        "prepare-cube", DARK + TRUTH * LIGHT, NM, remove="640-660", window=5, **references
    )
    expected = np.concatenate(
        [savgol_filter(part, 5, 2, axis=0) for part in (TRUTH[:5], TRUTH[6:])]
    )
    np.testing.assert_allclose(values, expected, atol=5e-7)
    assert outputs["bands"] == 10


@pytest.mark.parametrize(("dtype", "fill"), [("uint16", 65535), ("int16", -9999), ("float32", 0)])
def test_saturation_is_found_beside_a_filled_border_and_in_floats(dtype, fill):
    raw = (TRUTH * LIGHT).round().astype(dtype)
    raw[:, 0], raw[2, 5, 5] = fill, 4095
    missing = np.isnan(calibrated(raw, white=scan("w", LIGHT))[0])
    assert (missing[:, 0].all(), missing[2, 5, 5], missing[:, 1:].sum()) == (True, True, 1)


def test_results_that_cannot_be_reflectance_are_refused():
    for raw, white in ((TRUTH * LIGHT, np.full_like(LIGHT, 0.99)), (TRUTH, LIGHT)):
        with pytest.raises(UserError, match="would be typically"):
            calibrated(raw, white=scan("w", white))
    truth, boxes = scene_with_panels(0.05, 0.5)
    with pytest.raises(UserError, match="differ in brightness"):
        calibrated(truth * LIGHT, panels=write_vector("p.gpkg", boxes, refl=[0.05, 0.5]))
