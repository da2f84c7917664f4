"""The fields that choose the columns of a sample table."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from ..errors import UserError, listing
from ..features.texture import Texture
from ..feedback import Feedback
from ..parameters import Choice, Raster
from . import feature_parameters as shared

if TYPE_CHECKING:
    from ..features.regions import RegionFeatures
    from ..features.sensor import Sensor
    from ..io.cube import Cube
    from ..io.saved_components import SavedComponents
    from ..io.scene import Scene
    from ..spectra.bands import BandSet
    from ..spectra.scale import Radiometry

GROUPS = ("spectra", "indices", "moments", "colour", "texture")
PRESETS = {
    "spectra-indices": shared.Preset("Spectra and indices", ("spectra", "indices"), "common"),
    "spectra": shared.Preset("Spectra", ("spectra",)),
    "all": shared.Preset(
        "Spectra, all indices, colour and texture",
        ("spectra", "indices", "colour", "texture"),
        "all",
    ),
}
MAX_MATRIX_CELLS = 2**23  # over all bands, which is 256 MB for each sample in work


class SampleFeatureFields:
    features = Choice(
        "Features", "", options={name: preset.title for name, preset in PRESETS.items()}
    )
    feature_groups = shared.groups_parameter(GROUPS)
    indices = shared.indices_parameter(
        "Empty takes the common ones, or all if all are chosen above."
    )
    formulas = shared.formulas_parameter()
    components = Raster(
        "Components as in", "A result of 'Condense spectra', to add its PCA or MNF.", advanced=True
    ).optional()
    texture_bands = shared.texture_bands_parameter("Texture: wavelengths (nm)")
    texture_measures = shared.measures_parameter("Texture: measures")
    texture_levels = shared.levels_parameter("Texture: grey levels")
    white = shared.white_parameter(
        " Texture's grey levels reach up to it, and from 700 nm on up to twice as much."
    )

    def sample_bands(
        self, cubes: Sequence[Cube]
    ) -> tuple[SavedComponents | None, BandSet, Radiometry]:
        from ..io.saved_components import SavedComponents
        from ..io.scene import common_bands
        from ..io.spread_pixels import reported_units

        if self.components:
            saved = SavedComponents.read(self.components)
            return saved, saved.bands, saved.radiometry
        bands, radiometry = common_bands(cubes)
        return None, bands, reported_units(cubes, radiometry)

    def sample_features(
        self, scenes: Sequence[Scene], bands: BandSet, feedback: Feedback
    ) -> RegionFeatures:
        """Naming indices or texture wavelengths adds their group."""
        from ..features.regions import RegionFeatures
        from ..io.spread_pixels import reflectance_factor

        preset = PRESETS[self.features]
        groups: Sequence[str] = self.feature_groups or preset.groups
        parts = [part for scene in scenes for part in scene.parts]
        sensor = shared.sensor_of(parts, bands)
        features = RegionFeatures(
            sensor,
            spectra="spectra" in groups,
            moments="moments" in groups,
            measures=shared.chosen_measures(self.texture_measures),
            texture=Texture(levels=self.texture_levels),
            white=self.white,
        )
        if not self.feature_groups:
            groups = _possible(preset, sensor, feedback)
        if "indices" in groups or self.indices or self.formulas:
            indices = shared.chosen_indices(
                self.indices, self.formulas, preset.index_set, sensor, feedback
            )
            features = replace(features, indices=indices)
        if "colour" in groups:
            features = replace(features, colour_bands=shared.colour_bands(sensor))
        if "texture" in groups or self.texture_bands:
            chosen = sensor.chosen(self.texture_bands) or sensor.spread(shared.TEXTURE_NM)
            if len(chosen) * self.texture_levels**2 > MAX_MATRIX_CELLS:
                raise UserError(
                    f"Texture of {len(chosen)} bands at {self.texture_levels} grey levels needs "
                    "too much memory. Choose fewer of either."
                )
            features = replace(features, texture_bands=chosen)
        scaled = any(index.formula.needs_reflectance for index in features.indices)
        if scaled or features.colour_bands or features.texture_bands:
            features = replace(features, to_reflectance=reflectance_factor(parts, feedback))
        return features


def _possible(preset: shared.Preset, sensor: Sensor, feedback: Feedback) -> Sequence[str]:
    """A preset gives what the image allows. Whatever the user names must be there."""
    from ..features.indices import resolve

    groups: Sequence[str] = preset.groups
    formulas = (index.formula for index in resolve([preset.index_set]))
    no_index = all(
        sensor.shortfall(x.references) or (x.needs_reflectance and not sensor.scaled)
        for x in formulas
    )
    for lacking, what, needed_by in (
        (sensor.wavelengths is None, "wavelengths", ("indices", "colour")),
        (no_index, "bands for any of the indices", ("indices",)),
        (shared.colour_shortfall(sensor), "red, green and blue", ("colour",)),
        (not sensor.scaled, "known reflectance scale", ("colour", "texture")),
    ):
        if lacking and (lost := [group for group in groups if group in needed_by]):
            feedback.warn(
                f"{sensor.name} carries no {what}, so these are left out: {listing(lost)}. See "
                "'Set wavelengths and bad bands' (set-bands)."
            )
            groups = [group for group in groups if group not in lost]
    return groups
