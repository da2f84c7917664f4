"""Writing GeoTIFFs tile by tile."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from rasterio.enums import Resampling

from ..version import __version__
from .grid import Grid

OVERVIEWS_FROM = 2048  # pixels; QGIS draws anything smaller at once


@contextmanager
def create_raster(
    path: Path,
    grid: Grid,
    band_names: Sequence[str],
    dtype: str = "float32",
    nodata: float | None = np.nan,
    tags: Mapping[str, str] | None = None,
    **layout: Any,
) -> Iterator[Any]:
    """An open rasterio dataset, tiled and compressed unless `layout` says otherwise."""
    compressed = {"tiled": True, "compress": "deflate", "zlevel": 1, "interleave": "band"}
    place = {"transform": grid.transform, "crs": grid.crs} if grid.georeferenced else {}
    with (
        rasterio.Env(GDAL_CACHEMAX=128 * 2**20),
        rasterio.open(
            path,
            "w",
            driver="GTiff",
            height=grid.height,
            width=grid.width,
            count=len(band_names),
            dtype=dtype,
            nodata=nodata,
            bigtiff="if_safer",
            **place,
            **(layout or compressed),
        ) as dataset,
    ):
        dataset.descriptions = tuple(band_names)
        dataset.update_tags(TIFFTAG_SOFTWARE=f"HyperFlora {__version__}", **(tags or {}))
        yield dataset
        longest = max(grid.shape)
        if longest > OVERVIEWS_FROM and not layout:
            factors = [4**level for level in range(1, 8) if longest // 4**level >= 256]
            dataset.build_overviews(factors, Resampling.nearest)
