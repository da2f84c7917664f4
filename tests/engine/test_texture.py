import numpy as np
import pytest
from helpers import read_bands, transformed
from plain_features import colour_of, grey_levels, moving_texture

from hyperflora_core import UserError, tiling
from hyperflora_core.features.texture import FOUR_DIRECTIONS, Texture


@pytest.fixture
def small_tiles(monkeypatch):
    def plan(shape, *_):
        return tiling.Tiling(tiling.cut(shape, (7, 9)), 2)

    monkeypatch.setattr(tiling.Tiling, "plan", plan)


def holed(seed, shape=(17, 20)):
    rng = np.random.default_rng(seed)
    band = rng.uniform(0.1, 0.7, shape).astype("float32")
    band[:5, :6] = 0.3
    band[6:9, 7:12] = band[rng.random(shape) < 0.1] = np.nan
    return band


@pytest.mark.parametrize(
    ("settings", "shifts"),
    [
        ({"window": 3, "levels": 64}, [(1, 1)]),
        ({"window": 7, "levels": 8, "shift_x": -2, "shift_y": 0}, [(0, -2)]),
        ({"window": 5, "levels": 4, "method": "four-directions"}, FOUR_DIRECTIONS),
        ({"window": 21, "levels": 2, "shift_x": 0, "shift_y": -3}, [(-3, 0)]),
    ],
)
def test_texture_equals_the_plain_version_at_seams_edges_and_nodata(small_tiles, settings, shifts):
    band = holed(settings["window"])
    found, _ = transformed("texture", band, **settings)
    grey = grey_levels(band, float(np.nanmin(band)), float(np.nanmax(band)), settings["levels"])
    expected = moving_texture(grey, settings["window"], shifts, settings["levels"])
    np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-6)


def test_haralicks_own_example():
    """His 4 x 4 image, whose horizontal pairs in both directions make a published matrix."""
    image = np.pad([[0, 0, 1, 1], [0, 0, 1, 1], [0, 2, 2, 2], [2, 2, 3, 3]], 1, constant_values=-1)
    counts = np.zeros((2, 4, 4), np.int64)
    Texture(3, 4, ((0, 1), (0, -1))).count_pairs(image, image >= 0, (0, 4), counts)
    assert counts.sum(axis=0).tolist() == [[4, 2, 1, 0], [2, 4, 0, 0], [1, 0, 6, 1], [0, 0, 1, 2]]
    measures = Texture.of_counts(counts.sum(axis=0, keepdims=True))
    np.testing.assert_allclose(measures[[3, 6, 7]], [0.583, 0.146, 0.720], atol=5e-4)


def test_bands_are_wavelengths_or_numbers():
    values, nm = np.array([holed(seed) for seed in range(4)]), [550, 670, 750, 800]
    default, outputs = transformed("texture", values, nm)
    assert outputs["names"][::8] == ["mean_550", "mean_670", "mean_800"]
    for bands in ("802", "4", "790-810"):
        found, _ = transformed(
            "texture", values, nm, bands=bands, measures="Contrast, second_moment"
        )
        assert list(read_bands("out.tif")) == ["contrast_800", "second_moment_800"]
        np.testing.assert_array_equal(found, default[[19, 22]])
    for settings, message in (
        ({"bands": 900}, "no good band at 900"),
        ({"window": 4}, "odd number"),
        ({"shift_x": 0, "shift_y": 0}, "with itself"),
        ({"measures": "roughness"}, "'roughness' is unknown"),
        ({"grey_range": "5"}, "grey levels do not fit"),
        ({"like": "in.tif"}, "holds no grey levels"),
    ):
        with pytest.raises(UserError, match=message):
            transformed("texture", values, nm, **settings)


def test_a_second_flight_gets_the_same_grey_levels(tmp_path):
    band = np.random.default_rng(0).integers(1000, 6000, (20, 20)).astype("uint16")
    first, _ = transformed("texture", (band / 10_000).astype("float32"))
    (tmp_path / "out.tif").rename("first.tif")
    band[-1, -1] = 9000
    own, _ = transformed("texture", band)
    same, _ = transformed("texture", band, like="first.tif")
    np.testing.assert_allclose(same[:, :12], first[:, :12], atol=1e-6)
    assert not np.allclose(own[:, :12], first[:, :12], atol=0.1)


def test_zero_in_one_band_is_data_and_in_all_bands_is_not():
    values = np.random.default_rng(0).integers(1, 9, (4, 9, 9)).astype("uint8")
    values[0, 2, 2] = values[:, 6, 6] = 0
    assert np.argwhere(np.isnan(transformed("texture", values, bands=1)[0][0])).tolist() == [[6, 6]]


def test_a_glint_does_not_flatten_the_texture():
    band = np.random.default_rng(0).uniform(0.1, 0.2, (40, 40)).astype("float32")
    band[0, 0] = 1000
    assert np.nanmedian(transformed("texture", band)[0][3]) > 20


def test_colour_in_a_window(small_tiles):
    values = np.array([holed(seed) for seed in range(3)])
    values[:, np.isnan(values).any(axis=0)] = np.nan
    found, outputs = transformed("texture", values, [470, 550, 640], method="colour", window=5)
    valid = ~np.isnan(values).any(axis=0)
    assert len(outputs["names"]) == 69 and np.isnan(found[:, ~valid]).all()
    for y, x in np.argwhere(valid):
        near = slice(max(y - 2, 0), y + 3), slice(max(x - 2, 0), x + 3)
        expected = colour_of(values[::-1, near[0], near[1]][:, valid[near]])
        np.testing.assert_allclose(found[:, y, x], expected, atol=1e-5)


def test_a_second_flight_gets_the_same_wavelengths_and_number_of_levels(tmp_path):
    nm, values = [450, 550, 670, 700, 800, 900], np.random.default_rng(0).random((6, 12, 12))
    values = (values * np.linspace(0.1, 0.8, 6)[:, None, None]).astype("float32")
    first, _ = transformed("texture", values, nm, bands="450, 700, 900", levels=16)
    (tmp_path / "out.tif").rename("first.tif")
    np.testing.assert_array_equal(transformed("texture", values, nm, like="first.tif")[0], first)
    last, _ = transformed("texture", values, nm, like="first.tif", bands="900")
    np.testing.assert_array_equal(last, first[16:])
    with pytest.raises(UserError, match="are for 450 nm, 700 nm"):
        transformed("texture", values, nm, like="first.tif", bands="550, 670, 800")
