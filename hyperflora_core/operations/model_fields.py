"""The fields and steps of the operations that apply a species model to images."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import UserError, listing
from ..feedback import Feedback
from ..io.staging import Staging
from ..models.settings import device_parameter
from ..parameters import Choice, Source
from .base import crs_parameter
from .cube_fields import open_cube

if TYPE_CHECKING:
    from ..io.scene import Scene
    from ..models.classifier import Classifier
    from ..models.species_model import SpeciesModel


class Applying:
    context = Choice(
        "Spatial context",
        "Context and texture hold only at the pixel size of the training images. Where the size "
        "differs or is unknown, Automatic uses the per-pixel model in the same file.",
        options={
            "auto": "Automatic",
            "on": "On (the pixel size is as in training)",
            "off": "Off (each pixel alone)",
        },
        advanced=True,
    )
    crs = crs_parameter()
    device = device_parameter()

    if TYPE_CHECKING:
        input: list[Source]
        model: Source

    def open(self, feedback: Feedback, staging: Staging) -> tuple[SpeciesModel, list[Scene]]:
        from ..io.model_file import load_model
        from ..io.scene import build_scenes

        model = load_model(Path(self.model.path), self.device)
        if model.radiometry is None or (model.extras and not model.features):
            raise UserError(
                f"{self.model.name} was trained on table columns that an image does not have: "
                f"{listing(model.extras, 4)}. Use 'Extract samples' and 'Classify samples', or "
                "train again with 'spectra' as the features (--features)."
            )
        cubes = [open_cube(source, staging, self.crs) for source in self.input]
        return model, build_scenes(cubes, model.bands, model.radiometry, feedback)

    def classifier_for(self, scene: Scene, model: SpeciesModel, feedback: Feedback) -> Classifier:
        from ..models.species_model import same_pixel_size

        size, trained = scene.grid.pixel_size, model.pixel_size
        if size and trained:
            same_scale = same_pixel_size(size, trained)
        else:
            same_scale = all(part.cube.fingerprint in model.images for part in scene.parts)
        spatial = model.classifiers.get("context") if self.context != "off" else None
        if spatial and (same_scale or (self.context == "on" and not (size and trained))):
            return spatial
        if not same_scale:
            feedback.warn(_scale_warning(model, size, context_dropped=spatial is not None))
        return model.classifiers["pixel"]


def _scale_warning(model: SpeciesModel, size: float | None, context_dropped: bool) -> str:
    trained, here = (f"{s:.3g} m" if s else "unknown" for s in (model.pixel_size, size))
    text = f"The pixel size is {here} here and was {trained} in training."
    if context_dropped:
        accuracy = model.validation.get("pixel", {}).get("overall_accuracy")
        scored = f" (held-out accuracy in training: {accuracy:.1%})" if accuracy else ""
        text += f" The per-pixel model{scored} was used instead of the one with spatial features."
        if not (size and model.pixel_size):
            text += " If the size is the same, set 'Spatial context' (--context) to on."
    return (
        f"{text} Larger pixels mix species, so at another size the training accuracy does not "
        "hold: check the map with 'Assess map accuracy'."
    )


def per_scene(path: Path, scenes: Sequence[Scene]) -> list[Path]:
    if len(scenes) == 1:
        return [path]
    stems = [scene.paths[0].stem for scene in scenes]
    if len({stem.casefold() for stem in stems}) < len(stems):
        stems = [f"{number}_{stem}" for number, stem in enumerate(stems, 1)]
    return [path.with_stem(f"{path.stem}_{stem}") for stem in stems]
