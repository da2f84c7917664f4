"""The fields that choose indices, texture and colour, for rasters, tables and models alike."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from ..errors import UserError, listing
from ..features import columns
from ..features.catalogue import SETS
from ..features.colour import CHANNELS, WHITE
from ..features.texture import MAX_LEVELS, MAX_WINDOW, MEASURES
from ..feedback import Feedback
from ..parameters import (
    Choices,
    Formulas,
    Integer,
    Number,
    Parameter,
    Ranges,
    Source,
    Table,
)

if TYPE_CHECKING:
    from ..features.indices import Index
    from ..features.sensor import Sensor
    from ..io.scene import Part
    from ..spectra.bands import BandSet

TEXTURE_NM = (550, 670, 800)
COLOUR_TOLERANCE_NM = 30  # red, green and blue are broader than the bands of an index


class Preset(NamedTuple):
    title: str
    groups: tuple[str, ...]
    index_set: str = "red-edge"


def indices_parameter(empty: str, advanced: bool = True) -> Formulas:
    return Formulas(
        "Indices or formulas",
        "Separated by commas, such as NDVI, PRI, moss = (R740 - R678) / (R740 + R678), or sets: "
        f"{listing(SETS)}. {empty}".strip(),
        default=[],
        advanced=advanced,
    )


def formulas_parameter(advanced: bool = True) -> Parameter[Source | None]:
    return Table(
        "Table of formulas",
        "From 'Search for the best indices', or with the columns name and formula.",
        advanced=advanced,
    ).optional()


def window_parameter(label: str, advanced: bool) -> Integer:
    return Integer(
        label,
        "An odd number, about as wide as the patterns that matter.",
        limits=(3, MAX_WINDOW),
        unit="pixels",
        default=7,
        advanced=advanced,
    )


def levels_parameter(label: str, advanced: bool = True) -> Integer:
    return Integer(
        label,
        "The band's range is cut into this many equal steps.",
        limits=(2, MAX_LEVELS),
        default=64,
        advanced=advanced,
    )


def texture_bands_parameter(label: str, advanced: bool = True) -> Ranges:
    return Ranges(
        label,
        "Such as 550, 700-750, or band numbers. Empty takes 550, 670 and 800 nm.",
        default=[],
        advanced=advanced,
    )


def measures_parameter(label: str) -> Choices:
    titles = {name: name.replace("_", " ").capitalize() for name in MEASURES}
    return Choices(label, "Empty takes all.", options=titles, default=[], advanced=True)


def groups_parameter(groups: Sequence[str]) -> Choices:
    titles = {group: columns.GROUPS[group].capitalize() for group in groups}
    return Choices(
        "Features: your own mix",
        "Instead of the preset's.",
        options=titles,
        default=[],
        advanced=True,
    )


def white_parameter(more: str = "") -> Number:
    return Number(
        "Colour: reflectance of white",
        f"Brighter values count as white.{more}",
        limits=(0.01, 2),
        default=WHITE,
        advanced=True,
    )


def odd_window(window: int) -> int:
    if window % 2 == 0:
        raise UserError(f"The texture window must be an odd number. Choose {window + 1}.")
    return window


def known_names(names: Sequence[str], offered: Sequence[str], what: str) -> list[str]:
    words = " ".join(names).lower().replace("color", "colour").split()
    if unknown := [word for word in words if word not in offered]:
        raise UserError(f"There is no {what} {listing(unknown)}. Choose from {listing(offered)}.")
    return list(dict.fromkeys(words))


def chosen_measures(names: Sequence[str]) -> list[int]:
    return list(map(MEASURES.index, names or MEASURES))


def colour_shortfall(sensor: Sensor) -> str | None:
    broad = replace(sensor, tolerance=COLOUR_TOLERANCE_NM)
    return broad.shortfall([f"R{nm}" for nm in CHANNELS.values()])


def colour_bands(sensor: Sensor) -> list[int]:
    if reason := colour_shortfall(sensor):
        raise UserError(
            f"Colour needs red, green and blue, but {sensor.name} has {reason}. Leave colour out, "
            "or use an image with those wavelengths."
        )
    return replace(sensor, tolerance=COLOUR_TOLERANCE_NM).spread(list(CHANNELS.values()))


def chosen_indices(
    typed: Sequence[str], file: Source | None, default: str, sensor: Sensor, feedback: Feedback
) -> list[Index]:
    from ..features.indices import available, resolve

    requests = list(typed)
    if file:
        from ..io.formula_files import read_formulas

        requests += read_formulas(file)
    return available(resolve(requests or [default]), sensor, feedback)


def sensor_of(parts: Sequence[Part], bands: BandSet) -> Sensor:
    import numpy as np

    from ..features.sensor import Sensor
    from ..io.spread_pixels import typical_part

    part = typical_part(parts)
    cube = part.cube
    reach = np.broadcast_to(Sensor.of_axis(cube.axis, cube.name).tolerance, cube.count)
    sensor = Sensor.of_bands(bands, cube.name, reach[part.bands])
    return replace(sensor, scaled=cube.reflectance_scale()[0] is not None)
