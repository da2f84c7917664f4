"""Values by grid cell, written as a raster and as polygons."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from ..errors import UserError
from ..tiling import Tile
from .grid import Grid
from .rasters import create_raster
from .staging import Staging
from .vectors import cell_layer, write_layer

MAX_TABLE_CELLS = 1_000_000


def write_cells(
    grid: Grid,
    names: Sequence[str],
    tiles: Iterable[tuple[Tile, np.ndarray]],
    raster: Path | None,
    table: Path | None,
    staging: Staging,
) -> dict[str, float]:
    """Returns each band's mean over the cells that have a value."""
    if table and grid.height * grid.width > MAX_TABLE_CELLS:
        raise UserError(
            f"The table would have over {MAX_TABLE_CELLS:,} cells. Choose larger cells, "
            "or ask for the raster only."
        )
    whole = np.full((len(names), *(grid.shape if table else (0, 0))), np.nan)
    sums, counts = np.zeros((2, len(names)))
    with ExitStack() as files:
        if raster:
            dataset = files.enter_context(create_raster(staging.path(raster), grid, names))
        for tile, values in tiles:
            known = np.isfinite(values)
            sums += values.sum(axis=(1, 2), where=known)
            counts += known.sum(axis=(1, 2))
            if raster:
                dataset.write(values.astype("float32"), window=tile.window)
            if table:
                whole[(..., *tile.slices)] = values
    if table:
        write_layer(cell_layer(grid, dict(zip(names, whole))), table, staging)
    return dict(zip(names, (sums / np.where(counts > 0, counts, np.nan)).tolist()))
