"""Maps from field plots: `plots.py [accuracy] [helmert] [potsdam] [survey]`."""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import rasterio
from affine import Affine
from common import HYPERFLORA, data_folder, header, measure, row, verdict

from hyperflora_core import run
from hyperflora_core.geostat.helmert import helmert_weights

SEEDS = (0, 1, 2)
PLACE = {"crs": "EPSG:32649", "transform": Affine(0.143, 0, 575_000, 0, -0.143, 4_627_000)}


def accuracy(folder: Path) -> None:
    data, shannon = data_folder(), folder / "mongon.gpkg"
    run("diversity-indices", input=data / "mongon/plots.csv", crs="EPSG:32717", output=shannon)
    meuse = {
        "input": data / "meuse/predictors.tif",
        "plots": data / "meuse/samples.csv",
        "field": "log_zinc",
    }
    mongon = {"input": data / "mongon/predictors.tif", "plots": shannon, "field": "shannon"}
    table = np.genfromtxt(meuse["plots"], delimiter=",", skip_header=1)
    table[:, 3] = np.random.default_rng(0).permutation(table[:, 3])
    np.savetxt(
        folder / "shuffled.csv", table, delimiter=",", header="x,y,zinc,log_zinc", comments=""
    )
    jobs = {
        "meuse": meuse,
        "meuse, values shuffled": {**meuse, "plots": folder / "shuffled.csv"},
        "Mongón": mongon,
    }
    header("data", "R²", "among the plots", "best member", "95% intervals cover", "seconds")
    for name, job in jobs.items():
        started = time.perf_counter()
        runs = [run("ensemble-map", **job, seed=seed, output=folder / "map.tif") for seed in SEEDS]
        r2, members, covered = (
            np.mean([r[key] for r in runs], axis=0)
            for key in ("r2", "member_r2", "interval_coverage")
        )
        best = f"{members.max():.3f} ({runs[0]['member_names'][members.argmax()]})"
        row(
            name,
            f"{r2:.3f}",
            f"{np.mean([r['r2_among_plots'] for r in runs]):.3f}",
            best,
            f"{covered:.1%}",
            f"{(time.perf_counter() - started) / len(SEEDS):.0f}",
        )


def helmert(folder: Path) -> None:
    rng = np.random.default_rng(0)
    blocks = rng.normal(
        rng.normal(0, 0.2, (43_000, 5, 1)), rng.uniform(0.05, 1, (43_000, 5, 1)), (43_000, 5, 9)
    )
    started = time.perf_counter()
    helmert_weights(blocks)
    seconds = time.perf_counter() - started
    with rasterio.open(
        folder / "members.tif", "w", "GTiff", 3200, 3200, 5, dtype="float32", **PLACE
    ) as raster:
        for band in raster.indexes:
            raster.write(rng.normal(1, 0.1 * band, raster.shape).astype("float32"), band)
    command = [HYPERFLORA, "fuse-maps", "--input", folder / "members.tif", "--fusion", "helmert"]
    header("five members", "cost", "target")
    row("43,000 blocks", f"{seconds:.2f} s", verdict(seconds < 1))
    row(
        "10.2 million blocks, file to file",
        measure([*command, "--output", folder / "fused.tif"], 1),
        "",
    )


def _published(name: str, folder: Path, images: list[Path], plots: Path, field: str) -> None:
    outputs = [
        "--output",
        folder / "map.tif",
        "--weights",
        folder / "w.tif",
        "--report",
        folder / "r.html",
    ]
    command = [HYPERFLORA, "ensemble-map", "--input", *images, "--plots", plots, "--field", field]
    started = time.perf_counter()
    done = subprocess.run(
        list(map(str, [*command, "--members", "published", *outputs])),
        stdout=subprocess.PIPE,
        check=True,
    )
    seconds, result = time.perf_counter() - started, json.loads(done.stdout)
    header("data", "fusion", *result["member_names"], "seconds")
    row(name, *(f"{r2:.3f}" for r2 in (result["r2"], *result["member_r2"])), f"{seconds:.0f}")


def potsdam(folder: Path) -> None:
    data = data_folder() / "potsdam"
    plots = data / "veg-cover-fraction_potsdam_point.gpkg"
    _published("Potsdam", folder, sorted(data.glob("*/*.tif")), plots, "vegetation_fraction")


def survey(folder: Path) -> None:
    """A simulated steppe, repeated to the study's size, with the true Shannon index of 94 plots."""
    run(
        "simulate-survey",
        size=630,
        bands=96,
        seed=5,
        output=folder / "patch.tif",
        truth=folder / "truth.tif",
    )
    with rasterio.open(folder / "patch.tif") as patch, rasterio.open(folder / "truth.tif") as truth:
        cube, classes = (np.tile(x.read(), 6)[..., :3570] for x in (patch, truth))
    with rasterio.open(
        folder / "cube.tif", "w", "GTiff", 3570, 630, 96, dtype=cube.dtype, **PLACE
    ) as raster:
        raster.write(cube)
    lines = ["x,y,shannon"]
    for top, left in np.random.default_rng(0).integers((623, 3563), size=(94, 2)):
        shares = np.unique(classes[0, top : top + 7, left : left + 7], return_counts=True)[1] / 49
        x, y = PLACE["transform"] @ (left + 3.5, top + 3.5)
        lines.append(f"{x},{y},{-(shares * np.log(shares)).sum()}")
    (folder / "plots.csv").write_text("\n".join(lines))
    _published("simulated survey", folder, [folder / "cube.tif"], folder / "plots.csv", "shannon")


PARTS = {part.__name__: part for part in (accuracy, helmert, potsdam, survey)}

if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        with tempfile.TemporaryDirectory() as scratch:
            PARTS[name](Path(scratch))
