"""The fields that choose indices, texture and the features of a model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from ..errors import UserError, listing
from ..features import columns
from ..features.catalogue import SETS
from ..features.colour import CHANNELS, WHITE
from ..features.texture import MAX_LEVELS, MAX_WINDOW, MEASURES, Texture
from ..feedback import Feedback
from ..parameters import (
    Choice,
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
    from ..features.feature_set import FeatureSet, FixedIndex, GreyBand
    from ..features.indices import Index
    from ..features.sensor import Sensor
    from ..io.scene import Part, Scene
    from ..spectra.bands import BandSet

TEXTURE_NM = (550, 670, 800)
COLOUR_TOLERANCE_NM = 30  # red, green and blue are broader than the bands of an index
MODEL_GROUPS = ("spectra", "indices", "moments", "texture", "components", "colour")


class Preset(NamedTuple):
    title: str
    groups: tuple[str, ...]
    index_set: str = "red-edge"


PRESETS = {
    "spectra": Preset("Spectra", ("spectra",)),
    "spectra-indices": Preset("Spectra and indices (desert steppe)", ("spectra", "indices")),
    "full": Preset(
        "Components, indices and moments (moss and lichen, full)",
        ("components", "indices", "moments"),
        "moss-lichen",
    ),
    "light": Preset(
        "Indices from eight wavelengths (moss and lichen, light)", ("indices",), "moss-lichen-light"
    ),
    "spectra-indices-texture": Preset(
        "Spectra, indices and texture", ("spectra", "indices", "texture")
    ),
}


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


class FeatureSettings:
    indices = indices_parameter("Empty takes those of the preset.")
    formulas = formulas_parameter()
    components = Integer(
        "Features: number of principal components", limits=(1, 200), default=10, advanced=True
    )
    texture_bands = texture_bands_parameter("Texture: wavelengths (nm)")
    texture_window = window_parameter("Texture: window", advanced=True)
    texture_levels = levels_parameter("Texture: grey levels")

    def feature_set_of(
        self,
        groups: Sequence[str],
        index_set: str,
        scenes: Sequence[Scene],
        bands: BandSet,
        feedback: Feedback,
    ) -> FeatureSet:
        """Naming indices or texture wavelengths adds their group."""
        from ..features.feature_set import FeatureSet, GreyBand
        from ..io.spread_pixels import reflectance_factor

        features = FeatureSet(
            bands,
            spectra="spectra" in groups,
            components=min(self.components, len(bands)) if "components" in groups else 0,
            moments="moments" in groups,
            texture=Texture(odd_window(self.texture_window), self.texture_levels),
        )
        parts = [part for scene in scenes for part in scene.parts]
        sensor = sensor_of(parts, bands)
        if "indices" in groups or self.indices or self.formulas:
            indices = chosen_indices(self.indices, self.formulas, index_set, sensor, feedback)
            needed = any(index.formula.needs_reflectance for index in indices)
            factor = reflectance_factor(parts, feedback) if needed else 1.0
            fixed = _fixed_indices(indices, factor, parts, sensor)
            features = replace(features, indices=fixed, to_reflectance=factor)
        if "texture" in groups or self.texture_bands:
            chosen = sensor.chosen(self.texture_bands) or sensor.spread(TEXTURE_NM)
            grey = _grey_bands(chosen, parts, sensor)
            features = replace(features, texture_bands=grey)
        if "colour" in groups:
            white = WHITE / reflectance_factor(parts, feedback)
            rgb = (GreyBand(sensor.reference(band), 0, white) for band in colour_bands(sensor))
            features = replace(features, colour_bands=tuple(rgb))
        return features


class FeatureFields(FeatureSettings):
    features = Choice(
        "Features",
        "What the learner sees of each pixel. The presets are after the studies in the manual.",
        options={name: preset.title for name, preset in PRESETS.items()},
    )
    feature_groups = groups_parameter(MODEL_GROUPS)

    def feature_set(
        self, scenes: Sequence[Scene], bands: BandSet, feedback: Feedback
    ) -> FeatureSet:
        preset = PRESETS[self.features]
        groups = self.feature_groups or preset.groups
        return self.feature_set_of(groups, preset.index_set, scenes, bands, feedback)


def _fixed_indices(
    indices: Sequence[Index], factor: float, parts: Sequence[Part], sensor: Sensor
) -> tuple[FixedIndex, ...]:
    import numpy as np

    from ..features.feature_set import FixedIndex
    from ..features.indices import Calculator
    from ..features.ranges import fence
    from ..io.spread_pixels import spread_pixels

    calculator = Calculator((index.formula for index in indices), sensor)
    fixed = []
    for index, values in zip(indices, calculator(spread_pixels(parts, calculator.bands), factor)):
        known = values[np.abs(values) < 1e30]
        if not len(known):
            raise UserError(f"{index.name} is undefined all over {sensor.name}. Check its formula.")
        low, high = fence(known)
        fixed.append(FixedIndex(index.name, index.formula.text, low, float(np.median(known)), high))
    return tuple(fixed)


def _grey_bands(chosen: list[int], parts: Sequence[Part], sensor: Sensor) -> tuple[GreyBand, ...]:
    import numpy as np

    from ..features.feature_set import MAX_TEXTURE_BANDS, GreyBand
    from ..features.ranges import grey_range
    from ..io.spread_pixels import spread_pixels

    if len(chosen) > MAX_TEXTURE_BANDS:
        raise UserError(
            f"Texture of {len(chosen)} bands is asked for, and a model takes {MAX_TEXTURE_BANDS} "
            "at most. Name single wavelengths, such as 550, 670, 800."
        )
    pixels = spread_pixels(parts, np.array(chosen))
    # With room to spare, since the sample may miss a rare class that is darker or brighter.
    spans = [(a - (b - a) / 4, b + (b - a) / 4) for a, b in map(grey_range, pixels)]
    return tuple(GreyBand(sensor.reference(band), *span) for band, span in zip(chosen, spans))
