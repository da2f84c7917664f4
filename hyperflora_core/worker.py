"""The engine process that QGIS starts: one request in, JSON lines out, then it exits.

The request is `{"operation": name, "arguments": {...}}`. Each reply is `{"kind", "value"}`,
with the kind `progress`, `info`, `warning` or `scratch`, and last `result` or `error`.
A crash leaves a traceback on stderr and no last reply.
"""

from __future__ import annotations

import faulthandler
import importlib
import os
import queue
import shutil
import sys
import threading
from collections.abc import Sequence
from typing import Any, TextIO

from . import Feedback, UserError, run
from .messages import decode, encode
from .streams import claim_stdin, claim_stdout

# What a spare process loads while it waits, the most widely needed first.
PRELOADED = (
    ".io.scene",
    ".io.labels",
    ".models.forest_kernel",
    ".selection.forest_kernel",
    ".features.blur",
    ".features.cooccurrence",
    ".spectra.smoothing",
    ".spectra.normalising",
    ".io.mosaics",
    "sklearn.ensemble",
    "sklearn.covariance",
    ".reports.training",
)


class Channel:
    """The process's end of the pipes."""

    def __init__(self) -> None:
        faulthandler.enable()
        self._stream = claim_stdout()
        self._lock = threading.Lock()
        self._scratch: list[str] = []
        self._inbox: queue.Queue[str] = queue.Queue()
        threading.Thread(target=self._listen, args=(claim_stdin(),), daemon=True).start()

    def send(self, kind: str, value: Any) -> None:
        if kind == "scratch":
            self._scratch.append(value)
        with self._lock:
            print(encode({"kind": kind, "value": value}), file=self._stream, flush=True)

    def receive(self, meanwhile: Sequence[str]) -> dict[str, Any]:
        """The next request. Until it comes, the modules in `meanwhile` are loaded."""
        for module in meanwhile:
            if not self.has_news():
                importlib.import_module(module, __package__)
        return decode(self._inbox.get())

    def has_news(self) -> bool:
        return not self._inbox.empty()

    def _listen(self, stdin: TextIO) -> None:
        for line in stdin:
            self._inbox.put(line)
        # The pipe closes when QGIS ends, however it ends: leave no orphan and no partial file.
        for folder in self._scratch:
            shutil.rmtree(folder, ignore_errors=True)
        os._exit(1)


def main() -> None:
    channel = Channel()
    request = channel.receive(PRELOADED)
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
