"""Georeferencing, mosaics, crops and patches."""

from pathlib import Path

import numpy as np
import openpyxl
import pytest
import rasterio
import shapely
from affine import Affine
from helpers import (
    CRS,
    PLACE,
    pixel_box,
    read_csv,
    read_raster,
    read_vector,
    read_with_places,
    warned,
    write_raster,
    write_vector,
)
from pyproj import Transformer

from hyperflora_core import UserError, run

ROWS, COLUMNS = np.indices((60, 80)) + 0.5
# Each pixel holds its own position, so any warp can be read off the result.
POSITIONS = np.array([COLUMNS, ROWS], "float32")


def turned(column, row):
    return (PLACE @ Affine.rotation(25) @ Affine.scale(0.5)) @ (column, row)


def bent(column, row):
    return turned(column + 0.001 * row**2, row + 0.0005 * column * row)


def control_points(ground, name="p.csv", count=5):
    column, row = (
        a.ravel() for a in np.meshgrid(np.linspace(0, 80, count), np.linspace(0, 60, count))
    )
    lines = (",".join(map(str, values)) for values in zip(column, row, *ground(column, row)))
    Path(name).write_text("\n".join(["column,row,x,y", *lines]))
    return name


@pytest.mark.parametrize(
    ("transform", "ground", "metres"),
    [("affine", turned, 1e-4), ("second-order", bent, 0.06), ("thin-plate", bent, 0.06)],
)
def test_control_points_recover_a_known_transform(transform, ground, metres):
    write_raster("scan.tif", POSITIONS, None, None)
    outputs = run(
        "georeference",
        input="scan.tif",
        points=control_points(ground),
        transform=transform,
        crs=CRS,
        output="g.tif",
    )
    values, places = read_with_places("g.tif")
    inner = (values[0] > 1) & (values[0] < 79) & (values[1] > 1) & (values[1] < 59)
    assert inner.sum() > 0.9 * ROWS.size
    assert np.hypot(*(np.array(ground(*values.astype(float))) - places))[inner].max() < metres
    assert outputs["rmse"] <= outputs["left_out_rmse"] + 1e-6 < 0.5


def test_a_wrong_point_is_named_even_under_a_spline():
    write_raster("scan.tif", POSITIONS, None, None)
    control_points(lambda c, r: turned(c + 6 * (np.arange(25) == 12), r))
    outputs = run(
        "georeference",
        input="scan.tif",
        points="p.csv",
        transform="thin-plate",
        crs=CRS,
        output="g.tif",
        residuals="r.gpkg",
    )
    assert outputs["rmse"] < 1e-6
    assert warned(outputs, "Point 13 misses")
    assert read_vector("r.gpkg")["left_out_px"][12] == pytest.approx(6, abs=0.01)


def test_a_points_file_of_qgis_in_degrees_with_a_disabled_point():
    degrees = Transformer.from_crs(CRS, 4326, always_xy=True).transform
    rows = [
        (*degrees(*turned(c, r)), c, -r, 1) for c, r in ((0, 0), (80, 0), (0, 60), (80, 60))
    ] + [(15, 45, 9, -9, 0)]
    lines = [",".join(map(str, row)) + ",0,0,0" for row in rows]
    wkt = rasterio.CRS.from_epsg(4326).to_wkt(version="WKT2_2019")
    Path("s.points").write_text(
        "\n".join([f"#CRS: {wkt}", "mapX,mapY,sourceX,sourceY,enable,dX,dY,residual", *lines])
    )
    run(
        "georeference",
        input=write_raster("s.tif", POSITIONS, None, None),
        points="s.points",
        resampling="nearest",
        output="g.tif",
    )
    values, places = read_with_places("g.tif")
    assert np.nanmax(np.hypot(*(np.array(turned(*values.astype(float))) - places))) < 0.36
    assert run("describe", input="g.tif")["crs"] == CRS


@pytest.mark.parametrize(
    ("rows", "settings", "message"),
    [
        ("0,0,0,0\n9,0,9,0\n0,9,0,-9", {}, "states no CRS"),
        ("0,0,0,0\n5,5,5,5\n9,9,9,9", {"crs": CRS}, "do not lie in line"),
        ("0,0,0,0\n9,0,9,0\n0,9,0,-9", {"crs": CRS, "transform": "second-order"}, "at least 6"),
        ("0,0,0,0\n900,0,9,0\n0,9,0,-9", {"crs": CRS}, "point 2 of p.csv lies outside"),
        ("0,0,0,0\n9,0,9,0\n0,9,0,-9", {"crs": CRS, "pixel_size": 0.001}, "times its input"),
    ],
)
def test_unusable_control_points(rows, settings, message):
    Path("p.csv").write_text(f"column,row,x,y\n{rows}")
    with pytest.raises(UserError, match=message):
        run(
            "georeference",
            input=write_raster("s.tif", POSITIONS, None, None),
            points="p.csv",
            output="g.tif",
            **settings,
        )


