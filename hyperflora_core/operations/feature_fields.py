"""The fields that choose the features of a model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from ..errors import UserError
from ..features.colour import WHITE
from ..features.texture import Texture
from ..feedback import Feedback
from ..parameters import (
    Choice,
    Integer,
)
from .feature_parameters import (
    TEXTURE_NM,
    Preset,
    chosen_indices,
    colour_bands,
    formulas_parameter,
    groups_parameter,
    indices_parameter,
    levels_parameter,
    odd_window,
    sensor_of,
    texture_bands_parameter,
    window_parameter,
)

if TYPE_CHECKING:
    from ..features.feature_set import FeatureSet, FixedIndex, GreyBand
    from ..features.indices import Index
    from ..features.sensor import Sensor
    from ..io.scene import Part, Scene
    from ..spectra.bands import BandSet

MODEL_GROUPS = ("spectra", "indices", "moments", "texture", "components", "colour")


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
