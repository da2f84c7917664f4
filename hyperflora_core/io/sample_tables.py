"""Tables with a row for each sample: which columns are features, and which rows belong together."""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import shapely

from ..errors import UserError, listing
from ..features.columns import GROUPS, group_of, wavelength_of
from ..features.layers import Layers
from ..feedback import Feedback
from ..legend import name_key
from ..parameters import Source, Table
from ..spectra.bands import BandSet
from ..validation.folds import grouped_folds, neighbourhoods
from . import survey_columns as roles
from . import tables
from .vectors import Layer, is_vector

MAX_FEATURES = 5000
GROUP_NAMES = roles.PLOT | {"polygon", "group", "image"}
NOT_FEATURES = roles.PLOT | roles.ROW_ID | roles.VISIT | GROUP_NAMES
OUR_OWN_FIELDS = ("pixel_count", "predicted", "confidence")


@dataclass(frozen=True)
class FeatureTable:
    columns: list[str]  # in the order of the layers
    layers: Layers

    @classmethod
    def of(cls, columns: Sequence[str]) -> FeatureTable:
        spectral = {name: wavelength_of(name) for name in columns if group_of(name) == "spectra"}
        bands = [name for name, nm in spectral.items() if nm]
        if bands:
            wavelengths = np.array([spectral[name] for name in bands])
            band_set = BandSet(np.arange(len(bands)), len(bands), wavelengths)
        else:
            numbered = {int(re.sub(r"\D", "", name)): name for name in spectral}
            numbers = sorted(number for number in numbered if 0 < number <= MAX_FEATURES)
            bands = [numbered[number] for number in numbers]
            band_set = BandSet(np.array(numbers, int) - 1, max(numbers, default=0), None)
        extras = tuple(name for name in columns if name not in set(bands))
        return cls([*bands, *extras], Layers(band_set, extras))

    def subset(self, keep: np.ndarray) -> FeatureTable:
        return FeatureTable([self.columns[index] for index in keep], self.layers.subset(keep))

    def values(self, table: Layer) -> np.ndarray:
        """(rows, features), with NaN for empty cells."""
        with np.errstate(over="ignore"):
            values = np.array([numbers(table, name) for name in self.columns], np.float32).T
        return np.ascontiguousarray(np.where(np.isfinite(values), values, np.nan))


def is_table(source: Source) -> bool:
    return source.path.lower().endswith(Table.suffixes) or is_vector(source)


def numbers(table: Layer, column: str) -> np.ndarray:
    cells = table.columns[column]
    if cells.dtype.kind in "fiu":
        return cells.astype(float)
    if wrong := [x for x in cells if not (x is None or isinstance(x, (int, float)))]:
        raise UserError(
            f"Column {column!r} of {table.name} holds {wrong[0]!r} where a number is needed. "
            "Correct or empty that cell, or choose other columns."
        )
    return cells.astype(float)


def feature_columns(
    table: Layer, requests: Sequence[str], target: str, group: str | None, feedback: Feedback
) -> list[str]:
    offered = [name for name in table.columns if name not in (target, group)]
    asked = {name for request in requests for name in _matching(table, offered, request, target)}
    chosen = [name for name in offered if (name in asked if requests else group_of(name))]
    if not chosen:
        chosen = _measurements(table, offered, target)
        feedback.warn(
            f"No column of {table.name} is named as a wavelength or a HyperFlora feature, so "
            f"these numeric ones are used: {listing(chosen, 20)}. To choose, use --features."
        )
    if not 0 < len(chosen) <= MAX_FEATURES:
        raise UserError(
            f"{table.name} has {len(chosen):,} feature columns, and 1 to {MAX_FEATURES:,} are "
            "needed. Name them (--features), or make a table with 'Extract samples'."
        )
    return chosen


