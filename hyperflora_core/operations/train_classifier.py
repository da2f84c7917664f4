from __future__ import annotations

from dataclasses import replace
from typing import Any

from ..errors import UserError
from ..feedback import Feedback
from ..io.staging import Staging
from ..models.settings import LearnerSettings
from ..nets.catalogue import NETWORKS
from ..parameters import Choice, Flag, ModelOutput, Rasters, ReportOutput, Result
from .base import Operation
from .feature_fields import FeatureFields
from .label_fields import ACCURACY_RESULTS, class_field_parameter, labels_parameter
from .network_fields import Continuing, NetworkFields, continued
from .pixel_fields import PixelSampling
from .selection_fields import StoredSelection
from .training_fields import Learning, budget_parameter, method_parameter


class TrainClassifier(
    Operation,
    FeatureFields,
    StoredSelection,
    Learning,
    PixelSampling,
    LearnerSettings,
    NetworkFields,
    Continuing,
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
        "Automatic keeps the best of several learners, with and without spatial context. The "
        "neural networks, from Encoder-CNN on, take a minute or two.",
        networks=True,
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

        earlier = self.earlier_model()
        method = earlier.chosen.candidate.method if earlier else self.method
        self.prepare_networks([method], feedback)
        context = self._context_for(method)
        self.values["indices"] = self.indices or self.selected_indices()
        dataset = self.pixel_dataset(
            self.input,
            self.labels,
            self.feature_set,
            context,
            feedback.part(0, 0.03),
            staging,
            earlier,
        )
        context = context if dataset.samples.scales else "off"
        random_split = self.folds if self.random_split else 0
        candidates = pixel_candidates(method, context != "off", self.values, dataset.groups)
        fitter = self.with_stored_selection(self.fitter(dataset), dataset, feedback)
        fitter = self.with_network_time(fitter, len(dataset.folds) + 1 + random_split)
        if earlier:
            fitter = continued(fitter, earlier, dataset, feedback)
            dataset = replace(dataset, history=earlier.history + dataset.history)
            candidates = [replace(candidates[0], view=earlier.chosen.candidate.view)]
        study = self.study(
            dataset, candidates, fitter, feedback.part(0.03, 0.98), context, random_split
        )
        return {
            **self.deliver(dataset, study, feedback, staging),
            "random_split_accuracy": study.random_split and study.random_split.overall_accuracy,
            "uses_context": "context" in study.classifiers,
        }

    def _context_for(self, method: str) -> str:
        if method not in NETWORKS:
            return "off" if self.context == "auto" and method != "auto" else self.context
        network = NETWORKS[method]
        own = "on" if network.sees_patches else "off"
        if self.context not in ("auto", own):
            sight = "the pixels around it" if network.sees_patches else "its spectrum alone"
            raise UserError(
                f"{network.title} always judges a pixel by {sight}. Set 'Spatial context' "
                "(--context) to Automatic, or choose another method."
            )
        return own
