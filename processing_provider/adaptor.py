"""The one adaptor from an operation's declaration to a Processing algorithm."""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import Any, ClassVar

from qgis.core import (
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingUtils,
)

from ..hyperflora_core.errors import UserError
from ..hyperflora_core.io import envi
from ..hyperflora_core.operations import Operation
from ..hyperflora_core.parameters import (
    Choice,
    Choices,
    FeaturesOrRasters,
    ModelOutput,
    Output,
    Parameter,
    Raster,
    Rasters,
)
from ..plugin.engine import Engine
from .algorithm import Algorithm
from .arguments import argument_for, exactly_one_kind
from .definitions import definitions_for, output_for
from .styling import Styler


class OperationAlgorithm(Algorithm):
    # The last models trained, by the operation that applies them. Its dialog starts with them,
    # since a temporary model file is hard to find.
    _last_training: ClassVar[dict[str, dict[str, Any]]] = {}

    def __init__(self, operation: type[Operation], engine: Engine) -> None:
        super().__init__(engine, operation.name, operation.title, operation.group, operation.help())
        self.operation = operation
        self._arguments: dict[str, Any] = {}

    def createInstance(self) -> OperationAlgorithm:
        return OperationAlgorithm(self.operation, self.engine)

    def initAlgorithm(self, configuration: dict[str, Any] | None = None) -> None:
        remembered = self._last_training.get(self.operation.name, {})
        for definition in definitions_for(self.operation):
            if definition.name() in remembered:
                definition.setGuiDefaultValueOverride(remembered[definition.name()])
            self.addParameter(definition)
        for result in self.operation.results:
            self.addOutput(output_for(result))

    def _fields(self, kind: type) -> list[Any]:
        return [item for item in self.operation.parameters().values() if isinstance(item, kind)]

    def preprocessParameters(self, parameters: dict[str, Any]) -> dict[str, Any]:
        """As on the command line, a choice may be given by name and an ENVI file by its header."""
        parameters = dict(parameters)
        for definition in self.parameterDefinitions():
            if definition.type() in ("raster", "multilayer") and definition.name() in parameters:
                parameters[definition.name()] = _without_headers(parameters[definition.name()])
        for choice in self._fields(Choice):
            value = parameters.get(choice.name.upper())
            if isinstance(value, str) and value in choice.options:
                parameters[choice.name.upper()] = list(choice.options).index(value)
        for choices in self._fields(Choices):
            values, names = parameters.get(choices.name.upper()), list(choices.options)
            values = values.split(",") if isinstance(values, str) else values
            if isinstance(values, list) and values and all(value in names for value in values):
                parameters[choices.name.upper()] = list(map(names.index, values))
        return parameters

    def checkParameterValues(
        self, parameters: dict[str, Any], context: QgsProcessingContext
    ) -> tuple[bool, str]:
        for labels in self._fields(FeaturesOrRasters):
            if not exactly_one_kind(labels, parameters):
                return False, f"Fill in one of '{labels.label}' and '{labels.raster_label}'."
        parameters = self.preprocessParameters(parameters)
        for raster in self._fields(Raster):
            path = parameters.get(raster.name.upper())
            # QGIS would only say that the value is incorrect.
            if isinstance(path, str) and Path(path).is_file():
                try:
                    envi.describe(envi.binary_of(Path(path)))
                except UserError as error:
                    return False, str(error)
        return super().checkParameterValues(parameters, context)

    def prepareAlgorithm(
        self,
        parameters: dict[str, Any],
        context: QgsProcessingContext,
        feedback: QgsProcessingFeedback,
    ) -> bool:
        # Here, on the main thread, layers and their styles are safe to read.
        parameters = self.preprocessParameters(parameters)
        self._arguments = {
            item.name: argument_for(item, self, parameters, context)
            for item in self._fields(Parameter)
        }
        return True

    def work(
        self,
        parameters: dict[str, Any],
        context: QgsProcessingContext,
        feedback: QgsProcessingFeedback,
    ) -> dict[str, Any]:
        outputs = self.engine.run(self.operation.name, self._arguments, feedback)
        if self._fields(ModelOutput) and "model" in outputs:
            self._remember(outputs["model"])
        files = outputs.pop("files", {})
        for output in self._fields(Output):
            if asked := self._arguments[output.name]:
                _load_styled(output, asked, files.get(output.name, [outputs[output.name]]), context)
        declared = {definition.name() for definition in self.outputDefinitions()}
        return {name.upper(): value for name, value in outputs.items() if name.upper() in declared}

    def _remember(self, model: str) -> None:
        fields = (self._arguments[field.name] for field in self._fields(Rasters))
        if images := [source["path"] for source in next(fields, None) or ()]:
            for name in ("classify", "assess-robustness"):
                self._last_training[name] = {"MODEL": model, "INPUT": images}
        else:
            self._last_training["classify-samples"] = {"MODEL": model}


def _without_headers(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_without_headers, value))
    if isinstance(value, str) and value.lower().endswith(".hdr"):
        with contextlib.suppress(UserError):
            return str(envi.binary_of(Path(value)))
    return value


def _load_styled(
    output: Output, asked: str, written: list[str], context: QgsProcessingContext
) -> None:
    """If QGIS is to load `asked`, have it load the files that were written for it, styled."""
    to_load = context.layersToLoadOnCompletion()
    planned = to_load.pop(asked, None)
    if planned is None:
        return
    for path in written:
        details = QgsProcessingContext.LayerDetails(planned)
        if len(written) > 1:
            image = Path(path).stem.removeprefix(f"{Path(asked).stem}_")
            details.name, details.forceName = f"{planned.name}: {image}", True
        details.layerSortKey = int(output.name == "output")  # the main result goes on top
        if output.style:
            details.setPostProcessor(Styler(output.style))
        # A GeoPackage may hold other layers beside ours.
        shared = path.lower().endswith(".gpkg") and not path.startswith(
            QgsProcessingUtils.tempFolder()
        )
        to_load[f"{path}|layername={Path(path).stem}" if shared else path] = details
    context.setLayersToLoadOnCompletion(to_load)
