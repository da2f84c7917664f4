from __future__ import annotations

from typing import Any

from ..errors import UserError
from ..feedback import Feedback
from ..io.staging import Staging
from ..models.settings import LearnerSettings
from ..parameters import Choices, Flag, ModelOutput, ReportOutput, Result, TableOutput
from .base import Operation
from .label_fields import ACCURACY_RESULTS, class_field_parameter
from .sample_fields import AnySampling, images_parameter, samples_parameter
from .table_fields import features_parameter, group_parameter
from .training_fields import METHODS, Learning, budget_parameter

PIXEL_GROUPS = ("spectra", "indices", "texture")


class CompareModels(Operation, Learning, AnySampling, LearnerSettings):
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
        "Boosting is slow on pixels.",
        options=METHODS,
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

        context = "auto" if self.context else "off"
        dataset = self.dataset(PIXEL_GROUPS, feedback.part(0, 0.05), staging, context)
        candidates = [
            candidate_for(method, view, self.values, groups)
            for groups in combinations(dataset.groups)
            for view in (("bands", "context") if dataset.samples.scales else ("bands",))
            for method in self.methods
        ]
        if len(dataset.folds) < 3 or len(candidates) + self.search < 2:
            raise UserError(
                "A comparison needs two learners or feature groups, and each class in three "
                "separate polygons or groups. Choose more, or label more places."
            )
        study = self.study(
            dataset, candidates, self.fitter(dataset), feedback.part(0.05, 0.95), context
        )
        if self.output:
            write_layer(Layer("models", ranking_columns(study)), self.output, staging)
        return {
            **self.deliver(dataset, study, feedback, staging, "comparison.html"),
            "chosen_features": list(study.chosen.candidate.groups),
            "compared": len(study.comparison.candidates),
        }
