"""Where a raster's pixels lie, and how large they are on the ground."""

from __future__ import annotations

import math
import tempfile
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from affine import Affine
from rasterio.crs import CRS
from rasterio.errors import CRSError, NotGeoreferencedWarning, RasterioIOError
from rasterio.warp import transform as transform_points

from ..errors import UserError
from ..parameters import Source
from ..tiling import Tile
from . import envi

MAX_GROWTH = 200  # times the input's pixels; a long diagonal strip needs about 50
EARTH_RADIUS_M = 6_371_008.8

# Tripod scans have no georeferencing, and that is normal here.
warnings.filterwarnings("ignore", category=NotGeoreferencedWarning)


@contextmanager
def open_raster(path: str | Path, **options: Any) -> Iterator[Any]:
    with rasterio.Env(GDAL_CACHEMAX=64 * 2**20, **options):
        try:
            dataset = rasterio.open(Path(path))
        except RasterioIOError as error:
            raise UserError(
                f"{Path(path).name} cannot be opened as a raster ({error}). Use GeoTIFF, ENVI "
                "with its .hdr beside it, or another format that QGIS displays."
            ) from error
        with dataset:
            yield dataset


def files_behind(dataset: Any) -> list[str]:
    """Every file that it is read from, through virtual rasters of any depth."""
    files = list(dataset.files)
    for path in map(Path, files[1:] if dataset.driver == "VRT" else []):
        if path.suffix.lower() == ".vrt":
            with open_raster(path) as inner:
                files += files_behind(inner)
        elif header := envi.header_beside(path):
            files.append(str(header))
    return files


def _from_map_info(map_info: str) -> tuple[Affine, CRS | None]:
    """GDAL interprets ENVI's map info only as part of a file, so it gets one of two pixels."""
    with tempfile.TemporaryDirectory() as folder:
        header = (
            f"ENVI\nsamples = 2\nlines = 1\nbands = 1\ndata type = 1\nmap info = {{{map_info}}}\n"
        )
        Path(folder, "tiny.hdr").write_text(header, encoding="utf-8")
        Path(folder, "tiny").write_bytes(bytes(2))
        with open_raster(Path(folder, "tiny")) as dataset:
            return dataset.transform, dataset.crs


def parse_crs(text: str | None) -> CRS | None:
    if not text:
        return None
    try:
        with rasterio.Env():
            crs = CRS.from_user_input(text)
    except (CRSError, ValueError) as error:
        raise UserError(f"{text!r} is not a known CRS. Give a code such as EPSG:32649.") from error
    return _on_earth(crs)


def _on_earth(crs: CRS | None) -> CRS | None:
    """ENVI's "Arbitrary" and GeoPackage's "Undefined" systems stand for none."""
    real = crs and (crs.is_projected or crs.is_geographic) and "Undefined" not in crs.to_wkt()[:40]
    return crs if real else None


def reproject(points: np.ndarray, source: CRS | None, target: CRS | None) -> np.ndarray:
    """Move (n, 2) coordinates. Without a CRS on either side they are taken as they are."""
    if source is None or target is None or source == target:
        return points
    from pyproj import Transformer

    transformer = Transformer.from_crs(source.to_wkt(), target.to_wkt(), always_xy=True)
    return np.column_stack(transformer.transform(points[:, 0], points[:, 1]))


def apply(transform: Affine, points: np.ndarray) -> np.ndarray:
    a, b, c, d, e, f = transform[:6]
    return points @ np.array([[a, d], [b, e]]) + (c, f)


