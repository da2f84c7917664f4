import json
from pathlib import Path

import numpy as np
import pytest
import rasterio
from affine import Affine
from helpers import (
    classify,
    read_bands,
    read_raster,
    read_vector,
    train,
    warned,
    write_raster,
    write_vector,
)
from shapely import transform as moved

from hyperflora_core import UserError, tiling
from hyperflora_core.parameters import Source

WAVELENGTHS = np.linspace(400, 1000, 40).round(2)


@pytest.fixture
def copy(steppe):
    """Writes the steppe's cube again with other values or options."""
    with rasterio.open(steppe.cube) as source:
        values, place, crs = source.read(), source.transform, source.crs

    def write(name="copy.tif", change=lambda v: v, shift=Affine.identity(), **options):  # noqa: B008
        options = {"wavelengths": WAVELENGTHS, "transform": place @ shift, "crs": crs, **options}
        return write_raster(name, change(values.copy()), **options)

    return write


def agree(first, second):
    """Matrix products may round differently in tiles of another shape."""
    return np.mean(first == second) >= 0.9999


@pytest.mark.parametrize("model", ["model", "context_model"])
@pytest.mark.parametrize(
    "layout",
    [
        {"tiled": True, "blockxsize": 64, "blockysize": 64, "compress": "deflate"},
        {"driver": "ENVI", "interleave": "bip"},
    ],
)
def test_the_map_depends_on_neither_layout_nor_tiling(steppe, copy, model, layout, monkeypatch):
    expected = classify(steppe.cube, getattr(steppe, model))[0]
    monkeypatch.setattr(tiling, "CACHE_FRIENDLY_BYTES", 2**18)
    monkeypatch.setattr(tiling, "MEMORY_BYTES", 2**24)
    assert agree(classify(copy("copy.img", **layout), getattr(steppe, model))[0], expected)


def test_tiles_become_one_map_with_context_across_their_seams(steppe, copy):
    expected = classify(steppe.cube, steppe.context_model)[0]
    right = copy("right.tif", lambda v: v[..., 100:] / 100, Affine.translation(100, 0))
    left = copy("left.tif", lambda v: v[..., :100])
    assert agree(classify([right, left], steppe.context_model)[0], expected)


def test_overlapping_images_each_get_a_map(steppe, copy):
    outputs = classify([copy("june.tif"), copy("july.tif")], steppe.model, confidence="c.tif")[1]
    assert [Path(path).name for path in outputs["maps"]] == ["map_june.tif", "map_july.tif"]
    assert Path("c_july.tif").exists()


@pytest.mark.parametrize(
    ("change", "wavelengths"),
    [
        (lambda v: v / 10_000, WAVELENGTHS),
        (lambda v: v / 100, WAVELENGTHS / 1000),
        (lambda v: v[::-1], WAVELENGTHS[::-1]),
        (lambda v: np.concatenate([v[:3], v]), [300, 320, 340, *WAVELENGTHS.round()]),
    ],
)
def test_scale_units_band_order_and_extra_bands_make_no_difference(
    steppe, copy, change, wavelengths
):
    expected = classify(steppe.cube, steppe.model)[0]
    assert agree(classify(copy(change=change, wavelengths=wavelengths), steppe.model)[0], expected)


def blank_band(values):
    values[4] = 65535
    return values


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (
            {"change": lambda v: v[:30], "wavelengths": WAVELENGTHS[:30]},
            "lacks 10 of the 40 wavelengths",
        ),
        ({"wavelengths": WAVELENGTHS + 7}, "lacks 40 of the 40 wavelengths"),
        (
            {"change": lambda v: v[:30], "wavelengths": None},
            "has 30 bands against the 40",
        ),
        ({"change": lambda v: v * 10.0}, "do not match the training images"),
        ({"change": lambda v: v / 10.0}, "do not match the training images"),
        ({"change": blank_band, "nodata": 65535}, "hold no data in copy.tif: 5"),
    ],
)
def test_a_cube_that_does_not_fit_is_refused_with_the_reason(steppe, copy, options, reason):
    with pytest.raises(UserError, match=reason):
        classify(copy(**options), steppe.model)
    assert not Path("map.tif").exists()


def coarser(values):
    return values.reshape(40, 16, 15, 16, 15).mean(axis=(2, 4))


