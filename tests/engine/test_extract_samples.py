from pathlib import Path

import numpy as np
import pytest
import shapely
from affine import Affine
from helpers import (
    PLACE,
    pixel_box,
    read_csv,
    read_raster,
    read_vector,
    warned,
    write_raster,
    write_vector,
)
from plain_features import colour_of, grey_levels, measures_of
from spectral.io import envi

from hyperflora_core import UserError, run
from hyperflora_core.features.columns import group_of
from hyperflora_core.features.texture import FOUR_DIRECTIONS
from hyperflora_core.io import sample_regions

NM = [470, 550, 640, 670, 800]


def image(seed=0):
    return np.random.default_rng(seed).uniform(0.02, 0.6, (5, 30, 40)).astype("float32")


def extract(**settings):
    outputs = run("extract-samples", output="out.gpkg", **settings)
    return read_vector("out.gpkg"), outputs


def spectra(table):
    return np.array([table[str(nm)] for nm in NM]).T


def test_every_group_equals_its_plain_version_across_tiles(monkeypatch):
    monkeypatch.setattr(sample_regions, "TILE_VALUES", 1)
    values = image()
    values[:, 8:11, 4:9] = np.nan
    shape = pixel_box(2, 3, 25, 12).difference(pixel_box(15, 8, 20, 20))
    inside = np.zeros((30, 40), bool)
    inside[2:15, 3:15] = inside[15:27, 3:8] = True
    inside &= ~np.isnan(values[0])
    cube = write_raster("cube.tif", values, wavelengths=NM)
    run("condense-spectra", input=cube, components=2, output="pc.tif")
    table, outputs = extract(
        input=cube,
        samples=write_vector("s.gpkg", [shape], stage=["bare"]),
        feature_groups="spectra, moments, colour",
        indices="NDVI",
        texture_bands="550, 800",
        texture_levels=16,
        components="pc.tif",
    )
    mean = values[:, inside].mean(axis=1, dtype=float)
    textures = [
        measures_of(
            np.where(inside, grey_levels(values[band], 0, top, 16), -1),
            np.argwhere(inside).tolist(),
            FOUR_DIRECTIONS,
            16,
        )
        for band, top in ((1, 0.5), (4, 1))
    ]
    expected = {
        "spectra": mean,
        "indices": [(mean[4] - mean[3]) / (mean[4] + mean[3])],
        "colour": colour_of(values[2::-1, inside]),
        "texture": np.ravel(textures),
        "components": read_raster("pc.tif")[:, inside].mean(axis=1),
    }
    for group, wanted in expected.items():
        found = [column[0] for name, column in table.items() if group_of(name) == group]
        np.testing.assert_allclose(found, wanted, rtol=1e-5, atol=1e-6, err_msg=group)
    assert table["moment_variance"][0] == pytest.approx(mean.var(), rel=1e-4)
    assert (table["stage"][0], table["pixel_count"][0]) == ("bare", inside.sum())
    assert outputs["feature_count"] == 5 + 1 + 4 + 69 + 16 + 2 and table["geometry"][0].equals(
        shape
    )


def test_points_overlapping_and_tiny_polygons_across_a_mosaic():
    values, half = image(), PLACE @ Affine.scale(0.5)
    left = write_raster("a.tif", values[..., :20], half, wavelengths=NM)
    right = write_raster(
        "b.tif", values[..., 20:], half @ Affine.translation(20, 0), wavelengths=NM
    )
    point = shapely.Point(half @ (20.5, 10.5))
    shapes = [
        point,
        pixel_box(5, 15, 9, 9, half),
        pixel_box(99, 0, 2, 2, half),
        pixel_box(3.1, 4.1, 0.2, 0.2, half),
        None,
    ]
    layer = write_vector("s.gpkg", shapes, id=[1, 2, 3, 4, 5])
    table, outputs = extract(input=[left, right], samples=layer, radius=1.6, features="spectra")
    rows, columns = np.indices((30, 40))
    disc = np.hypot(rows - 10, columns - 20) < 3.2
    expected = [
        values[:, disc].mean(axis=1),
        values[:, 5:14, 15:24].mean(axis=(1, 2)),
        values[:, 3, 4],
    ]
    np.testing.assert_allclose(spectra(table), expected, rtol=1e-5)
    assert table["id"].tolist() == [1, 2, 4] and warned(outputs, "in rows 3, 5")
    Path("plots.csv").write_text(f"plot,x,y\nA,{point.x},{point.y}\n")
    for radius in (0, 0.01):
        table, _ = extract(input=[left, right], samples="plots.csv", radius=radius)
        np.testing.assert_allclose(spectra(table), [values[:, 10, 20]])


@pytest.fixture
def scans():
    Path("scans/day 2").mkdir(parents=True)
    for seed, name in enumerate(("p1", "p2", "day 2/p3", "white")):
        envi.save_image(
            f"scans/{name}.hdr", image(seed).transpose(1, 2, 0), metadata={"wavelength": NM}
        )
    return [image(seed).mean(axis=(1, 2), dtype=float) for seed in range(4)]


