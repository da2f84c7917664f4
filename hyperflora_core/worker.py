"""The engine process that QGIS starts: one request in, JSON lines out, then it exits.

The request is `{"operation": name, "arguments": {...}}`. Each reply is `{"kind", "value"}`,
with the kind `progress`, `info`, `warning` or `scratch`, and last `result` or `error`.
A crash leaves a traceback on stderr and no last reply.
"""

from __future__ import annotations

import faulthandler
import importlib
import json
import os
import queue
import shutil
import sys
import threading
from typing import Any, TextIO

from . import Feedback, UserError, run
from .streams import claim_stdin, claim_stdout

# What a spare process loads while it waits, the most widely needed first.
PRELOADED = (
    ".io.scene",
    ".io.labels",
    ".models.forest_kernel",
    ".features.blur",
    ".features.cooccurrence",
    ".spectra.smoothing",
    ".spectra.normalising",
    ".io.mosaics",
    "sklearn.ensemble",
    "sklearn.covariance",
    ".reports.training",
)


class _Channel:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._lock = threading.Lock()
        self.scratch: list[str] = []

    def send(self, kind: str, value: Any) -> None:
        if kind == "scratch":
            self.scratch.append(value)
        with self._lock:
            print(json.dumps({"kind": kind, "value": value}), file=self._stream, flush=True)


def _listen(stdin: TextIO, inbox: queue.Queue[str], channel: _Channel) -> None:
    for line in stdin:
        inbox.put(line)
    # The pipe closes when QGIS ends, however it ends: leave no orphan and no partial file.
    for folder in channel.scratch:
        shutil.rmtree(folder, ignore_errors=True)
    os._exit(1)


def main() -> None:
    faulthandler.enable()
    channel = _Channel(claim_stdout())
    inbox: queue.Queue[str] = queue.Queue()
    threading.Thread(target=_listen, args=(claim_stdin(), inbox, channel), daemon=True).start()
    for module in PRELOADED:
        if inbox.empty():
            importlib.import_module(module, __package__)
    request = json.loads(inbox.get())
    try:
        outputs = run(request["operation"], Feedback(channel.send), **request["arguments"])
        channel.send("result", outputs)
    except UserError as error:
        channel.send("error", str(error))
    os._exit(0)


def check() -> None:
    """For the installer: fail if a library is missing, and fill the compiler's cache."""
    for module in (*PRELOADED, "catboost", "xgboost", "openpyxl", "pyproj", "pywt"):
        importlib.import_module(module, __package__)


if __name__ == "__main__":
    check() if "--check" in sys.argv else main()