@pytest.mark.parametrize("context", ["auto", "on"])
def test_a_15_times_coarser_flight_is_mapped_per_pixel_and_says_so(steppe, copy, context):
    flight = copy("flight.tif", coarser, Affine.scale(15))
    codes, outputs = classify(flight, steppe.context_model, context=context)
    assert not outputs["used_context"]
    assert warned(outputs, "0.3 m here and was 0.02 m in training. The per-pixel model")
    plain, plain_outputs = classify(flight, steppe.model)
    assert np.array_equal(codes, plain)
    assert warned(plain_outputs, "the training accuracy does not hold")


def test_context_from_scans_of_unknown_scale_applies_only_to_those_scans(steppe, copy):
    bare = {"transform": None, "crs": None}
    labels = read_vector(steppe.labels)
    shapes = moved(labels["geometry"], lambda xy: (xy - (575_000, 4_627_000)) / 0.02)
    train(
        copy("scan.tif", **bare),
        write_vector("l.gpkg", shapes, None, code=labels["code"]),
        context="on",
    )
    assert classify("scan.tif")[1]["used_context"]
    for flight in (copy("a.tif", coarser, Affine.scale(15)), copy("b.tif", coarser, **bare)):
        outputs = classify(flight)[1]
        assert not outputs["used_context"]
        assert warned(outputs, "was unknown in training")
    assert classify("b.tif", context="on")[1]["used_context"]


def test_every_kind_of_missing_pixel_is_unclassified_and_counted(steppe, copy):
    def damage(values):
        values = values.astype("float32")
        values[:, 0], values[7, 1], values[:, 2], values[3, 3] = -9999, np.nan, 0, -1
        return values

    source = Source(copy(change=damage, nodata=-9999), nodata=[(-1, -1)])
    codes, outputs = classify(source, steppe.context_model, confidence="c.tif")
    assert not codes[:4].any()
    assert codes[4:].all()
    assert outputs["unclassified_pixels"] == 4 * 240
    assert np.array_equal(np.isnan(read_raster("c.tif")[0]), codes == 0)


def test_an_image_of_only_nodata_gives_an_empty_map_and_a_warning(steppe, copy):
    codes, outputs = classify(copy(change=np.zeros_like), steppe.model)
    assert not codes.any()
    assert warned(outputs, "holds no data")


def test_confidence_and_probabilities_belong_to_the_map(steppe):
    plain = classify(steppe.cube, steppe.model)[0]
    codes, _ = classify(steppe.cube, steppe.model, confidence="c.tif", probabilities="p.tif")
    shares, confidence = read_raster("p.tif"), read_raster("c.tif")[0]
    assert np.array_equal(codes, plain)
    assert np.array_equal(shares.argmax(axis=0) + 1, codes)
    assert np.array_equal(shares.max(axis=0), confidence)
    np.testing.assert_allclose(shares.sum(axis=0), 1, atol=1e-5)
    assert next(iter(read_bands("p.tif"))) == "Stipa breviflora"
    right = codes == read_raster(steppe.truth)[0]
    assert confidence[right].mean() > confidence[~right].mean() + 0.1


def test_the_map_carries_names_and_colours(steppe):
    classify(steppe.cube, steppe.model)
    with rasterio.open("map.tif") as dataset:
        assert dataset.colormap(1)[2] == (0x00, 0x72, 0xB2, 255)
        assert (
            json.loads(dataset.tags()["HYPERFLORA_LEGEND"])["classes"][1]["name"]
            == "Artemisia frigida"
        )


@pytest.mark.parametrize("fill", [-9999, 65535])
def test_undeclared_fill_is_not_mapped(steppe, copy, fill):
    filled = copy(
        change=lambda v: np.where(np.arange(240)[:, None] < 60, fill, v.astype("float32"))
    )
    assert classify(filled, steppe.model)[1]["unclassified_pixels"] == 60 * 240


def test_lakes_in_training_or_mapping_do_not_upset_the_scale(data):
    tiles = sorted((data / "potsdam/tiles").glob("*.tif"), key=lambda p: "128_96" not in p.name)
    train(tiles, data / "potsdam/enmap_landcover_unstyled.tif")
    for name, part, divisor in (("128_96", np.s_[:], 100), ("160_128", np.s_[..., 3:11, 14:22], 1)):
        path = data / f"potsdam/tiles/enmap_potsdam_tile_{name}.tif"
        expected = classify(path)[0][part]
        values = read_raster(path)[part] / divisor
        codes, outputs = classify(write_raster("part.tif", values, nodata=-32768 / divisor))
        assert np.array_equal(codes, expected)
        assert warned(outputs, "another scale") == (divisor > 1)
