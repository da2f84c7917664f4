"""The fields that turn a table into samples to learn from."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from ..errors import UserError, counted, listing
from ..feedback import Feedback
from ..parameters import Choice, Column, Names, Parameter, Source
from .base import encoding_parameter

if TYPE_CHECKING:
    import numpy as np

    from ..io.sample_tables import FeatureTable
    from ..io.vectors import Layer
    from ..legend import Legend
    from ..models.dataset import Dataset

UNRELIABLE_BAND = 0.02  # share of empty cells
_NAME_OF_CODES = re.compile(r"(?i)species|.*(?:code|class|stage|type|label|category|\bid|_id)")
_NAME_OF_COUNTS = re.compile(r"(?i).*(?:richness|count|abundance)")


def group_parameter(advanced: bool = False) -> Parameter[str | None]:
    return (
        Column(
            "Group field",
            "Rows with the same plot, polygon or site are held out together. Empty takes a "
            "field with such a name, or else the rows' places.",
            of="input",
            advanced=advanced,
        )
        .optional()
        .called("group")
    )


def features_parameter(more: str = "", advanced: bool = False) -> Names:
    return Names(
        "Features",
        "Column names, patterns such as height_*, wavelengths such as 400-900, groups (spectra, "
        "indices, moments, texture, colour, components, lidar), or all. Empty takes the "
        f"wavelengths and the features that HyperFlora wrote. {more}".strip(),
        default=[],
        advanced=advanced,
    )


def target_parameter() -> Choice:
    return Choice(
        "The field holds",
        "Automatic takes decimals for a measured value. Whole numbers go by the field's name, "
        "such as code or richness, and otherwise are a value if they seldom repeat.",
        options={"auto": "Automatic", "classes": "Classes", "value": "A measured value"},
        advanced=True,
    )


class TableSampling:
    encoding = encoding_parameter()

    if TYPE_CHECKING:
        field: str | None
        group_field: str | None
        features: list[str]
        folds: int
        seed: int

    def table_dataset(self, source: Source, feedback: Feedback, target: str = "classes") -> Dataset:
        """`target` is "classes", "value" or "auto"."""
        import numpy as np

        from ..io import sample_tables
        from ..io.label_classes import class_field
        from ..io.plots import read_rows
        from ..models.dataset import Dataset
        from ..spectra.scale import Radiometry
        from ..validation.folds import grouped_folds
        from ..validation.samples import Samples

        table = read_rows(source, self.encoding)
        field = class_field(table, self.field)
        group = self.group_field and table.column(self.group_field)
        names = sample_tables.feature_columns(table, self.features, field, group, feedback)
        rest = table.select(slice(None), (c for c in table.columns if c not in set(names)))
        legend, truth, known = _target(rest, field, source, target)
        features, values, complete = _usable(table, names, feedback)
        rows = known & complete
        if not rows.all():
            feedback.warn(
                f"Left out: {counted((~rows).sum(), 'row')} with no {field} or with gaps in "
                "place of features."
            )
        values, truth = values[rows], truth[rows]
        if len(np.unique(truth)) < 2:
            raise UserError(
                f"The usable rows of {table.name} do not differ in {field!r}. Two classes or "
                "values at least are needed: add rows, or choose another field."
            )
        if len(legend):
            present, truth = np.unique(truth, return_inverse=True)
            legend = legend.subset(present.tolist())
        others = rest.select(rows, (c for c in rest.columns if c != field or c == group))
        groups, grouping = sample_tables.row_groups(others, group, truth, values, self.folds)
        spectra = values[:, : len(features.layers.bands)]
        radiometry = Radiometry.of([(spectra, None)]) if spectra.size else None
        spectra *= radiometry.scale if radiometry else 1
        dataset = Dataset(
            Samples.of_rows(values, truth, groups),
            features.layers,
            tuple(dict.fromkeys(features.layers.groups.tolist())),
            legend,
            grouped_folds(truth, groups, self.folds, self.seed),
            {"Table": [table.name], "Field": [field]},
            radiometry,
            spectra,
            grouping=grouping,
            coded=not any(isinstance(cell, str) for cell in table.columns[field]),
        )
        _describe(dataset, field, feedback)
        return dataset


def _target(
    table: Layer, field: str, source: Source, kind: str
) -> tuple[Legend, np.ndarray, np.ndarray]:
    """The legend, each row's class or value, and whether it has one."""
    import numpy as np

    from ..io.label_classes import read_classes
    from ..io.sample_tables import numbers
    from ..legend import Legend

    numeric = not any(isinstance(cell, str) for cell in table.columns[field])
    if kind == "value" or (kind == "auto" and numeric):
        values = numbers(table, field)
        known = np.isfinite(values)
        varied = len(np.unique(values[known])) > known.sum() / 5
        measured = _NAME_OF_COUNTS.fullmatch(field) or (
            varied and not _NAME_OF_CODES.fullmatch(field)
        )
        if kind == "value" or measured or np.any(values[known] % 1):
            return Legend(()), values, known
    legend, classes = read_classes(table, field, source)
    return legend, classes.astype(int), classes >= 0


def _usable(
    table: Layer, names: list[str], feedback: Feedback
) -> tuple[FeatureTable, np.ndarray, np.ndarray]:
    """The columns that are filled well enough, their values, and the rows that can be used."""
    import numpy as np

    from ..io.sample_tables import FeatureTable

    features = FeatureTable.of(names)
    values = features.values(table)
    empty, bands = np.isnan(values), len(features.layers.bands)
    keep = ~empty.all(axis=0)
    has_spectrum = ~empty[:, :bands].all(axis=1)
    keep[:bands] &= empty[has_spectrum, :bands].sum(axis=0) <= max(
        UNRELIABLE_BAND * has_spectrum.sum(), 1
    )
    if not keep.any():
        raise UserError(f"The feature columns of {table.name} are empty. Choose other columns.")
    if not keep.all():
        dropped = (name for name, kept in zip(features.columns, keep) if not kept)
        feedback.warn(f"Left out, for too many empty cells: the columns {listing(dropped)}.")
    features, values = features.subset(np.flatnonzero(keep)), values[:, keep]
    return features, values, features.layers.complete(values)


def _describe(dataset: Dataset, field: str, feedback: Feedback) -> None:
    legend, folds = dataset.legend, dataset.folds
    target = f"of {len(legend)} classes" if len(legend) else f"with {field!r} as a measured value"
    feedback.info(
        f"Using {counted(len(dataset.samples), 'row')} {target}. Features: {dataset.layers.title}."
    )
    untested = dataset.samples.classes[folds.fold_of < 0]
    if not len(folds):
        feedback.warn(
            "Accuracy could not be measured, because no group of rows can be held out. Each class "
            "needs rows in two groups or more (--group)."
        )
    elif len(untested):
        names = [legend.names[position] for position in sorted(set(untested))]
        feedback.warn(
            f"Not validated, because each lies in a single group: {listing(names, 30)}. The "
            "model knows them, but the accuracy leaves them out."
        )
    if dataset.grouping:
        feedback.info(f"Rows are held out by {dataset.grouping}.")
    else:
        feedback.warn(
            "Rows were held out one by one. If several come from one plot, polygon or plant, that "
            "overstates accuracy: name the field that says which (--group)."
        )
