"""Saving what the spectra dock shows: as a table, a picture or a library."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path

from qgis.core import QgsProject

from ...hyperflora_core.errors import UserError
from ...plugin.assistant import Assistant
from ..layers import file_of
from ..plot import Plot
from ..widgets import Note, action, ask_destination
from .curves import Curve

KINDS = {
    "csv": "Table (CSV)",
    "png": "Picture (PNG)",
    "svg": "Drawing (SVG)",
    "gpkg": "Spectral library (GeoPackage)",
}


class Export:
    def __init__(
        self,
        plot: Plot,
        pixels: Assistant,
        status: Note,
        curves: Callable[[], list[Curve]],
        library: Callable[[], str | None],
    ) -> None:
        self._plot, self._pixels, self._status = plot, pixels, status
        self._curves, self._library = curves, library
        self.commands = {
            kind: action(plot, f"{title}…", partial(self._save, kind))
            for kind, title in KINDS.items()
        }

    def _save(self, kind: str) -> None:
        with self._status.reporting():
            if not self._curves():
                raise UserError("There is nothing to export. Pin a spectrum first.")
            path = ask_destination(self._plot, "spectra", kind, KINDS[kind])
            if path is None:
                return
            if kind in ("png", "svg"):
                self._plot.save(path)
                self._done(str(path))
                return
            in_use = [str(file_of(x)) for x in QgsProject.instance().mapLayers().values()]
            inputs = [*in_use, self._library() or ""]
            arguments = {"curves": self._curves(), "path": str(path), "inputs": inputs}
            self._pixels.ask("save_curves", arguments, self._done, self._status.warn)

    def _done(self, path: str) -> None:
        self._status.say(f"Saved {Path(path).name}.")
