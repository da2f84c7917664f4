"""Every way of giving labels leads to the right map."""

from pathlib import Path

import numpy as np
import pytest
import shapely
from affine import Affine
from helpers import (
    PLACE,
    classify,
    pixel_box,
    read_raster,
    stripe_boxes,
    stripes,
    train,
    warned,
    write_raster,
    write_vector,
)
from pyproj import Transformer

from hyperflora_core import UserError, run
from hyperflora_core.io import sampling
from hyperflora_core.io.model_file import load_model
from hyperflora_core.parameters import Source

CUBE, CODES = stripes()
BOXES, BOX_CODES = stripe_boxes()


@pytest.fixture(autouse=True)
def cube(in_temporary_folder):
    write_raster("cube.tif", CUBE)


def stored():
    return load_model(Path("model"))


def test_polygons_in_another_crs():
    move = Transformer.from_crs(32633, 4326, always_xy=True).transform
    shapes = shapely.transform(BOXES, move, interleaved=False)
    train("cube.tif", write_vector("l.geojson", shapes, "EPSG:4326", code=BOX_CODES))
    assert stored().validation["samples"] == 12 * 25
    assert np.array_equal(classify("cube.tif")[0], CODES)


@pytest.mark.parametrize("transform", [PLACE @ Affine.rotation(25), PLACE @ Affine.scale(1, -1)])
def test_rotated_and_south_up_images(transform):
    write_raster("turned.tif", CUBE, transform)
    train("turned.tif", write_vector("l.gpkg", stripe_boxes(transform)[0], code=BOX_CODES))
    assert np.array_equal(classify("turned.tif")[0], CODES)


def test_points_and_polygons_smaller_than_a_pixel_give_one_pixel_each():
    points = [
        shapely.Point(PLACE @ (x + 0.2, y + 0.2)) for x in (5, 30, 50) for y in range(3, 60, 7)
    ]
    for shapes, protocol in ((points, "blocks"), (shapely.buffer(points, 0.1), "polygons")):
        train("cube.tif", write_vector("l.gpkg", shapes, code=np.repeat([1, 2, 3], 9)))
        assert (stored().validation["samples"], stored().validation["protocol"]) == (27, protocol)
        assert np.array_equal(classify("cube.tif")[0], CODES)


@pytest.mark.parametrize("codes", [(0, 1, 2), (7, 255, 3), (300, 0, 70_000), (-5, 0, 9)])
def test_the_users_codes_are_kept(codes):
    lookup = np.array([0, *codes])
    train("cube.tif", write_vector("l.gpkg", BOXES, code=lookup[BOX_CODES]))
    assert np.array_equal(classify("cube.tif")[0], lookup[CODES])
    assert run("assess-map", input="map.tif", labels="l.gpkg")["overall_accuracy"] == 1


def test_names_differing_in_case_or_spaces_are_one_class():
    names = ["针茅"] * 4 + ["Bare soil", "bare  soil ", "BARE SOIL", "Bare soil"] + ["Süßgras"] * 4
    train("cube.tif", write_vector("l.gpkg", BOXES, species=names))
    assert sorted(stored().legend.names) == ["Bare soil", "Süßgras", "针茅"]


@pytest.mark.parametrize("field", ["number", "name"])
def test_codes_names_and_colours_come_from_the_table_and_the_layer_style(field):
    names = np.array(["", "c", "b", "a"])[BOX_CODES].tolist()
    write_vector("l.gpkg", BOXES, id=list(range(12)), number=BOX_CODES, name=names)
    source = Source("l.gpkg", legend_field="name", legend=[("b", "B", "#123456")])
    train("cube.tif", source, field=field)
    legend = stored().legend
    assert (legend.codes, legend.names) == ([1, 2, 3], ["c", "b", "a"])
    assert legend.classes[1].colour == "#123456"


def test_flawed_polygons_are_repaired_or_left_out_with_a_count():
    bow_tie = shapely.Polygon([PLACE @ xy for xy in [(0, 54), (4, 58), (4, 54), (0, 58)]])
    extra = [
        bow_tie,
        None,
        shapely.Polygon(),
        pixel_box(500, 0, 5, 5),
        pixel_box(2, 6, 2, 5),
        BOXES[5],
    ]
    labels = write_vector("l.gpkg", BOXES + extra, code=[*BOX_CODES, 1, 1, 1, 1, 2, np.nan])
    outputs = train("cube.tif", labels)
    assert warned(outputs, "3 features without a class or a shape")
    assert warned(outputs, "10 pixels labelled as two classes")
    assert warned(outputs, "2 of the 15 labels add no pixel")
    assert np.array_equal(classify("cube.tif")[0], CODES)


@pytest.mark.parametrize(
    ("shapes", "fields", "message"),
    [
        (BOXES, {"code": [1] * 12}, "needs two classes"),
        (BOXES, {"code": np.linspace(0, 1, 12)}, "does not hold classes"),
        (BOXES, {"a": BOX_CODES, "b": BOX_CODES}, "Choose the class field"),
        ([shapely.Point(0, 0)] * 12, {"code": BOX_CODES}, "No label lies on the image"),
    ],
)
def test_unusable_labels(shapes, fields, message):
    with pytest.raises(UserError, match=message):
        train("cube.tif", write_vector("l.gpkg", shapes, **fields))
    assert not Path("model").exists()


