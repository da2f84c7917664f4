"""The fields that turn images and labels into samples to learn from."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from ..errors import UserError, counted, listing
from ..feedback import Feedback
from ..io.staging import Staging
from ..parameters import Choice, Integer, Source
from .base import crs_parameter
from .cube_fields import open_cube
from .label_fields import zero_parameter

if TYPE_CHECKING:
    from ..features.feature_set import FeatureSet
    from ..io.cube import Cube
    from ..io.scene import Scene
    from ..legend import Legend
    from ..models.dataset import Dataset
    from ..models.species_model import SpeciesModel
    from ..spectra.bands import BandSet
    from ..validation.folds import Folds
    from ..validation.samples import Samples


class PixelSampling:
    max_pixels = Integer(
        "Most training pixels",
        "Beyond this, and beyond 1,000 pixels in one polygon, pixels are drawn at random.",
        limits=(100, 1_000_000),
        default=20_000,
        advanced=True,
    )
    validation = Choice(
        "Validation: hold out",
        "Automatic holds out whole polygons, and blocks for points and densely labelled rasters.",
        options={"auto": "Automatic", "polygons": "Whole polygons", "blocks": "Square blocks"},
        advanced=True,
    )
    buffer = Integer(
        "Validation: buffer",
        "Training pixels this near to a held-out pixel are left out too.",
        limits=(0, 1000),
        unit="pixels",
        default=3,
        advanced=True,
    )
    block_size = Integer(
        "Validation: block size",
        "Empty makes about fifty blocks.",
        limits=(2, 100_000),
        unit="pixels",
        advanced=True,
    ).optional()
    zero = zero_parameter()
    crs = crs_parameter()

    if TYPE_CHECKING:
        field: str | None
        folds: int
        seed: int

    def pixel_dataset(
        self,
        images: Sequence[Source],
        labels: Sequence[Source],
        feature_set: Callable[[Sequence[Scene], BandSet, Feedback], FeatureSet],
        context: str,
        feedback: Feedback,
        staging: Staging,
        like: SpeciesModel | None = None,
    ) -> Dataset:
        """`context` is "on", "off" or "auto". The samples have scales if it can be used.

        `like` is a model whose bands and features to use.
        """
        import numpy as np

        from ..features.context import SCALES
        from ..features.feature_set import FeatureSet
        from ..features.layers import Layers
        from ..io.scene import build_scenes, common_bands
        from ..io.selection_file import warn_of_selected_bands
        from ..models.dataset import Dataset
        from ..validation.folds import spatial_folds

        cubes = [open_cube(source, staging, self.crs) for source in images]
        warn_of_selected_bands(cubes, feedback)
        bands, radiometry = (
            (like.bands, like.radiometry) if like and like.radiometry else common_bands(cubes)
        )
        scenes = build_scenes(cubes, bands, radiometry, feedback)
        features = (
            (like.features or FeatureSet(bands)) if like else feature_set(scenes, bands, feedback)
        )
        pixel_size, context = _ground_scale(cubes, context, features.needs_pixel_size, feedback)
        scenes = [replace(scene, features=features) for scene in scenes]
        scales = () if context == "off" else SCALES
        legend, samples = self._read_samples(scenes, labels, scales, feedback)
        feedback.info(
            f"Using {counted(len(samples), 'pixel')} of {len(legend)} classes, with "
            f"{len(bands)} of {bands.total} bands. Features: {features.title}."
        )
        folds = spatial_folds(
            samples, self.validation, self.folds, self.buffer, self.block_size, self.seed
        )
        self._warn_of_limits(samples, folds, legend, feedback)
        groups = ["spectra"] * features.spectra + ["components"] * bool(features.components)
        parts = [part for scene in scenes for part in scene.parts]
        return Dataset(
            samples,
            Layers(bands, tuple(features.names)),
            tuple(dict.fromkeys([*groups, *features.groups])),
            legend,
            folds,
            {"Images": [cube.name for cube in cubes], "Labels": [source.name for source in labels]},
            radiometry,
            np.vstack([part.cube.sample_pixels(part.bands) * part.scale for part in parts]),
            features,
            pixel_size,
            tuple(cube.fingerprint for cube in cubes if cube.grid.pixel_size is None),
            coded=not legend.named,
            history=tuple(cube.fingerprint for cube in cubes),
        )

    def _read_samples(
        self,
        scenes: list[Scene],
        sources: Sequence[Source],
        scales: tuple[float, ...],
        feedback: Feedback,
    ) -> tuple[Legend, Samples]:
        import numpy as np

        from ..io.labels import Labels
        from ..io.sampling import collect_samples

        labels = Labels(sources, self.field, feedback, self.crs, self.zero)
        samples = collect_samples(scenes, labels, scales, self.max_pixels, self.seed, feedback)
        present, classes = np.unique(samples.classes, return_inverse=True)
        legend = labels.legend.subset(present.tolist())
        if len(legend) < 2:
            raise UserError(
                f"The labels give pixels of only {listing(legend.names) or 'nodata'}. A classifier "
                "needs two classes or more: add labels, such as for bare soil."
            )
        if absent := [name for name in labels.legend.names if name not in legend.names]:
            feedback.warn(f"Not in the model, for lack of pixels in the images: {listing(absent)}.")
        return legend, replace(samples, classes=classes, images=tuple(s.layers for s in scenes))

    def _warn_of_limits(
        self, samples: Samples, folds: Folds, legend: Legend, feedback: Feedback
    ) -> None:
        untested = [legend.names[p] for p in sorted(set(samples.classes[folds.fold_of < 0]))]
        if folds.protocol == "none":
            feedback.warn(
                "Accuracy could not be measured, because most classes have a single polygon or "
                "spot. Label each class in at least two separate places, better five."
            )
            return
        if folds.protocol == "blocks" and samples.drawn and self.validation != "blocks":
            feedback.warn(
                "Most classes have a single polygon, so parts of polygons were held out instead "
                "of whole ones. That overstates accuracy. Draw several polygons for each class."
            )
        if untested:
            unit = "polygon" if folds.protocol == "polygons" else "block"
            feedback.warn(
                f"Not validated, because each has a single {unit}: {listing(untested, 30)}. The "
                "model maps them, but the accuracy leaves them out. Label each in a second place."
            )


def _ground_scale(
    cubes: list[Cube], context: str, texture: bool, feedback: Feedback
) -> tuple[float | None, str]:
    """The images' common pixel size, and whether context is "on", "off" or "auto"."""
    from ..models.species_model import same_pixel_size

    sizes = sorted(cube.grid.pixel_size for cube in cubes if cube.grid.pixel_size)
    if not sizes or (len(sizes) == len(cubes) and same_pixel_size(sizes[0], sizes[-1])):
        return (sizes[len(sizes) // 2] if sizes else None), context
    spatial = "texture and colour" if texture else "spatial context"
    problem = f"The images differ in pixel size, so {spatial} cannot be used"
    if texture or context == "on":
        raise UserError(
            f"{problem}. Turn it off, choose no patch network, or train on images of one "
            "pixel size."
        )
    feedback.info(f"{problem}.")
    return None, "off"
