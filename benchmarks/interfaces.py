"""Each operation through Python, the command line and the toolbox, on a small and a large survey.

The surveys are simulated, with a seed that nothing was tuned to. Python and the toolbox are timed
with their libraries loaded, as from the second call or with the spare engine waiting.
"""

from __future__ import annotations

import json
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

from common import HYPERFLORA, ROOT, header, measure, row

from hyperflora_core import run

SIZES = {"small": {"size": 300, "bands": 100}, "large": {"size": 1500, "bands": 200}}


def jobs(folder: Path, size: dict[str, int]) -> list[tuple[str, dict[str, Any]]]:
    names = ("cube.tif", "labels.gpkg", "plots.gpkg", "m.hfmodel", "map.tif", "out.tif", "r.html")
    cube, labels, plots, model, species, out, report = (str(folder / name) for name in names)
    survey = {"seed": 11, "output": cube, "labels": labels, "plots": plots, **size}
    points = folder / "points.csv"
    points.write_text("column,row,x,y\n0,0,500000,9\n100,0,500002,9.5\n0,100,500000.5,7\n")
    preparing = {
        "calibrate": {"white": cube, "averaging": "columns"},
        "prepare-cube": {"white": cube, "averaging": "columns", "keep": "420-950"},
        "select-bands": {"keep": "420-950"},
        "smooth": {},
        "denoise": {},
        "smooth-spatially": {},
        "normalise": {"method": "continuum"},
        "mask-ground": {},
        "resample-spectra": {"sensor": "rededge-mx"},
        "georeference": {"points": str(points)},
        "coregister": {"reference": cube},
        "mosaic": {"input": [cube, str(folder / "coregister.tif")]},
        "crop": {"extent": "0,1e7,0,1e7"},
    }
    outputs = {
        name: str(folder / "coregister.tif") if name == "coregister" else out for name in preparing
    }
    return [
        ("simulate-survey", survey),
        ("describe", {"input": cube}),
        *(
            (name, {"input": cube, "output": outputs[name], **own})
            for name, own in preparing.items()
        ),
        ("cut-patches", {"input": cube, "plots": plots, "output": str(folder / "patches")}),
        ("train-classifier", {"input": cube, "labels": labels, "model": model, "report": report}),
        ("classify", {"input": cube, "model": model, "output": species}),
        ("assess-map", {"input": species, "labels": labels, "report": report}),
        ("diversity-map", {"input": species, "cell_size": 1, "output": out}),
        ("diversity-map", {"input": species, "cell_size": 1, "unit": "window", "output": out}),
        ("diversity-indices", {"input": plots, "output": str(folder / "indices.gpkg")}),
    ]


def in_python(name: str, arguments: dict[str, Any], warm_up: bool) -> float:
    if warm_up:
        run(name, **arguments)
    started = time.perf_counter()
    run(name, **arguments)
    return time.perf_counter() - started


def main(folder: Path) -> None:
    header("survey", "operation", "Python", "toolbox", "command line")
    for title, size in SIZES.items():
        work = jobs(folder, size)
        python = [in_python(name, arguments, title == "small") for name, arguments in work]
        script = [ROOT / "scripts/in-qgis", "python3", ROOT / "benchmarks/toolbox.py", folder]
        done = subprocess.run(
            script, input=json.dumps(work), capture_output=True, text=True, check=True
        )
        for (name, arguments), own, toolbox in zip(work, python, json.loads(done.stdout)):
            words: list[object] = []
            for key, value in arguments.items():
                words += [
                    f"--{key.replace('_', '-')}",
                    *(value if isinstance(value, list) else [value]),
                ]
            command = measure([HYPERFLORA, name, *words], repeats=1)
            variant = "".join(
                f" ({arguments[key]})" for key in ("unit", "method") if key in arguments
            )
            row(title, f"`{name}`{variant}", f"{own:.2f} s", f"{toolbox:.2f} s", command)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