def test_a_package_with_two_layers_needs_a_name():
    for layer in ("first", "second"):
        write_vector("l.gpkg", BOXES, layer=layer, code=BOX_CODES)
    with pytest.raises(UserError, match="holds 2 layers"):
        train("cube.tif", "l.gpkg")
    assert train("cube.tif", "l.gpkg|layername=second")["overall_accuracy"] == 1


def test_a_float_label_raster_on_a_coarser_shifted_grid():
    coarse = np.zeros((40, 40), "float32")
    coarse[5:35:3, 5:35] = CODES[::6, ::2]
    labels = write_raster("l.tif", coarse, PLACE @ Affine.translation(-10, -10) @ Affine.scale(2))
    assert warned(train("cube.tif", labels), "read as unlabelled")
    assert stored().validation["samples"] == 10 * 30 * 4
    assert np.array_equal(classify("cube.tif")[0], CODES)


@pytest.mark.parametrize(("options", "zero"), [({"nodata": 255}, "auto"), ({}, "class")])
def test_zero_as_a_class_of_a_fully_labelled_image(options, zero):
    train("cube.tif", write_raster("l.tif", CODES - 1, **options), zero=zero)
    assert stored().validation["protocol"] == "blocks"
    assert np.array_equal(classify("cube.tif")[0], CODES - 1)


def scans():
    """Two images without georeferencing, the second mirrored, so mixing them up shows."""
    return [
        write_raster(f"scan{n}.tif", v, None, None) for n, v in ((1, CUBE), (10, CUBE[..., ::-1]))
    ]


def assert_scans_are_mapped(outputs):
    assert outputs["overall_accuracy"] == 1
    maps = classify(scans())[1]["maps"]
    assert [Path(path).name for path in maps] == ["map_scan1.tif", "map_scan10.tif"]
    assert np.array_equal(read_raster(maps[0])[0], CODES)
    assert np.array_equal(read_raster(maps[1])[0], CODES[:, ::-1])
    return maps


@pytest.mark.parametrize("transform", [Affine.identity(), Affine.scale(1, -1)])
def test_scans_pair_with_labels_by_an_image_field(transform):
    boxes, codes = stripe_boxes(transform)
    images = ["scan1"] * 12 + ["C:\\scans\\SCAN10.tif"] * 12
    labels = write_vector("l.gpkg", boxes * 2, None, code=codes + codes[::-1], image=images)
    maps = assert_scans_are_mapped(train(scans(), labels))
    assessed = run("assess-map", input=maps, labels=labels)
    assert (assessed["overall_accuracy"], assessed["assessed_pixels"]) == (1, 600)
    assert train("scan10.tif", labels)["overall_accuracy"] == 1


def test_scans_pair_with_label_files_by_name():
    labels = [
        write_raster("scan10_labels.tif", CODES[:, ::-1], None, None),
        write_raster("scan1_labels.tif", CODES, None, None),
    ]
    assert_scans_are_mapped(train(scans(), labels))


def test_scans_are_not_paired_by_guessing():
    labels = write_vector("l.gpkg", stripe_boxes(Affine.identity())[0], None, code=BOX_CODES)
    with pytest.raises(UserError, match="Add a text field 'image'"):
        train(scans(), labels)


@pytest.mark.parametrize("as_raster", [False, True])
def test_a_polygon_across_tile_seams_stays_one_polygon(as_raster, monkeypatch):
    monkeypatch.setattr(sampling, "LABEL_TILE", (7, 7))
    codes = np.zeros_like(CODES)
    codes[2:7], codes[20:25, :40] = CODES[2:7], CODES[20:25, :40]
    codes[np.arange(7, 18), np.arange(42, 53)] = 3
    boxes = [
        pixel_box(row, 20 * stripe, 5, 20)
        for row, stripe in [(2, 0), (2, 1), (2, 2), (20, 0), (20, 1)]
    ]
    vector = write_vector("l.gpkg", boxes, code=[1, 2, 3, 1, 2])
    outputs = train("cube.tif", write_raster("l.tif", codes, nodata=0) if as_raster else vector)
    assert warned(outputs, "single polygon: 3.")
    assert stored().validation["samples"] == 500 + 11 * as_raster


def test_scans_with_one_name_and_a_pixel_size_pair_by_folder():
    transform = Affine.scale(0.003, -0.003)
    paths = []
    for folder, values in (("p1", CUBE), ("p2", CUBE[..., ::-1])):
        Path(folder).mkdir()
        paths.append(write_raster(f"{folder}/cube.tif", values, transform, None))
    boxes, codes = stripe_boxes(transform)
    fields = {"code": codes + codes[::-1], "image": [paths[0]] * 12 + [paths[1]] * 12}
    assert train(paths, write_vector("l.gpkg", boxes * 2, None, **fields))["overall_accuracy"] == 1
    with pytest.raises(UserError, match="fits 2 images"):
        train(paths, write_vector("m.gpkg", boxes, None, code=codes, image=["cube"] * 12))
