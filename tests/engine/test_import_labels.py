import shutil
from pathlib import Path

import numpy as np
import pytest
import shapely
from affine import Affine
from helpers import (
    classify,
    pixel_box,
    read_vector,
    stripe_boxes,
    stripes,
    train,
    write_raster,
    write_vector,
)
from rasterio.crs import CRS

from hyperflora_core import UserError, run
from hyperflora_core.io.pairing import image_named, image_tag


def rois(*regions):
    body = "".join(
        f'<Region name="r{i}" color="0,128,255">{r}</Region>' for i, r in enumerate(regions)
    )
    Path("rois.xml").write_text(
        f'<?xml version="1.0"?><RegionsOfInterest>{body}</RegionsOfInterest>'
    )
    return "rois.xml"


def ring(shape, tag="Exterior"):
    numbers = " ".join(map(str, shapely.get_coordinates(shape).ravel()))
    return f"<{tag}><LinearRing><Coordinates>{numbers}</Coordinates></LinearRing></{tag}>"


def geometry(body, system="none"):
    return f"<GeometryDef><CoordSysStr>{system}</CoordSysStr>{body}</GeometryDef>"


def imported(**arguments):
    return read_vector(run("import-labels", output="out.gpkg", **arguments)["output"])


def test_real_rois_land_where_qgis_draws_a_scan(data):
    scan = write_raster("scan.tif", np.ones((3, 500, 500), "uint8"), Affine.identity(), None)
    labels = imported(rois=data / "envi_roi/demo_1.xml", image=scan)
    assert labels["class"].tolist() == ["1_1", "1_2", "1_3", "1_4", "1_5"]
    assert labels["colour"][:2].tolist() == ["#ff0000", "#008000"]
    assert labels["geometry"][0].equals(shapely.box(323, -355, 372, -328))
    assert image_named(labels["image"][0], [Path(scan)]) == Path(scan)


def test_every_kind_of_roi_lands_on_a_georeferenced_image():
    cube = write_raster("cube.tif", stripes()[0])
    holed = ring(shapely.box(2, 3, 12, 13)) + ring(shapely.box(4, 5, 6, 7), "Interior")
    labels = imported(
        image=cube,
        rois=rois(
            geometry(f"<Polygon>{holed}</Polygon>"),
            geometry(
                f"<Polygon>{ring(pixel_box(20, 20, 3, 3))}</Polygon>", CRS.from_epsg(32633).to_wkt()
            ),
            geometry("<Point><Coordinates>30.5 7.5</Coordinates></Point>"),
            geometry("<LineString><Coordinates>1.5 40.5 5.5 40.5</Coordinates></LineString>"),
            "<PixelDef><SpatialRef>dims=60,60</SpatialRef><Coordinates>50 1 51 1 50 9</Coordinates></PixelDef>",
        ),
    )
    expected = [
        pixel_box(3, 2, 10, 10) - pixel_box(5, 4, 2, 2),
        *(
            pixel_box(*box)
            for box in [(20, 20, 3, 3), (7, 30, 1, 1), (40, 1, 1, 5), (1, 50, 1, 2), (9, 50, 1, 1)]
        ),
    ]
    assert shapely.normalize(shapely.union_all(labels["geometry"])).equals(
        shapely.union_all(expected)
    )
    assert labels["class"].tolist() == ["r0", "r1", "r2", "r3", "r4", "r4"]
    assert (labels["crs"], set(labels["image"])) == ("EPSG:32633", {None})


@pytest.mark.parametrize(
    ("region", "message"),
    [
        ("<ThresholdDef/>", "convert it to pixels"),
        ("<PixelDef><SpatialRef>dims=5,5</SpatialRef></PixelDef>", "5 x 5"),
        (geometry("<Point><Coordinates>1 2</Coordinates></Point>"), "Name the image"),
        (geometry("<Point><Coordinates>1 2 3</Coordinates></Point>"), "damaged"),
        (geometry("<Point><Coordinates>1 nan</Coordinates></Point>"), "damaged"),
        (geometry("<Polygon/>"), "damaged"),
        ("<unclosed>", "damaged"),
        ("", "no regions"),
    ],
)
def test_a_bad_roi_file_gets_a_remedy(region, message):
    with pytest.raises(UserError, match=message):
        imported(rois=rois(region))


