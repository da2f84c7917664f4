"""What a calibration is measured against: reference scans, spectra, and panels in the scene."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import shapely

from ..errors import UserError
from ..parameters import Source
from ..spectra.calibration import PILE, saturation_level
from ..tiling import Tile
from .cube import FILLS, Cube
from .spectra import is_spectra_file, read_spectra
from .streams import Stream
from .vectors import Layer, burn

CURVE_SLACK_NM = 25
# Values that broadcast against a tile of the image.
Reference = Callable[[Tile], np.ndarray]


def constant(values: np.ndarray) -> Reference:
    """From a value for each band, or for each band and column."""
    lines = values.astype(np.float32).reshape(len(values), 1, -1)
    return lambda tile: lines if lines.shape[2] == 1 else lines[..., tile.slices[1]]


def open_reference(source: Source) -> Cube | Source:
    return source if is_spectra_file(source) else Cube(source)


def find_saturation(cubes: Sequence[Cube]) -> float:
    """From the highest count in any of the scans, with and without pixels that may be fill."""
    tops: list[Counter[float]] = [Counter(), Counter()]
    for cube in cubes:
        if cube.values_are_stored and not np.any(np.nan_to_num(cube.sample.pixels) % 1):
            for _, found in Stream.of(cube).tiling().map(partial(_highest_counts, cube)):
                for counter, (value, count) in zip(tops, found):
                    counter[value] += count
    return min((saturation_level(*max(top.items())) for top in tops if top), default=np.inf)


def _highest_counts(cube: Cube, tile: Tile) -> list[tuple[float, int]]:
    def top(values: np.ndarray) -> tuple[float, int]:
        value = float(np.fmax.reduce(values, axis=None))
        # Counting is slower, and matters only near the top of a range.
        near_top = saturation_level(value, PILE) == value
        return float(np.nan_to_num(value)), int(np.sum(values == value)) if near_top else 0

    bands = np.arange(cube.count)
    highest = top(cube.read_stored(tile, bands))
    if highest[0] != cube.nodata and highest[0] not in FILLS:
        return [highest, highest]
    return [top(cube.read_values(tile, bands, fills)) for fills in ((), FILLS)]


def reference_for(
    reference: Cube | Source, image: Cube, bands: np.ndarray, averaging: str, saturation: float
) -> Reference:
    """Pixel by pixel, by detector column or as one spectrum. Saturated values are missing."""
    if isinstance(reference, Source):
        spectra = read_spectra(reference)[0]
        counts = _in_bands(
            spectra.values.mean(axis=1), spectra.axis.wavelengths, image, bands, reference.name
        )
        return constant(counts)
    positions = _in_bands(
        np.arange(reference.count), reference.wavelengths, image, bands, reference.name
    )

    def read(tile: Tile) -> np.ndarray:
        # A dark scan may well be all zeros.
        values = reference.read_values(tile, positions, fills=())
        values[values >= saturation] = np.nan
        return values

    if averaging == "auto" and reference.grid.shape == image.grid.shape and image.grid.height > 1:
        return read
    per_column = averaging != "all" and reference.grid.shape != (1, 1)
    if per_column and reference.grid.width != image.grid.width:
        raise UserError(
            f"{reference.name} is {reference.grid.width} pixels wide and {image.name} is "
            f"{image.grid.width}, so their detector columns cannot be paired. Use scans as the "
            "sensor wrote them, or set 'Average the references' (--averaging) to all."
        )
    sums, counts = np.zeros((2, len(bands), reference.grid.width))
    for tile, values in Stream.of(reference, positions).tiling().map(read):
        sums[:, tile.slices[1]] += np.nansum(values, axis=1, dtype=float)
        counts[:, tile.slices[1]] += np.isfinite(values).sum(axis=1)
    if per_column:
        return constant(_mean(sums, counts, reference.grid.height))
    return constant(_mean(sums.sum(axis=1), counts.sum(axis=1), math.prod(reference.grid.shape)))


def _mean(sums: np.ndarray, counts: np.ndarray, possible: float) -> np.ndarray:
    """Missing if a fifth of the values are: those that escaped saturation would be too low."""
    return sums / np.where(counts > 0.8 * possible, counts, np.nan)


def _in_bands(
    values: np.ndarray, wavelengths: np.ndarray | None, image: Cube, bands: np.ndarray, name: str
) -> np.ndarray:
    wanted = image.every_band.subset(bands)
    return values[wanted.locate(wavelengths, len(values), name, image.name)]


def panel_counts(layer: Layer, image: Stream, dark: Reference, saturation: float) -> np.ndarray:
    """(bands, polygons): the mean counts above dark inside each."""
    means = []
    for number, shape in enumerate(layer.in_pixels(image.grid), 1):
        area = shape is not None and shape.area and Tile.around(shapely.get_coordinates(shape))
        area = area and area.overlap(image.grid.whole)
        pixels = np.empty((1, 0))
        if area:
            counts = image.read(area)
            inside = (burn([shape], [0], area) == 0) & ~np.isnan(counts).all(axis=0)
            pixels = (np.where(counts < saturation, counts, np.nan) - dark(area))[:, inside]
        if not pixels.size:
            raise UserError(
                f"Panel {number} of {layer.name} covers no pixel of {image.name}. Draw a polygon "
                "well inside each panel of this image."
            )
        sums = np.nansum(pixels, axis=1, dtype=float)
        means.append(_mean(sums, np.isfinite(pixels).sum(axis=1), pixels.shape[1]))
    return np.column_stack(means)


def panel_curves(source: Source, image: Stream) -> dict[str, np.ndarray]:
    """Reflectance from 0 to 1 in the image's bands, by name."""
    image.axis.nanometres(image.name)
    curves = {}
    for spectra in read_spectra(source):
        scale = spectra.scale or next(
            (s for s in (1, 0.01) if np.nanmax(spectra.values) * s < 1.5), None
        )
        if scale is None:
            raise UserError(
                f"{source.name} does not hold reflectance. Give it from 0 to 1, or in percent."
            )
        # Certificates list a few wavelengths, often unevenly, and panels are smooth between them.
        nm, order = image.axis.positions, np.argsort(spectra.axis.positions)
        first, last = spectra.axis.positions[order[[0, -1]]]
        if nm.min() < first - CURVE_SLACK_NM or nm.max() > last + CURVE_SLACK_NM:
            raise UserError(
                f"{source.name} covers {first:g} to {last:g} nm, but the image {nm.min():g} to "
                f"{nm.max():g}. Extend the curve, or remove those bands in 'Prepare cube'."
            )
        for name, values in zip(spectra.names, spectra.values.T):
            known = order[np.isfinite(values[order]) & ~spectra.axis.bad[order]]
            curves[name] = np.interp(nm, spectra.axis.positions[known], values[known] * scale)
    return curves
