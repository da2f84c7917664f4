"""Answers one request after another until QGIS closes the pipe.

Requests and replies are those of `worker.py`, with a question in place of the operation.
An empty request says that the answer in work is no longer wanted.
"""

from __future__ import annotations

import importlib
import inspect
import os
import sys

from ..errors import UserError, explaining_file_errors
from ..feedback import Feedback
from ..worker import Channel

QUESTIONS = {
    "describe": ".images",
    "spectra_at": ".curves",
    "views_of": ".curves",
    "save_curves": ".curves",
    "library_matches": ".library",
    "grow_region": ".wand",
    "count_labels": ".classes",
    "check_labels": ".classes",
    "class_spectra": ".classes",
    "preview": ".preview",
    "weight_surfaces": ".weights",
    "members_at": ".weights",
}
PRELOADED = {
    "pixels": (
        ".interactive.curves",
        ".interactive.wand",
        ".spectra.smoothing",
        ".spectra.normalising",
    ),
    "labels": (".interactive.preview", "sklearn.ensemble", ".models.forest_kernel"),
}


class _Outdated(Exception):
    pass


def main(role: str) -> None:
    # One spectrum of an uncompressed GeoTIFF then reads without a whole block of every band.
    os.environ.setdefault("GTIFF_VIRTUAL_MEM_IO", "YES")
    channel = Channel()

    def stop_if_outdated(kind: str, value: object) -> None:
        if channel.has_news():
            raise _Outdated

    while True:
        request = channel.receive(PRELOADED[role])
        if not request:
            continue
        name, arguments = request["operation"], request["arguments"]
        answer = getattr(importlib.import_module(QUESTIONS[name], __package__), name)
        if "feedback" in inspect.signature(answer).parameters:
            arguments["feedback"] = Feedback(stop_if_outdated)
        try:
            with explaining_file_errors():
                channel.send("result", answer(**arguments))
        except UserError as error:
            channel.send("error", str(error))
        except _Outdated:
            channel.send("outdated", None)


if __name__ == "__main__":
    main(sys.argv[1])
