from __future__ import annotations

from typing import Any

from ..feedback import Feedback
from ..io.staging import Staging
from ..models.settings import LearnerSettings
from ..parameters import ModelOutput, ReportOutput, Result, Table
from .base import Operation
from .label_fields import ACCURACY_RESULTS, class_field_parameter
from .selection_fields import StoredSelection
from .table_fields import TableSampling, features_parameter, group_parameter
from .training_fields import Learning, budget_parameter, method_parameter


class TrainSampleClassifier(Operation, StoredSelection, Learning, TableSampling, LearnerSettings):
    """Learns to classify whole samples, such as tree crowns, field spectra or the restoration
    stage of a patch, from a table or layer with a row for each. 'Extract samples' makes such a
    table from images. Give the model to 'Classify samples'.

    Rows from one plot or polygon are alike, so name the field that groups them. Accuracy is
    measured on whole groups that the model has not seen.
    """

    name = "train-sample-classifier"
    title = "Train sample classifier"
    group = "species"
    step = 6

    input = Table("Table of samples", "CSV, Excel or any layer, with a column for each feature.")
    field = class_field_parameter("input")
    group_field = group_parameter()
    features = features_parameter()
    method = method_parameter(
        "Automatic keeps the best of several learners that suit few samples with many columns."
    )
    time_budget = budget_parameter(30)
    model = ModelOutput("Sample model")
    report = ReportOutput("Training report").optional()

    results = (*ACCURACY_RESULTS, Result("chosen_method", "The learner in the model", str))

    def run(self, feedback: Feedback, staging: Staging) -> dict[str, Any]:
        from ..models.search import table_candidates

        dataset = self.table_dataset(self.input, feedback)
        study = self.study(
            dataset,
            table_candidates(self.method, self.values, dataset.groups),
            self.with_stored_selection(self.fitter(dataset), dataset, feedback),
            feedback.part(0.05, 0.95),
        )
        return self.deliver(dataset, study, feedback, staging)