def test_whole_images_with_a_label_table(scans):
    Path("labels.csv").write_text(
        "Filename;Stage;lon;lat\nP3.hdr;S2;100,9;37,9\np1;S0;100,8;37,9\np9;S1;100,7;37,9\np2.img;S1;100,6;37,9\n"
    )
    outputs = run("extract-samples", folder="scans", samples="labels.csv", output="out.csv")
    table = read_csv("out.csv")
    assert table["Stage"] == ("S2", "S0", "S1") and table["pixel_count"] == ("1200",) * 3
    np.testing.assert_allclose(
        spectra(table).astype(float), [scans[2], scans[0], scans[1]], rtol=1e-5
    )
    assert warned(outputs, "not found: p9") and warned(outputs, "left out: white.img")
    assert extract(folder="scans")[0]["image"].tolist() == [
        "p3.img",
        "p1.img",
        "p2.img",
        "white.img",
    ]


def test_a_sample_does_not_depend_on_the_others_in_its_run(scans):
    together, _ = extract(folder="scans", features="all")
    alone, _ = extract(input="scans/p2.hdr", features="all")
    assert all(alone[name][0] == together[name][2] for name in alone if group_of(name))


def test_shapes_on_scans_need_to_name_their_image(scans):
    boxes = [shapely.box(0, -4, 6, 0)] * 2
    with pytest.raises(UserError, match="Add a text field 'image'"):
        extract(folder="scans", samples=write_vector("a.gpkg", boxes, id=[1, 2]))
    table, _ = extract(folder="scans", samples=write_vector("b.gpkg", boxes, image=["p2", "p1"]))
    np.testing.assert_allclose(
        spectra(table), [image(n)[:, :4, :6].mean(axis=(1, 2)) for n in (1, 0)], rtol=1e-5
    )


def test_a_sample_table_is_a_spectral_library(scans):
    run("extract-samples", folder="scans", indices="EVI2", output="table.csv")
    run("import-spectra", input="table.csv", output="library.csv")
    assert list(read_csv("library.csv"))[-6:] == ["vi_EVI2", *map(str, NM)]


def test_mistakes_are_named():
    cube = write_raster("cube.tif", image())
    Path("t.csv").write_text("a,b\n1,2\n")
    Path("u.csv").write_text("image,b\nother,2\n")
    far = write_vector("far.gpkg", [pixel_box(900, 0, 2, 2)], id=[1])
    for settings, message in (
        ({}, "There are no images"),
        ({"folder": cube}, "is a file"),
        ({"input": cube, "samples": "t.csv"}, "says neither where"),
        ({"input": cube, "samples": "u.csv"}, "names none of the images"),
        ({"input": cube, "samples": far}, "No sample"),
        ({"input": cube, "feature_groups": "colour"}, "Colour needs"),
    ):
        with pytest.raises(UserError, match=message):
            extract(**settings)
    table, outputs = extract(input=cube)
    assert "band_5" in table and warned(outputs, "carries no wavelengths")


@pytest.mark.parametrize("highest", [[25], [1, 12, 720]], ids=["heights", "indices"])
def test_values_that_are_no_reflectance_keep_their_units(highest):
    values = image()[: len(highest)] * np.array(highest, "float32")[:, None, None]
    table, _ = extract(input=write_raster("a.tif", values))
    means = [table[f"band_{n + 1}"][0] for n in range(len(highest))]
    np.testing.assert_allclose(means, values.mean(axis=(1, 2)), rtol=1e-5)
    run("condense-spectra", input="a.tif", method="moments", output="m.tif")
    np.testing.assert_allclose(read_raster("m.tif")[0], values.mean(axis=0), rtol=1e-5)


def test_a_csv_table_says_where_and_on_which_tile_each_sample_lies():
    left = write_raster("a.tif", image(), wavelengths=NM)
    right = write_raster("b.tif", image(1), PLACE @ Affine.translation(40, 0), wavelengths=NM)
    layer = write_vector("s.gpkg", [pixel_box(2, 4, 2, 2), pixel_box(0, 39, 4, 6)], id=[1, 2])
    run("extract-samples", input=[left, right], samples=layer, output="t.csv")
    table = read_csv("t.csv")
    assert table["image"] == ("a.tif", "b.tif")
    assert (table["x"], table["y"]) == (("500005.0", "500042.0"), ("4999997.0", "4999998.0"))


def test_a_preset_gives_what_a_shortwave_image_allows():
    cube = write_raster("a.tif", image(), wavelengths=[1100, 1200, 1300, 1400, 1450])
    table, outputs = extract(input=cube, features="all")
    assert {group_of(name) for name in table} == {None, "spectra", "texture"}
    assert warned(outputs, "left out: indices") and warned(outputs, "left out: colour")
