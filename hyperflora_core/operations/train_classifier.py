from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ..errors import UserError, counted, listing
from ..feedback import Feedback
from ..io.staging import Staging
from ..models import LEARNERS
from ..models.settings import LearnerSettings
from ..parameters import Choice, Flag, Integer, ModelOutput, Number, Rasters, ReportOutput, Result
from .base import Operation, crs_parameter, seed_parameter
from .cube_fields import open_cube
from .label_fields import ACCURACY_RESULTS, class_field_parameter, labels_parameter, zero_parameter

if TYPE_CHECKING:
    from ..io.cube import Cube
    from ..io.scene import Scene
    from ..legend import Legend
    from ..models.training import Study
    from ..validation.folds import Folds
    from ..validation.samples import Samples


class TrainClassifier(Operation, LearnerSettings):
    """Learns to tell your classes apart from the image pixels under your labels. Give the model
    to 'Map species', for these images or for others from the same sensor.

    Draw five or more separate polygons for each class, spread over the site, and include what is
    not a plant, such as soil and shadow. The classes keep the colours of your layer.

    Accuracy is measured on whole polygons or blocks that the model has not seen, so it is lower
    than a random split of pixels would give, and nearer to the truth. The report explains it.
    """

    name = "train-classifier"
    title = "Train species classifier"
    group = "species"

    input = Rasters("Hyperspectral images", "One or more images from one sensor.")
    labels = labels_parameter("Training")
    field = class_field_parameter()
    method = Choice(
        "Method",
        "Automatic keeps the best of several learners, with and without spatial context.",
        options={"auto": "Automatic", **{name: kind.title for name, kind in LEARNERS.items()}},
    )
    context = Choice(
        "Spatial context",
        "Adds the mean spectra around each pixel at four scales. Automatic uses it only with the "
        "automatic method, and only where it clearly helps.",
        options={"auto": "Automatic", "on": "On", "off": "Off (each pixel alone)"},
        advanced=True,
    )
    balance = Flag(
        "Balance the classes",
        "Rare classes weigh as much as common ones. More of them are found, and more falsely.",
        advanced=True,
    )
    search = Integer(
        "Random search: settings to try",
        "Tries this many random settings beside those below.",
        limits=(0, 500),
        default=0,
        advanced=True,
    )
    time_budget = Number(
        "Time for comparing",
        "No further learner or setting is started after this. Final training comes on top.",
        limits=(0, 86400),
        unit="seconds",
        default=30,
        advanced=True,
    )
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
    folds = Integer("Validation: number of folds", limits=(3, 10), default=5, advanced=True)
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
    random_split = Flag(
        "Validation: also report a random split of pixels",
        "Only for comparison with papers that split pixels at random. It overstates accuracy.",
        advanced=True,
    )
    zero = zero_parameter()
    crs = crs_parameter()
    seed = seed_parameter()
    model = ModelOutput("Species model")
    report = ReportOutput("Training report").optional()

    results = (
        *ACCURACY_RESULTS,
        Result("random_split_accuracy", "Overall accuracy on a random split, if asked for"),
        Result("chosen_method", "The learner in the model", str),
        Result("uses_context", "Whether the model uses spatial context", bool),
    )

    def run(self, feedback: Feedback, staging: Staging) -> dict[str, Any]:
        from ..features.context import SCALES
        from ..io.model_file import save_model
        from ..io.scene import build_scenes, common_bands
        from ..models.species_model import SpeciesModel

        cubes = [open_cube(source, staging, self.crs) for source in self.input]
        bands, radiometry = common_bands(cubes)
        scenes = build_scenes(cubes, bands, radiometry, feedback)
        pixel_size, context = self._ground_scale(cubes, feedback)
        scales = () if context == "off" else SCALES
        legend, samples = self._read_samples(scenes, scales, feedback.part(0, 0.1))
        feedback.info(
            f"Training on {counted(len(samples), 'pixel')} of {len(legend)} classes, "
            f"with {len(bands)} of {bands.total} bands."
        )
        study = self._study(samples, legend, context, feedback.part(0.1, 0.95))
        model = SpeciesModel(
            legend,
            bands,
            radiometry,
            pixel_size,
            tuple(cube.fingerprint for cube in cubes if cube.grid.pixel_size is None),
            study.classifiers,
            study.summary(),
        )
        save_model(model, staging.path(self.model))
        confusion, chosen = study.held_out.confusion, study.chosen.candidate
        accuracy = f"{confusion.overall_accuracy:.1%}" if confusion.total else "not measured"
        feedback.info(f"Model: {chosen.title}. Held-out accuracy: {accuracy}.")
        if self.report:
            from ..reports.training import training_report

            inputs = {"Images": [c.name for c in cubes], "Labels": [s.name for s in self.labels]}
            html = training_report(model, study, inputs, feedback.warnings)
            staging.path(self.report).write_text(html, encoding="utf-8")
        return {
            **confusion.headline(),
            "random_split_accuracy": study.random_split and study.random_split.overall_accuracy,
            "chosen_method": chosen.method,
            "uses_context": chosen.uses_context,
        }

    def _ground_scale(self, cubes: list[Cube], feedback: Feedback) -> tuple[float | None, str]:
        """The images' common pixel size, and whether context is "on", "off" or "auto"."""
        from ..models.species_model import same_pixel_size

        context = "off" if self.context == "auto" and self.method != "auto" else self.context
        sizes = sorted(cube.grid.pixel_size for cube in cubes if cube.grid.pixel_size)
        if not sizes or (len(sizes) == len(cubes) and same_pixel_size(sizes[0], sizes[-1])):
            return (sizes[len(sizes) // 2] if sizes else None), context
        problem = "The images differ in pixel size, so spatial context cannot be used"
        if context == "on":
            raise UserError(f"{problem}. Turn it off, or train on images of one pixel size.")
        feedback.info(f"{problem}.")
        return None, "off"

    def _read_samples(
        self, scenes: list[Scene], scales: tuple[float, ...], feedback: Feedback
    ) -> tuple[Legend, Samples]:
        import numpy as np

        from ..io.labels import Labels
        from ..io.sampling import collect_samples

        labels = Labels(self.labels, self.field, feedback, self.crs, self.zero)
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
        return legend, replace(samples, classes=classes)

    def _study(self, samples: Samples, legend: Legend, context: str, feedback: Feedback) -> Study:
        from ..models.classifier import Fitter
        from ..models.search import list_candidates
        from ..models.training import conduct
        from ..validation.folds import spatial_folds

        folds = spatial_folds(
            samples, self.validation, self.folds, self.buffer, self.block_size, self.seed
        )
        self._warn_of_limits(samples, folds, legend, feedback)
        return conduct(
            list_candidates(self.method, context != "off", self.values, self.search, self.seed),
            samples,
            folds,
            Fitter(samples.scales, len(legend), self.balance, self.seed),
            feedback,
            context=context,
            budget_seconds=self.time_budget,
            importance=self.report is not None,
            random_split=self.folds if self.random_split else 0,
        )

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