SCENE = np.random.default_rng(0).uniform(0.1, 0.5, (3, 150, 200)).astype("float32")


def strips(gains=(1, 1, 1)):
    parts = [
        (SCENE[..., left : left + 90] * np.reshape(gain, (-1, 1, 1)), left)
        for gain, left in zip(gains, (0, 55, 110))
    ]
    return [
        write_raster(f"s{left}.tif", part, PLACE @ Affine.translation(left, 0))
        for part, left in parts
    ]


def test_strips_of_one_scene_give_that_scene_whatever_their_scale_and_holes():
    paths = strips((1, 100, 1))
    with rasterio.open(paths[0], "r+") as dataset:
        dataset.write(np.full((3, 4, 4), np.nan), window=((70, 74), (58, 62)))
    run("mosaic", input=paths, output="m.tif")
    np.testing.assert_allclose(read_raster("m.tif"), SCENE, rtol=1e-6)


@pytest.mark.parametrize("feather", [0, 10])
def test_the_seam_lies_mid_overlap_and_feathering_ramps_across_it(feather):
    run("mosaic", input=strips((1, 1.5))[:2], feather=feather, output="m.tif")
    ratio = (read_raster("m.tif") / SCENE[..., :145])[0, 75]
    np.testing.assert_allclose(ratio[:67], 1, rtol=1e-6)
    np.testing.assert_allclose(ratio[78:], 1.5, rtol=1e-6)
    assert np.diff(ratio).min() > -1e-5
    assert np.sum((ratio > 1.01) & (ratio < 1.49)) == pytest.approx(feather, abs=1)


def test_brightness_matching_undoes_each_strips_gain_band_by_band():
    run(
        "mosaic",
        input=strips((1, [1.25, 2, 1], [0.8, 0.5, 1])),
        match_brightness=True,
        output="m.tif",
    )
    np.testing.assert_allclose(read_raster("m.tif"), SCENE, rtol=1e-4)


def test_a_turned_strip_in_another_crs_lands_in_its_place():
    convert = Transformer.from_crs(32632, CRS, always_xy=True).transform
    other = (
        Affine.translation(*convert(500_060, 4_999_990, direction="INVERSE"))
        @ Affine.rotation(20)
        @ Affine.scale(1, -1)
    )
    east = [(PLACE @ (COLUMNS, ROWS))[0], convert(*(other @ (COLUMNS, ROWS)))[0]]
    paths = [
        write_raster(f"{n}.tif", (x - 499_000) / 4000, *place)
        for n, (x, place) in enumerate(zip(east, ((PLACE, CRS), (other, "EPSG:32632"))))
    ]
    run("mosaic", input=paths, resampling="bilinear", output="m.tif")
    values, places = read_with_places("m.tif")
    assert np.isfinite(values).sum() > 1.7 * ROWS.size
    assert np.nanmean(np.abs(values[0] * 4000 + 499_000 - places[0])) < 0.02


def test_crop_by_extent_and_by_polygon():
    write_raster("c.tif", SCENE)
    run("crop", input="c.tif", extent=f"500010,500300,4999970,4999995 [{CRS}]", output="a.tif")
    assert np.array_equal(read_raster("a.tif"), SCENE[:, 5:30, 10:])
    corner = write_vector("p.gpkg", [pixel_box(5, 10, 2, 20), pixel_box(5, 10, 9, 2)], a=[1, 2])
    run("crop", input="c.tif", polygons=corner, output="b.tif")
    values, places = read_with_places("b.tif")
    expected = SCENE[:, 5:14, 10:30].copy()
    expected[:, 2:, 2:] = np.nan
    np.testing.assert_array_equal(values, expected)
    assert tuple(places[:, 0, 0]) == PLACE @ (10.5, 5.5)
    with pytest.raises(UserError, match="covers no pixel"):
        run("crop", input="c.tif", extent="0,1,0,1", output="a.tif")


