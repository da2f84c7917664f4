"""Offers the one-button install in the message bar, and starts the spare engine."""

from __future__ import annotations

from html import escape
from typing import Any

from qgis import utils
from qgis.core import Qgis, QgsApplication
from qgis.gui import QgsMessageBarItem
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QObject, QTimer, pyqtSlot
from qgis.PyQt.QtWidgets import QProgressBar, QPushButton, QWidget

from ..plugin.engine import Engine
from ..plugin.environment import engine_python
from .job import Job

SPARE_DELAY_MS = 4000  # lets QGIS finish starting first


class EngineBar(QObject):
    def __init__(self, engine: Engine) -> None:
        super().__init__()
        self._bar, self._engine = utils.iface.messageBar(), engine
        self._item: QgsMessageBarItem | None = None
        self._job = Job(self._fail)
        self._job.progressed.connect(self._advance)
        self._timer = QTimer(self)
        self._timer.setSingleShot(True)
        self._timer.timeout.connect(engine.keep_spare)
        self._timer.start(SPARE_DELAY_MS)
        self._parameters: dict[str, Any] = {}
        provider = QgsApplication.processingRegistry().providerById("hyperflora")
        provider.deep_learning_needed.connect(self._offer_deep_learning)
        if engine_python() is None:
            self._offer("The engine needs to be installed once (internet access, 1.5 GB of disk).")

    def _show(self, text: str, level: Qgis.MessageLevel, *widgets: QWidget) -> None:
        self._hide()
        self._item = self._bar.createMessage("HyperFlora", escape(text))
        for widget in widgets:
            self._item.layout().addWidget(widget)
        self._bar.pushWidget(self._item, level, 0)

    def _hide(self) -> None:
        if self._item is not None and not sip.isdeleted(self._item):
            self._bar.popWidget(self._item)
        self._item = None

    def _offer(self, text: str, level: Qgis.MessageLevel = Qgis.MessageLevel.Info) -> None:
        button = QPushButton("Install deep learning" if self._parameters else "Install the engine")
        button.clicked.connect(self.install)
        self._show(text, level, button)

    @pyqtSlot()
    def _offer_deep_learning(self) -> None:
        if not self._job.running:
            self._parameters = {"DEEP_LEARNING": True}
            self._offer("Neural networks need PyTorch (internet access, 1 to 6 GB of disk).")

    @pyqtSlot()
    def install(self) -> None:
        self._progress, cancel = QProgressBar(), QPushButton("Cancel")
        self._progress.setMaximumWidth(240)
        cancel.clicked.connect(self._cancel)
        text = "Installing the engine. You can keep working."
        self._show(text, Qgis.MessageLevel.Info, self._progress, cancel)
        self._job.run("installengine", self._parameters, self._finish)

    @pyqtSlot(float)
    def _advance(self, percent: float) -> None:
        if not sip.isdeleted(self._progress):
            self._progress.setValue(int(percent))

    @pyqtSlot()
    def _cancel(self) -> None:
        self._job.cancel()
        self._offer("The installation was cancelled.")

    def _fail(self, message: str) -> None:
        self._offer(message, Qgis.MessageLevel.Warning)

    def _finish(self, results: dict[str, Any]) -> None:
        text = "The engine is ready. The tools are under Raster > HyperFlora and in the toolbox."
        self._show(text, Qgis.MessageLevel.Success)
        self._engine.keep_spare()

    def remove(self) -> None:
        self._timer.stop()
        self._job.cancel()
        self._hide()
