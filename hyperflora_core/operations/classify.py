from __future__ import annotations

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import UserError, counted
from ..feedback import Feedback
from ..io.staging import Staging
from ..parameters import ModelFile, RasterOutput, Rasters, Result
from .base import Operation
from .model_fields import Applying, per_scene

if TYPE_CHECKING:
    from ..io.scene import Scene
    from ..models.classifier import Classifier
    from ..models.species_model import SpeciesModel
    from ..tiling import Tile


class Classify(Operation, Applying):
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
    applicability = RasterOutput(
        "Outside the area of applicability",
        "1 where a pixel is unlike anything in training, so that the accuracy does not hold. "
        "Band 2 is the dissimilarity index.",
        style="applicability",
        suggested=False,
    ).optional()

    results = (
        Result("classified_pixels", "Pixels that were given a class", int),
        Result("unclassified_pixels", "Pixels with no data", int),
        Result("used_context", "Whether spatial context or texture was used", bool),
        Result("outside_share", "Share outside the area of applicability, if that is written"),
        Result("maps", "Every species map that was written", Rasters),
    )

    def run(self, feedback: Feedback, staging: Staging) -> dict[str, Any]:
        model, scenes = self.open(feedback, staging)
        if self.applicability and not model.applicability:
            raise UserError(
                f"{self.model.name} is from an earlier HyperFlora and holds no area of "
                "applicability. Train it again, or leave that output empty."
            )
        files = {name: per_scene(path, scenes) for name, path in self.destinations().items()}
        staging.reserve([path for paths in files.values() for path in paths])
        if len(scenes) > 1:
            feedback.info(
                f"The {len(scenes)} images do not form one mosaic, so each gets its own map."
            )
        classified, outside, used_context = 0, 0, False
        for index, scene in enumerate(scenes):
            classifier = self.classifier_for(scene, model, feedback)
            scene = replace(scene, features=model.features_for(classifier))
            paths = {name: staging.path(paths[index]) for name, paths in files.items()}
            step = feedback.part(index / len(scenes), (index + 1) / len(scenes))
            count, unlike = _map_scene(scene, model, classifier, paths, step)
            if not count:
                feedback.warn(f"{scene.name} holds no data, so its map is empty.")
            classified, outside = classified + count, outside + unlike
            used_context |= classifier is not model.classifiers["pixel"]
        places = [part.place for scene in scenes for part in scene.parts]
        unclassified = sum(place.height * place.width for place in places) - classified
        feedback.info(f"Mapped {counted(classified, 'pixel')}; {unclassified:,} have no data.")
        share = outside / classified if self.applicability and classified else None
        if share is not None:
            feedback.info(f"Unlike anything in training: {share:.1%} of the pixels.")
        return {
            **{name: str(paths[0]) for name, paths in files.items()},
            "files": {name: list(map(str, paths)) for name, paths in files.items()},
            "maps": list(map(str, files["output"])),
            "classified_pixels": classified,
            "unclassified_pixels": unclassified,
            "outside_share": share,
            "used_context": used_context,
        }


def _map_scene(
    scene: Scene,
    model: SpeciesModel,
    classifier: Classifier,
    paths: dict[str, Path],
    feedback: Feedback,
) -> tuple[int, int]:
    """Write one scene's outputs. Returns how many pixels are classified, and how many outside."""
    import numpy as np

    from ..io.class_maps import IMAGE_TAG, create_class_map
    from ..io.rasters import create_raster

    recipe, legend = classifier.recipe, model.legend
    soft = {"confidence": ["confidence"], "probabilities": legend.names}
    soft = {name: bands for name, bands in soft.items() if name in paths}
    area = model.applicability if "applicability" in paths else None
    layers = {**soft, "applicability": ["outside", "dissimilarity"]} if area else soft
    held = recipe.held_layers(scene.layer_count) + classifier.held_layers
    tiling = scene.tiling(held + (8 * len(legend) if soft else 0), classifier.halo)
    tags = {
        IMAGE_TAG: "/".join(scene.paths[0].absolute().parts[-2:]),
        "HYPERFLORA_MODEL": classifier.candidate.title,
    }

    def work(tile: Tile) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        wider = tile.grown(classifier.halo)
        values, valid = scene.layers(wider)
        positions, shares = classifier.map(values, valid, bool(soft), tile[:2])
        made = (
            {"probabilities": shares, "confidence": shares.max(axis=0, keepdims=True)}
            if soft
            else {}
        )
        if area:
            spectra = values[(slice(len(model.bands)), *tile.within(wider).slices)]
            made["applicability"] = area.layers(spectra, positions >= 0)
        return positions, made

    classified = outside = 0
    with ExitStack() as stack:
        class_map = stack.enter_context(create_class_map(paths["output"], scene.grid, legend, tags))
        rasters = {
            name: stack.enter_context(create_raster(paths[name], scene.grid, bands))
            for name, bands in layers.items()
        }
        for tile, (positions, made) in tiling.map(work, feedback):
            class_map.write(tile, positions)
            classified += int((positions >= 0).sum())
            outside += int((made["applicability"][0] == 1).sum()) if area else 0
            for name, raster in rasters.items():
                raster.write(made[name], window=tile.window)
    return classified, outside
