from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..errors import listing
from ..feedback import Feedback
from ..io.staging import Staging
from ..parameters import Choice, Column, ReportOutput, Result, SelectionOutput, TableOutput
from ..selection import Plan
from .base import Operation, seed_parameter
from .sample_fields import AnySampling, images_parameter, samples_parameter
from .table_fields import features_parameter, group_parameter, target_parameter
from .training_fields import SELECTOR_TITLES, folds_parameter, keep_parameter, step_parameter

if TYPE_CHECKING:
    import numpy as np

    from ..features.layers import Layers
    from ..models.kept_curve import SelectionStudy


class SelectFeatures(Operation, AnySampling):
    """Ranks bands or other features by how well they tell your classes apart or predict a
    measured value, and keeps the best. It works on a table of samples, or on images with labels.

    Give the selection to a training step, or to 'Remove or subset bands'. The report shows the
    selection over the spectrum, and the accuracy against the number kept. Each fold makes a
    selection of its own, so the accuracy is measured on samples that had no say in it.
    """

    name = "select-features"
    title = "Select the best bands or features"
    group = "species"
    step = 4

    input = samples_parameter()
    field = Column(
        "Class or value field",
        "What the features should tell. Empty takes a field called class or species.",
        of="input",
    ).optional()
    images = images_parameter()
    selector = Choice(
        "Method",
        "Forward selection skips bands that repeat those it has, and usually needs the fewest.",
        options=SELECTOR_TITLES,
    )
    keep = keep_parameter("Number to keep", advanced=False)
    group_field = group_parameter(advanced=True)
    features = features_parameter("For images, only groups; empty takes spectra.", advanced=True)
    target = target_parameter()
    elimination_step = step_parameter()
    folds = folds_parameter()
    seed = seed_parameter()
    output = SelectionOutput("Selection")
    table = TableOutput("Ranked features").optional()
    report = ReportOutput("Selection report").optional()

    results = (
        Result("kept", "Number of features kept", int),
        Result("selected", "Their names, the best first", list),
        Result("overall_accuracy", "Held-out accuracy with them, for classes"),
        Result("r2", "Held-out R², for a measured value"),
    )

    def run(self, feedback: Feedback, staging: Staging) -> dict[str, Any]:
        from dataclasses import replace

        from ..io.selection_file import Selection, save_selection, witnesses_of
        from ..io.vectors import Layer, write_layer
        from ..models.kept_curve import study_selection

        dataset = self.dataset(["spectra"], feedback.part(0, 0.1), staging, target=self.target)
        # Components of an image are made in training, from the bands that are selected here.
        projected = bool(dataset.features and dataset.features.components)
        offered = dataset.layers.in_groups(dataset.groups + ("spectra",) * projected)
        layers = dataset.layers.subset(offered)
        samples = replace(dataset.samples, values=dataset.samples.values[..., offered])
        if (self.keep or 0) > len(layers):
            feedback.warn(f"There are only {len(layers)} features, so all of them are kept.")
        plan = Plan(self.selector, self.keep, self.elimination_step, self.seed)
        study = study_selection(samples, layers, dataset.folds, plan, feedback.part(0.1, 0.95))
        groups, classes = tuple(dict.fromkeys(layers.groups.tolist())), tuple(dataset.legend.names)
        kept = study.ranking.kept
        witnesses = witnesses_of(samples.values[:, 0, kept], samples.classes)
        selection = Selection(layers.subset(kept), plan, groups, classes, layers.extras, witnesses)
        save_selection(selection, staging.path(self.output))
        ranked = _ranked(study, layers)
        selected = ranked["feature"][: study.ranking.count].tolist()
        feedback.info(f"Kept {len(selected)} of {len(layers)}: {listing(selected, 30)}.")
        if self.table:
            write_layer(Layer("ranking", ranked), self.table, staging)
        if self.report:
            from ..reports.selection import selection_report

            dataset = replace(dataset, samples=samples, layers=layers)
            html = selection_report(dataset, plan, study, ranked, feedback.warnings)
            staging.path(self.report).write_text(html, encoding="utf-8")
        return {
            "kept": len(selected),
            "selected": selected,
            "overall_accuracy": float(study.score) if classes else None,
            "r2": None if classes else float(study.score),
        }


def _ranked(study: SelectionStudy, layers: Layers) -> dict[str, np.ndarray]:
    import numpy as np

    order, wavelengths = study.ranking.order, np.full(len(layers), np.nan)
    if layers.bands.wavelengths is not None:
        wavelengths[: len(layers.bands)] = layers.bands.wavelengths
    return {
        "rank": np.arange(len(layers)) + 1,
        "feature": np.array(layers.names, object)[order],
        "group": layers.groups.astype(object)[order],
        "wavelength_nm": wavelengths[order],
        "score": study.ranking.scores[order],
        "kept": (np.arange(len(layers)) < study.ranking.count).astype(int),
        "share_of_folds": study.stability[order].round(3),
    }
