"""A hyperspectral image on disk: what its bands mean, and its pixels tile by tile."""

from __future__ import annotations

import copy
import hashlib
import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from rasterio.enums import ColorInterp, MaskFlags

from ..errors import UserError
from ..feedback import Feedback
from ..parameters import Source
from ..spectra.axis import Axis
from ..spectra.bands import BandSet, nanometres_per_unit
from ..spectra.scale import estimate_scale, looks_uncalibrated
from ..tiling import Tile, cut
from . import envi
from .grid import Grid, files_behind, open_raster

SAMPLE_PIXELS = 2000
# In every band of a pixel these mean no data, although no header may say so.
FILLS = (0, -999, -9999, -32767, -32768, 32767, 65535)
UNDECLARED_NODATA = (-9999, -32767, -32768)  # even in a single band of a map
SCALE_TAG = "HYPERFLORA_SCALE"  # says that the file's scale holds even if it is 1
KIND_TAG = "HYPERFLORA_VALUES"  # what the values themselves no longer show:
WHOLE = "from whole numbers"  # and so neither fractions nor percent
SHAPES = "shapes"  # normalised or differentiated, and so not reflectance
SELECTED_TAG = "HYPERFLORA_SELECTED"  # on an image that a selection cut, with its origin
SAME_PIXELS_TAG = "HYPERFLORA_SAME_PIXELS"  # on a VRT that only adds metadata
_WAVELENGTH_IN_NAME = re.compile(r"(\d+\.?\d*)\s*(?:nm\b|nanomet|[uµμ]m\b|micromet)", re.IGNORECASE)


@dataclass(frozen=True)
class Sample:
    """Pixels from all over a cube, as stored, and the share of them that each band lacks."""

    pixels: np.ndarray
    missing_share: np.ndarray


