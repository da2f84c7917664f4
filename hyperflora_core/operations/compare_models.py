from __future__ import annotations

from typing import Any

from ..errors import UserError
from ..feedback import Feedback
from ..io.staging import Staging
from ..models import TITLES
from ..models.settings import LearnerSettings
from ..nets.catalogue import NETWORKS
from ..parameters import Choices, Flag, ModelOutput, ReportOutput, Result, TableOutput
from .base import Operation
from .label_fields import ACCURACY_RESULTS, class_field_parameter
from .network_fields import NetworkFields
from .sample_fields import AnySampling, images_parameter, samples_parameter
from .table_fields import features_parameter, group_parameter
from .training_fields import Learning, budget_parameter

PIXEL_GROUPS = ("spectra", "indices", "texture")


class CompareModels(Operation, Learning, AnySampling, LearnerSettings, NetworkFields):
    """Tries every combination of feature groups with each learner, all on the same folds, and
    ranks them with their spread and time. It works on a table of samples, or on images with labels.

    The best of many scores is partly luck. So the whole comparison is repeated without each fold,
    and that fold tests the winner. Quote the accuracy at the top of the report, not the ranking's.
    """

    name = "compare-models"
    title = "Compare models"
    group = "species"
    step = 5

    input = samples_parameter()
    field = class_field_parameter("input")
    images = images_parameter()
    methods = Choices(
        "Learners",
        "Boosting is slow on pixels. A neural network needs images, and takes some five minutes "
        "for each combination of features.",
        options=TITLES,
        default=["lda", "svm", "knn", "random-forest"],
    )
    features = features_parameter("For images, only groups; empty takes spectra, indices, texture.")
    group_field = group_parameter(advanced=True)
    context = Flag("Also try spatial context", "For images.", advanced=True)
    time_budget = budget_parameter(3600)
    report = ReportOutput("Comparison report").optional()
    output = TableOutput("Ranked models").optional()
    model = ModelOutput("Best model").optional()

    results = (
        *ACCURACY_RESULTS,
        Result("chosen_method", "The best learner", str),
        Result("chosen_features", "Its feature groups", list),
        Result("compared", "Number of models compared", int),
    )

    def run(self, feedback: Feedback, staging: Staging) -> dict[str, Any]:
        from ..io.vectors import Layer, write_layer
        from ..models.search import candidate_for, combinations
        from ..reports.training import ranking_columns

        networks = [method for method in self.methods if method in NETWORKS]
        if networks and not self.images:
            raise UserError(
                f"{TITLES[networks[0]]} learns from images, not from a table. Give the images "
                "(--images) with their labels, or leave it out."
            )
        self.prepare_networks(networks, feedback)
        patches = any(NETWORKS[method].sees_patches for method in networks)
        context = "on" if patches else "auto" if self.context else "off"
        dataset = self.dataset(PIXEL_GROUPS, feedback.part(0, 0.05), staging, context)
        views = ("bands", "context") if self.context and dataset.samples.scales else ("bands",)
        candidates = [
            candidate_for(method, view, self.values, groups)
            for groups in combinations(dataset.groups)
            for view in views
            for method in self.methods
            if method not in networks
        ]
        # Last, and with all features first, in case the time runs out.
        candidates += [
            candidate_for(method, "", self.values, groups)
            for groups in combinations(dataset.groups)[::-1]
            for method in networks
        ]
        if len(dataset.folds) < 3 or len(candidates) + self.search < 2:
            raise UserError(
                "A comparison needs two learners or feature groups, and each class in three "
                "separate polygons or groups. Choose more, or label more places."
            )
        fitter = self.with_network_time(self.fitter(dataset), len(dataset.folds) + 1)
        rule = "auto" if dataset.samples.scales else "off"
        study = self.study(dataset, candidates, fitter, feedback.part(0.05, 0.95), rule)
        if self.output:
            write_layer(Layer("models", ranking_columns(study)), self.output, staging)
        return {
            **self.deliver(dataset, study, feedback, staging, "comparison.html"),
            "chosen_features": list(study.chosen.candidate.groups),
            "compared": len(study.comparison.candidates),
        }
