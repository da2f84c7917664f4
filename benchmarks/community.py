"""Community ecology on simulated surveys: how well plants are counted, and time and memory."""

from __future__ import annotations

import csv
import sys
import tempfile
from pathlib import Path

import numpy as np
import rasterio
from common import HYPERFLORA, header, measure, row

from hyperflora_core import run

SIZE, REPEATS = 600, 12
# Each species labelled on the loaded map. It counts the patches and nothing else.
SCIPY = """
import sys, numpy as np, rasterio
from scipy import ndimage
codes = rasterio.open(sys.argv[1]).read(1)
for code in range(1, 6):
    labels, count = ndimage.label(codes == code, np.ones((3, 3)))
    print((np.bincount(labels.ravel())[1:] >= 5).sum())
"""


def column(path: Path, name: str) -> np.ndarray:
    with path.open(encoding="utf-8") as stream:
        return np.array([line[name] or "nan" for line in csv.DictReader(stream)], float)


def repeated(path: Path, times: int) -> Path:
    larger = path.with_stem(f"large_{path.stem}")
    with rasterio.open(path) as small:
        profile = {**small.profile, "width": times * SIZE, "height": times * SIZE}
        with rasterio.open(larger, "w", **profile) as large:
            large.update_tags(**small.tags())
            large.scales = small.scales
            for band in small.indexes:
                large.write(np.tile(small.read(band), (times, times)), band)
                large.update_tags(band, **small.tags(band))
    return larger


def main(folder: Path) -> None:
    cube, truth, mapped = (folder / f"{name}.tif" for name in ("cube", "truth", "map"))
    labels, plots, model = folder / "labels.gpkg", folder / "plots.csv", folder / "model"
    table, raster = folder / "out.csv", folder / "out.tif"
    files = {"output": cube, "labels": labels, "plots": plots, "truth": truth}
    run("simulate-survey", size=SIZE, plot_count=100, seed=21, **files)
    run("train-classifier", input=cube, labels=labels, method="svm", context="off", model=model)
    run("classify", input=cube, model=model, output=mapped)

    header("smallest plant", "individuals on the true map", "on the classified map")
    for smallest in (1, 3, 5, 9):
        runs = (
            run("community-table", input=x, smallest=smallest, output=table)
            for x in (truth, mapped)
        )
        row(smallest, *(f"{outputs['individuals']:,}" for outputs in runs))

    run("diversity-indices", input=plots, output=table)
    shannon = column(table, "shannon")
    header("correlation with the plots' Shannon index", "masked", "not masked")
    found: dict[str, list[str]] = {"spectral_shannon": [], "rao_q": [], "spectral_cv": []}
    for rule in ({}, {"soil": -1, "shadow": 0}):
        run("spectral-diversity", input=cube, plots=plots, table=table, output=raster, **rule)
        for name, cells in found.items():
            cells.append(
                f"{np.ma.corrcoef(shannon, np.ma.masked_invalid(column(table, name)))[0, 1]:.2f}"
            )
    for name, cells in found.items():
        row(name, *cells)

    old, new = repeated(truth, REPEATS), repeated(mapped, REPEATS)
    jobs = {
        "community-table": ["--input", new, "--plot-size", 1, "--output", table],
        "compare-survey": ["--input", new, "--plots", plots, "--output", table],
        "turnover-map": ["--input", new, "--cell-size", 1, "--output", raster],
        "change-map": ["--before", old, "--after", new, "--cell-size", 1, "--output", raster],
        "spectral-diversity": ["--input", repeated(cube, 3), "--cell-size", 1, "--output", raster],
    }
    header("whole process", "cost")
    for name, words in jobs.items():
        row(name, measure([HYPERFLORA, name, *words], 1))
    row("scipy, only counting patches", measure([sys.executable, "-c", SCIPY, new], 1))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
