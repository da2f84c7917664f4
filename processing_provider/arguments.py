"""From what was entered in a dialog to the plain values that the engine takes."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.core import (
    QgsMapLayer,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProperty,
    QgsVariantUtils,
)

from ..hyperflora_core import parameters as p
from .definitions import raster_field
from .sources import crs_text, raster_source, vector_source

# The method of QgsProcessingAlgorithm that reads each plain kind of parameter.
READERS = (
    (p.Flag, "parameterAsBoolean"),
    (p.Numeric, "parameterAsDouble"),
    (p.File, "parameterAsFile"),
    (p.Files, "parameterAsFileList"),
    ((p.RasterOutput, p.VectorOutput), "parameterAsOutputLayer"),
    (p.Output, "parameterAsFileOutput"),
    (p.Parameter, "parameterAsString"),
)


def _is_blank(value: Any) -> bool:
    return (isinstance(value, (str, list)) and not value) or QgsVariantUtils.isNull(value)


def argument_for(
    parameter: p.Parameter[Any],
    algorithm: QgsProcessingAlgorithm,
    values: dict[str, Any],
    context: QgsProcessingContext,
) -> Any:
    name = parameter.name.upper()
    if isinstance(parameter, p.FeaturesOrRasters):
        return _features_or_rasters(parameter, algorithm, values, context)
    value = values.get(name)
    if isinstance(value, QgsProperty) and isinstance(parameter, p.Numeric):
        value = value.value(context.expressionContext())[0]
    if _is_blank(value):
        return None
    where = values, name, context
    if isinstance(parameter, (p.Raster, p.Rasters)):
        rasters = _rasters(algorithm, *where)
        return rasters if parameter.many else rasters[0]
    if isinstance(parameter, (p.Polygons, p.Table)):
        return vector_source(algorithm, *where, as_table=isinstance(parameter, p.Table))
    if isinstance(parameter, p.File):
        # Scripts and models may hand a reference scan over as a layer.
        is_id = isinstance(value, str) and not Path(value).exists()
        layer = context.getMapLayer(value) if is_id else value
        if isinstance(layer, QgsMapLayer):
            return raster_source(layer)
    if isinstance(parameter, p.Choice):
        return list(parameter.options)[algorithm.parameterAsEnum(*where)]
    if isinstance(parameter, p.Choices):
        return [list(parameter.options)[index] for index in algorithm.parameterAsEnums(*where)]
    if isinstance(parameter, p.Crs):
        return crs_text(algorithm.parameterAsCrs(*where))
    if isinstance(parameter, (p.Names, p.Ranges)) and isinstance(value, list):
        return value
    if isinstance(parameter, p.Extent):
        box, crs = algorithm.parameterAsExtent(*where), algorithm.parameterAsExtentCrs(*where)
        edges = box.xMinimum(), box.xMaximum(), box.yMinimum(), box.yMaximum()
        return f"{','.join(map(str, edges))} [{crs_text(crs) or ''}]"
    if isinstance(parameter, p.Pairs):
        cells = [
            "" if _is_blank(cell) else str(cell) for cell in algorithm.parameterAsMatrix(*where)
        ]
        return {key: item for key, item in zip(cells[::2], [*cells[1::2], ""]) if key or item}
    reader = next(method for kind, method in READERS if isinstance(parameter, kind))
    return getattr(algorithm, reader)(*where)


def _rasters(
    algorithm: QgsProcessingAlgorithm,
    values: dict[str, Any],
    name: str,
    context: QgsProcessingContext,
) -> list[dict[str, Any]]:
    layers = algorithm.parameterAsLayerList(values, name, context)
    if len(layers) < (len(values[name]) if isinstance(values[name], list) else 1):
        raise QgsProcessingException(algorithm.invalidRasterError(values, name))
    return [raster_source(layer) for layer in layers]


def exactly_one_kind(parameter: p.FeaturesOrRasters, values: dict[str, Any]) -> bool:
    features, rasters = values.get(parameter.name.upper()), values.get(raster_field(parameter))
    return _is_blank(features) != _is_blank(rasters)


def _features_or_rasters(
    parameter: p.FeaturesOrRasters,
    algorithm: QgsProcessingAlgorithm,
    values: dict[str, Any],
    context: QgsProcessingContext,
) -> list[dict[str, Any]]:
    features, rasters = parameter.name.upper(), raster_field(parameter)
    if not _is_blank(values.get(rasters)):
        return _rasters(algorithm, values, rasters, context)
    as_table = isinstance(parameter, p.TablesOrRasters)
    return [vector_source(algorithm, values, features, context, as_table)]
