"""The fields that choose indices, texture and the features of a model."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from ..errors import UserError, listing
from ..features.catalogue import SETS
from ..features.colour import CHANNELS, WHITE
from ..features.texture import MAX_LEVELS, MAX_WINDOW, MEASURES, Texture
from ..feedback import Feedback
from ..parameters import Choice, File, Formulas, Integer, Names, Number, Parameter, Ranges, Source

if TYPE_CHECKING:
    from ..features.feature_set import FeatureSet, FixedIndex, GreyBand
    from ..features.indices import Index
    from ..features.sensor import Sensor
    from ..io.scene import Part, Scene
    from ..spectra.bands import BandSet

TEXTURE_NM = (550, 670, 800)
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
    return File(
        "File of formulas",
        "From 'Search for the best indices', or text with a 'name = formula' on each line.",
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


def measures_parameter(label: str) -> Names:
    return Names(label, f"Any of {listing(MEASURES)}. Empty takes all.", default=[], advanced=True)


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
    text = " ".join(names).lower().replace("color", "colour")
    words = re.sub(r"second[ -]moment|energy", "second_moment", text).split()
    if unknown := [word for word in words if word not in offered]:
        raise UserError(f"There is no {what} {listing(unknown)}. Choose from {listing(offered)}.")
    return list(dict.fromkeys(words))


def chosen_measures(names: Sequence[str]) -> list[int]:
    return list(map(MEASURES.index, known_names(names, MEASURES, "texture measure") or MEASURES))


def colour_bands(sensor: Sensor) -> list[int]:
    """Red, green and blue are broad, so their bands may lie farther off than an index's."""
    broad, references = replace(sensor, tolerance=30), [f"R{nm}" for nm in CHANNELS.values()]
    if reason := broad.shortfall(references):
        raise UserError(
            f"Colour needs red, green and blue, but {sensor.name} has {reason}. Leave colour out, "
            "or use an image with those wavelengths."
        )
    return broad.spread(list(CHANNELS.values()))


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

    cube = parts[0].cube
    reach = np.broadcast_to(Sensor.of_axis(cube.axis, cube.name).tolerance, cube.count)
    return Sensor.of_bands(bands, cube.name, reach[parts[0].bands])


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
    feature_groups = Names(
        "Features: your own mix",
        f"Any of {listing(MODEL_GROUPS)}, instead of the preset's.",
        default=[],
        advanced=True,
    )

    def feature_set(
        self, scenes: Sequence[Scene], bands: BandSet, feedback: Feedback
    ) -> FeatureSet:
        preset = PRESETS[self.features]
        own = known_names(self.feature_groups, MODEL_GROUPS, "feature group")
        return self.feature_set_of(own or preset.groups, preset.index_set, scenes, bands, feedback)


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
    return tuple(GreyBand(sensor.reference(b), *grey_range(x)) for b, x in zip(chosen, pixels))
