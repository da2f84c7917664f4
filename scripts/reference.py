"""Writes the reference page from the operations' declarations: `make docs`."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hyperflora_core import parameters as p
from hyperflora_core.operations import Operation, all_operations

INTRODUCTION = """# Reference

Generated from the declarations by `make docs`.

An option such as `--cell-size` is `cell_size` in Python and `CELL_SIZE` in QGIS. In QGIS,
`--labels` is two fields, `LABELS` for a vector layer and `LABELS_RASTER` for rasters, and a choice
is given by its name or by its position from 0. Accuracies are fractions.
"""


def describe(parameter: p.Parameter[Any]) -> str:
    words = [f"{parameter.label}.", parameter.help]
    if isinstance(parameter, p.Choice):
        words.append(f"One of {', '.join(f'`{name}`' for name in parameter.options)}.")
    elif isinstance(parameter, p.Choices):
        words.append(f"Any of {', '.join(f'`{name}`' for name in parameter.options)}.")
    elif isinstance(parameter, p.Numeric):
        words.append("From {:,.10g} to {:,.10g}.".format(*parameter.limits))
    elif isinstance(parameter, p.Output):
        endings = ", ".join(f".{extension}" for extension in parameter.extensions)
        words.append(f"An output: {endings}." if endings else "An output.")
    default = "required" if parameter.required else ""
    if parameter.default not in (None, [], {}) and not isinstance(parameter, p.Flag):
        default = f"`{parameter.default}`"
    return f"| `{parameter.option}` | {' '.join(filter(None, words))} | {default} |"


def section(operation: type[Operation]) -> Iterator[str]:
    yield f"## {operation.title}\n"
    in_qgis = operation.name.replace("-", "")
    yield f"`hyperflora {operation.name}`, or `hyperflora:{in_qgis}` in QGIS.\n"
    yield from (f"{paragraph}\n" for paragraph in operation.help())
    for title, advanced in (("option", False), ("advanced option", True)):
        yield f"| {title} | meaning | default |\n|---|---|---|"
        yield from (describe(x) for x in operation.parameters().values() if x.advanced == advanced)
        yield ""
    if operation.results:
        yield "| result | meaning |\n|---|---|"
        yield from (f"| `{result.name}` | {result.label} |" for result in operation.results)
        yield ""


if __name__ == "__main__":
    lines = [line for operation in all_operations().values() for line in section(operation)]
    Path(sys.argv[1]).write_text("\n".join([INTRODUCTION, *lines]), encoding="utf-8")
