"""Dialog fields and outputs from an operation's parameters and results."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from qgis import core
from qgis.core import Qgis, QgsProcessingOutputDefinition, QgsProcessingParameterDefinition

from ..hyperflora_core import parameters as p
from ..hyperflora_core.operations import Operation

Kind = Qgis.ProcessingSourceType
ENSEMBLE_FILTER = f"HyperFlora ensembles (*.{p.EnsembleFile.extension})"
MODEL_FILTER = f"HyperFlora models (*.{p.ModelFile.extension})"
SELECTION_FILTER = f"HyperFlora selections (*.{p.SelectionFile.extension})"


class _VirtualDestination(core.QgsProcessingParameterRasterDestination):
    def clone(self) -> _VirtualDestination:
        copy = _VirtualDestination(self.name(), self.description())
        copy.fromVariantMap(self.toVariantMap())
        return copy

    def defaultFileExtension(self) -> str:
        return "vrt"

    def supportedOutputRasterLayerExtensions(self) -> list[str]:
        return ["vrt"]

    def createFileFilter(self) -> str:
        return "Virtual rasters (*.vrt)"


# The QGIS class and its fixed options, for each parameter that needs nothing more.
FIELDS: dict[type, tuple[type, dict[str, Any]]] = {
    p.Raster: (core.QgsProcessingParameterRasterLayer, {}),
    p.Rasters: (core.QgsProcessingParameterMultipleLayers, {"layerType": Kind.Raster}),
    p.Polygons: (core.QgsProcessingParameterFeatureSource, {"types": [Kind.VectorPolygon]}),
    p.Table: (core.QgsProcessingParameterFeatureSource, {"types": [Kind.Vector]}),
    p.FeaturesOrRasters: (
        core.QgsProcessingParameterFeatureSource,
        {"types": [Kind.VectorAnyGeometry]},
    ),
    p.TablesOrRasters: (core.QgsProcessingParameterFeatureSource, {"types": [Kind.Vector]}),
    p.SelectionFile: (
        core.QgsProcessingParameterFile,
        {"fileFilter": f"{SELECTION_FILTER};;All files (*)"},
    ),
    p.SelectionOutput: (
        core.QgsProcessingParameterFileDestination,
        {"fileFilter": SELECTION_FILTER},
    ),
    p.TableOutput: (core.QgsProcessingParameterVectorDestination, {"type": Kind.Vector}),
    p.Choices: (core.QgsProcessingParameterEnum, {"allowMultiple": True}),
    p.ModelFile: (
        core.QgsProcessingParameterFile,
        {"fileFilter": f"{MODEL_FILTER};;All files (*)"},
    ),
    p.File: (core.QgsProcessingParameterFile, {"fileFilter": "All files (*)"}),
    p.Folder: (
        core.QgsProcessingParameterFile,
        {"behavior": Qgis.ProcessingFileParameterBehavior.Folder},
    ),
    p.Files: (core.QgsProcessingParameterMultipleLayers, {"layerType": Kind.File}),
    p.Extent: (core.QgsProcessingParameterExtent, {}),
    p.Ranges: (core.QgsProcessingParameterString, {}),
    p.Text: (core.QgsProcessingParameterString, {}),
    p.Names: (core.QgsProcessingParameterString, {}),
    p.Formulas: (core.QgsProcessingParameterString, {}),
    p.Crs: (core.QgsProcessingParameterCrs, {}),
    p.Column: (core.QgsProcessingParameterField, {}),
    p.Pairs: (core.QgsProcessingParameterMatrix, {"numberRows": 1}),
    p.Flag: (core.QgsProcessingParameterBoolean, {}),
    p.Choice: (core.QgsProcessingParameterEnum, {}),
    p.Number: (
        core.QgsProcessingParameterNumber,
        {"type": Qgis.ProcessingNumberParameterType.Double},
    ),
    p.Integer: (core.QgsProcessingParameterNumber, {}),
    p.RasterOutput: (core.QgsProcessingParameterRasterDestination, {}),
    p.VectorOutput: (core.QgsProcessingParameterVectorDestination, {}),
    p.VirtualOutput: (_VirtualDestination, {}),
    p.LibraryOutput: (core.QgsProcessingParameterVectorDestination, {"type": Kind.Vector}),
    p.FolderOutput: (core.QgsProcessingParameterFolderDestination, {}),
    p.ReportOutput: (
        core.QgsProcessingParameterFileDestination,
        {"fileFilter": "HTML files (*.html)"},
    ),
    p.EnsembleFile: (
        core.QgsProcessingParameterFile,
        {"fileFilter": f"{ENSEMBLE_FILTER};;All files (*)"},
    ),
    p.EnsembleOutput: (core.QgsProcessingParameterFileDestination, {"fileFilter": ENSEMBLE_FILTER}),
    p.ModelOutput: (core.QgsProcessingParameterFileDestination, {"fileFilter": MODEL_FILTER}),
}
OUTPUTS: dict[type, type] = {
    int: core.QgsProcessingOutputNumber,
    float: core.QgsProcessingOutputNumber,
    str: core.QgsProcessingOutputString,
    bool: core.QgsProcessingOutputBoolean,
    list: core.QgsProcessingOutputVariant,
    p.Rasters: core.QgsProcessingOutputMultipleLayers,
}


def raster_field(parameter: p.FeaturesOrRasters) -> str:
    return f"{parameter.name.upper()}_RASTER"


def definitions_for(operation: type[Operation]) -> Iterator[QgsProcessingParameterDefinition]:
    waiting: list[QgsProcessingParameterDefinition] = []
    for parameter in operation.parameters().values():
        # The raster alternative follows the fields that belong to the vector layer.
        while waiting and not isinstance(parameter, p.Column):
            yield waiting.pop()
        kind, options = FIELDS[type(parameter)]
        yield _define(kind, parameter.name.upper(), parameter.label, parameter, options)
        if isinstance(parameter, p.FeaturesOrRasters):
            kind, options = FIELDS[p.Rasters]
            waiting.append(
                _define(kind, raster_field(parameter), parameter.raster_label, parameter, options)
            )
    yield from waiting


def _define(
    kind: type, name: str, label: str, parameter: p.Parameter[Any], fixed: dict[str, Any]
) -> QgsProcessingParameterDefinition:
    empty_default = parameter.default in (None, [], {})
    options = {
        "optional": (empty_default and not parameter.required)
        or isinstance(parameter, p.FeaturesOrRasters),
        "defaultValue": None if empty_default else parameter.default,
        **fixed,
    }
    if isinstance(parameter, p.Choice):
        options.update(options=list(parameter.options.values()), defaultValue=0)
    elif isinstance(parameter, p.Choices):
        ticked = [list(parameter.options).index(name) for name in parameter.default]
        options.update(options=list(parameter.options.values()), defaultValue=ticked)
    elif isinstance(parameter, p.Numeric):
        options.update(minValue=parameter.limits[0], maxValue=parameter.limits[1])
    elif isinstance(parameter, p.Column):
        options.update(parentLayerParameterName=parameter.of.upper())
    elif isinstance(parameter, p.Pairs):
        options.update(headers=list(parameter.headers))
    elif isinstance(parameter, p.Output):
        options.update(createByDefault=parameter.suggested)
    definition = kind(name, label, **options)
    definition.setHelp(parameter.help)
    if isinstance(parameter, p.Number):
        definition.setMetadata({"widget_wrapper": {"decimals": parameter.decimals}})
    if parameter.advanced:
        definition.setFlags(definition.flags() | Qgis.ProcessingParameterFlag.Advanced)
    return definition


def output_for(result: p.Result) -> QgsProcessingOutputDefinition:
    return OUTPUTS[result.kind](result.name.upper(), result.label)
