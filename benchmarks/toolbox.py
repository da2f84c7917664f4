"""The QGIS half of interfaces.py: jobs as JSON on stdin, their seconds as JSON on stdout."""

from __future__ import annotations

import json
import sys
import time
from pathlib import Path

from hyperflora.scripts import headless

PAUSE_SECONDS = 3  # while a user fills in the dialog, the spare engine loads


def main(folder: Path) -> None:
    _application, plugin = headless.start(folder / "profile")
    from qgis import processing

    plugin.engine.keep_spare()
    seconds = []
    for name, arguments in json.load(sys.stdin):
        time.sleep(PAUSE_SECONDS)
        started = time.perf_counter()
        parameters = {key.upper(): value for key, value in arguments.items()}
        processing.run(f"hyperflora:{name.replace('-', '')}", parameters)
        seconds.append(time.perf_counter() - started)
    plugin.unload()
    print(json.dumps(seconds))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
