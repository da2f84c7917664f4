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

SIZES = {"small": {"size": 300, "bands": 100}, "large": {"size": 2000, "bands": 200}}


def jobs(folder: Path, size: dict[str, int]) -> list[tuple[str, dict[str, Any]]]:
    names = ("cube.tif", "labels.gpkg", "plots.gpkg", "m.hfmodel", "map.tif", "out.tif", "r.html")
    cube, labels, plots, model, species, out, report = (str(folder / name) for name in names)
    survey = {"seed": 11, "output": cube, "labels": labels, "plots": plots, **size}
    return [
        ("simulate-survey", survey),
        ("describe", {"input": cube}),
        ("train-classifier", {"input": cube, "labels": labels, "model": model, "report": report}),
        ("classify", {"input": cube, "model": model, "output": species}),
        ("assess-map", {"input": species, "labels": labels, "report": report}),
        ("diversity-map", {"input": species, "cell_size": 1, "output": out}),
        ("diversity-map", {"input": species, "cell_size": 1, "unit": "window", "output": out}),
        ("diversity-indices", {"input": plots, "output": str(folder / "indices.gpkg")}),
    ]


def in_python(name: str, arguments: dict[str, Any]) -> float:
    run(name, **arguments)
    started = time.perf_counter()
    run(name, **arguments)
    return time.perf_counter() - started


def main(folder: Path) -> None:
    header("survey", "operation", "Python", "toolbox", "command line")
    for title, size in SIZES.items():
        work = jobs(folder, size)
        python = [in_python(name, arguments) for name, arguments in work]
        script = [ROOT / "scripts/in-qgis", "python3", ROOT / "benchmarks/toolbox.py", folder]
        done = subprocess.run(
            script, input=json.dumps(work), capture_output=True, text=True, check=True
        )
        for (name, arguments), own, toolbox in zip(work, python, json.loads(done.stdout)):
            words = [w for key, x in arguments.items() for w in (f"--{key.replace('_', '-')}", x)]
            command = measure([HYPERFLORA, name, *words], repeats=1)
            variant = f" ({arguments['unit']})" if "unit" in arguments else ""
            row(title, f"`{name}`{variant}", f"{own:.2f} s", f"{toolbox:.2f} s", command)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
