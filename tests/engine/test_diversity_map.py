import math
from collections import Counter

import numpy as np
import pytest
import rasterio
import rasterio.shutil
from affine import Affine
from helpers import (
    PLACE,
    pixel_box,
    read_bands,
    read_csv,
    read_raster,
    read_vector,
    warned,
    write_raster,
    write_vector,
)

from hyperflora_core import UserError, run, tiling
from hyperflora_core.diversity.species import is_not_plant
from hyperflora_core.io import census

SOIL = 5


def plain(pixels):
    """The textbook formulas. Code 0 is unclassified."""
    classified = [code for code in pixels.ravel().tolist() if code]
    if not classified:
        return [math.nan] * 7
    counts = list(Counter(code for code in classified if code != SOIL).values())
    total = sum(counts)
    shannon = -sum(n / total * math.log(n / total) for n in counts)
    squares = sum((n / total) ** 2 for n in counts)
    return [
        len(counts),
        shannon,
        1 - squares if total else 0,
        1 - sum(n * (n - 1) for n in counts) / (total * (total - 1)) if total > 1 else math.nan,
        1 / squares if total else math.nan,
        shannon / math.log(len(counts)) if len(counts) > 1 else math.nan,
        total / len(classified),
    ]


@pytest.fixture
def codes(monkeypatch):
    monkeypatch.setattr(tiling, "CACHE_FRIENDLY_BYTES", 2**12)
    monkeypatch.setattr(census, "PIECE", (9, 11))
    monkeypatch.setattr(census, "WRITTEN_BLOCK", (8, 8))
    values = (
        np.random.default_rng(0)
        .choice(6, (37, 53), p=[0.05, 0.3, 0.1, 0.04, 0.01, 0.5])
        .astype("uint8")
    )
    values[:8, :8], values[-9:, -9:] = SOIL, 0
    write_raster("map.tif", values, nodata=0)
    return values


def diversity(**settings):
    return run(
        "diversity-map", **{"input": "map.tif", "exclude": [SOIL], "output": "d.tif", **settings}
    )


@pytest.mark.parametrize("size", [2, 5, 7.3, 100])
def test_cells_equal_the_plain_formulas(codes, size):
    outputs = diversity(cell_size=size, table="cells.gpkg")
    rows, columns = ((np.arange(n) + 0.5) // size for n in codes.shape)
    expected = [
        [plain(codes[rows == r][:, columns == c]) for c in np.unique(columns)]
        for r in np.unique(rows)
    ]
    np.testing.assert_allclose(read_raster("d.tif")[:7].transpose(1, 2, 0), expected, atol=1e-6)
    assert outputs["shannon"] == pytest.approx(plain(codes)[1])
    with rasterio.open("d.tif") as dataset:
        assert dataset.transform.almost_equals(PLACE @ Affine.scale(size))
    cells = read_vector("cells.gpkg")
    assert cells["geometry"][0].symmetric_difference(pixel_box(0, 0, size, size)).area < 1e-6
    assert cells["shannon"][0] == pytest.approx(expected[0][0][1])


def test_windows_equal_the_plain_formulas(codes):
    diversity(unit="window", cell_size=5)
    padded = np.pad(codes, 2)
    expected = np.array(
        [[plain(padded[r : r + 5, c : c + 5]) for c in range(53)] for r in range(37)]
    )
    expected[codes == 0] = np.nan
    np.testing.assert_allclose(read_raster("d.tif")[:7].transpose(1, 2, 0), expected, atol=1e-6)


def test_polygons_may_overlap_or_stick_out_and_keep_their_fields(codes):
    boxes = [
        pixel_box(2, 3, 25, 30),
        pixel_box(10, 10, 5, 5),
        pixel_box(10, -10, 5, 20),
        pixel_box(99, 0, 5, 5),
    ]
    write_vector("zones.gpkg", boxes, name=["=1+1", "b", "c", "d"], shannon=[9, 9, 9, 9])
    outputs = diversity(polygons="zones.gpkg", table="zones.csv")
    table = read_csv("zones.csv")
    expected = [
        plain(part)[1] for part in (codes[2:27, 3:33], codes[10:15, 10:15], codes[10:15, :10])
    ]
    assert [float(x) for x in table["shannon"][:3]] == pytest.approx(expected)
    assert float(table["mapped_share"][2]) == np.count_nonzero(codes[10:15, :10]) / 100
    assert (table["shannon"][3], table["shannon_2"][0], table["name"][0]) == ("", "9", "'=1+1")
    assert warned(outputs, "1 of 4 polygons")
    assert read_bands("d.tif")["shannon"][[3, 12], [4, 12]] == pytest.approx(expected[:2])


def test_merged_classes_are_one_species(codes):
    merged = diversity(merge=["2=1", "3=Artemisia", "4=artemisia"])
    assert merged["richness"] == 2
    assert merged["shannon"] == pytest.approx(plain(np.array([0, 1, 1, 3, 3, SOIL])[codes])[1])


def test_soil_and_litter_are_excluded_by_name_unless_told_otherwise(steppe):
    assert diversity(input=steppe.truth, exclude=None)["richness"] == 5
    assert diversity(input=steppe.truth, exclude="bare SOIL")["richness"] == 6
    assert diversity(input=steppe.truth, exclude="none")["richness"] == 7


def test_plants_named_after_the_ground_are_plants():
    assert all(
        map(
            is_not_plant,
            ["Bare soil", "bare_ground", "Rocks", "impervious", "shadow 2", "colorful flags"],
        )
    )
    assert not any(
        map(is_not_plant, ["Stone garlic", "Water mint", "Sand sagebrush", "grass", "Leaf", "3"])
    )


def test_cell_size_is_in_metres_on_a_grid_in_degrees(codes):
    write_raster("map.tif", codes, Affine(2e-5, 0, 10, 0, -1e-5, 60), "EPSG:4326", nodata=0)
    diversity(cell_size=11.12)
    assert read_bands("d.tif")["shannon"][1, 2] == pytest.approx(plain(codes[10:20, 20:30])[1])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"cell_size": 1}, "under two pixels"),
        ({"exclude": "sand"}, "has no class 'sand'"),
        ({"exclude": "1,2,3,4,5"}, "No class of the map counts as a plant"),
        ({"unit": "window", "cell_size": 5000}, "the limit is 1,001"),
    ],
)
def test_mistakes(codes, settings, message):
    with pytest.raises(UserError, match=message):
        diversity(**settings)


def test_a_class_merged_into_soil_is_no_plant(steppe):
    for exclude in (None, "Bare soil, Litter"):
        assert (
            diversity(input=steppe.truth, exclude=exclude, merge=["1=Bare soil"])["richness"] == 4
        )


def test_the_source_of_a_virtual_raster_is_protected(codes):
    rasterio.shutil.copy("map.tif", "map.vrt", driver="VRT")
    with pytest.raises(UserError, match="is an input of this job"):
        diversity(input="map.vrt", output="map.tif")
