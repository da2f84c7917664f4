"""Layers as the user sees them, in a form that the engine can open."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.core import (
    Qgis,
    QgsCategorizedSymbolRenderer,
    QgsCoordinateReferenceSystem,
    QgsFeatureRequest,
    QgsFeatureSource,
    QgsMapLayer,
    QgsPalettedRasterRenderer,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingUtils,
    QgsProviderRegistry,
    QgsRasterLayer,
    QgsVectorFileWriter,
    QgsVectorLayer,
)

from ..hyperflora_core.parameters import Table

BAD_BANDS = "hyperflora/bad_bands"  # a property of the layer, so the project keeps it


def crs_text(crs: QgsCoordinateReferenceSystem) -> str | None:
    return crs.toWkt(Qgis.CrsWktVariant.Preferred) if crs.isValid() else None


def location(layer: QgsMapLayer) -> dict[str, Any]:
    return QgsProviderRegistry.instance().decodeUri(layer.providerType(), layer.source())


def marked_bands(layer: QgsMapLayer) -> list[int]:
    """The bands that were marked as bad in the spectra dock, counted from 1."""
    return [int(band) for band in str(layer.customProperty(BAD_BANDS, "")).split()]


def raster_source(layer: QgsMapLayer) -> dict[str, Any]:
    where = location(layer)
    if (
        not isinstance(layer, QgsRasterLayer)
        or layer.providerType() != "gdal"
        or where.get("vsiPrefix")
    ):
        raise QgsProcessingException(
            f"{layer.name()} is not a raster file. Save it as a GeoTIFF first (Export > Save As)."
        )
    provider, renderer = layer.dataProvider(), layer.renderer()
    classes = renderer.classes() if isinstance(renderer, QgsPalettedRasterRenderer) else []
    return {
        "path": str(Path(where["path"]).absolute()),
        "title": layer.name(),
        "crs": crs_text(layer.crs()) if layer.crs() != provider.crs() else None,
        "nodata": [(span.min(), span.max()) for span in provider.userNoDataValues(1)],
        "bad_bands": marked_bands(layer),
        "legend": [(int(c.value), c.label, c.color.name()) for c in classes if c.value % 1 == 0],
    }


def vector_source(
    algorithm: QgsProcessingAlgorithm,
    values: dict[str, Any],
    name: str,
    context: QgsProcessingContext,
    as_table: bool = False,
) -> dict[str, Any]:
    """Writes out the features, so selections, filters, joins and unsaved edits all count."""
    value = values[name]
    features = algorithm.parameterAsSource(values, name, context)
    if features is None:
        raise QgsProcessingException(algorithm.invalidSourceError(values, name))
    defined = isinstance(value, QgsProcessingFeatureSourceDefinition)
    layer = algorithm.parameterAsVectorLayer(
        {name: value.source if defined else value}, name, context
    )
    narrowed = defined and (
        value.selectedFeaturesOnly or value.filterExpression or value.featureLimit >= 0
    )
    source = {"title": features.sourceName(), "crs": crs_text(features.sourceCrs())}
    if layer and as_table and not narrowed and _is_untouched_table(layer):
        # QGIS mistakes a title row for the header; the engine does not.
        where = location(layer)
        return {**source, "path": where["path"], "layer": where.get("layerName") or None}
    renderer = layer.renderer() if layer else None
    if isinstance(renderer, QgsCategorizedSymbolRenderer):
        source["legend_field"] = renderer.classAttribute().strip('"')
        source["legend"] = [
            (category.value(), category.label(), category.symbol().color().name())
            for category in renderer.categories()
            if isinstance(category.value(), (str, int, float))
        ]
    origin = location(layer).get("path") if layer else None
    return {**source, "path": _export(features, context), "origin": origin}


def _is_untouched_table(layer: QgsVectorLayer) -> bool:
    plain = layer.providerType() == "ogr" and layer.fields() == layer.dataProvider().fields()
    table = Path(location(layer).get("path", "")).suffix.lower() in Table.suffixes
    return plain and table and not layer.isModified() and not layer.subsetString()


def _export(features: QgsFeatureSource, context: QgsProcessingContext) -> str:
    path = QgsProcessingUtils.generateTempFilename("features.gpkg", context)
    options = QgsVectorFileWriter.SaveVectorOptions()
    # A row number of its own, since unsaved features have no valid fid yet.
    options.layerOptions = ["FID=hyperflora_row", "SPATIAL_INDEX=NO"]
    geometry = Qgis.WkbType.NoGeometry
    if features.wkbType() != geometry:
        geometry = Qgis.WkbType.Unknown
    writer = QgsVectorFileWriter.create(
        path, features.fields(), geometry, features.sourceCrs(), context.transformContext(), options
    )
    # The engine repairs invalid polygons.
    unchecked = Qgis.ProcessingFeatureSourceFlag.SkipGeometryValidityChecks
    if not all(map(writer.addFeature, features.getFeatures(QgsFeatureRequest(), unchecked))):
        raise QgsProcessingException(
            f"{features.sourceName()} could not be handed to the engine: {writer.errorMessage()}"
        )
    del writer
    return path
