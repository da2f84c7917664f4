"""The grey levels of a texture raster, which it carries so that another can get the same ones."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np

from ..errors import UserError, listing
from ..features.formula import BAND
from ..features.ranges import grey_range
from ..features.sensor import Sensor, spoken
from ..features.texture import Texture
from ..feedback import Feedback
from ..parameters import Source
from ..tiling import Tile
from .grid import open_raster
from .streams import Stream

TAG = "HYPERFLORA_GREY_RANGES"
RANGE_PIXELS = 100_000


@dataclass(frozen=True)
class GreyLevels:
    levels: int
    ranges: dict[str, tuple[float, float]]  # by band, named as in a formula
    scale: float  # from those values to reflectance

    @property
    def tags(self) -> dict[str, str]:
        return {TAG: json.dumps(asdict(self))}

    @classmethod
    def read(cls, source: Source) -> GreyLevels:
        with open_raster(source.path) as dataset:
            text = dataset.tags().get(TAG, "")
        try:
            data = json.loads(text)
            ranges = {band: (float(a), float(b)) for band, (a, b) in data["ranges"].items()}
            if not all(BAND.fullmatch(band) and a < b for band, (a, b) in ranges.items()):
                raise ValueError("out of range")
            return cls(Texture(levels=int(data["levels"])).levels, ranges, float(data["scale"]))
        except (ValueError, TypeError, LookupError, AttributeError) as error:
            raise UserError(
                f"{source.name} holds no grey levels. Choose a raster that 'Texture' wrote."
            ) from error

    def on(
        self, sensor: Sensor, scale: float, wanted: Sequence[int]
    ) -> dict[int, tuple[float, float]]:
        """The ranges of another image's `wanted` bands or, with none, of all that are here."""
        found = {sensor.find(band): limits for band, limits in self.ranges.items()}
        bands = [band for band in wanted or found if band is not None and band in found]
        if not bands or len(bands) < len(wanted or self.ranges):
            raise UserError(
                f"The earlier grey levels are for {listing(map(spoken, self.ranges))}, and do not "
                f"fit the chosen bands of {sensor.name}. Choose among those that both images have."
            )
        factor = self.scale / scale
        return {band: (found[band][0] * factor, found[band][1] * factor) for band in bands}


def own_ranges(source: Stream, feedback: Feedback) -> list[tuple[float, float]]:
    step = max(int((source.grid.height * source.grid.width / RANGE_PIXELS) ** 0.5), 1)

    def survey(tile: Tile) -> tuple[np.ndarray, np.ndarray]:
        values = source.read(tile)
        some = values[:, -tile.row % step :: step, -tile.column % step :: step]
        extremes = [pick.reduce(values, axis=(1, 2)) for pick in (np.fmin, np.fmax)]
        return np.array(some).reshape(len(values), -1), np.column_stack(extremes)

    found = [answer for _, answer in source.tiling().map(survey, feedback)]
    return list(map(grey_range, *(np.hstack(parts) for parts in zip(*found))))
