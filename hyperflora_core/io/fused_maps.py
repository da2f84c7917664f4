"""From the members' maps to the fused map, its weights and its intervals, tile by tile."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import UserError
from ..feedback import Feedback
from ..fusion_tags import FUSION_TAG, PART_TAG
from ..geostat.fusion import CENTRE, AmongPlots, Fusion, neighbourhoods, weighted_median
from ..spectra.axis import Axis
from ..tiling import Tile, Tiling
from .cube import Cube
from .grid import Grid
from .plot_values import centres_of
from .rasters import create_raster
from .streams import Stream
from .warping import between, warped

SAMPLED_SIDE = 600  # cells; a larger map is thinned for its report


def fusion_tags(run: str, part: str) -> dict[str, str]:
    """By these the weights dock finds the files of one run."""
    return {FUSION_TAG: run, PART_TAG: part}


def maps_in(cube: Cube) -> Stream:
    bands, scale, plain = (
        np.arange(cube.count),
        np.float32(cube.declared_scale or 1),
        cube.as_maps(),
    )
    axis = Axis(np.zeros(cube.count, bool))
    return Stream(cube.name, cube.grid, axis, lambda tile: plain.read_values(tile, bands) * scale)


def averaged_on(stream: Stream, grid: Grid) -> Stream:
    """On another grid. A finer map is averaged over each cell, from up to 10 x 10 points."""
    ratio = (grid.pixel_size or 1) / (stream.grid.pixel_size or 1)
    side = min(max(round(ratio), 1), 10)
    fine = grid.part(Tile(0, 0, grid.height * side, grid.width * side), (1 / side, 1 / side))
    points = warped(stream, fine, between(fine, stream.grid), True)

    def read(tile: Tile) -> np.ndarray:
        values = points.read(Tile(*(side * x for x in tile)))
        blocks = np.ma.masked_invalid(values.reshape(-1, tile.height, side, tile.width, side))
        return blocks.mean(axis=(2, 4)).filled(np.nan).astype(np.float32)

    return replace(stream, grid=grid, read=read)


@dataclass(frozen=True)
class MapSummary:
    """Every `step`-th cell of the weighted mean, the weighted median and then the weights."""

    layers: np.ndarray
    step: int
    cells: int  # that have a value


def write_fusion(
    members: Stream,
    titles: Sequence[str],
    fusion: Fusion,
    among_plots: AmongPlots | None,
    level: float,
    possible: tuple[float, float],
    paths: Mapping[str, Path],
    run: str,
    feedback: Feedback,
) -> MapSummary:
    """`paths` may hold "output", "weights", "intervals" and "member_maps"."""
    grid, count = members.grid, len(titles)
    names = {
        "output": ["weighted mean", "weighted median"],
        "weights": titles,
        "intervals": [
            f"{end} of the {level:.0%} interval" for end in ("width", "low end", "high end")
        ],
        "member_maps": titles,
    }

    def fuse(tile: Tile) -> dict[str, np.ndarray]:
        maps = members.read_anywhere(tile.grown(1))
        present = ~np.isnan(maps[:, 1:-1, 1:-1]).any(axis=0)
        observations = neighbourhoods(maps)[present.ravel()]
        fused = fusion.with_reach(observations, level)
        if among_plots:
            fused = among_plots.blended(fused, observations, centres_of(present, tile, grid), level)
        mean, weights, reach = fused
        low = np.maximum(mean - reach, np.minimum(possible[0], mean))
        high = np.minimum(mean + reach, np.maximum(possible[1], mean))
        parts: dict[str, Any] = {
            "output": [mean, weighted_median(observations[:, :, CENTRE], weights)],
            "weights": weights.T,
            "intervals": [high - low, low, high],
        }
        layers = {"member_maps": maps[:, 1:-1, 1:-1]}
        for name, values in parts.items():
            layers[name] = np.full((len(values), *present.shape), np.nan, np.float32)
            layers[name][:, present] = values
        return layers

    step, cells = -(-max(grid.shape) // SAMPLED_SIDE), 0
    sample = np.full((2 + count, *(-(-side // step) for side in grid.shape)), np.nan, np.float32)
    with ExitStack() as stack:
        rasters = {
            name: stack.enter_context(
                create_raster(
                    path, grid, names[name], tags=fusion_tags(run, name.replace("_maps", "s"))
                )
            )
            for name, path in paths.items()
        }
        for tile, layers in Tiling.plan(grid.shape, (256, 256), 200 * count).map(fuse, feedback):
            for name, raster in rasters.items():
                raster.write(layers[name], window=tile.window)
            kept = np.concatenate([layers["output"], layers["weights"]])
            cells += int(np.isfinite(kept[0]).sum())
            kept = kept[:, -tile.row % step :: step, -tile.column % step :: step]
            place = Tile(-(-tile.row // step), -(-tile.column // step), *kept.shape[1:])
            sample[(..., *place.slices)] = kept
    if not cells:
        raise UserError(
            "No cell has a value in every member. Check that the rasters hold data and show in "
            "the same place in QGIS."
        )
    return MapSummary(sample, step, cells)
