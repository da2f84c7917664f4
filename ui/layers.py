"""What the docks need to know about the project and its images."""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import Any

from qgis import utils
from qgis.core import (
    Qgis,
    QgsCoordinateTransform,
    QgsCsException,
    QgsGeometry,
    QgsMapLayer,
    QgsPointXY,
    QgsProject,
    QgsRasterLayer,
)

from ..hyperflora_core.errors import UserError
from ..hyperflora_core.messages import decode, encode
from ..processing_provider.sources import location


def file_of(layer: QgsMapLayer) -> Path:
    return Path(location(layer).get("path", "")).absolute()


def is_image(layer: QgsMapLayer) -> bool:
    local = layer.providerType() == "gdal" and not layer.source().startswith("/vsi")
    return (
        local and layer.isValid() and layer.bandCount() > 1 and not location(layer).get("layerName")
    )


def project_images() -> list[QgsRasterLayer]:
    return [layer for layer in QgsProject.instance().mapLayers().values() if is_image(layer)]


def is_scan(image: QgsRasterLayer) -> bool:
    """Without a place of its own, so that it lies at the origin like every other scan."""
    box = image.extent()
    at_origin = box.xMinimum() == 0 and 0 in (box.yMinimum(), box.yMaximum())
    return at_origin and not image.dataProvider().crs().isValid()


def moved(
    shape: QgsGeometry, source: QgsMapLayer | None, target: QgsMapLayer | None
) -> QgsGeometry:
    """From one layer's CRS to another's. None stands for the map."""
    on_map = utils.iface.mapCanvas().mapSettings().destinationCrs()
    systems = [on_map if layer is None else layer.crs() for layer in (source, target)]
    copy = QgsGeometry(shape)
    if systems[0] != systems[1]:
        with contextlib.suppress(QgsCsException):
            outcome = copy.transform(QgsCoordinateTransform(*systems, QgsProject.instance()))
            if outcome == Qgis.GeometryOperationResult.Success:
                return copy
        raise UserError("That place lies outside the layer's CRS. Check the CRS.")
    return copy


def point_in(image: QgsRasterLayer, on_map: QgsPointXY) -> list[float]:
    point = utils.iface.mapCanvas().mapSettings().mapToLayerCoordinates(image, on_map)
    return [point.x(), point.y()]


def read_state(dock: str) -> dict[str, Any]:
    return decode(QgsProject.instance().readEntry("hyperflora", dock, "{}")[0])


def write_state(dock: str, state: dict[str, Any]) -> None:
    QgsProject.instance().writeEntry("hyperflora", dock, encode(state))


def add_above(layer: QgsMapLayer, other: QgsMapLayer | None) -> None:
    """Add it to the project just over another layer, or else on top."""
    project = QgsProject.instance()
    root = project.layerTreeRoot()
    node = None if other is None else root.findLayer(other)
    group = root if node is None else node.parent()
    if project.addMapLayer(layer, False) is not None:
        group.insertLayer(0 if node is None else group.children().index(node), layer)


def keep_above(layer: QgsMapLayer, other: QgsMapLayer) -> None:
    """Move it up in the Layers panel if the other would hide it."""
    root = QgsProject.instance().layerTreeRoot()
    nodes = {node.layerId(): node for node in root.findLayers()}
    if [id for id in nodes if id in (layer.id(), other.id())] == [other.id(), layer.id()]:
        node, cover = nodes[layer.id()], nodes[other.id()]
        cover.parent().insertChildNode(cover.parent().children().index(cover), node.clone())
        node.parent().removeChildNode(node)
