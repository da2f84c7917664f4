from pathlib import Path

import numpy as np
import pytest
import rasterio
from affine import Affine
from helpers import stripes, write_raster
from spectral.io import envi

from hyperflora_core import UserError, run
from hyperflora_core.io.cube import Cube
from hyperflora_core.parameters import Source
from hyperflora_core.tiling import Tile


def write_envi(extra="", interleave="bil", dtype="<u2", offset=0):
    values = np.random.default_rng(0).integers(500, 4000, (3, 5, 7)).astype(dtype)
    axes = {"bsq": (0, 1, 2), "bil": (1, 0, 2), "bip": (1, 2, 0)}[interleave]
    Path("cube.raw").write_bytes(bytes(offset) + values.transpose(axes).tobytes())
    Path("cube.hdr").write_text(
        f"ENVI\nsamples = 7\nlines = 5\nbands = 3\ninterleave = {interleave}\n"
        f"data type = {12 if 'u' in dtype else 4}\nbyte order = {int('>' in dtype)}\n"
        f"header offset = {offset}\n{extra}\n",
        encoding="utf-8",
    )
    return values


@pytest.mark.parametrize("interleave", ["bsq", "bil", "bip"])
@pytest.mark.parametrize(("dtype", "offset"), [("<u2", 0), (">u2", 13), (">f4", 128)])
def test_envi_pixels_in_every_layout(interleave, dtype, offset):
    values = write_envi("", interleave, dtype, offset)
    read, valid = Cube(Source("cube.hdr")).read(Tile(1, 2, 3, 4), np.array([2, 0]), 1.0)
    assert np.array_equal(read, values[[2, 0], 1:4, 2:6])
    assert valid.all()


@pytest.mark.parametrize(
    ("extra", "expected"),
    [
        (
            "wavelength = {450.25, 550, 650}",
            {"wavelengths_nm": [450.25, 550, 650], "fwhm_nm": None},
        ),
        (
            "Wavelength = {0.45\t,0.55\t,0.65}\nfwhm={.01,.01,.01}",
            {"wavelengths_nm": [450, 550, 650], "fwhm_nm": [10] * 3},
        ),
        (
            "wavelength units = um\nwavelength = {\n450\n,550\n,650\n}",
            {"wavelengths_nm": [450, 550, 650]},
        ),
        ("wavelength = {1, 2, 3}", {"wavelengths_nm": None}),
        ("band names = {b (450 nm), g (550 nm), r (650 nm)}", {"wavelengths_nm": [450, 550, 650]}),
        ("; bbl = {0, 0, 0}\nbbl = {1, 0, 1}", {"bad_bands": [2]}),
        ("", {"scale": 0.0001, "scale_source": "estimated", "crs": None, "pixel_size_m": None}),
        ("reflectance scale factor = 4000", {"scale": 0.00025, "scale_source": "declared"}),
    ],
)
def test_header_entries(extra, expected):
    write_envi(extra)
    described = run("describe", input="cube.raw")
    assert {key: described[key] for key in expected} == expected


def test_broken_files_get_their_own_messages():
    write_envi("wavelength = {450, 550}")
    with pytest.raises(UserError, match="3 bands but its header lists 2"):
        run("describe", input="cube.hdr")
    write_envi()
    Path("cube.raw").write_bytes(bytes(200))
    with pytest.raises(UserError, match="truncated"):
        run("describe", input="cube.hdr")
    Path("cube.raw").unlink()
    with pytest.raises(UserError, match="only a header"):
        run("describe", input="cube.hdr")
    Path("notes.tif").write_text("no raster")
    with pytest.raises(UserError, match="cannot be opened as a raster"):
        run("describe", input="notes.tif")


@pytest.mark.parametrize(("factor", "scale"), [(1, 1), (100, 0.01), (10_000, 0.0001), (1e7, None)])
def test_undeclared_scale(factor, scale):
    assert run("describe", input=write_raster("c.tif", stripes()[0] * factor))["scale"] == scale


def test_gains_and_offsets_are_applied():
    write_raster("c.tif", np.full((2, 4, 4), 1000, "uint16"))
    with rasterio.open("c.tif", "r+") as dataset:
        dataset.scales, dataset.offsets = (0.0001, 0.0003), (0.05, -0.1)
    cube = Cube(Source("c.tif"))
    values, _ = cube.read(cube.grid.whole, np.arange(2), cube.declared_scale)
    np.testing.assert_allclose(values[:, 0, 0], [0.15, 0.2], rtol=1e-6)


@pytest.mark.parametrize(
    ("crs", "transform", "metres"),
    [
        ("EPSG:2263", Affine(10, 0, 1e6, 0, -10, 2e5), 3.048),
        ("EPSG:4326", Affine(2e-5, 0, 10, 0, -1e-5, 60), 1.112),
        ("EPSG:3857", Affine(2, 0, 0, 0, -2, 8_399_738), 1.0),
        ("EPSG:32633", Affine.translation(5e5, 5e6) @ Affine.rotation(30) @ Affine.scale(2, -2), 2),
    ],
)
def test_pixel_size_is_in_ground_metres(crs, transform, metres):
    path = write_raster("c.tif", stripes()[0], transform, crs)
    assert run("describe", input=path)["pixel_size_m"] == pytest.approx(metres, rel=0.005)


@pytest.mark.filterwarnings("ignore:Parameters with non-lowercase")
@pytest.mark.parametrize(
    ("header", "to_nm"),
    [
        ("indian_pines/cube.hdr", 1),
        ("vendor_envi/cubert/Auto017.hdr", 1000),
        ("vendor_envi/headwall/darkReference.hdr", 1),
        ("vendor_envi/aviris_ng/ang20170323t202244_rdn_7000-7010.hdr", 1),
        ("maize/4-22-22_right_same_B73_top_00.hdr", 1),
    ],
)
def test_real_headers_agree_with_spectral(data, header, to_nm):
    expected = np.array(envi.read_envi_header(data / header)["wavelength"], float) * to_nm
    np.testing.assert_allclose(run("describe", input=data / header)["wavelengths_nm"], expected)


def test_enmap_tile(data):
    described = run("describe", input=data / "potsdam/tiles/enmap_potsdam_tile_64_0.tif")
    assert described["bad_bands"] == [130, 131, 132, 133, 134, 135]
    assert (described["bands"], described["scale"], described["crs"]) == (224, 0.0001, "EPSG:32633")
    assert (described["wavelengths_nm"][0], described["fwhm_nm"][0]) == (418.24, 6.99561)