@dataclass(frozen=True)
class Grid:
    height: int
    width: int
    transform: Affine
    crs: CRS | None

    @classmethod
    def of(
        cls,
        dataset: Any,
        source: Source,
        fallback_crs: str | None = None,
        header: Mapping[str, str] | None = None,
    ) -> Grid:
        transform, own_crs = dataset.transform, dataset.crs
        if map_info := header and envi.standard_map_info(header.get("map info", "")):
            transform, own_crs = _from_map_info(map_info)
        grid = cls(dataset.height, dataset.width, transform, None)
        if not grid.georeferenced:
            return grid
        crs = parse_crs(source.crs) or _on_earth(own_crs) or parse_crs(fallback_crs)
        return replace(grid, crs=crs)

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def whole(self) -> Tile:
        return Tile(0, 0, self.height, self.width)

    @property
    def georeferenced(self) -> bool:
        at_origin = self.transform in (Affine.identity(), Affine.scale(1, -1))
        return self.crs is not None or not at_origin

    @property
    def located(self) -> bool:
        """Whether it has a place of its own. Scans may have a pixel size and still share one."""
        at_origin = self.transform.c == 0 and self.transform.f in (
            0,
            -self.transform.e * self.height,
        )
        return self.crs is not None or not at_origin

    def needs_place(self, name: str, also_crs: bool) -> None:
        if not self.located:
            raise UserError(
                f"{name} is not georeferenced, which this needs. Place it with 'Georeference by "
                "control points' first."
            )
        if also_crs and self.crs is None:
            raise UserError(
                f"{name} has coordinates but no CRS, which this needs. Set it in the layer's "
                "properties, or under 'CRS of input that has none' (--crs)."
            )

    @property
    def drawn_transform(self) -> Affine:
        """QGIS hangs an image without georeferencing below the origin."""
        return self.transform if self.georeferenced else Affine.scale(1, -1)

    @property
    def pixel_metres(self) -> tuple[float, float] | None:
        """Ground height and width of a pixel; map units count as metres if there is no CRS."""
        if not self.georeferenced:
            return None
        a, b, _, d, e, _ = self.transform[:6]
        nominal = np.array([math.hypot(b, e), math.hypot(a, d)])
        if self.crs is not None:
            measured = self._measured_metres()
            if self.crs.is_projected:
                nominal *= self.crs.linear_units_factor[1]
            # Degrees are no lengths, and Web Mercator's metres are not ground metres.
            if self.crs.is_geographic or np.abs(measured / nominal - 1).max() > 0.02:
                nominal = measured
        return float(nominal[0]), float(nominal[1])

    @property
    def pixel_size(self) -> float | None:
        sides = self.pixel_metres
        return sides and math.sqrt(sides[0] * sides[1])

    def _measured_metres(self) -> np.ndarray:
        steps = np.add([[0, 0], [0, 1], [1, 0]], (self.width / 2, self.height / 2))
        points = apply(self.transform, steps)
        lon, lat = np.radians(transform_points(self.crs, "EPSG:4326", *points.T))
        return EARTH_RADIUS_M * np.hypot((lon[1:] - lon[0]) * np.cos(lat[0]), lat[1:] - lat[0])

    def offset_in(self, other: Grid) -> tuple[int, int] | None:
        """Row and column of our corner in `other`, if the two grids' pixels coincide."""
        corners = np.array([[0, 0], [self.width, 0], [0, self.height]])
        shifts = apply(~other.transform, apply(self.transform, corners)) - corners
        column, row = np.round(shifts[0])
        other_crs = self.crs and other.crs and self.crs != other.crs
        if other_crs or np.abs(shifts - (column, row)).max() > 0.01:
            return None
        return int(row), int(column)

    def part(self, tile: Tile, step: tuple[float, float] = (1, 1)) -> Grid:
        """The grid that starts at the tile's corner, with cells of `step` pixels."""
        shift = Affine.translation(tile.column, tile.row) @ Affine.scale(step[1], step[0])
        return Grid(tile.height, tile.width, self.drawn_transform @ shift, self.crs)


def outline(grid: Grid) -> np.ndarray:
    """Points all along the rim, as column and row."""
    along = np.linspace(0, 1, 50)
    sides = [
        np.column_stack(pair)
        for end in (0, 1)
        for pair in ((along, along * 0 + end), (along * 0 + end, along))
    ]
    return np.concatenate(sides) * (grid.width, grid.height)


def outline_in(grid: Grid, crs: CRS | None) -> np.ndarray:
    """The rim as map coordinates."""
    return reproject(apply(grid.transform, outline(grid)), grid.crs, crs)


def refuse_oversized(shape: tuple[float, float], input_pixels: int) -> None:
    if not shape[0] * shape[1] <= max(MAX_GROWTH * input_pixels, 10**6):
        raise UserError(
            f"The result would be {shape[1]:,.0f} x {shape[0]:,.0f} pixels, over {MAX_GROWTH} "
            "times its input. Check the coordinates, their CRS and the pixel size."
        )
