import inspect
import json

import numpy as np
import pytest
from helpers import write_raster
from plain_features import colour_of, grey_levels, moving_texture
from scipy import stats

from hyperflora_core import Feedback, UserError
from hyperflora_core.features import columns
from hyperflora_core.features.feature_set import FeatureSet
from hyperflora_core.features.texture import FOUR_DIRECTIONS
from hyperflora_core.io.cube import Cube
from hyperflora_core.io.scene import build_scenes, common_bands
from hyperflora_core.operations.feature_fields import FeatureFields
from hyperflora_core.parameters import Parameter, Source

NM = np.arange(400, 1000, 4.0)
VALUES = np.random.default_rng(0).uniform(0.05, 0.6, (len(NM), 14, 17)).astype("float32")


def build(values=VALUES, nm=NM, **settings):
    cube = Cube(Source(str(write_raster("cube.tif", values, wavelengths=nm))))
    fields = FeatureFields()
    parameters = [p for _, p in inspect.getmembers(FeatureFields) if isinstance(p, Parameter)]
    fields.values = {p.name: p.check(settings.get(p.name)) for p in parameters}
    bands, radiometry = common_bands([cube])
    (scene,) = build_scenes([cube], bands, radiometry, Feedback())
    return fields.feature_set([scene], bands, Feedback()), scene


def computed(features, scene, halo=None):
    tile = scene.grid.whole.grown(features.halo if halo is None else halo)
    return features.compute(*scene.read(tile), halo)


def test_every_family_equals_its_plain_version_and_survives_json():
    values = VALUES.copy()
    values[:, 5:7, 3:6] = np.nan
    features, scene = build(
        values,
        feature_groups="moments, texture",
        indices="SAVI",
        texture_bands=800,
        texture_window=3,
        texture_levels=8,
    )
    assert features.groups == ["indices"] + ["moments"] * 4 + ["texture"] * 8
    assert features.groups == list(map(columns.group_of, features.names))
    assert (features.halo, features.needs_pixel_size, features.spectra) == (2, True, False)
    red, infrared = values[67], values[100]
    grey = grey_levels(infrared, *features.texture_bands[0][1:], 8)
    expected = [1.5 * (infrared - red) / (infrared + red + 0.5), values.mean(0), values.var(0)]
    expected += [
        stats.skew(values),
        stats.kurtosis(values),
        *moving_texture(grey, 3, FOUR_DIRECTIONS, 8),
    ]
    result, valid = computed(features, scene), ~np.isnan(red)
    assert np.isfinite(result).all()
    np.testing.assert_allclose(result[:, valid], np.array(expected)[:, valid], atol=1e-5)
    stored = FeatureSet.from_json(json.loads(json.dumps(features.to_json())), features.bands)
    assert np.array_equal(computed(stored, scene, halo=9), result)
    assert np.array_equal(computed(features.without_texture(), scene), result[:5])
    for rows in ([2, 8], [0], [12], []):
        some = features.only(features.names[row] for row in rows)
        some = FeatureSet.from_json({**some.to_json(), "spectra": True}, some.bands)
        assert np.array_equal(computed(some, scene), result[rows])
        assert some.needs_pixel_size == any(row > 4 for row in rows)


def test_the_light_preset_needs_only_eight_wavelengths():
    features, scene = build(features="light")
    used = features.bands_used
    np.testing.assert_allclose(NM[used], [404, 480, 560, 655, 678, 740, 888, 920], atol=2)
    values, valid = scene.read(scene.grid.whole)
    light = features.on(features.bands.subset(used))
    assert np.array_equal(light.compute(values[used], valid), computed(features, scene))


def test_presets():
    default, scene = build()
    assert (default.spectra, len(default), default.halo) == (True, 0, 0)
    assert computed(default, scene).shape == (0, 14, 17)
    assert (
        build(features="full")[0].title
        == "components (10), vegetation indices (28), spectral moments (4)"
    )
    assert build(features="spectra-indices")[0].title == "spectra (150), vegetation indices (16)"
    with pytest.raises(UserError, match="'shape' is unknown"):
        build(feature_groups="shape")


def test_a_division_by_almost_zero_cannot_dominate_a_model():
    values = VALUES.copy()
    values[0, 0, :2] = 0, 1e-20
    features, scene = build(values, indices="R800 / R400")
    assert computed(features, scene).max() < 1000


def test_rare_plants_among_soil_keep_their_differences():
    values = 0.3 + VALUES / 100
    values[100, 0, :2] = 0.6, 0.7
    ratio = computed(*build(values, indices="SR"))[0]
    assert ratio[0, 1] > ratio[0, 0] > ratio[1:].max()


def test_formulas_with_constants_refuse_an_unknown_scale():
    assert len(build(VALUES * 1e7, indices="NDVI")[0]) == 1
    with pytest.raises(UserError, match="states no reflectance scale"):
        build(VALUES * 1e7, indices="SAVI")


@pytest.mark.parametrize(
    "change",
    [
        {"texture": {"window": 4, "levels": 8, "shifts": [[0, 1]]}},
        {"texture": {"window": 3, "levels": 10**6, "shifts": [[0, 1]]}},
        {"texture": {"window": 3, "levels": 8, "shifts": [[0, 1e9]]}},
        {"texture_bands": [{"reference": "B999", "low": 0, "high": 1}]},
        {"texture_bands": [{"reference": "R800", "low": 1, "high": 1}]},
        {"indices": [{"name": "x", "formula": "NDVI", "low": 0, "typical": 0, "high": 1}]},
        {
            "indices": [
                {"name": "x", "formula": "R800", "low": 0, "typical": float("nan"), "high": 1}
            ]
        },
        {"spectra": False},
    ],
)
def test_a_damaged_description_is_refused(change):
    features, _ = build()
    with pytest.raises((ValueError, TypeError)):
        FeatureSet.from_json({**features.to_json(), **change}, features.bands)


def test_a_column_tells_its_group():
    for name in ("550.3", "R550", "X550.3", "wl_550", "550 nm", "0.55"):
        assert (columns.group_of(name), round(columns.wavelength_of(name))) == ("spectra", 550)
    groups = {
        "band_12": "spectra",
        "vi_NDVI705": "indices",
        "colour_red_mean": "colour",
        "pc_1": "components",
    }
    assert {name: columns.group_of(name) for name in groups} == groups
    assert not any(map(columns.group_of, ["x", "x1", "id", "colour", "cover_2020", "pixel_count"]))


def test_colour_around_a_pixel():
    features, scene = build(feature_groups="colour, texture", texture_window=3)
    features = FeatureSet.from_json(features.to_json(), features.bands)
    expected = colour_of(VALUES[[60, 37, 17], 4:7, 6:9].reshape(3, -1))
    np.testing.assert_allclose(computed(features, scene)[24:, 5, 7], expected, atol=1e-6)
    assert features.only(["colour_red_mean"]).needs_pixel_size
