"""How quickly the docks answer on a large simulated cube, in real QGIS: `docks.py [LAYOUT ...]`."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import rasterio
from common import ROOT, header, row, verdict

from hyperflora_core import run

PATCH, REPEATS, BANDS = 700, 3, 480  # 2100 x 2100 x 480 x 2 bytes is 4.2 GB
LAYOUTS = {
    "ENVI BIL": {"driver": "ENVI", "interleave": "bil"},
    "ENVI BSQ": {"driver": "ENVI", "interleave": "bsq"},
    "GeoTIFF by band": {"interleave": "band", "blockysize": 8},
    "GeoTIFF by pixel": {"interleave": "pixel"},
    "GeoTIFF tiled DEFLATE": {
        "interleave": "pixel",
        "tiled": True,
        "compress": "deflate",
        "zlevel": 1,
    },
}
TARGETS = {"spectrum": 0.05, "wand": 0.3, "preview": 3}


def write_cube(patch: Path, path: Path, layout: dict) -> None:
    """The simulated patch, repeated."""
    with rasterio.open(patch) as source:
        values, tags = source.read(), [source.tags(band) for band in source.indexes]
        place = {"crs": source.crs, "transform": source.transform}
    side = PATCH * REPEATS
    options = {"driver": "GTiff", "num_threads": 2, **layout}
    with rasterio.open(
        path, "w", width=side, height=side, count=BANDS, dtype="uint16", **place, **options
    ) as cube:
        for band, items in enumerate(tags, 1):
            cube.update_tags(band, **items)
        for top in range(0, side, 256):
            rows = np.arange(top, min(top + 256, side))
            cube.write(
                np.tile(values[:, rows % PATCH], REPEATS), window=((top, rows[-1] + 1), (0, side))
            )


def main(names: list[str]) -> None:
    header("layout", "spectrum", "wand", "preview", "longest pause", "targets")
    with tempfile.TemporaryDirectory() as scratch:
        patch, labels = Path(scratch, "patch.tif"), Path(scratch, "labels.gpkg")
        run("simulate-survey", size=PATCH, bands=BANDS, seed=11, output=patch, labels=labels)
        for name in names:
            with tempfile.TemporaryDirectory() as folder:
                cube = Path(folder, "cube.img" if "ENVI" in name else "cube.tif")
                write_cube(patch, cube, LAYOUTS[name])
                os.sync()
                job = {"BENCHMARK_CUBE": str(cube), "BENCHMARK_LABELS": str(labels)}
                command = [ROOT / "scripts/in-window", ROOT / "benchmarks/docks_in_window.py"]
                done = subprocess.run(
                    command, env={**os.environ, **job}, capture_output=True, text=True
                )
            if done.returncode:
                sys.exit(done.stdout + done.stderr)
            seconds = json.loads(done.stdout.splitlines()[-1])
            cells = [
                f"{1000 * np.median(seconds[key]):,.0f} ({1000 * max(seconds[key]):,.0f}) ms"
                for key in TARGETS
            ]
            met = all(np.median(seconds[key]) <= limit for key, limit in TARGETS.items())
            row(
                name,
                *cells,
                f"{1000 * seconds['pause']:.0f} ms",
                "none" if "DEFLATE" in name else verdict(met),
            )


if __name__ == "__main__":
    main(sys.argv[1:] or list(LAYOUTS))