def test_entities_are_not_expanded():
    Path("rois.xml").write_text('<!DOCTYPE r [<!ENTITY a "aa">]><r><Region name="&a;"/></r>')
    with pytest.raises(UserError, match="not an ENVI ROI file"):
        imported(rois="rois.xml")


def test_damaged_roi_files_never_crash(data):
    whole, rng = (data / "envi_roi/demo_2.xml").read_bytes(), np.random.default_rng(0)
    outcomes = set()
    for _ in range(60):
        start = rng.integers(len(whole))
        Path("rois.xml").write_bytes(whole[:start] + whole[start + rng.integers(1, 30) :])
        try:
            outcomes.add(len(imported(rois="rois.xml")["class"]) > 0)
        except UserError:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}


def test_an_adopted_layer_keeps_its_codes_and_other_fields():
    shapes, _ = stripe_boxes()
    kinds, names = [7] * 4 + [9] * 7 + [np.nan], ["Stipa"] * 4 + ["bare soil"] * 7 + [None]
    layer = write_vector(
        "in.shp", shapes, id=range(12), kind=kinds, cover=names, Species=list("abcdefghijkl")
    )
    labels = imported(input=layer, field="kind")
    assert labels["class"].tolist() == names
    np.testing.assert_array_equal(labels["code"], kinds)
    np.testing.assert_array_equal(labels["is_plant"], [1] * 4 + [0] * 7 + [np.nan])
    assert (labels["id"].tolist(), labels["Species_2"][1]) == (list(range(12)), "b")
    assert labels["geometry"][0].equals(shapes[0])


def test_plants_and_species_pass_from_the_labels_to_the_diversity_map():
    cube, (shapes, codes) = write_raster("cube.tif", stripes()[0]), stripe_boxes()

    def diversity(names, plants, species, **options):
        fields = {"class": names, "is_plant": plants, "species": species}
        columns = {key: [values[code - 1] for code in codes] for key, values in fields.items()}
        train(cube, write_vector("labels.gpkg", shapes, **columns))
        outputs = run("diversity-map", input=classify(cube)[1]["output"], **options)
        return outputs["richness"], round(outputs["vegetation_cover"], 2)

    assert diversity(["moss", "dead moss", "x"], [True, True, False], ["Bryum", "Bryum", ""]) == (
        1,
        0.67,
    )
    assert diversity(["moss", "rock", "x"], [True, True, False], ["", "", ""]) == (2, 0.67)
    assert diversity(["moss", "rock", "x"], [True, True, False], ["", "", ""], exclude="rock") == (
        1,
        0.33,
    )
    assert diversity(["moss", "rock", "x"], [True, True, False], ["", "", ""], exclude="none") == (
        3,
        1,
    )


def test_the_plant_field_is_not_taken_for_class_codes():
    shapes, _ = stripe_boxes()
    fields = {"class": ["a"] * 4 + ["b"] * 4, "is_plant": [1] * 4 + [0] * 4}
    cube = write_raster("cube.tif", stripes()[0])
    train(cube, write_vector("labels.gpkg", shapes[:8], **fields))
    assert classify(cube)[0][0, [0, 30]].tolist() == [1, 2]


def test_a_label_of_one_plot_never_goes_to_the_namesake_scan_of_another():
    paths = [Path(f"plot{n}/capture/scan.bil") for n in (1, 2)]
    for path in paths:
        path.parent.mkdir(parents=True)
        path.touch()
    tag = image_tag(paths[0], Path())
    assert image_named(tag, paths[1:], Path()) is None
    assert image_named(tag, paths, Path()) == paths[0]
    copy = Path(shutil.copytree("plot1", "copy/plot1")) / "capture/scan.bil"
    assert image_named(tag, [paths[0], copy], Path("copy")) == copy
    assert image_named(tag, paths, Path("moved alone")) == paths[0]
