"""Images as the eye would see them in grey, for matching."""

from __future__ import annotations

import numpy as np
import rasterio
from rasterio.enums import ColorInterp, Resampling
from rasterio.warp import reproject

from ..feedback import Feedback
from .cube import Cube
from .grid import Grid, open_raster
from .streams import Stream

VISIBLE_NM = (450, 680)
MOST_BANDS = 12  # enough to average out the noise


def visible_bands(cube: Cube) -> np.ndarray:
    good = np.flatnonzero(~cube.bad_bands)
    if cube.wavelengths is None and cube.count <= 4:
        return good[:3]
    cube.axis.nearest(sum(VISIBLE_NM) / 2, cube.name, (VISIBLE_NM[1] - VISIBLE_NM[0]) / 2)
    visible = good[cube.axis.within([VISIBLE_NM], cube.name)[good]]
    return visible[:: len(visible) // MOST_BANDS + 1]


def grey(cube: Cube, bands: np.ndarray, feedback: Feedback) -> np.ndarray:
    stream, image = Stream.of(cube, bands), np.empty(cube.grid.shape, np.float32)
    for tile, values in stream.tiling().map(lambda tile: stream.read(tile).mean(axis=0), feedback):
        image[tile.slices] = values
    return image


def grey_on(photo: Cube, grid: Grid) -> np.ndarray:
    """Averaged down to the grid by GDAL, since an orthophoto is often ten times as fine."""
    finer = (photo.grid.pixel_size or 1) < 0.6 * (grid.pixel_size or 1)
    # Any CRS will do for two grids that share their coordinates.
    crs = photo.grid.crs or "EPSG:3857"
    bands = (visible_bands(photo) + 1).tolist()
    with open_raster(photo.path) as dataset:
        alpha = [i for i, kind in enumerate(dataset.colorinterp, 1) if kind == ColorInterp.alpha]
        layers = np.full((len(bands + alpha), *grid.shape), np.nan, np.float32)
        reproject(
            rasterio.band(dataset, bands + alpha),
            layers,
            src_crs=crs,
            src_transform=photo.grid.transform,
            dst_crs=grid.crs or crs,
            dst_transform=grid.transform,
            dst_nodata=np.nan,
            resampling=Resampling.average if finer else Resampling.cubic,
            tolerance=0,
        )
    colours, opacity = layers[: len(bands)], layers[len(bands) :]
    image = colours.mean(axis=0)
    image[~colours.any(axis=0) | (opacity < 250).any(axis=0)] = np.nan
    return image
