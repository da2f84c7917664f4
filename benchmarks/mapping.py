"""Whole-process mapping time beside Orfeo ToolBox and scikit-learn, on 1015 x 1015 x 200.

Needs Debian's otb-bin and time. The cube is Indian Pines repeated 7 x 7, with fresh noise in each
copy so that no pixel repeats. Every learner is trained on the pixels of `random10_train.tif`, and
the forests again on the five times as many of `blocks_train.tif`, which grow deeper trees.
"""

from __future__ import annotations

import tempfile
import time
from pathlib import Path

import numpy as np
import pyogrio
import rasterio
import shapely
from common import HYPERFLORA, data_folder, header, measure, row, verdict
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import hyperflora_core

PINES = data_folder() / "indian_pines"
LAYOUTS = {
    "ENVI (BIL)": ("cube.bil", {"driver": "ENVI", "interleave": "bil"}),
    "tiled GeoTIFF": ("tiled.tif", {"driver": "GTiff", "tiled": True}),
    "tiled DEFLATE GeoTIFF": (
        "deflate.tif",
        {"driver": "GTiff", "tiled": True, "compress": "deflate"},
    ),
}
SCALE = np.float32(0.0001)  # what HyperFlora multiplies this cube by


def write_cubes(folder: Path, layouts: int = len(LAYOUTS)) -> np.ndarray:
    with rasterio.open(PINES / "cube.bil") as source:
        values = np.tile(source.read(), (1, 7, 7))
        place = {"crs": source.crs, "transform": source.transform}
    values += np.random.default_rng(0).integers(0, 8, values.shape, np.uint16)
    bands, height, width = values.shape
    for name, options in list(LAYOUTS.values())[:layouts]:
        size = {"count": bands, "height": height, "width": width}
        with rasterio.open(folder / name, "w", dtype="uint16", **size, **place, **options) as cube:
            cube.write(values)
    return values


def training_pixels(split: str) -> tuple[np.ndarray, np.ndarray]:
    with (
        rasterio.open(PINES / "cube.bil") as cube,
        rasterio.open(PINES / f"{split}_train.tif") as labels,
    ):
        codes = labels.read(1)
        return cube.read()[:, codes > 0].T, codes[codes > 0]


def train_ours(folder: Path, split: str, method: str) -> Path:
    model = folder / f"{split}-{method}.hfmodel"
    labels = PINES / f"{split}_train.tif"
    hyperflora_core.run(
        "train-classifier", input=PINES / "cube.bil", labels=labels, method=method, model=model
    )
    return model


def train_otb(folder: Path, split: str) -> Path:
    spectra, codes = training_pixels(split)
    names = [f"b{index}" for index in range(spectra.shape[1])]
    samples, model = folder / f"{split}.gpkg", folder / f"{split}.otb"
    points = shapely.to_wkb(shapely.points(np.zeros((len(codes), 2))))
    columns = [*spectra.T.astype(float), codes.astype("int32")]
    pyogrio.raw.write(
        samples, points, columns, [*names, "code"], geometry_type="Point", crs="EPSG:32616"
    )
    forest = {"nbtrees": 100, "max": 64, "min": 2, "acc": 0}
    command = [
        "otbcli_TrainVectorClassifier",
        "-io.vd",
        samples,
        "-io.out",
        model,
        "-cfield",
        "code",
    ]
    settings = [word for key, value in forest.items() for word in (f"-classifier.rf.{key}", value)]
    measure([*command, "-feat", *names, "-classifier", "rf", *settings], repeats=1)
    return model


def classify(cube: Path, model: Path) -> list[object]:
    return [
        HYPERFLORA,
        "classify",
        "--input",
        cube,
        "--model",
        model,
        "--output",
        cube.with_name("map.tif"),
    ]


def agreement(folder: Path, expected: np.ndarray) -> float:
    with rasterio.open(folder / "map.tif") as mapped:
        return float(np.mean(mapped.read(1).ravel() == expected))


def forests(folder: Path, pixels: np.ndarray, split: str) -> None:
    spectra, codes = training_pixels(split)
    peer = RandomForestClassifier(100, random_state=0, n_jobs=-1).fit(spectra * SCALE, codes)
    expected = peer.predict(pixels)
    ours, theirs = train_ours(folder, split, "random-forest"), train_otb(folder, split)
    for layout, (name, _) in LAYOUTS.items():
        cost = measure(classify(folder / name, ours))
        same = agreement(folder, expected)
        command = ["otbcli_ImageClassifier", "-in", folder / name, "-model", theirs]
        otb = measure([*command, "-out", folder / "otb.tif", "uint8"])
        ratio = otb.seconds / cost.seconds
        met = verdict(ratio >= 2 and same >= 0.9999 and cost.gigabytes < 1)
        title = f"forest from {len(codes):,} pixels"
        row(title, layout, cost, f"Orfeo ToolBox {otb}", f"{ratio:.1f}x", f"{same:.3%}", met)


def svm(folder: Path, pixels: np.ndarray) -> None:
    spectra, codes = training_pixels("random10")
    peer = make_pipeline(StandardScaler(), SVC(C=100, gamma="auto")).fit(spectra * SCALE, codes)
    started = time.perf_counter()
    expected = peer.predict(pixels)
    seconds = time.perf_counter() - started
    model = train_ours(folder, "random10", "svm")
    for layout, (name, _) in LAYOUTS.items():
        cost = measure(classify(folder / name, model))
        same, ratio = agreement(folder, expected), seconds / cost.seconds
        met = verdict(ratio >= 15 and same >= 0.9999 and cost.gigabytes < 1)
        title = f"SVM with {peer[-1].n_support_.sum()} support vectors"
        row(
            title,
            layout,
            cost,
            f"scikit-learn {seconds:.0f} s",
            f"{ratio:.0f}x",
            f"{same:.3%}",
            met,
        )


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        pixels = np.ascontiguousarray(write_cubes(folder).reshape(200, -1).T) * SCALE
        header("model", "cube", "HyperFlora", "peer", "speed-up", "same labels", "target")
        forests(folder, pixels, "random10")
        forests(folder, pixels, "blocks")
        svm(folder, pixels)
        model = train_ours(folder, "random10", "auto")
        for layout, (cube, _) in LAYOUTS.items():
            row("default, with context", layout, measure(classify(folder / cube, model)), *[""] * 4)


if __name__ == "__main__":
    main()
