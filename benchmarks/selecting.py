"""Selection and sample classifiers: accuracy on real spectra and on noise, and RFECV's speed."""

from __future__ import annotations

import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from common import HYPERFLORA, data_folder, header, measure, row, verdict

WAVELENGTHS = np.linspace(400, 1000, 480).round(2)
PLOTS, KEPT, SEEDS = 94, 96, range(5)


def write_table(path: Path, target: np.ndarray, names: Any, values: np.ndarray) -> Path:
    titles = ",".join(["target", *map(str, names)])
    np.savetxt(path, np.column_stack([target, values]), "%.6g", ",", header=titles, comments="")
    return path


def simulated_plots(path: Path) -> Path:
    """Mixtures of six plants and soil, with the Shannon index of the plants."""
    from hyperflora_core.simulation.spectra import plant_spectra, soil_spectra

    rng = np.random.default_rng(0)
    traits = np.array([0.7, 0.4, 0.5, 0.6, 0.03, 0.45]) * rng.uniform(0.6, 1.4, (6, 6))
    shares, cover = rng.dirichlet([3, 1, 1, 0.5, 0.5, 0.5], PLOTS), rng.uniform(0.2, 0.6, PLOTS)
    spectra = plant_spectra(WAVELENGTHS, traits) @ shares.T * cover
    spectra += soil_spectra(WAVELENGTHS)[:, :1] * (1 - cover) + rng.normal(0, 5e-4, spectra.shape)
    return write_table(path, -(shares * np.log(shares)).sum(axis=1), WAVELENGTHS, spectra.T)


def peer(table: str) -> None:
    from sklearn.ensemble import RandomForestRegressor
    from sklearn.feature_selection import RFECV

    data = np.loadtxt(table, delimiter=",", skiprows=1)
    forest = RandomForestRegressor(max_features=1 / 3, random_state=0)
    RFECV(forest, step=0.1, min_features_to_select=KEPT, n_jobs=-1).fit(data[:, 1:], data[:, 0])


def elimination(folder: Path) -> None:
    table = simulated_plots(folder / "plots.csv")
    command = [HYPERFLORA, "select-features", "--input", table, "--field", "target"]
    command += ["--selector", "rfecv", "--output", folder / "s", "--report", folder / "s.html"]
    header("RFECV, 94 simulated plots x 480 bands", "whole process", "target")
    for title, options in (("to 96 bands", ["--keep", KEPT]), ("choosing the number", [])):
        cost = measure([*command, *options], 1)
        row(title, cost, f"60 s: {verdict(cost.seconds < 60)}")
    row("scikit-learn, to 96, untested", measure([sys.executable, __file__, table], 1), "")


def vegetation(folder: Path) -> None:
    from hyperflora_core import run

    table = data_folder() / "libraries/vegetation.csv"
    settings = {"input": table, "field": "species", "group": "polygon", "model": folder / "m"}
    header("vegetation.csv", "seed 0", "five seeds", "seconds", "target")
    for keep, target in ((None, 0.93), (20, 0.90)):
        started = time.perf_counter()
        runs = [run("train-sample-classifier", keep=keep, seed=s, **settings) for s in SEEDS]
        seconds = (time.perf_counter() - started) / len(runs)
        scores = [outputs["overall_accuracy"] for outputs in runs]
        span, met = f"{min(scores):.3f} to {max(scores):.3f}", verdict(min(scores) >= target)
        row(
            f"{keep or 'all'} bands", f"{scores[0]:.3f}", span, f"{seconds:.1f}", f"{target}: {met}"
        )


def selectors(folder: Path) -> None:
    from hyperflora_core import run
    from hyperflora_core.selection import SELECTORS

    def accuracy(table: Path, field: str, **settings: Any) -> float:
        outputs = run("select-features", input=table, field=field, output=folder / "s", **settings)
        return outputs["overall_accuracy"]

    names, classes = [f"vi_{n}" for n in range(500)], np.arange(60) % 2
    draws = (np.random.default_rng(seed).normal(size=(60, 500)) for seed in SEEDS)
    noise = [write_table(folder / f"{n}.csv", classes, names, x) for n, x in enumerate(draws)]
    library = data_folder() / "libraries/vegetation.csv"
    header("selector", "20 bands of vegetation.csv", "noise, five tables (chance is 0.5)")
    for name in SELECTORS:
        real = accuracy(library, "species", selector=name, keep=20)
        chance = [accuracy(table, "target", selector=name) for table in noise]
        row(name, f"{real:.3f}", f"{np.mean(chance):.2f} ({min(chance):.2f} to {max(chance):.2f})")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        peer(sys.argv[1])
    else:
        with tempfile.TemporaryDirectory() as scratch:
            for benchmark in (elimination, vegetation, selectors):
                benchmark(Path(scratch))
