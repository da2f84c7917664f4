"""Rasters of class codes: species maps and label rasters."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from rasterio.enums import MaskFlags, Resampling
from rasterio.warp import reproject

from ..errors import UserError
from ..legend import LEGEND_TAG, MAX_CLASSES, Legend, name_key
from ..parameters import Source
from ..tiling import Tile, Tiling
from . import envi
from .grid import Grid, files_behind, open_raster
from .rasters import create_raster

IMAGE_TAG = "HYPERFLORA_IMAGE"
NO_CLASS_NAMES = ("unclassified", "unlabelled", "unlabeled", "nodata", "no data")


def _read_unmasked(dataset: Any, tile: Tile) -> np.ndarray:
    stored = dataset.read(1, window=tile.window)
    if MaskFlags.per_dataset in dataset.mask_flag_enums[0]:
        return np.where(dataset.read_masks(1, window=tile.window), stored, np.nan)
    return stored


class ClassMap:
    """Reads as positions in `legend`, with -1 where there is no class.

    `zero` is "class", "none", or "auto": a class if the file names it or has another nodata value.
    """

    def __init__(self, source: Source, fallback_crs: str | None = None, zero: str = "auto") -> None:
        self.name = source.name
        self.path = envi.binary_of(Path(source.path))
        with open_raster(self.path) as dataset:
            if dataset.count != 1:
                raise UserError(
                    f"{self.name} has {dataset.count} bands, but a class raster has one. "
                    "Choose the species map or label raster, not the image."
                )
            self.grid = Grid.of(dataset, source, fallback_crs)
            self.tags: dict[str, str] = dataset.tags()
            self.files = files_behind(dataset)
            nodata = dataset.nodata
            present = self._count_codes(dataset, source)
            stored = self._stored_legend()
            known = self._known_classes(dataset, stored, present)
        self.image_path = Path(self.tags.get(IMAGE_TAG, self.path))
        for value, label, colour in source.legend:
            if value in present:
                keep_name = known.get(value, (None, None))[0] if label == str(value) else label
                known[value] = (keep_name, colour)
        unnamed = {c for c, (name, _) in known.items() if name_key(name) in NO_CLASS_NAMES}
        zero_named = known.get(0, (None, None))[0] not in (None, "0") or LEGEND_TAG in self.tags
        self.zero_dropped = 0 in present and (
            zero == "none" or (zero == "auto" and nodata is None and not zero_named)
        )
        codes = {*present, *known} - unnamed - ({0} if self.zero_dropped else set())
        entries = ((code, *known.get(code, (None, None))) for code in codes)
        traits = {item.code: (item.is_plant, item.species) for item in stored.classes}
        self.legend = Legend.build(entries, stored.own_codes).with_traits(traits)
        self.pixel_counts = np.array([present[code] for code in self.legend.codes], int)

    def _count_codes(self, dataset: Any, source: Source) -> Counter[int]:
        codes: Counter[int] = Counter()
        for tile in Tiling.plan(self.grid.shape, dataset.block_shapes[0], 16).tiles:
            stored = _read_unmasked(dataset, tile)
            if stored.dtype == np.uint8:
                values, counts = np.arange(256), np.bincount(stored.ravel(), minlength=256)
            else:
                values, counts = np.unique(stored, return_counts=True)
            real = (counts > 0) & np.isfinite(values) & (values != dataset.nodata)
            for low, high in source.nodata:
                real &= (values < low) | (values > high)
            values = values[real]
            codes.update(dict(zip(map(int, values[: MAX_CLASSES + 1]), counts[real].tolist())))
            if np.any(values % 1) or len(codes) > MAX_CLASSES or np.any(abs(values) >= 2**31):
                raise UserError(
                    f"{self.name} does not hold class codes: whole numbers, {MAX_CLASSES} "
                    "different ones at most. Choose a class raster, or set its nodata value."
                )
        return codes

    def _stored_legend(self) -> Legend:
        if LEGEND_TAG not in self.tags:
            return Legend(())
        try:
            return Legend.from_json(json.loads(self.tags[LEGEND_TAG]))
        except (ValueError, KeyError, TypeError) as error:
            raise UserError(
                f"The class list stored in {self.name} is damaged. Make the map again."
            ) from error

    def _known_classes(
        self, dataset: Any, stored: Legend, present: Counter[int]
    ) -> dict[int, tuple[str | None, str | None]]:
        """Names and colours by code."""
        if len(stored):
            return {item.code: (item.name, item.colour) for item in stored.classes}
        header = envi.header_beside(self.path) if dataset.driver == "ENVI" else None
        listed = envi.read_header(header).get("class names", "") if header else ""
        names = dict(enumerate(envi.items(listed)))
        table = dataset.colormap(1) if dataset.colorinterp[0].name == "palette" else {}
        colours = {code: "#" + bytes(table[code][:3]).hex() for code in present if code in table}
        return {code: (names.get(code), colours.get(code)) for code in present}

    def read(self, tile: Tile) -> np.ndarray:
        """The tile may stick out of the raster."""
        positions = np.full((tile.height, tile.width), -1, np.int16)
        if (shared := tile.overlap(self.grid.whole)) and len(self.legend):
            with open_raster(self.path) as dataset:
                stored = _read_unmasked(dataset, shared)
            positions[shared.within(tile).slices] = self._positions(stored)
        return positions

    def _positions(self, stored: np.ndarray) -> np.ndarray:
        codes = np.array(self.legend.codes)

        def look_up(values: np.ndarray) -> np.ndarray:
            found = np.searchsorted(codes, values).clip(max=len(codes) - 1)
            return np.where(codes[found] == values, found, -1).astype(np.int16)

        return look_up(np.arange(256))[stored] if stored.dtype == np.uint8 else look_up(stored)

    def read_on(self, grid: Grid, tile: Tile) -> np.ndarray:
        """The class at the centre of each pixel of another grid."""
        if not (grid.georeferenced and self.grid.georeferenced):
            if grid.shape != self.grid.shape:
                raise UserError(
                    f"{self.name} is {self.grid.width} x {self.grid.height} pixels and its image "
                    f"is {grid.width} x {grid.height}. Without georeferencing on both they must "
                    "have the same size."
                )
            return self.read(tile)
        if offset := grid.offset_in(self.grid):
            return self.read(tile.moved(*offset))
        # Any CRS will do for two grids that share their coordinates.
        own_crs = self.grid.crs or grid.crs or "EPSG:3857"
        warped = np.full((tile.height, tile.width), np.nan)
        with open_raster(self.path) as dataset:
            reproject(
                rasterio.band(dataset, 1),
                warped,
                src_crs=own_crs,
                dst_crs=grid.crs or own_crs,
                dst_transform=grid.part(tile).transform,
                dst_nodata=np.nan,
                resampling=Resampling.nearest,
            )
        return self._positions(warped)


@dataclass(frozen=True)
class ClassMapWriter:
    dataset: Any
    codes: np.ndarray  # the last is nodata, so that position -1 finds it

    def write(self, tile: Tile, positions: np.ndarray) -> None:
        self.dataset.write(self.codes[positions], 1, window=tile.window)


@contextmanager
def create_class_map(
    path: Path, grid: Grid, legend: Legend, tags: Mapping[str, str] | None = None
) -> Iterator[ClassMapWriter]:
    """Keeps the user's codes, in the smallest type that has room for them and for nodata."""
    low, high = min(legend.codes), max(legend.codes)
    dtype = "int32" if low < 0 or high >= 65535 else "uint16" if high >= 255 else "uint8"
    nodata = 0 if low > 0 else np.iinfo(dtype).min or np.iinfo(dtype).max
    tags = {LEGEND_TAG: json.dumps(legend.to_json()), **(tags or {})}
    with create_raster(path, grid, ["class"], dtype, nodata, tags) as dataset:
        if dtype == "uint8":
            dataset.write_colormap(1, {item.code: item.rgb for item in legend.classes})
        yield ClassMapWriter(dataset, np.array([*legend.codes, nodata], dtype))
    Path(f"{path}.aux.xml").write_text(_attribute_table(legend), encoding="utf-8")


def _attribute_table(legend: Legend) -> str:
    """GDAL's raster attribute table, from which a GIS builds the legend without this plugin."""
    columns = (("Value", 0, 5), ("Class", 2, 2), ("Red", 0, 6), ("Green", 0, 7), ("Blue", 0, 8))
    lines = ['<PAMDataset><PAMRasterBand band="1"><GDALRasterAttributeTable tableType="thematic">']
    for index, (name, kind, usage) in enumerate(columns):
        lines.append(
            f'<FieldDefn index="{index}"><Name>{name}</Name><Type>{kind}</Type>'
            f"<Usage>{usage}</Usage></FieldDefn>"
        )
    for index, item in enumerate(legend.classes):
        values = (item.code, escape(item.name, quote=False), *item.rgb)
        lines.append(f'<Row index="{index}">{"".join(f"<F>{v}</F>" for v in values)}</Row>')
    return "\n".join([*lines, "</GDALRasterAttributeTable></PAMRasterBand></PAMDataset>\n"])