@pytest.mark.parametrize("kind", ["csv", "xlsx", "gpkg"])
def test_plot_patches_from_tables_in_degrees_or_projected(kind):
    names, (x, y) = (
        ["A/1", "edge", "far"],
        PLACE @ (np.array([20.5, 0.5, 900]), np.array([30.5, 30.5, 0])),
    )
    if kind == "csv":
        Path("p.csv").write_text(
            "Plot;X;Y\n"
            + "\n".join(f"{n};{a};{b}" for n, a, b in zip(names, x, y)).replace(".", ",")
        )
    elif kind == "xlsx":
        book = openpyxl.Workbook()
        for row in (
            ("plot", "lon", "lat"),
            *zip(names, *Transformer.from_crs(CRS, 4326, always_xy=True).transform(x, y)),
        ):
            book.active.append(row)
        book.save("p.xlsx")
    else:
        write_vector(
            "p.gpkg", shapely.buffer(shapely.points(x, y), 3.5, cap_style="square"), plot=names
        )
    outputs = run(
        "cut-patches",
        input=write_raster("c.tif", SCENE),
        plots=f"p.{kind}",
        size=7,
        output="patches",
    )
    assert np.array_equal(read_raster("patches/plot_A_1.tif"), SCENE[:, 27:34, 17:24])
    assert [float(share) for share in read_csv("patches/patches.csv")["data_share"]] == [
        1,
        4 / 7,
        0,
    ]
    assert sorted(path.name for path in Path("patches").iterdir()) == [
        "patches.csv",
        "plot_A_1.tif",
        "plot_edge.tif",
    ]
    assert warned(outputs, "off the image: plot_far")


def test_plots_in_degrees_need_the_images_crs():
    Path("p.csv").write_text("plot,lon,lat\n1,15.0002,45.1532\n")
    write_raster("c.tif", SCENE, crs=None)
    with pytest.raises(UserError, match="has coordinates but no CRS"):
        run("cut-patches", input="c.tif", plots="p.csv", output="patches")
    assert (
        run("cut-patches", input="c.tif", plots="p.csv", crs=CRS, output="patches")["patch_count"]
        == 1
    )


def test_a_gross_error_among_four_control_points_gives_a_warning():
    Path("p.csv").write_text("column,row,x,y\n0,0,0,0\n80,0,80,0\n0,60,0,-60\n80,60,120,-60")
    outputs = run(
        "georeference",
        input=write_raster("s.tif", POSITIONS, None, None),
        points="p.csv",
        crs=CRS,
        output="g.tif",
    )
    assert warned(outputs, "miss each other's fit")


def test_prepared_strips_map_as_well_as_the_whole_survey(steppe):
    with rasterio.open(steppe.cube) as dataset:
        counts, transform, crs = 100 + dataset.read() * 0.3, dataset.transform, dataset.crs
    nm = run("describe", input=steppe.cube)["wavelengths_nm"]
    white, dark = (
        write_raster(f"{n}.tif", np.full((40, 1, 140), n, "uint16")) for n in (3100, 100)
    )
    for left, keep in ((0, "400-1000"), (100, "420-1000")):
        raw = write_raster(
            "raw.tif",
            counts[..., left : left + 140].astype("uint16"),
            transform @ Affine.translation(left, 0),
            crs,
            nm,
        )
        run(
            "prepare-cube",
            input=raw,
            white=white,
            dark=dark,
            keep=keep,
            window=5,
            output=f"p{left}.tif",
        )
    assert warned(
        run("mosaic", input=["p0.tif", "p100.tif"], output="m.tif"), "differ in their bands"
    )
    run("train-classifier", input="m.tif", labels=steppe.labels, method="svm", model="model")
    run("classify", input="m.tif", model="model", output="map.tif")
    assert run("assess-map", input="map.tif", labels=steppe.truth)["overall_accuracy"] > 0.9


def test_zero_is_a_value_in_a_single_band():
    run("crop", input=write_raster("c.tif", np.eye(4)), extent="0,1e7,0,1e7", output="o.tif")
    assert np.array_equal(read_raster("o.tif")[0], np.eye(4))


def test_an_extent_in_degrees_may_be_the_whole_world_or_miss_the_image():
    run(
        "crop",
        input=write_raster("c.tif", SCENE),
        extent="-180,180,-90,90 [EPSG:4326]",
        output="o.tif",
    )
    assert np.array_equal(read_raster("o.tif"), SCENE)
    with pytest.raises(UserError, match="covers no pixel"):
        run("crop", input="c.tif", extent="0,1,0,1 [EPSG:4326]", output="o.tif")
