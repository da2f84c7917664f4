"""A toolbox algorithm run in the background."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from qgis.core import (
    QgsApplication,
    QgsProcessingAlgRunnerTask,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProject,
    QgsTask,
)
from qgis.PyQt.QtCore import QObject, pyqtSignal


class _Log(QgsProcessingFeedback):
    def __init__(self) -> None:
        super().__init__()
        self.errors: list[str] = []
        self.warnings: list[str] = []

    def reportError(self, error: str, fatalError: bool = False) -> None:
        self.errors.append(error)
        super().reportError(error, fatalError)

    def pushWarning(self, warning: str) -> None:
        self.warnings.append(warning)
        super().pushWarning(warning)


class Job(QObject):
    """One algorithm at a time. QGIS's status bar shows its progress and can cancel it."""

    progressed = pyqtSignal(float)

    def __init__(self, failed: Callable[[str], None]) -> None:
        super().__init__()
        self._failed = failed
        self._task: QgsProcessingAlgRunnerTask | None = None

    @property
    def running(self) -> bool:
        return self._task is not None

    def run(
        self, name: str, parameters: dict[str, Any], done: Callable[[dict[str, Any]], None]
    ) -> None:
        algorithm = QgsApplication.processingRegistry().algorithmById(f"hyperflora:{name}")
        self._done, self._context, self.log = done, QgsProcessingContext(), _Log()
        self._context.setProject(QgsProject.instance())
        flags = QgsTask.Flag.CanCancel | QgsTask.Flag.Silent
        self._task = QgsProcessingAlgRunnerTask(
            algorithm, parameters, self._context, self.log, flags
        )
        self._task.progressChanged.connect(self.progressed)
        self._task.executed.connect(self._finish)
        QgsApplication.taskManager().addTask(self._task)

    def _finish(self, succeeded: bool, results: dict[str, Any]) -> None:
        self._task = None
        if succeeded:
            self._done(results)
        else:
            self._failed(next(iter(self.log.errors), "Cancelled. No output was written."))

    def cancel(self) -> None:
        """Neither callback is called."""
        task, self._task = self._task, None
        if task is not None:
            task.executed.disconnect(self._finish)
            task.cancel()
            task.waitForFinished(5000)
