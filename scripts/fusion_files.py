"""A simulated fusion's two files, for the weights dock's tests, screenshots and benchmark."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from hyperflora.hyperflora_core.fusion_tags import FUSION_TAG, MEMBERS, PART_TAG, WEIGHTS
from osgeo import gdal
from qgis.core import QgsProject, QgsRasterLayer

NAMES = ("Kriging", "Random forest", "SVR", "3D-CNN", "GAT")
PLACE = (500_000, 1, 0, 5_000_000, 0, -1)


def simulated_fusion(height: int, width: int, seed: int = 0) -> dict[str, np.ndarray]:
    """Smooth weights and predictions as (members, rows, columns), with a corner of nodata."""
    rng, (y, x) = np.random.default_rng(seed), np.indices((height, width)) / max(height, width)

    def waves() -> np.ndarray:
        terms = rng.normal(0, 9, (8, 3))
        return sum(np.sin(a * x + b * y + c) for a, b, c in terms) / 2

    strengths = np.exp([0.7 * waves() - 0.3 * rank for rank in range(len(NAMES))])
    truth = 1.2 + 0.25 * waves()
    parts = {
        MEMBERS: np.array([truth + 0.06 * waves() for _ in NAMES], np.float32),
        WEIGHTS: (strengths / strengths.sum(axis=0)).astype(np.float32),
    }
    for values in parts.values():
        values[:, x + y < 0.12] = np.nan
    return parts


def add_fusion(
    parts: dict[str, np.ndarray], folder: Path, run: str = "fusion", place: tuple = PLACE
) -> dict[str, QgsRasterLayer]:
    layers = {}
    for part, values in parts.items():
        path, (count, height, width) = folder / f"{run}_{part}.tif", values.shape
        driver = gdal.GetDriverByName("GTiff")
        dataset = driver.Create(str(path), width, height, count, gdal.GDT_Float32)
        dataset.SetGeoTransform(place)
        dataset.SetProjection("EPSG:32633")
        dataset.SetMetadata({FUSION_TAG: run, PART_TAG: part})
        dataset.WriteRaster(0, 0, width, height, values.tobytes())
        for band, name in enumerate(NAMES[:count], 1):
            dataset.GetRasterBand(band).SetDescription(name)
            dataset.GetRasterBand(band).SetNoDataValue(float("nan"))
        dataset = None
        layers[part] = QgsProject.instance().addMapLayer(QgsRasterLayer(str(path), path.stem))
    return layers
