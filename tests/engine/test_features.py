import numpy as np
import pytest
from scipy import ndimage

from hyperflora_core.features.context import SCALES, context_at, halo_of, with_context
from hyperflora_core.features.recipe import Recipe
from hyperflora_core.tiling import MEMORY_BYTES, Tiling

HALO = halo_of(SCALES)


def scene(seed):
    random = np.random.default_rng(seed)
    valid = np.pad(random.random((33, 47)) > 0.2, HALO)
    return (random.random((40, *valid.shape)) * valid).astype("float32"), valid


@pytest.mark.parametrize("seed", range(3))
def test_context_equals_scipys_gaussian_over_valid_pixels(seed):
    layers, valid = scene(seed)
    for means, scale in zip(with_context(layers, valid, SCALES)[1:], SCALES):
        blur = {"sigma": scale, "radius": halo_of([scale]), "axes": (-2, -1)}
        sums, weights = (ndimage.gaussian_filter(a.astype(float), **blur) for a in (layers, valid))
        core = np.s_[..., HALO:-HALO, HALO:-HALO]
        np.testing.assert_allclose(means, sums[core] / weights[core], rtol=1e-5)


@pytest.mark.parametrize("view", ["bands", "components", "context"])
def test_training_and_mapping_see_the_same_features(view):
    layers, valid = scene(0)
    rows, columns = np.indices((33, 47)).reshape(2, -1)
    samples = context_at(layers, valid, SCALES, rows, columns)
    recipe = Recipe.fit(view, samples, SCALES)
    trim = HALO - recipe.halo
    inside = np.s_[..., trim : valid.shape[0] - trim, trim : valid.shape[1] - trim]
    mapped = recipe.of_tile(layers[inside], valid[inside])
    np.testing.assert_allclose(mapped, recipe.of_samples(samples), atol=1e-4)
    if view != "bands":
        np.testing.assert_allclose(np.cov(mapped[:30], bias=True), np.eye(30), atol=1e-3)


@pytest.mark.parametrize("seed", range(30))
def test_tiles_cover_every_pixel_once_and_fit_in_memory(seed):
    random = np.random.default_rng(seed)
    shape = tuple(random.integers(1, 3000, 2).tolist())
    block = [(1, shape[1]), (256, 256), (512, 512), shape][seed % 4]
    pixel_bytes, halo = int(random.integers(4, 4000)), int(random.choice([0, 20]))
    tiling = Tiling.plan(shape, block, pixel_bytes, halo)
    seen = np.zeros(shape, "uint8")
    for tile in tiling.tiles:
        seen[tile.slices] += 1
    assert np.all(seen == 1)
    first = tiling.tiles[0].grown(halo)
    assert first.height * first.width * pixel_bytes <= MEMORY_BYTES
