"""Wavelengths for cubes that lack them, vendors' headers, and field spectra."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import rasterio
from helpers import read_csv, read_raster, read_vector, stripes, write_raster
from spectral.io import envi

from hyperflora_core import UserError, run
from hyperflora_core.io.cube import Cube
from hyperflora_core.io.spectra import read_spectra
from hyperflora_core.parameters import Source

NM = [400.0 + 50 * n for n in range(8)]


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(map(str, NM)),
        "Wavelength\n" + "\n".join(f"{nm / 1000}" for nm in NM),
        "Camera 7\nband;Centre (nm);FWHM\n"
        + "\n".join(f"{n};{nm:.1f};5,5".replace(".", ",") for n, nm in enumerate(NM)),
    ],
)
def test_wavelengths_from_a_table(text):
    Path("bands.csv").write_text(text)
    run(
        "set-bands",
        input=write_raster("c.tif", stripes()[0]),
        bands_from="bands.csv",
        output="c.vrt",
    )
    assert run("describe", input="c.vrt")["wavelengths_nm"] == NM


def test_a_virtual_cube_copies_nothing_and_moves_with_its_image():
    Path("a").mkdir()
    write_raster("a/c & d.bil", stripes()[0], driver="ENVI")
    run(
        "set-bands",
        input="a/c & d.bil",
        wavelengths="400-750",
        bad_wavelengths="700-",
        bad_bands=1,
        output="a/c.vrt",
    )
    Path("a").rename("b")
    run(
        "set-bands",
        input=write_raster("other.tif", stripes()[0]),
        bands_from="b/c.vrt",
        output="o.vrt",
    )
    for path in ("b/c.vrt", "o.vrt"):
        described, cube = run("describe", input=path), Cube(Source(path))
        assert (described["wavelengths_nm"], described["bad_bands"]) == (NM, [1, 7, 8])
        assert np.array_equal(cube.read_values(cube.grid.whole, np.arange(8)), stripes()[0])
        assert np.array_equal(read_raster(path), stripes()[0])
        assert Path(path).stat().st_size < 10_000
    with pytest.raises(UserError, match="8 bands, but 2 wavelengths"):
        run("set-bands", input="other.tif", wavelengths="400, 500", output="o.vrt")


def test_an_edited_header_outranks_a_stale_aux_file():
    write_raster("c.bil", stripes()[0], driver="ENVI", nodata=7, wavelengths=range(900, 908))
    header = Path("c.hdr").read_text().replace("data ignore value = 7", "data ignore value = -1")
    Path("c.hdr").write_text(
        f"{header}wavelength units = Nanometer\nwavelength = {{{str(NM)[1:-1]}}}\n"
    )
    assert "900" in Path("c.bil.aux.xml").read_text()
    assert (run("describe", input="c.hdr")["wavelengths_nm"], Cube(Source("c.bil")).nodata) == (
        NM,
        -1,
    )


@pytest.mark.parametrize(
    ("band", "northing", "crs"),
    [("T", 4.8e6, 32615), ("H", 6e6, 32715), ("S", 4e6, 32615), ("S", 8e6, 32715)],
)
def test_map_info_with_a_latitude_band_and_no_equals_signs(band, northing, crs):
    Path("c").write_bytes(bytes(range(1, 5)))
    info = f"UTM, 1, 1, 441371, {northing}, 0.04, 0.04, 15, {band}, WGS-84, units  meters, rotation  30.0"
    Path("c.hdr").write_text(
        f"ENVI\nsamples = 2\nlines = 2\nbands = 1\ndata type = 1\nmap info = {{{info}}}\n"
    )
    grid = Cube(Source("c")).grid
    assert (grid.crs.to_epsg(), abs(grid.transform.b)) == (crs, pytest.approx(0.02))


@pytest.mark.parametrize(
    ("pattern", "bands", "first_nm", "scale"),
    [
        ("indian_pines/cube.hdr", 200, 400.02, None),
        ("potsdam/tiles/*", 224, 418.24, 0.0001),
        ("idtrees/hsi/*", 369, None, 0.0001),
        ("neon_sjer/*hyperspectral.tif", 426, None, 0.0001),
        ("maize/4*.hdr", 580, 366.551, None),
        ("maize/[wd]*.hdr", 580, 366.551, None),
        ("vendor_envi/cubert/Auto017.hdr", 138, 450, 0.0001),
        ("vendor_envi/headwall/*.hdr", 978, 379.027, None),
        ("vendor_envi/aviris_ng/*.hdr", 425, 376.86, None),
        ("vendor_envi/resonon_pika2/*.spec", 240, 394.6, 1),
    ],
)
def test_every_real_cube(data, pattern, bands, first_nm, scale):
    found = {
        (d["bands"], d["wavelengths_nm"] and d["wavelengths_nm"][0], d["scale"])
        for d in (run("describe", input=path) for path in data.glob(pattern))
    }
    assert found == {(bands, first_nm, scale)}


def test_the_headers_without_a_binary_once_they_have_one(data):
    for pattern, size, expected in (
        ("cubert/*highres.hdr", 139 * 2 * 10**6, ([1, *range(127, 140)], 450, None)),
        ("resonon_pika2/*bip.hdr", 9 * 960, ([], 396.6528, "EPSG:32615")),
    ):
        shutil.copyfile(next((data / "vendor_envi").glob(pattern)), "c.hdr")
        with Path("c").open("wb") as binary:
            binary.truncate(size)
        described = run("describe", input="c.hdr")
        assert (
            described["bad_bands"],
            described["wavelengths_nm"][1],
            described["crs"],
        ) == expected


def test_the_idtrees_table_of_wavelengths(data):
    run(
        "set-bands",
        input=data / "idtrees/hsi/MLBS_2.tif",
        bands_from=data / "idtrees/wavelengths.csv",
        output="c.vrt",
    )
    assert run("describe", input="c.vrt")["wavelengths_nm"][:2] == [382.7, 387.7]


def imported(*paths, **settings):
    run("import-spectra", input=list(paths), output="lib.gpkg", **settings)
    library = read_vector("lib.gpkg", "lib")
    profiles = [json.loads(text) for text in library["profiles"]]
    return library, np.array(profiles[0]["x"]), np.array([p["y"] for p in profiles], float)


def test_a_library_written_twice_has_one_style(data):
    for _ in range(2):
        imported(data / "field_spectra/ribb00001.asd")
    assert list(read_vector("lib.gpkg", "layer_styles")["f_table_name"]) == ["lib"]


@pytest.mark.parametrize("number", [1, 2])
def test_asd_binary_equals_the_vendors_text_export(data, number):
    path = data / f"field_spectra/ribb0000{number}.asd"
    _, nm, (binary, text) = imported(path, f"{path}.txt")
    expected = np.loadtxt(f"{path}.txt", delimiter=";", skiprows=1).T
    np.testing.assert_allclose([nm, binary, text], expected[[0, 1, 1]], atol=1e-8)


def test_svc_with_either_decimal_mark_and_spectral_evolution(data):
    _, nm, (german, english) = imported(*sorted(data.glob("field_spectra/*.sig")))
    assert (nm[0], german[0]) == (338.5, 0.0625)
    assert np.array_equal(german, english)
    _, nm, (values,) = imported(data / "field_spectra/1566060_09506_working.sed")
    assert (len(nm), nm[-1], values[0]) == (2151, 2500, 0.233105)


def test_an_envi_library_equals_spectral_and_tables_keep_their_fields(data):
    peer = envi.open(
        data / "libraries/roberts2017_urban.hdr", data / "libraries/roberts2017_urban.sli"
    )
    library, nm, values = imported(data / "libraries/roberts2017_urban.hdr")
    np.testing.assert_allclose(values, peer.spectra / 10_000, atol=1e-6)
    assert (list(library["name"]), nm[0]) == (peer.names, 365.9)
    library, nm, values = imported(data / "libraries/vegetation.csv")
    assert (len(values), library["species"][0], nm[0], values[0, 0]) == (1313, "ADFA", 394.9, 0.002)
    library, nm, values = imported(data / "field_spectra/spec_matrix_meta.csv")
    assert (library["ssp"][0], nm[0], values[0, 0]) == ("Achillea millefolium", 400, 0.03734791)
    assert imported(next(data.glob("vendor_envi/resonon_pika2/*.spec")))[1][0] == 394.6


def test_spectra_of_several_instruments_resample_to_a_cube_and_read_back(data):
    files = [data / "field_spectra/1566060_09506_working.sed", *data.glob("field_spectra/*en.sig")]
    tile = data / "potsdam/tiles/enmap_potsdam_tile_64_0.tif"
    with pytest.raises(UserError, match="--template"):
        run("import-spectra", input=files, output="lib.csv")
    _, nm, values = imported(*files, template=tile)
    assert nm.tolist() == run("describe", input=tile)["wavelengths_nm"]
    fine = read_spectra(Source(str(files[0])))[0]
    np.testing.assert_allclose(
        values[0, :80],
        np.interp(nm[:80], fine.axis.wavelengths, fine.values[:, 0] / 100),
        atol=0.005,
    )
    run("import-spectra", input="lib.gpkg", output="lib.csv")
    assert np.array(read_csv("lib.csv")["418.24"], float) == pytest.approx(values[:, 0])


@pytest.mark.parametrize(
    "text",
    [
        "Wavelength,1,2\n500,10.5,30.5\n600,20,40\n700,30,50\n",
        "Leaf spectra\n\nµm;a;b\n0,5;0,105;0,305\n0,6;0,2;0,4\n0,7;0,3;0,5\n",
        "500\t0.105\t0.305\n600\t0.2\t0.4\n700\t0.3\t0.5\n",
        "wl,a,b,Remarks\n(nm),,,\n500,0.105,0.305,ok\n600,0.2,0.4,\n700,0.3,0.5,\n",
        "Name,X500,X600,X700\na,1050,2000,3000\nb,3050,4000,5000\n",
    ],
)
def test_spectra_in_tables(text):
    Path("s.csv").write_text(text, encoding="utf-8")
    _, nm, values = imported("s.csv")
    np.testing.assert_allclose(
        [nm, *values], [[500, 600, 700], [0.105, 0.2, 0.3], [0.305, 0.4, 0.5]]
    )


@pytest.mark.parametrize("suffix", ["asd", "sig", "sed"])
@pytest.mark.parametrize("length", [0, 150, 500, 600])
def test_a_cut_off_spectrum_gets_a_message(data, suffix, length):
    Path(f"s.{suffix}").write_bytes(
        next(data.glob(f"field_spectra/*.{suffix}")).read_bytes()[:length]
    )
    with pytest.raises(UserError, match="is damaged"):
        imported(f"s.{suffix}")


def test_a_virtual_cube_keeps_the_mask_and_protects_its_image_at_any_depth():
    write_raster("c.tif", stripes()[0], wavelengths=NM)
    with rasterio.open("c.tif", "r+") as dataset:
        dataset.write_mask(stripes()[1] > 1)
    run("set-bands", input="c.tif", fwhm=5, output="a.vrt")
    run("set-bands", input="a.vrt", bad_bands=1, output="b.vrt")
    run("select-bands", input="b.vrt", output="o.tif")
    assert np.array_equal(np.isnan(read_raster("o.tif")[0]), stripes()[1] == 1)
    assert run("describe", input="o.tif")["fwhm_nm"] == [5] * 7
    with pytest.raises(UserError, match="is an input of this job"):
        run("smooth", input="b.vrt", output="c.tif")


def test_a_header_with_too_few_wavelengths_can_be_repaired():
    write_raster("c.bil", stripes()[0], driver="ENVI")
    Path("c.hdr").write_text(Path("c.hdr").read_text() + "wavelength = {400, 500}\n")
    run("set-bands", input="c.hdr", wavelengths="400-750", output="c.vrt")
    assert run("describe", input="c.vrt")["wavelengths_nm"] == NM
