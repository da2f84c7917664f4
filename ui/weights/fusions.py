"""Which layers of the project belong to which fusion."""

from __future__ import annotations

import functools

from osgeo import gdal
from qgis.core import QgsProject, QgsRasterLayer

from ...hyperflora_core.fusion_tags import FUSION_TAG, PART_TAG
from ..layers import file_of


def version_of(layer: QgsRasterLayer) -> tuple[str, int]:
    """Changes when the file is written again."""
    path = file_of(layer)
    return str(path), path.stat().st_mtime_ns if path.is_file() else 0


@functools.lru_cache(maxsize=256)
def _tags(path: str, written: int) -> tuple[str | None, str | None]:
    dataset = gdal.Open(path) if written and gdal.IdentifyDriverEx(path, 0, ["GTiff"]) else None
    items = dataset.GetMetadata() if dataset else {}
    return items.get(FUSION_TAG), items.get(PART_TAG)


def layers_of(part: str, beside: QgsRasterLayer | None = None) -> list[QgsRasterLayer]:
    """From the top of the Layers panel down: those of any run, or of the same as `beside`."""
    found = []
    for layer in QgsProject.instance().layerTreeRoot().layerOrder():
        if layer.providerType() == "gdal" and layer.isValid():
            run, own_part = _tags(*version_of(layer))
            if own_part == part and (beside is None or run == _tags(*version_of(beside))[0]):
                found.append(layer)
    return found