def _matching(table: Layer, offered: list[str], request: str, target: str) -> list[str]:
    """A column, a feature group, a range of wavelengths, a pattern with *, or "all"."""
    key = name_key(request).replace("color", "colour")
    if column := table.find_column(request):
        if column not in offered:
            raise UserError(f"{column!r} is the target or the group, so it cannot be a feature.")
        return [column]
    if key in GROUPS:
        found = [name for name in offered if group_of(name) == key]
    elif span := re.fullmatch(r"(\d+(?:\.\d+)?) ?- ?(\d+(?:\.\d+)?)", key):
        low, high = map(float, span.groups())
        found = [name for name in offered if low <= (wavelength_of(name) or -1) <= high]
    elif key == "all":
        found = _measurements(table, offered, target)
    else:
        found = [name for name in offered if fnmatch.fnmatchcase(name_key(name), name_key(request))]
    if not found:
        raise UserError(
            f"No column of {table.name} matches {request!r} (--features). Give column names, "
            f"patterns such as height_*, wavelengths such as 400-900, or {listing(GROUPS)} or "
            f"all. Its columns are: {listing(table.columns, 12)}."
        )
    return found


def _measurements(table: Layer, offered: list[str], target: str) -> list[str]:
    """The numeric columns, less ids, coordinates and codes of the target."""
    # x1 and x2 are coordinates unless the series goes on.
    places = [] if table.find_column("x3") else roles.coordinates(table, None, None)
    excluded = {*roles.named(table, NOT_FEATURES), *places, *OUR_OWN_FIELDS}
    classes = _numbered(table.columns[target])
    found = []
    for name in offered:
        cells = table.columns[name]
        if name in excluded or sum(map(tables.is_number, cells)) <= len(cells) / 2:
            continue
        values = numbers(table, name)
        counting = np.all(np.diff(values) > 0) and not np.any(values % 1)
        pairs = np.unique([classes, np.nan_to_num(values)], axis=1).shape[1]
        mirrors = pairs == classes.max() + 1 < len(cells) / 2
        if not (counting or mirrors):
            found.append(name)
    return found


def _numbered(cells: np.ndarray) -> np.ndarray:
    return np.unique([name_key(cell) for cell in cells], return_inverse=True)[1]


def row_groups(
    table: Layer, column: str | None, target: np.ndarray, values: np.ndarray, fold_count: int
) -> tuple[np.ndarray, str]:
    """The group of each row, and what it was taken from. `table` lacks features and target."""
    if column:
        return _numbered(table.columns[column]), f"the column {column!r}"
    options = [
        (_numbered(table.columns[name]), f"the column {name!r}")
        for name in roles.named(table, GROUP_NAMES)
    ]
    options = sorted((o for o in options if o[0].max() + 1 < len(target)), key=lambda o: o[0].max())
    points = _points(table)
    if points is not None:
        options.append((neighbourhoods(points), "their place, in square blocks"))
    for groups, origin in options:
        tested = grouped_folds(target, groups, fold_count, 0).fold_of >= 0
        if groups.max() >= 2 and tested.mean() > 0.5:
            return groups, origin
    # A repeated row must not be tested on its own copy.
    return np.unique(np.nan_to_num(values), axis=0, return_inverse=True)[1].ravel(), ""


def _points(table: Layer) -> np.ndarray | None:
    axes = roles.coordinates(table, None, None)
    if table.geometries is not None:
        points = shapely.bounds(shapely.centroid(table.geometries))[:, :2]
    elif axes and all(all(map(tables.is_number, table.columns[axis])) for axis in axes):
        points = np.column_stack([numbers(table, axis) for axis in axes])
    else:
        return None
    return points if np.isfinite(points).all() else None


def model_columns(table: Layer, wanted: Layers) -> FeatureTable:
    """The table's columns in the order of a model's layers."""
    own = FeatureTable.of(list(table.columns))
    # A table's bands carry their numbers, so it need not hold all of them.
    layers = replace(own.layers, bands=replace(own.layers.bands, total=wanted.bands.total))
    positions = layers.locate(wanted, table.name, "the model")
    return FeatureTable([own.columns[position] for position in positions], wanted)
