from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import UserError, counted, listing
from ..feedback import Feedback
from ..io.staging import Staging
from ..parameters import Choice, ModelFile, RasterOutput, Rasters, Result
from .base import Operation, crs_parameter
from .cube_fields import open_cube

if TYPE_CHECKING:
    from ..io.scene import Scene
    from ..models.classifier import Classifier
    from ..models.species_model import SpeciesModel


class Classify(Operation):
    """Gives every pixel a class, with a model from 'Train species classifier'. The map has your
    class codes, names and colours. Images of any size are read piece by piece.

    The images need the wavelengths that the model was trained on; band order and reflectance
    scale may differ. Tiles that lie side by side become one map. Other images each get a map of
    their own, with the image's name added to the file name.
    """

    name = "classify"
    title = "Map species"
    group = "species"
    step = 2

    input = Rasters("Hyperspectral images", "From the same sensor as the training images.")
    model = ModelFile("Species model", "Written by 'Train species classifier'.")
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
    output = RasterOutput("Species map", style="classes")
    confidence = RasterOutput(
        "Confidence",
        "The probability of the mapped class, from 0 to 1.",
        style="confidence",
        suggested=False,
    ).optional()
    probabilities = RasterOutput(
        "Class probabilities", "One band for each class.", style="confidence", suggested=False
    ).optional()

    results = (
        Result("classified_pixels", "Pixels that were given a class", int),
        Result("unclassified_pixels", "Pixels with no data", int),
        Result("used_context", "Whether spatial context or texture was used", bool),
        Result("maps", "Every species map that was written", Rasters),
    )

    def run(self, feedback: Feedback, staging: Staging) -> dict[str, Any]:
        from ..io.model_file import load_model
        from ..io.scene import build_scenes

        model = load_model(Path(self.model.path))
        if model.radiometry is None or (model.extras and not model.features):
            raise UserError(
                f"{self.model.name} was trained on table columns that an image does not have: "
                f"{listing(model.extras, 4)}. Use 'Extract samples' and 'Classify samples'."
            )
        cubes = [open_cube(source, staging, self.crs) for source in self.input]
        scenes = build_scenes(cubes, model.bands, model.radiometry, feedback)
        files = {name: _per_scene(path, scenes) for name, path in self.destinations().items()}
        staging.reserve([path for paths in files.values() for path in paths])
        if len(scenes) > 1:
            feedback.info(
                f"The {len(scenes)} images do not form one mosaic, so each gets its own map."
            )
        classified, used_context = 0, False
        for index, scene in enumerate(scenes):
            classifier = self._classifier_for(scene, model, feedback)
            scene = replace(scene, features=model.features_for(classifier))
            paths = {name: staging.path(paths[index]) for name, paths in files.items()}
            step = feedback.part(index / len(scenes), (index + 1) / len(scenes))
            count = _map_scene(scene, model, classifier, paths, step)
            if not count:
                feedback.warn(f"{scene.name} holds no data, so its map is empty.")
            classified += count
            used_context |= classifier is not model.classifiers["pixel"]
        unclassified = sum(cube.grid.height * cube.grid.width for cube in cubes) - classified
        feedback.info(f"Mapped {counted(classified, 'pixel')}; {unclassified:,} have no data.")
        return {
            **{name: str(paths[0]) for name, paths in files.items()},
            "files": {name: list(map(str, paths)) for name, paths in files.items()},
            "maps": list(map(str, files["output"])),
            "classified_pixels": classified,
            "unclassified_pixels": unclassified,
            "used_context": used_context,
        }

    def _classifier_for(self, scene: Scene, model: SpeciesModel, feedback: Feedback) -> Classifier:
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


def _per_scene(path: Path, scenes: Sequence[Scene]) -> list[Path]:
    if len(scenes) == 1:
        return [path]
    stems = [scene.paths[0].stem for scene in scenes]
    if len({stem.casefold() for stem in stems}) < len(stems):
        stems = [f"{number}_{stem}" for number, stem in enumerate(stems, 1)]
    return [path.with_stem(f"{path.stem}_{stem}") for stem in stems]


def _map_scene(
    scene: Scene,
    model: SpeciesModel,
    classifier: Classifier,
    paths: dict[str, Path],
    feedback: Feedback,
) -> int:
    """Write one scene's outputs and return the number of classified pixels."""
    from ..io.class_maps import IMAGE_TAG, create_class_map
    from ..io.rasters import create_raster

    recipe, legend = classifier.recipe, model.legend
    soft = {"confidence": ["confidence"], "probabilities": legend.names}
    soft = {name: bands for name, bands in soft.items() if name in paths}
    held = recipe.held_layers(scene.layer_count)
    tiling = scene.tiling(held + (8 * len(legend) if soft else 0), recipe.halo)
    tags = {
        IMAGE_TAG: "/".join(scene.paths[0].absolute().parts[-2:]),
        "HYPERFLORA_MODEL": classifier.candidate.title,
    }
    classified = 0
    with ExitStack() as stack:
        class_map = stack.enter_context(create_class_map(paths["output"], scene.grid, legend, tags))
        rasters = {
            name: stack.enter_context(create_raster(paths[name], scene.grid, bands))
            for name, bands in soft.items()
        }
        for tile, (positions, shares) in tiling.map(
            lambda tile: classifier.map(*scene.layers(tile.grown(recipe.halo)), bool(soft)),
            feedback,
        ):
            class_map.write(tile, positions)
            classified += int((positions >= 0).sum())
            for name, raster in rasters.items():
                values = shares if name == "probabilities" else shares.max(axis=0, keepdims=True)
                raster.write(values, window=tile.window)
    return classified
