"""The networks on plain arrays, against slow and literal forms of their formulas."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn import functional

from hyperflora_core import UserError
from hyperflora_core.nets import encoder, loop
from hyperflora_core.nets.batches import Batches
from hyperflora_core.nets.catalogue import AUGMENTATIONS, NETWORKS, Schedule, Shape
from hyperflora_core.nets.chips import Chips
from hyperflora_core.nets.losses import segmentation_loss
from hyperflora_core.nets.patch_networks import gradient_centralised
from hyperflora_core.nets.prediction import Predictor
from hyperflora_core.nets.weights import build, inherit, to_arrays
from hyperflora_core.tiling import Tile, cut


def untrained(name, preset="laptop", features=12):
    torch.manual_seed(0)
    shape = getattr(NETWORKS[name], preset).shape
    network = build(shape, features, 3)
    with torch.no_grad():  # lets batch normalisation settle, so that outputs follow the input
        batch = torch.randn(8 if preset == "laptop" else 2, features, shape.patch, shape.patch)
        torch.optim.swa_utils.update_bn([batch], network)
        network.output.weight *= 10
    return Predictor(network, shape, "cpu")


def random_tile(shape, halo, features=12):
    size = (*(length + 2 * halo for length in shape), features)
    return np.random.default_rng(0).standard_normal(size, np.float32)


@pytest.mark.parametrize("preset", ["laptop", "published"])
@pytest.mark.parametrize("name", [n for n in NETWORKS if "unet" not in n and n != "resnet-18"])
def test_a_tile_equals_its_patches(name, preset):
    predictor = untrained(name, preset)
    wanted = np.random.default_rng(1).random((9, 5) if preset == "laptop" else (3, 2)) < 0.9
    tile = random_tile(wanted.shape, predictor.shape.halo)
    shared = predictor.probabilities(tile, wanted)
    assert shared.std(axis=0).max() > 0.005
    np.testing.assert_allclose(shared, predictor.patch_by_patch(tile, wanted), atol=2e-4)


@pytest.mark.parametrize("name", NETWORKS)
def test_probabilities_do_not_depend_on_the_tiling(name):
    predictor = untrained(name)
    halo, wanted = predictor.shape.halo, np.ones((21, 18), bool)
    image = random_tile(wanted.shape, halo)
    whole = predictor.probabilities(image, wanted).reshape(21, 18, 3)
    np.testing.assert_allclose(whole.sum(axis=2), 1, atol=1e-5)
    predictor.pixels = 64
    for tile in cut(wanted.shape, (13, 17)):
        piece = image[tile.grown(halo).within(Tile(-halo, -halo, 0, 0)).slices]
        part = predictor.probabilities(piece, wanted[tile.slices], tile[:2])
        np.testing.assert_allclose(part, whole[tile.slices].reshape(-1, 3), atol=2e-4)


@pytest.mark.parametrize("kernel", [(3, 3), (7, 3, 3)])
def test_g2c_follows_its_formula(kernel):
    torch.manual_seed(0)
    weight, x = torch.randn(4, 2, *kernel), torch.randn(1, 2, *kernel)
    centre = x[(0, slice(None), *(length // 2 for length in kernel))]
    literal = (weight * x).flatten(1).sum(1) - 0.7 * weight.flatten(2).sum(2) @ centre
    folded = (gradient_centralised(weight) * x).flatten(1).sum(1)
    torch.testing.assert_close(folded, literal)


def test_caf_is_a_convolution_whose_channels_are_the_tokens():
    fusion, (latest, earlier) = encoder.Fusion(5), torch.randn(2, 5, 3, 8)
    torch.nn.init.normal_(fusion.weight)
    pair = torch.stack([latest, earlier], 3).transpose(0, 1)
    kernel = torch.stack(fusion.weight.chunk(2, 1), 2)[:, :, None]
    literal = functional.conv2d(pair, kernel)[..., 0].transpose(0, 1)
    torch.testing.assert_close(fusion(latest, earlier), literal)


def test_every_path_of_the_encoder_gives_the_same_values_and_gradients(monkeypatch):
    torch.manual_seed(0)
    network = encoder.Encoder(Shape("vit", 1, tokens=4, token_width=16), 10, 6, fused=True)
    pixels = torch.randn(50, 10, requires_grad=True)

    def outcome():
        values = network(pixels)
        return values, *torch.autograd.grad(values.square().sum(), [pixels, network.positions])

    ours = outcome()
    monkeypatch.setattr(encoder, "FEW_TOKENS", 0)  # torch's own attention
    monkeypatch.setattr(encoder, "HELD_FOR_GRADIENTS", 0)
    monkeypatch.setattr(encoder, "CPU_CHUNK", 1000)
    torch.testing.assert_close(ours, outcome(), atol=1e-4, rtol=1e-4)


def test_the_segmentation_loss_follows_its_formula():
    shares = np.array([[0.7, 0.2, 0.1], [0.4, 0.5, 0.1], [0.2, 0.6, 0.2]])
    entropy = -np.log([0.7, 0.4, 0.6]).mean()
    dice = 1 - np.mean([2 * 1.1 / (1.3 + 2), 2 * 0.6 / (1.3 + 1)])
    iou = 1 - np.mean([1.1 / (1.3 + 2 - 1.1), 0.6 / (1.3 + 1 - 0.6)])
    loss = segmentation_loss(torch.tensor(shares).log(), torch.tensor([0, 0, 1]), torch.ones(3), 0)
    assert loss.item() == pytest.approx(0.7 * entropy + 0.1 * dice + 0.2 * iou)


def coded_batches(augmentations, side=5):
    """A pixel's features are its class + 1, row + 1 and column + 1. Class 2 is rare."""
    rows, columns = np.indices((40, 40))
    classes = np.where((rows > 36) & (columns > 36), 2, columns // 20)
    image = np.dstack([classes, rows, columns]).astype("float32") + 1
    labelled = ((rows + columns) % 2 == 0) & (rows > 3)
    chips = Chips.of([image[:2], image], np.insert(np.argwhere(labelled), 0, 1, axis=1))
    chips = replace(
        chips, denoised=chips.pixels * np.float32([1, 2, 2]), black=np.array([np.nan, 0, 0])
    )
    rng = np.random.default_rng(0)
    return Batches(chips, classes[labelled], Shape("", 5), side, augmentations, 0.01, rng)


@pytest.mark.parametrize("augmentations", [(), *zip(AUGMENTATIONS), AUGMENTATIONS])
def test_labels_stay_with_their_pixels(augmentations):
    crops, labels = coded_batches(augmentations).draw(200)
    core = crops[:, 2:-2, 2:-2]
    assert (labels >= 0).any(axis=(1, 2)).all()
    np.testing.assert_allclose(core[labels >= 0, 0], labels[labels >= 0] + 1, atol=0.2)
    assert not crops[np.abs(crops[..., 0]) < 0.5].any()  # nodata stays 0
    plain = coded_batches(()).draw(200).crops
    assert np.array_equal(crops, plain) == (not augmentations)


def test_only_the_given_samples_have_labels():
    crops, labels = coded_batches(("flips", "rotations", "crops", "splicing", "resizing")).draw(99)
    _, rows, columns = crops[:, 2:-2, 2:-2].transpose(3, 0, 1, 2) - 1
    np.testing.assert_array_equal(labels >= 0, ((rows + columns) % 2 == 0) & (rows > 3))


def test_rare_classes_are_topped_up():
    plain, topped = (coded_batches(a, 1).draw(9999).labels == 2 for a in ((), ("top-up",)))
    assert plain.mean() < 0.015
    assert topped.mean() == pytest.approx(120 / (715 + 120), abs=0.015)


class Line:
    """Fits y = 2x. The inner split is as good as `inner` says."""

    def __init__(self, inner=None, largest_batch=99):
        self.inner, self.largest_batch, self.calls = inner, largest_batch, []

    def loss(self, network, batch, everything):
        if batch > self.largest_batch:
            raise torch.OutOfMemoryError("CUDA out of memory")
        self.calls.append((batch, everything, network.weight.item()))
        return (network(torch.ones(batch, 1)) - 2).square().mean()

    def check(self, network, batch):
        return self.inner and self.inner(len(self.calls))


def train_line(task, steps=400, seconds=np.inf, rate=0.05):
    torch.manual_seed(0)
    network, told = torch.nn.Linear(1, 1, bias=False), []
    schedule, cpu = Schedule(rate=rate, optimiser="adam", decay=0), torch.device("cpu")
    training = loop.Training(network, task, schedule, 16, cpu, lambda *x: told.append(x))
    return training.run(steps, seconds), network.weight.item(), told


def test_training_stops_early_goes_back_and_finishes_on_all_samples():
    task = Line(lambda step: (abs(step - 50), 0.5))
    history, weight, told = train_line(task, 1000)
    stop = 50 + loop.PATIENCE * 25
    assert history.stopped_early
    assert [everything for _, everything, _ in task.calls].index(True) == stop
    assert task.calls[stop][2] == task.calls[50][2] != task.calls[stop - 1][2]
    assert weight == pytest.approx(2, abs=0.01)
    assert [share for share, _ in told] == sorted(share for share, _ in told)
    assert told[-1][0] == 1
    assert not train_line(Line(lambda step: (-step, 0.5)))[0].stopped_early


def test_the_time_budget_cuts_training_short(monkeypatch):
    task = Line()
    monkeypatch.setattr(loop.time, "perf_counter", lambda: len(task.calls))
    history, weight, _ = train_line(task, 10_000, seconds=200, rate=0.5)
    assert history.out_of_time
    assert len(task.calls) == pytest.approx(200, abs=2)
    assert weight == pytest.approx(2, abs=0.02)


def test_the_batch_is_halved_until_it_fits():
    task = Line(largest_batch=5)
    assert train_line(task, 30)[0].halvings == 2
    assert {batch for batch, *_ in task.calls} == {4}
    with pytest.raises(UserError, match="does not fit in the memory"):
        train_line(Line(largest_batch=1))


def test_known_classes_inherit_their_weights_and_new_ones_start_afresh():
    shape = NETWORKS["vit"].laptop.shape
    old, new = to_arrays(build(shape, 8, 4)), build(shape, 8, 3)
    fresh = to_arrays(new)["output.weight"]
    inherit(new, old, np.array([3, -1, 0]))
    weights = to_arrays(new)
    expected = [old["output.weight"][3], fresh[1], old["output.weight"][0]]
    np.testing.assert_array_equal(weights["output.weight"], expected)
    np.testing.assert_array_equal(weights["encoder.positions"], old["encoder.positions"])


def test_the_networks_import_without_rasterio():
    code = "import sys, hyperflora_core.nets.fitting, hyperflora_core.nets.prediction; "
    subprocess.run(
        [sys.executable, "-c", code + "assert 'rasterio' not in sys.modules"], check=True
    )
