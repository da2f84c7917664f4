"""One click from the labels to a validated model, a report and a map of the whole image."""

from __future__ import annotations

import contextlib
from html import escape
from pathlib import Path
from typing import Any

from qgis import processing, utils
from qgis.core import Qgis, QgsProject, QgsRasterLayer
from qgis.PyQt.QtCore import QUrl
from qgis.PyQt.QtGui import QDesktopServices
from qgis.PyQt.QtWidgets import QHBoxLayout, QProgressBar, QPushButton, QToolButton, QWidget

from ...processing_provider.styling import style_classes
from ..job import Job
from ..layers import add_above, file_of
from ..widgets import Note, action, button, free_name
from .session import Session


class FullJob(QWidget):
    """Each run writes to a new folder, so that no earlier result is lost."""

    def __init__(self, session: Session, status: Note) -> None:
        super().__init__()
        self._session, self._status = session, status
        self.job = Job(self._fail)
        tip = "Trains and validates with the default settings, then maps the whole image."
        self.start = action(self, "Train and map", self._train, "mActionStart", tip)
        self._start_button = button(self.start)
        self._start_button.addAction(action(self, "Train with other settings…", self._open_dialog))
        self._start_button.setPopupMode(QToolButton.ToolButtonPopupMode.MenuButtonPopup)
        self._progress = QProgressBar()
        self._cancel = button(action(self, "Cancel", self.cancel))
        self.job.progressed.connect(self._advance)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self._start_button)
        layout.addWidget(self._progress, 99)
        layout.addWidget(self._cancel)
        layout.addStretch(1)
        session.changed.connect(self._follow)
        self._follow()

    def _follow(self) -> None:
        self.start.setEnabled(self._session.ready and not self.job.running)
        self._progress.setVisible(self.job.running)
        self._cancel.setVisible(self.job.running)

    def _advance(self, percent: float) -> None:
        self._progress.setValue(int(percent))

    def cancel(self) -> None:
        if self.job.running:
            self.job.cancel()
            self._fail("Cancelled.")

    def _fail(self, message: str) -> None:
        self._status.warn(message)
        with contextlib.suppress(OSError):  # it stays if it holds a model
            self._folder.rmdir()
        self._follow()

    def _inputs(self) -> dict[str, Any]:
        labels = self._session.store.layer.id() if self._session.store else None
        return {
            "INPUT": [i.id() for i in self._session.images()],
            "LABELS": labels,
            "FIELD": "class",
        }

    def _open_dialog(self) -> None:
        processing.execAlgorithmDialog("hyperflora:trainclassifier", self._inputs())

    def _train(self) -> None:
        if self._session.store is None:
            return
        labels, inputs = file_of(self._session.store.layer), self._inputs()
        self._folder = free_name(f"{labels.stem}_map", "", labels)
        self._images = inputs["INPUT"]
        outputs = {"MODEL": self._folder / "model.hfmodel", "REPORT": self._folder / "report.html"}
        self.job.run(
            "trainclassifier", {**inputs, **{k: str(p) for k, p in outputs.items()}}, self._map
        )
        self._status.say("Training and validating. You can keep labelling.")
        self._follow()

    def _map(self, training: dict[str, Any]) -> None:
        self._training, self._warnings = training, self.job.log.warnings
        output = str(self._folder / "species.tif")
        parameters = {"INPUT": self._images[:1], "MODEL": training["MODEL"], "OUTPUT": output}
        self.job.run("classify", parameters, self._load)
        self._status.say("Mapping the whole image…")

    def _load(self, results: dict[str, Any]) -> None:
        layer = QgsRasterLayer(results["OUTPUT"], self._folder.name)
        style_classes(layer)
        add_above(layer, QgsProject.instance().mapLayer(self._images[0]))
        accuracy, report = self._training["OVERALL_ACCURACY"], Path(self._training["REPORT"])
        text = f"Held-out accuracy: {'not measured' if accuracy is None else f'{accuracy:.1%}'}."
        warnings = [*self._warnings, *self.job.log.warnings]
        self._status.say(f"{text} The model, report and map are in {self._folder.name}.")
        bar = utils.iface.messageBar()
        message = bar.createMessage("HyperFlora", escape(" ".join([text, *warnings])))
        opener = QPushButton("Open the report")
        opener.clicked.connect(lambda: QDesktopServices.openUrl(QUrl.fromLocalFile(str(report))))
        message.layout().addWidget(opener)
        bar.pushWidget(
            message, Qgis.MessageLevel.Warning if warnings else Qgis.MessageLevel.Success, 0
        )
        self._follow()
