"""Rasters with a named feature in each band."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..feedback import Feedback
from ..spectra.axis import Axis
from ..tiling import Tile
from .cube import SHAPES
from .streams import Stream, write_cube


def write_features(
    source: Stream,
    names: Sequence[str],
    compute: Callable[[Tile], np.ndarray],
    path: Path,
    feedback: Feedback,
    tags: Mapping[str, str] | None = None,
) -> None:
    """`source` has the bands and the halo that `compute` reads."""
    features = replace(
        source,
        axis=Axis(np.zeros(len(names), bool)),
        read=compute,
        scale=None,
        dtype="float32",
        bands_held=len(source.axis),
        kind=SHAPES,
    )
    # Whole lines read and write faster than squares, for as long as their halo is a small part.
    lines = replace(features, halo=0)
    if lines.in_lines and lines.tiling().tiles[0].height >= 8 * source.halo:
        features = lines
    write_cube(features, path, feedback, names, tags)
