from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..errors import UserError, counted, listing
from ..feedback import Feedback
from ..io.staging import Staging
from ..parameters import Rasters, ReportOutput, Result
from .base import Operation, crs_parameter
from .label_fields import ACCURACY_RESULTS, class_field_parameter, labels_parameter, zero_parameter

if TYPE_CHECKING:
    from ..io.class_maps import ClassMap
    from ..io.labels import Labels
    from ..legend import Legend
    from ..validation.metrics import Confusion


class AssessMap(Operation):
    """Compares a species map with labels that were not used for training, pixel by pixel.

    Classes are matched by name where both sides have names, and otherwise by code. A labelled
    pixel that the map leaves unclassified counts as an error and is shown in the report.
    """

    name = "assess-map"
    title = "Assess map accuracy"
    group = "species"
    step = 3

    input = Rasters("Species maps", "One map, or several that are assessed together.")
    labels = labels_parameter("Reference")
    field = class_field_parameter()
    zero = zero_parameter()
    crs = crs_parameter()
    report = ReportOutput("Accuracy report").optional()

    results = (
        *ACCURACY_RESULTS,
        Result("assessed_pixels", "Labelled pixels on the map", int),
        Result("unclassified_pixels", "Labelled pixels that the map leaves unclassified", int),
    )

    def run(self, feedback: Feedback, staging: Staging) -> dict[str, Any]:
        from ..io.class_maps import ClassMap
        from ..io.labels import Labels

        labels = Labels(self.labels, self.field, feedback, self.crs, self.zero)
        zero = "class" if 0 in labels.legend.codes else "auto"
        maps = [ClassMap(source, self.crs, zero) for source in self.input]
        staging.protect([path for item in maps for path in item.files])
        legend = maps[0].legend
        for other in maps[1:]:
            legend, _ = legend.joined(other.legend)
        own_names, mapped_classes = legend.names, len(legend)
        legend, _ = legend.joined(labels.legend)
        confusion = _compare(maps, labels, legend, feedback)
        labelled = confusion.labelled > 0
        unknown = [n for n, used in list(zip(legend.names, labelled))[mapped_classes:] if used]
        if mapped_classes and not labelled[:mapped_classes].any():
            raise UserError(
                f"The labels ({listing(unknown, 4)}) and the map ({listing(own_names, 4)}) "
                "have no class in common. Choose the class field that matches the map."
            )
        if unknown:
            feedback.warn(
                f"The map lacks these classes, so they count as errors: {listing(unknown)}."
            )
        if confusion.unclassified:
            feedback.warn(
                f"Unclassified in the map, and counted as errors: "
                f"{counted(confusion.unclassified, 'labelled pixel')}."
            )
        feedback.info(
            f"Overall accuracy: {confusion.overall_accuracy:.1%} of {confusion.total:,} pixels."
        )
        if self.report:
            from ..reports.accuracy import assessment_report

            inputs = {"Maps": [m.name for m in maps], "Labels": [s.name for s in self.labels]}
            html = assessment_report(confusion, legend, inputs, feedback.warnings)
            staging.path(self.report).write_text(html, encoding="utf-8")
        return {
            **confusion.headline(),
            "assessed_pixels": confusion.total,
            "unclassified_pixels": confusion.unclassified,
        }


def _compare(maps: list[ClassMap], labels: Labels, legend: Legend, feedback: Feedback) -> Confusion:
    import numpy as np

    from ..io.labels import DISPUTED, LABEL_TILE, Image
    from ..tiling import cut
    from ..validation.metrics import Confusion

    truth_of = np.array(legend.joined(labels.legend)[1])
    counts = np.zeros((len(legend), len(legend) + 1), int)
    features: set[int] = set()
    disputed = 0
    placed = labels.place([Image(item.grid, [item.image_path]) for item in maps])
    for index, (class_map, on_map) in enumerate(zip(maps, placed)):
        mapped_of = np.array([*legend.joined(class_map.legend)[1], -1])
        for tile in cut(class_map.grid.shape, LABEL_TILE):
            if burned := on_map.burn(tile):
                known = burned.classes >= 0
                truth, mapped = (
                    truth_of[burned.classes[known]],
                    mapped_of[class_map.read(tile)[known]],
                )
                counts += Confusion.tally(truth, mapped, len(legend)).counts
                disputed += int((burned.classes == DISPUTED).sum())
                if burned.features is not None:
                    features.update(np.unique(burned.features[known]).tolist())
        feedback.progress((index + 1) / (len(maps) + 1))
    labels.account_for(int(counts.sum()), len(features), disputed)
    return Confusion(counts)
