from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.core import (
    Qgis,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingOutputString,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterFile,
)

from ..plugin import installer
from ..plugin.child import EngineError
from ..plugin.engine import Engine
from .algorithm import Algorithm

HELP = (
    "Installs or repairs the engine, in which HyperFlora does its computing. Press Run.",
    "It goes into a folder of its own in your QGIS profile, and needs internet access and about "
    "1.5 GB of disk. QGIS's own Python is not changed.",
    "The neural networks also need deep learning (PyTorch), which takes 1 to 6 GB more. It can be "
    "added at any time.",
)


class InstallEngine(Algorithm):
    def __init__(self, engine: Engine) -> None:
        super().__init__(engine, "install-engine", "Install the engine", "start", HELP)

    def createInstance(self) -> InstallEngine:
        return InstallEngine(self.engine)

    def flags(self) -> Qgis.ProcessingAlgorithmFlags:
        hidden = Qgis.ProcessingAlgorithmFlag.HideFromModeler
        return (super().flags() | hidden) & ~Qgis.ProcessingAlgorithmFlag.SupportsBatch

    def initAlgorithm(self, configuration: dict[str, Any] | None = None) -> None:
        label, wanted = "With deep learning (PyTorch)", installer.has_deep_learning()
        self.addParameter(QgsProcessingParameterBoolean("DEEP_LEARNING", label, wanted))
        python = QgsProcessingParameterFile(
            "PYTHON", "Use this Python instead", optional=True, fileFilter="All files (*)"
        )
        python.setHelp("An interpreter that already has the engine's libraries. It is not changed.")
        python.setFlags(python.flags() | Qgis.ProcessingParameterFlag.Advanced)
        self.addParameter(python)
        self.addOutput(QgsProcessingOutputString("ENGINE", "The engine's Python"))

    def work(
        self,
        parameters: dict[str, Any],
        context: QgsProcessingContext,
        feedback: QgsProcessingFeedback,
    ) -> dict[str, Any]:
        if self.engine.busy:
            raise EngineError("A HyperFlora job is running. Install when it has finished.")
        self.engine.drop_spare()
        named = self.parameterAsFile(parameters, "PYTHON", context)
        deep_learning = self.parameterAsBoolean(parameters, "DEEP_LEARNING", context)
        python = (
            installer.adopt(Path(named).absolute(), feedback)
            if named
            else installer.install(feedback, deep_learning)
        )
        feedback.pushInfo("The engine is ready.")
        return {"ENGINE": str(python)}
