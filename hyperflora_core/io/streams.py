"""Cubes that are computed tile by tile, so that any chain of steps runs in one pass."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..feedback import Feedback
from ..spectra.axis import Axis
from ..tiling import Tile, Tiling
from .cube import KIND_TAG, SCALE_TAG, SELECTED_TAG, WHOLE, Cube
from .grid import Grid
from .rasters import create_raster

WRITTEN_TILE = 64  # small, so that one spectrum reads quickly
STRIP_PIXELS = 2**14  # a band in smaller pieces than this writes several times as slowly


@dataclass(frozen=True)
class Stream:
    """`read` gives a new float32 array of (bands, rows, columns), with NaN for missing values."""

    name: str
    grid: Grid
    axis: Axis
    read: Callable[[Tile], np.ndarray]
    scale: float | None = None  # from these values to reflectance, if it is known for certain
    dtype: str = "float32"  # an integer type for as long as the values are the file's own
    block: tuple[int, int] = (WRITTEN_TILE, WRITTEN_TILE)
    halo: int = 0
    bands_held: int = 0  # the most that any step reads, if that is more than it gives
    kind: str = ""  # see KIND_TAG
    selected: str = ""  # see SELECTED_TAG

    @classmethod
    def of(cls, cube: Cube, bands: np.ndarray | None = None) -> Stream:
        used = np.arange(cube.count) if bands is None else bands
        small = cube.dtype.kind in "iu" and cube.dtype.itemsize <= 2 and cube.values_are_stored
        dtype = ("int16" if cube.dtype.kind == "i" else "uint16") if small else "float32"

        def read(tile: Tile) -> np.ndarray:
            return cube.read_values(tile, used)

        axis = cube.axis.subset(used)
        kind = cube.kind or (WHOLE if small else "")
        stream = cls(cube.name, cube.grid, axis, read, cube.declared_scale, dtype, cube.block)
        return replace(stream, kind=kind, selected=cube.selected)

    def then(self, step: Callable[[np.ndarray], np.ndarray], **changes: Any) -> Stream:
        """With a step that works on each pixel's spectrum."""
        held = max(self.bands_held, len(self.axis))
        changes = {"dtype": "float32", "bands_held": held, **changes}
        return replace(self, read=lambda tile: step(self.read(tile)), **changes)

    def without(self, unwanted: Callable[[Tile], np.ndarray]) -> Stream:
        """With the pixels that `unwanted` marks in a tile turned into nodata."""

        def read(tile: Tile) -> np.ndarray:
            values = self.read(tile)
            np.copyto(values, np.nan, where=unwanted(tile))
            return values

        return replace(self, read=read)

    def read_anywhere(self, tile: Tile) -> np.ndarray:
        """The tile may stick out."""
        shared = tile.overlap(self.grid.whole)
        if shared == tile:
            return self.read(tile)
        values = np.full((len(self.axis), tile.height, tile.width), np.nan, np.float32)
        if shared:
            values[(..., *shared.within(tile).slices)] = self.read(shared)
        return values

    def cropped(self, area: Tile) -> Stream:
        def read(tile: Tile) -> np.ndarray:
            return self.read_anywhere(tile.moved(area.row, area.column))

        return replace(self, grid=self.grid.part(area), read=read)

    @property
    def in_lines(self) -> bool:
        return self.block[1] >= self.grid.width and not self.halo

    def tiling(self) -> Tiling:
        block = self.block
        if not self.in_lines and (block[0] % WRITTEN_TILE or block[1] % WRITTEN_TILE):
            block = (WRITTEN_TILE, WRITTEN_TILE)
        pixel_bytes = (20 if self.halo else 12) * max(self.bands_held, len(self.axis)) + 100
        return Tiling.plan(self.grid.shape, block, pixel_bytes, self.halo, STRIP_PIXELS)


def write_cube(
    stream: Stream,
    path: Path,
    feedback: Feedback | None = None,
    names: Sequence[str] = (),
    tags: Mapping[str, str] | None = None,
) -> None:
    """An uncompressed GeoTIFF, laid out to match the tiles that it is computed in."""
    tiling, dtype = stream.tiling(), np.dtype(stream.dtype)
    layout: dict[str, Any] = {"blockysize": tiling.tiles[0].height}
    if not stream.in_lines:
        layout = {"tiled": True, "blockxsize": WRITTEN_TILE, "blockysize": WRITTEN_TILE}
    nodata = np.nan if dtype.kind == "f" else np.iinfo(dtype).min or np.iinfo(dtype).max

    def stored(tile: Tile) -> np.ndarray:
        values = stream.read(tile)
        if dtype.kind != "f":
            np.copyto(values, nodata, where=np.isnan(values))
            np.rint(values, out=values)
        return np.ascontiguousarray(values, dtype)

    items = band_items(stream.axis)
    names = names or [
        f"{item['wavelength']} nm" if "wavelength" in item else "" for item, _ in items
    ]
    tags = {**value_tags(stream.scale, stream.kind), **(tags or {})}
    if stream.selected:
        tags[SELECTED_TAG] = stream.selected
    with create_raster(
        path, stream.grid, names, stream.dtype, nodata, tags, interleave="band", **layout
    ) as dataset:
        dataset.scales = [stream.scale or 1] * len(names)
        for band, (plain, imagery) in enumerate(items, 1):
            dataset.update_tags(band, **plain)
            dataset.update_tags(band, ns="IMAGERY", **imagery)
        for tile, values in tiling.map(stored, feedback):
            dataset.write(values, window=tile.window)


def value_tags(scale: float | None, kind: str) -> dict[str, str]:
    return {
        tag: text
        for tag, text in ((SCALE_TAG, "declared" if scale else ""), (KIND_TAG, kind))
        if text
    }


def band_items(axis: Axis) -> list[tuple[dict[str, str], dict[str, str]]]:
    """For each band, its plain metadata and that of GDAL's IMAGERY domain."""
    items = []
    for band, bad in enumerate(axis.bad):
        plain, imagery = {"bbl": "0" if bad else "1"}, {}
        for key, in_micrometres, values in (
            ("wavelength", "CENTRAL_WAVELENGTH_UM", axis.wavelengths),
            ("fwhm", "FWHM_UM", axis.fwhm),
        ):
            if values is not None:
                plain.update({key: f"{values[band]:.10g}", "wavelength_units": "Nanometers"})
                imagery[in_micrometres] = f"{values[band] / 1000:.10g}"
        if axis.wavelengths is None:
            plain["source_band"] = f"{axis.positions[band]:g}"
        items.append((plain, imagery))
    return items
