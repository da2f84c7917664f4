"""Every method on Indian Pines, and tile against patch-by-patch prediction.

`networks.py` runs all of it, in half an hour. `networks.py unet blocks` and `networks.py ratios`
run a part.
"""

from __future__ import annotations

import sys
import tempfile
import timeit
from functools import partial
from pathlib import Path

import numpy as np
from common import HYPERFLORA, data_folder, header, measure, row, verdict
from mapping import write_cubes

from hyperflora_core import run
from hyperflora_core.models import TITLES
from hyperflora_core.nets.catalogue import NETWORKS

PINES = data_folder() / "indian_pines"
SPLITS = ("random10", "blocks")
TARGETS = {
    ("encoder-cnn", "random10"): 0.96,
    ("encoder-cnn", "blocks"): 0.80,
    **{(m, "random10"): 0.93 for m in ("unet", "unet-64", "g2c-conv2d", "g2c-conv3d", "cnn-3d-2d")},
}
TILE = 128


def trial(folder: Path, method: str, split: str) -> None:
    """Times are those of whole commands, and training includes its validation."""
    image = ["--input", PINES / "cube.bil", "--model", folder / "model"]
    labels = ["--labels", PINES / f"{split}_train.tif", "--method", method]
    training = measure([HYPERFLORA, "train-classifier", *image, *labels], repeats=1)
    mapping = measure([HYPERFLORA, "classify", *image, "--output", folder / "map.tif"], repeats=1)
    tested = run("assess-map", input=folder / "map.tif", labels=PINES / f"{split}_test.tif")
    accuracy, target = tested["overall_accuracy"], TARGETS.get((method, split))
    met = verdict(accuracy >= target and training.seconds < 600) if target else ""
    large = ""
    if split == SPLITS[0]:
        files = ["--input", folder / "cube.bil", "--model", folder / "model"]
        large = str(measure([HYPERFLORA, "classify", *files, "--output", folder / "map.tif"], 1))
    row(f"`{method}`", split, f"{accuracy:.3f}", training, mapping, large, met)


def ratios() -> None:
    """On 30 features and 16 classes. The work does not depend on the weights."""
    from hyperflora_core.nets.prediction import Predictor
    from hyperflora_core.nets.weights import build

    header("network", "patch", "tile", "patch by patch", "ratio", "largest difference", "target")
    wanted = np.ones((TILE, TILE), bool)
    for name, network in NETWORKS.items():
        shape = network.laptop.shape
        if shape.segments or not network.sees_patches:
            continue
        predictor = Predictor(build(shape, 30, 16), shape, "cpu")
        size = (TILE + 2 * shape.halo, TILE + 2 * shape.halo, 30)
        tile = np.random.default_rng(0).standard_normal(size, np.float32)
        ways = [
            partial(f, tile, wanted) for f in (predictor.probabilities, predictor.patch_by_patch)
        ]
        difference = np.abs(ways[0]() - ways[1]()).max()
        shared, single = (min(timeit.repeat(way, number=1, repeat=3)) for way in ways)
        met = verdict(single > 10 * shared and difference < 1e-4) if name == "encoder-cnn" else ""
        times = (f"{seconds:.3f} s" for seconds in (shared, single))
        row(f"`{name}`", shape.patch, *times, f"{single / shared:.0f}x", f"{difference:.0e}", met)


def main(folder: Path, words: list[str]) -> None:
    methods = [method for method in ("auto", *TITLES) if method in words or not words]
    if methods:
        write_cubes(folder, layouts=1)
        header("method", "split", "test accuracy", "training", "mapping", "1015 x 1015", "target")
    for method in methods:
        for split in [split for split in SPLITS if split in words] or SPLITS:
            trial(folder, method, split)
    if "ratios" in words or not words:
        ratios()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name), sys.argv[1:])
