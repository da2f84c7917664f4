from pathlib import Path

import numpy as np
import pytest
import spectral
from helpers import read_csv, transformed
from scipy import ndimage, stats
from sklearn.decomposition import PCA

from hyperflora_core import UserError, tiling

NM = np.linspace(450, 900, 12)


@pytest.fixture
def values(monkeypatch):
    """Three smooth patterns, under noise that differs between bands."""
    monkeypatch.setattr(tiling, "CACHE_FRIENDLY_BYTES", 20_000)
    rng = np.random.default_rng(0)
    patterns = ndimage.gaussian_filter(rng.normal(size=(3, 40, 50)), (0, 3, 3))
    noise = rng.normal(size=(12, 40, 50)) * rng.uniform(0.002, 0.02, (12, 1, 1))
    return (0.4 + np.tensordot(rng.normal(0, 0.2, (12, 3)), patterns, 1) + noise).astype("float32")


def assert_same_but_for_sign(found, expected, atol):
    signs = np.sign((found * expected).sum(axis=1, keepdims=True))
    np.testing.assert_allclose(found, expected * signs, atol=atol)


def test_pca_equals_scikit_learn_beside_nodata(values):
    values[:, 10:25, 5:] = np.nan
    found, outputs = transformed("condense-spectra", values, NM, components=4, loadings="l.csv")
    valid = ~np.isnan(values[0])
    peer = PCA(4).fit(values[:, valid].T.astype(float))
    assert_same_but_for_sign(found[:, valid], peer.transform(values[:, valid].T).T, 1e-5)
    assert np.isnan(found[:, ~valid]).all()
    assert outputs["variance_share"] == pytest.approx(peer.explained_variance_ratio_.sum())
    np.testing.assert_allclose(
        np.array(read_csv("l.csv")["variance"], float), peer.explained_variance_, rtol=1e-4
    )


def test_mnf_equals_spectral(values):
    found, _ = transformed("condense-spectra", values, NM, method="mnf", components=3)
    image = values.transpose(1, 2, 0).astype(float)
    peer = spectral.mnf(spectral.calc_stats(image), spectral.noise_from_diffs(image))
    assert_same_but_for_sign(
        found.reshape(3, -1), peer.reduce(image, num=3).reshape(-1, 3).T.real, 5e-3
    )


def test_mnf_survives_bands_without_noise_of_their_own(values):
    plain, _ = transformed("condense-spectra", values, method="mnf", components=3)
    more = np.concatenate([values, (values[1:] + values[:-1]) / 2, values[:1] * 0 + 0.3])
    found, _ = transformed("condense-spectra", more, method="mnf", components=3)
    assert_same_but_for_sign(found.reshape(3, -1), plain.reshape(3, -1), 0.02)


def test_components_are_reused_at_another_scale_and_band_order(values):
    first, _ = transformed("condense-spectra", values, NM, method="mnf", components=3)
    Path("out.tif").rename("first.tif")
    second, _ = transformed("condense-spectra", values[::-1, :9] * 100, NM[::-1], like="first.tif")
    np.testing.assert_allclose(second, first[:, :9], atol=1e-3)
    with pytest.raises(UserError, match="lacks 6 of the 12 wavelengths"):
        transformed("condense-spectra", values[:6], NM[:6], like="first.tif")
    with pytest.raises(UserError, match="holds no definition"):
        transformed("condense-spectra", values, NM, like="in.tif")
    with pytest.raises(UserError, match="too few"):
        transformed("condense-spectra", values[:, :3, :3], NM, method="mnf")


def test_moments_equal_scipy(values):
    expected = [values.mean(0), values.var(0), stats.skew(values), stats.kurtosis(values)]
    values[:, 0, 0] = 0.3
    found, _ = transformed("condense-spectra", values, NM, method="moments")
    np.testing.assert_allclose(found[:, 1:], np.array(expected)[:, 1:], atol=1e-4)
    np.testing.assert_allclose(found[:, 0, 0], [0.3, 0, 0, 0], atol=1e-7)
