"""QGIS with Processing and this plugin but no window, for the demo, tests and benchmarks."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from qgis.core import QgsApplication, QgsProcessingContext, QgsProcessingFeedback, QgsProject


def start(profile: Path) -> tuple[QgsApplication, Any]:
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    os.environ["QGIS_CUSTOM_CONFIG_PATH"] = str(profile)
    application = QgsApplication([], True)
    application.initQgis()

    import hyperflora
    from processing.core.Processing import Processing

    Processing.initialize()
    plugin = hyperflora.classFactory(None)
    plugin.initProcessing()
    return application, plugin


def run_and_load(
    name: str, feedback: QgsProcessingFeedback | None = None, **parameters: Any
) -> dict[str, Any]:
    """As the toolbox does with "Open output file after running algorithm" ticked."""
    import processing
    from processing.gui.Postprocessing import handleAlgorithmResults
    from qgis.core import QgsProcessingOutputLayerDefinition

    algorithm = QgsApplication.processingRegistry().algorithmById(name)
    for definition in algorithm.destinationParameterDefinitions():
        key = definition.name()
        if key in parameters and definition.type() in ("rasterDestination", "vectorDestination"):
            parameters[key] = QgsProcessingOutputLayerDefinition(
                parameters[key], QgsProject.instance()
            )
    context, feedback = QgsProcessingContext(), feedback or QgsProcessingFeedback()
    context.setProject(QgsProject.instance())

    def load(
        algorithm: Any, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> None:
        handleAlgorithmResults(algorithm, context, feedback)

    return processing.run(name, parameters, onFinish=load, feedback=feedback, context=context)
