"""Accuracy with default settings on Indian Pines, over five seeds, and on the simulated steppe."""

from __future__ import annotations

import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from common import data_folder, header, row, verdict

from hyperflora_core import run
from hyperflora_core.models import LEARNERS

PINES = data_folder() / "indian_pines"
TARGETS = {"random10": 0.98, "blocks": 0.87}


def trial(
    folder: Path, cube: Path, train: Path, test: Path, **settings: Any
) -> tuple[float, float, float]:
    """Accuracy on the test labels, the accuracy that training reported, and its seconds."""
    started = time.perf_counter()
    trained = run("train-classifier", input=cube, labels=train, model=folder / "model", **settings)
    seconds = time.perf_counter() - started
    run("classify", input=cube, model=folder / "model", output=folder / "map.tif")
    tested = run("assess-map", input=folder / "map.tif", labels=test)
    return tested["overall_accuracy"], trained["overall_accuracy"], seconds


def pines(folder: Path, split: str, **settings: Any) -> tuple[float, float, float]:
    return trial(
        folder,
        PINES / "cube.bil",
        PINES / f"{split}_train.tif",
        PINES / f"{split}_test.tif",
        **settings,
    )


def main(folder: Path) -> None:
    header("split", "test accuracy", "over five seeds", "reported by training", "time", "target")
    for split, target in TARGETS.items():
        tested, reported, seconds = np.array(
            [pines(folder, split, seed=seed) for seed in range(5)]
        ).T
        spread = f"{tested.min():.3f} to {tested.max():.3f}"
        met = verdict(tested.min() >= target and seconds.max() < 60)
        row(split, f"{tested[0]:.3f}", spread, f"{reported[0]:.3f}", f"{seconds[0]:.0f} s", met)
    files = {
        "output": folder / "steppe.tif",
        "labels": folder / "labels.gpkg",
        "truth": folder / "truth.tif",
    }
    run("simulate-survey", seed=7, **files)
    header("method", "simulated steppe", "reported by training")
    for method in ("auto", *LEARNERS):
        tested, reported, seconds = trial(folder, *files.values(), method=method)
        row(f"`{method}`", f"{tested:.3f} ({seconds:.1f} s)", f"{reported:.3f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