class Cube:
    """Holds no open file, so any thread or process may read through it."""

    def __init__(
        self, source: Source, fallback_crs: str | None = None, band_lists: bool = True
    ) -> None:
        """Without `band_lists`, wavelengths and widths are not read, as when replacing them."""
        self.name = source.name
        self.path = envi.binary_of(Path(source.path))
        header, self._binary = envi.describe(self.path)
        with open_raster(self.path) as dataset:
            if not dataset.count:
                raise UserError(f"{self.name} holds several data sets. Save one as a GeoTIFF.")
            self.files = files_behind(dataset)
            self.count: int = dataset.count
            self.band_names: list[str] = [text or "" for text in dataset.descriptions]
            self.dtype = np.result_type(*dataset.dtypes)
            self.grid = Grid.of(dataset, source, fallback_crs, header)
            self.block: tuple[int, int] = dataset.block_shapes[0]
            self.masked = MaskFlags.per_dataset in dataset.mask_flag_enums[0]
            if SAME_PIXELS_TAG in dataset.tags() and len(self.files) > 1:
                _, self._binary = envi.describe(Path(self.files[1]))
            if self._binary:
                self.block = (1, self.grid.width)
            self.kind: str = dataset.tags().get(KIND_TAG, "")
            self.selected: str = dataset.tags().get(SELECTED_TAG, "")
            self._describe_bands(dataset, header, band_lists)
            self._describe_values(dataset, header, source)
        self._declared_bad |= np.isin(np.arange(self.count) + 1, source.bad_bands)
        self._step, self._is_image = 1, True

    def _numbers(self, texts: Sequence[Any], what: str) -> np.ndarray | None:
        if not texts or None in texts:
            return None
        if len(texts) != self.count:
            raise UserError(
                f"{self.name} has {self.count} bands but its header lists {len(texts)} values "
                f"under '{what}'. Correct the header."
            )
        try:
            return np.array(texts, dtype=float)
        except ValueError as error:
            raise UserError(
                f"The '{what}' list of {self.name} is not all numbers ({error}). Correct it."
            ) from error

    def _describe_bands(self, dataset: Any, header: dict[str, str], listed: bool) -> None:
        tags = [{k.lower(): v for k, v in dataset.tags(i).items()} for i in dataset.indexes]

        def per_band(key: str, imagery_key: str = "") -> np.ndarray | None:
            texts: list[Any] = envi.items(header.get(key, "")) or [band.get(key) for band in tags]
            if None in texts and imagery_key:
                texts = [dataset.tags(i, ns="IMAGERY").get(imagery_key) for i in dataset.indexes]
            return self._numbers(texts, key)

        self._numbering = per_band("source_band")
        wavelengths = per_band("wavelength", "CENTRAL_WAVELENGTH_UM") if listed else None
        if wavelengths is None and listed:
            found = [_WAVELENGTH_IN_NAME.search(text or "") for text in dataset.descriptions]
            wavelengths = self._numbers([match and match[1] for match in found], "band names")
        unit = header.get("wavelength units") or tags[0].get("wavelength_units", "")
        factor = None if wavelengths is None else nanometres_per_unit(wavelengths, unit)
        self.wavelengths: np.ndarray | None = None
        self.fwhm: np.ndarray | None = None
        self._declared_bad = np.array([kind == ColorInterp.alpha for kind in dataset.colorinterp])
        if wavelengths is not None and factor:
            self.wavelengths = np.round(wavelengths * factor, 6)
            self._declared_bad |= self.wavelengths <= 0
            if (fwhm := per_band("fwhm", "FWHM_UM")) is not None:
                self.fwhm = np.round(fwhm * (1000 if fwhm.max() < 0.2 else factor), 6)
        if (usable := per_band("bbl")) is not None:
            self._declared_bad |= usable == 0

    def _describe_values(self, dataset: Any, header: dict[str, str], source: Source) -> None:
        def per_band(key: str, known: Sequence[float]) -> np.ndarray:
            # An ENVI header outranks whatever an older .aux.xml beside it says.
            listed = self._numbers(envi.items(header.get(key, "")), key)
            return np.array(known) if listed is None else listed

        gains = per_band("data gain values", dataset.scales)
        offsets = per_band("data offset values", dataset.offsets)
        common = float(np.median(gains))
        if common <= 0:
            raise UserError(f"{self.name} states a scale of {common:g}. Correct it.")
        factor = header.get("reflectance scale factor")
        self.declared_scale = envi.scale_factor(
            factor or dataset.tags(ns="ENVI").get("reflectance_scale_factor")
        )
        if np.any(gains != 1) or SCALE_TAG in dataset.tags():
            self.declared_scale = common
        # Each band relative to the common scale, so that one factor serves the whole cube.
        self.gains, self.offsets = gains / common, offsets / common
        self.values_are_stored = bool(np.all(self.gains == 1) and not self.offsets.any())
        ignored = header.get("data ignore value", "")
        self.nodata: float | None = (
            float(ignored) if envi.NUMBER.fullmatch(ignored) else dataset.nodata
        )
        self._nodata_ranges = source.nodata
        if self.nodata is None:
            self.nodata = next((low for low, high in source.nodata if low == high), None)

    def thinned(self, step: int) -> Cube:
        """The middle pixel of each square of `step` pixels, for a quick look at a large area."""
        thin = copy.copy(self)
        thin._step = step
        cells = Tile(0, 0, self.grid.height // step, self.grid.width // step)
        thin.grid = self.grid.part(cells, (step, step))
        return thin

    def as_maps(self) -> Cube:
        """For layers such as height or cover, in which zero everywhere is a value."""
        plain = copy.copy(self)
        plain._is_image = False
        plain._nodata_ranges = [*self._nodata_ranges, *((x, x) for x in UNDECLARED_NODATA)]
        return plain

    def _in_file(self, tile: Tile) -> Tile:
        return Tile(*(self._step * side for side in tile))

    def read_stored(self, tile: Tile, bands: np.ndarray) -> np.ndarray:
        """(bands, rows, columns) in the file's data type."""
        if self._binary:
            return self._binary.read(self._in_file(tile), bands, self._step)
        with open_raster(self.path) as dataset:
            indexes, shape = (bands + 1).tolist(), (len(bands), tile.height, tile.width)
            if self._step == 1 or not (
                dataset.compression and dataset.interleaving.name == "pixel"
            ):
                return dataset.read(indexes, window=self._in_file(tile).window, out_shape=shape)
            # GDAL thins band by band, and would unpack each block again for every band.
            stored, step = np.empty(shape, self.dtype), self._step
            places = [np.arange(*span) * step + step // 2 for span in tile.window]
            by_block = (
                np.split(x, np.flatnonzero(np.diff(x // n)) + 1) for x, n in zip(places, self.block)
            )
            for rows, columns in itertools.product(*by_block):
                piece = dataset.read(
                    indexes, window=tuple((x[0], x[-1] + 1) for x in (rows, columns))
                )
                target = Tile(rows[0] // step, columns[0] // step, len(rows), len(columns))
                stored[(..., *target.within(tile).slices)] = piece[:, ::step, ::step]
            return stored

    def _missing(self, stored: np.ndarray) -> np.ndarray | None:
        tests = [(stored >= low) & (stored <= high) for low, high in self._nodata_ranges]
        if self.dtype.kind == "f":
            tests.append(~np.isfinite(stored))
        if self.nodata is not None and not np.isnan(self.nodata):
            with np.errstate(over="ignore"):
                tests.append(stored == self.nodata)
        for test in tests[1:]:
            tests[0] |= test
        return tests[0] if tests else None

    def _filled(self, stored: np.ndarray, fills: Sequence[int] = FILLS) -> np.ndarray:
        middle = stored[len(stored) // 2]
        # In one or two bands, zero is an ordinary value.
        filled = np.isin(middle, fills if self.count > 2 and self._is_image else ())
        return filled & (stored == middle).all(axis=0) if filled.any() else filled

    def _decode(
        self, tile: Tile, bands: np.ndarray, scale: float, out: np.ndarray, fills: Sequence[int]
    ) -> tuple[np.ndarray | None, np.ndarray]:
        """Fill `out`; return the single values that are missing, and the pixels that are."""
        stored = self.read_stored(tile, bands)
        with np.errstate(over="ignore", invalid="ignore"):
            out[...] = stored
            if scale != 1 or not self.values_are_stored:
                out *= (self.gains[bands] * scale).astype(np.float32)[:, None, None]
        if self.offsets.any():
            out += (self.offsets[bands] * scale).astype(np.float32)[:, None, None]
        void = self._filled(stored, fills)
        if self.masked:
            with open_raster(self.path) as dataset:
                window = self._in_file(tile).window
                void |= dataset.read_masks(1, window=window, out_shape=void.shape) == 0
        return self._missing(stored), void

    def read(
        self, tile: Tile, bands: np.ndarray, scale: float, out: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Scaled float32 values, and the pixels that have data in every band; others are 0."""
        values = np.empty((len(bands), tile.height, tile.width), np.float32) if out is None else out
        missing, void = self._decode(tile, bands, scale, values, FILLS)
        if missing is not None:
            void |= missing.any(axis=0)
        if void.any():
            np.copyto(values, 0, where=void)
        return values, ~void

    def read_values(
        self, tile: Tile, bands: np.ndarray, fills: Sequence[int] = FILLS
    ) -> np.ndarray:
        """Float32 values in the file's own units, with NaN for each one that is missing."""
        values = np.empty((len(bands), tile.height, tile.width), np.float32)
        for where in self._decode(tile, bands, 1, values, fills):
            if where is not None and where.any():
                np.copyto(values, np.nan, where=where)
        return values

    @cached_property
    def sample(self) -> Sample:
        bands = np.arange(self.count)
        size = (1, self.grid.width) if self.block[1] >= self.grid.width else (32, 32)
        tiles = cut(self.grid.shape, size)
        parts: list[np.ndarray] = []
        for index in np.random.default_rng(0).permutation(len(tiles))[:400]:
            stored = np.array(self.read_stored(tiles[index], bands)).reshape(self.count, -1)
            stored = stored[:, :: max(stored.shape[1] * 6 // SAMPLE_PIXELS, 1)]
            missing = self._missing(stored)
            values = stored * self.gains[:, None] + self.offsets[:, None]
            if missing is not None:
                values[missing] = np.nan
            parts.append(
                values[:, (~np.isnan(values) & (stored != 0)).any(axis=0) & ~self._filled(stored)].T
            )
            if sum(map(len, parts)) >= SAMPLE_PIXELS:
                break
        pixels = np.concatenate(parts)
        return Sample(pixels, np.isnan(pixels).sum(axis=0) / max(len(pixels), 1))

    def sample_pixels(self, bands: np.ndarray) -> np.ndarray:
        pixels = self.sample.pixels[:, bands]
        return pixels[~np.isnan(pixels).any(axis=1) & pixels.any(axis=1)]

    @property
    def bad_bands(self) -> np.ndarray:
        """Marked as bad in the file, or nodata in most pixels."""
        return self._declared_bad | (self.sample.missing_share > 0.5)

    @property
    def unreliable_bands(self) -> np.ndarray:
        """Those that would leave many pixels unclassified if a model needed them."""
        return self._declared_bad | (self.sample.missing_share > 0.02)

    @property
    def every_band(self) -> BandSet:
        return BandSet(np.arange(self.count), self.count, self.wavelengths)

    @property
    def axis(self) -> Axis:
        return Axis(self.bad_bands, self.wavelengths, self.fwhm, self._numbering)

    def reflectance_scale(self) -> tuple[float | None, str]:
        """The factor to reflectance, and whether it is "declared", "estimated" or "unknown"."""
        if self.kind == SHAPES:
            return None, "unknown"
        if self.declared_scale:
            return self.declared_scale, "declared"
        good = np.flatnonzero(~self.unreliable_bands)
        pixels = self.sample_pixels(good)
        scale = estimate_scale(pixels.round() if self.kind == WHOLE else pixels)
        if (
            scale
            and self.wavelengths is not None
            and looks_uncalibrated(pixels, self.wavelengths[good])
        ):
            scale = None
        return scale, "estimated" if scale else "unknown"

    def needed_scale(self, feedback: Feedback) -> float:
        """For formulas with constants, such as SAVI and EVI, which a wrong scale ruins."""
        scale, origin = self.reflectance_scale()
        remedy = "state it with 'Set wavelengths and bad bands' (set-bands --scale)"
        if self.kind == SHAPES:
            raise UserError(
                f"{self.name} is normalised or a derivative. Use the reflectance image."
            )
        if scale is None:
            raise UserError(
                f"{self.name} states no reflectance scale, and its values do not look like "
                f"reflectance. Calibrate it, or {remedy}."
            )
        if origin == "estimated" and scale != 1:
            feedback.warn(
                f"{self.name} states no reflectance scale. By its values it is {scale:g}; "
                f"if that is wrong, {remedy}."
            )
        return scale

    @cached_property
    def fingerprint(self) -> str:
        """Recognises an image by its content, whatever its name and format."""
        line = Tile(self.grid.height // 2, 0, 1, self.grid.width)
        values = self.read_stored(line, np.array([self.count // 2])).astype("<f4")
        return hashlib.sha256(values.tobytes()).hexdigest()[:16]
