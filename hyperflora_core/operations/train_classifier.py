from __future__ import annotations

from typing import Any

from ..feedback import Feedback
from ..io.staging import Staging
from ..models.settings import LearnerSettings
from ..parameters import Choice, Flag, ModelOutput, Rasters, ReportOutput, Result
from .base import Operation
from .feature_fields import FeatureFields
from .label_fields import ACCURACY_RESULTS, class_field_parameter, labels_parameter
from .pixel_fields import PixelSampling
from .training_fields import Learning, StoredSelection, budget_parameter, method_parameter


class TrainClassifier(
    Operation, FeatureFields, StoredSelection, Learning, PixelSampling, LearnerSettings
):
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
    method = method_parameter(
        "Automatic keeps the best of several learners, with and without spatial context."
    )
    context = Choice(
        "Spatial context",
        "Adds the mean spectra around each pixel at four scales. Automatic uses it only with the "
        "automatic method, and only where it clearly helps.",
        options={"auto": "Automatic", "on": "On", "off": "Off (each pixel alone)"},
        advanced=True,
    )
    random_split = Flag(
        "Validation: also report a random split of pixels",
        "Only for comparison with papers that split pixels at random. It overstates accuracy.",
        advanced=True,
    )
    time_budget = budget_parameter(30)
    model = ModelOutput("Species model")
    report = ReportOutput("Training report").optional()

    results = (
        *ACCURACY_RESULTS,
        Result("random_split_accuracy", "Overall accuracy on a random split, if asked for"),
        Result("chosen_method", "The learner in the model", str),
        Result("uses_context", "Whether the model uses spatial context or texture", bool),
    )

    def run(self, feedback: Feedback, staging: Staging) -> dict[str, Any]:
        from ..models.search import pixel_candidates

        context = "off" if self.context == "auto" and self.method != "auto" else self.context
        dataset = self.pixel_dataset(
            self.input, self.labels, self.feature_set, context, feedback.part(0, 0.1), staging
        )
        context = context if dataset.samples.scales else "off"
        study = self.study(
            dataset,
            pixel_candidates(self.method, context != "off", self.values, dataset.groups),
            self.with_stored_selection(self.fitter(dataset), dataset, feedback),
            feedback.part(0.1, 0.95),
            context,
            self.folds if self.random_split else 0,
        )
        return {
            **self.deliver(dataset, study, feedback, staging),
            "random_split_accuracy": study.random_split and study.random_split.overall_accuracy,
            "uses_context": "context" in study.classifiers,
        }
