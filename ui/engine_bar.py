"""Offers the one-button install in the message bar, and starts the spare engine."""

from __future__ import annotations

from html import escape
from typing import Any

from qgis import utils
from qgis.core import (
    Qgis,
    QgsApplication,
    QgsProcessingAlgRunnerTask,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsTask,
)
from qgis.gui import QgsMessageBarItem
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QObject, QTimer, pyqtSlot
from qgis.PyQt.QtWidgets import QProgressBar, QPushButton, QWidget

from ..plugin.engine import Engine
from ..plugin.environment import engine_python

SPARE_DELAY_MS = 4000  # lets QGIS finish starting first


class _Feedback(QgsProcessingFeedback):
    error = ""

    def reportError(self, error: str, fatalError: bool = False) -> None:
        self.error = self.error or error
        super().reportError(error, fatalError)


class EngineBar(QObject):
    def __init__(self, engine: Engine) -> None:
        super().__init__()
        self._bar, self._engine = utils.iface.messageBar(), engine
        self._item: QgsMessageBarItem | None = None
        self._task: QgsProcessingAlgRunnerTask | None = None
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
        if self._task is None:
            self._parameters = {"DEEP_LEARNING": True}
            self._offer("Neural networks need PyTorch (internet access, 1 to 6 GB of disk).")

    @pyqtSlot()
    def install(self) -> None:
        algorithm = QgsApplication.processingRegistry().algorithmById("hyperflora:installengine")
        self._context, self._feedback = QgsProcessingContext(), _Feedback()
        flags = QgsTask.Flag.CanCancel | QgsTask.Flag.Silent  # the bar tells the outcome
        self._task = QgsProcessingAlgRunnerTask(
            algorithm, self._parameters, self._context, self._feedback, flags
        )
        self._progress, cancel = QProgressBar(), QPushButton("Cancel")
        self._progress.setMaximumWidth(240)
        cancel.clicked.connect(self._task.cancel)
        self._task.progressChanged.connect(self._advance)
        self._task.executed.connect(self._finish)
        text = "Installing the engine. You can keep working."
        self._show(text, Qgis.MessageLevel.Info, self._progress, cancel)
        QgsApplication.taskManager().addTask(self._task)

    @pyqtSlot(float)
    def _advance(self, percent: float) -> None:
        if not sip.isdeleted(self._progress):
            self._progress.setValue(int(percent))

    def _finish(self, succeeded: bool, results: dict[str, Any]) -> None:
        self._task = None
        if succeeded:
            text = (
                "The engine is ready. The tools are under Raster > HyperFlora and in the toolbox."
            )
            self._show(text, Qgis.MessageLevel.Success)
            self._engine.keep_spare()
        elif self._feedback.isCanceled():
            self._offer("The installation was cancelled.")
        else:
            self._offer(self._feedback.error, Qgis.MessageLevel.Warning)

    def remove(self) -> None:
        self._timer.stop()
        if self._task is not None:
            self._task.executed.disconnect(self._finish)
            self._task.cancel()
            self._task.waitForFinished(5000)
        self._hide()
