"""Strips joined along the middle of their overlaps."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from ..errors import UserError
from ..feedback import Feedback
from ..geometry.control import Transform
from ..geometry.sampling import sample
from ..tiling import Tile, cut
from .cube import Cube
from .grid import Grid, outline, outline_in, refuse_oversized
from .scene import common_bands
from .streams import Stream
from .warping import between, grid_around, read_at, source_points, warped

DEPTH_PIXELS = 2_000_000  # of a strip's map of distances to its edge
OVERLAP_TILES = 40  # of 32 x 32 pixels for each pair of strips


@dataclass(frozen=True)
class _Strip:
    stream: Stream
    to_source: Transform
    area: Tile  # on the mosaic
    depth: np.ndarray  # distance to the edge of its data, at every `step`-th pixel
    step: int
    gain: np.ndarray

    def depth_at(self, points: np.ndarray) -> np.ndarray:
        # The depth map has a rim of zeros, and cells that stand for their first pixel.
        depth = sample(self.depth[None], (points - 0.5) / self.step + 1.5, True)[0]
        return np.nan_to_num(depth) + 1e-3


def mosaic(
    cubes: Sequence[Cube], feather: float, match: bool, bilinear: bool, feedback: Feedback
) -> Stream:
    """On the first cube's grid, and in the bands of the one that has fewest."""
    grid = _common_grid([cube.grid for cube in cubes])
    cubes = sorted(cubes, key=lambda cube: cube.count)
    first = cubes[0]
    if first.count < cubes[-1].count:
        feedback.warn(f"The strips differ in their bands, so only those of {first.name} are kept.")
    good, radiometry = common_bands(cubes)
    strips, scales = [], []
    for index, cube in enumerate(cubes):
        own_good = good.locate(cube.wavelengths, cube.count, cube.name, first.name)
        scale = radiometry.scale_for(cube.sample_pixels(own_good), cube.declared_scale, cube.name)
        stream = Stream.of(
            cube, first.every_band.locate(cube.wavelengths, cube.count, cube.name, first.name)
        )
        area = Tile.around(between(cube.grid, grid)(outline(cube.grid))).grown(1)
        scales.append(scale)
        gain = np.full(first.count, scale / scales[0], np.float32)
        depth = _depth(Stream.of(cube, own_good[[len(own_good) // 2]]))
        strips.append(_Strip(stream, between(grid, cube.grid), area, *depth, gain))
        feedback.progress((index + 1) / len(cubes))
    if match:
        strips = _brightness_matched(strips, good.positions, feedback)
    unchanged = all(
        s.stream.dtype == strips[0].stream.dtype and np.all(s.gain == 1) for s in strips
    )
    return replace(
        warped(strips[0].stream, grid, strips[0].to_source, bilinear),
        read=lambda tile: _blend(strips, tile, feather, bilinear),
        axis=first.axis.with_bad(np.any([strip.stream.axis.bad for strip in strips], axis=0)),
        dtype=strips[0].stream.dtype if unchanged else "float32",
        bands_held=2 * first.count,
    )


def _common_grid(grids: Sequence[Grid]) -> Grid:
    first, pixels = grids[0], sum(grid.height * grid.width for grid in grids)
    if first.transform.b == first.transform.d == 0:
        corners = np.concatenate([between(grid, first)(outline(grid)) for grid in grids])
        refuse_oversized(np.ptp(corners, axis=0)[::-1], pixels)
        return first.part(Tile.around(corners))
    rims = [outline_in(grid, first.crs) for grid in grids]
    return grid_around(
        np.concatenate(rims), abs(first.transform.determinant) ** 0.5, first.crs, pixels
    )


def _depth(band: Stream) -> tuple[np.ndarray, int]:
    step = int(np.sqrt(band.grid.height * band.grid.width / DEPTH_PIXELS)) + 1
    known = np.zeros(band.grid.shape, bool)
    for tile, values in band.tiling().map(band.read):
        known[tile.slices] = ~np.isnan(values[0])
    # A dead pixel inside a strip is no edge.
    inside = np.pad(ndimage.binary_fill_holes(known[::step, ::step]), 1)
    return (ndimage.distance_transform_edt(inside) * step).astype(np.float32), step


def _blend(strips: Sequence[_Strip], tile: Tile, feather: float, bilinear: bool) -> np.ndarray:
    """The strip that a pixel lies deepest in wins; within `feather` of a tie, they are blended."""
    near = [(s, source_points(s.to_source, tile)) for s in strips if tile.overlap(s.area)]
    depths = [strip.depth_at(points) for strip, points in near]
    shape = (len(strips[0].gain), tile.height, tile.width)
    if not near:
        return np.full(shape, np.nan, np.float32)
    deepest = np.max(depths, axis=0)
    total, weights = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
    for (strip, points), depth in zip(near, depths):
        values = read_at(strip.stream, points, bilinear)
        values *= strip.gain[:, None, None]
        if len(near) == 1:
            return values
        share = np.clip(1 + (depth - deepest) / max(feather, 1e-6), 0, 1)
        # Fading to nothing at its own edge, but never to zero: it fills the other strips' holes.
        share = share * np.minimum(depth / max(feather, 1), 1) + np.float32(1e-12)
        weight = np.where(np.isnan(values), np.float32(0), share)
        total += np.nan_to_num(values, copy=False) * weight
        weights += weight
    with np.errstate(invalid="ignore"):
        return total / weights


def _brightness_matched(strips: list[_Strip], good: np.ndarray, feedback: Feedback) -> list[_Strip]:
    """A gain for each strip and band that evens out the overlaps and keeps the mean brightness."""
    links, ratios = [], []
    for (i, first), (j, second) in itertools.combinations(enumerate(strips), 2):
        ratio = _log_ratio(first, second)
        if ratio is not None:
            links.append(np.eye(len(strips))[j] - np.eye(len(strips))[i])
            ratios.append(ratio)
    if not links:
        raise UserError(
            "The strips do not overlap, so their brightness cannot be matched. Turn that off."
        )
    gains = np.exp(np.linalg.lstsq(np.array(links), np.array(ratios), rcond=None)[0])
    for strip, gain in zip(strips, gains):
        feedback.info(f"{strip.stream.name}: brightness times {np.median(gain[good]):.3f}")
    return [replace(s, gain=s.gain * gain.astype(np.float32)) for s, gain in zip(strips, gains)]


def _log_ratio(first: _Strip, second: _Strip) -> np.ndarray | None:
    shared = first.area.overlap(second.area)
    if not shared:
        return None
    tiles = cut((shared.height, shared.width), (32, 32))
    sums, pixels, used = np.zeros((2, len(first.gain))), 0, 0
    for index in np.random.default_rng(0).permutation(len(tiles)):
        tile = tiles[index].moved(shared.row, shared.column)
        pair = [(strip, source_points(strip.to_source, tile)) for strip in (first, second)]
        if np.any(
            (pair[0][0].depth_at(pair[0][1]) > 0.5) & (pair[1][0].depth_at(pair[1][1]) > 0.5)
        ):
            values = np.array(
                [read_at(s.stream, p, False) * s.gain[:, None, None] for s, p in pair]
            )
            both = ~np.isnan(values).any(axis=0)
            sums += np.where(both, values, 0).sum(axis=(2, 3))
            pixels, used = pixels + both.any(axis=0).sum(), used + 1
            if used == OVERLAP_TILES:
                break
    positive = (sums > 0).all(axis=0)
    return np.subtract(*np.log(np.where(positive, sums, 1))) if pixels >= 25 else None
