"""What all of our algorithms have in common."""

from __future__ import annotations

from collections.abc import Sequence
from html import escape
from typing import Any

from qgis.core import (
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
)
from qgis.PyQt.QtGui import QIcon

from ..hyperflora_core.errors import TORCH_MISSING
from ..hyperflora_core.operations import GROUPS
from ..plugin.child import Cancelled, EngineError
from ..plugin.engine import Engine
from ..plugin.environment import ICON


class Algorithm(QgsProcessingAlgorithm):
    def __init__(
        self, engine: Engine, name: str, title: str, group: str, help: Sequence[str]
    ) -> None:
        super().__init__()
        self.engine = engine
        self._name, self._title, self._group, self._help = name, title, group, help

    def name(self) -> str:
        return self._name.replace("-", "")

    def displayName(self) -> str:
        return self._title

    def groupId(self) -> str:
        return self._group

    def group(self) -> str:
        return GROUPS[self._group]

    def icon(self) -> QIcon:
        return QIcon(str(ICON))

    def svgIconPath(self) -> str:
        return str(ICON)

    def shortDescription(self) -> str:
        return self._help[0].partition(". ")[0].rstrip(".") + "."

    def shortHelpString(self) -> str:
        return "\n".join(escape(paragraph, quote=False) for paragraph in self._help)

    def processAlgorithm(
        self,
        parameters: dict[str, Any],
        context: QgsProcessingContext,
        feedback: QgsProcessingFeedback,
    ) -> dict[str, Any]:
        try:
            return self.work(parameters, context, feedback or QgsProcessingFeedback())
        except Cancelled:
            failure = "Cancelled. No output was written."
        except EngineError as error:
            failure = str(error)
        if failure == TORCH_MISSING:
            self.provider().deep_learning_needed.emit()
        # Raised out here, or QGIS would show the chain of exceptions as a traceback.
        raise QgsProcessingException(failure)

    def work(
        self,
        parameters: dict[str, Any],
        context: QgsProcessingContext,
        feedback: QgsProcessingFeedback,
    ) -> dict[str, Any]:
        raise NotImplementedError
