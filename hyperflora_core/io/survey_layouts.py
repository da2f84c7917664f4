"""Long and transposed survey tables, turned into the wide one: a column for each species."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import shapely

from ..errors import UserError, listing
from ..feedback import Feedback
from ..legend import name_key
from . import survey_columns as roles
from .tables import is_blank, is_number, numbers
from .vectors import Layer

COVER_CODE = re.compile(r"(?i)[+rxt]|tr|trace|<.*|\d[abm]")
PLOT_NAME = re.compile(r"(?i)(p|q|r|plot|site|quadrat|relev[eé])?[ _.-]?\d+")


@dataclass(frozen=True)
class SurveyFields:
    """What the user has said about the columns. The rest is recognised by name."""

    plot: str | None = None
    species: str | None = None
    abundance: str | None = None
    x: str | None = None
    y: str | None = None
    keep: Sequence[str] = ()


def as_wide(table: Layer, fields: SurveyFields, feedback: Feedback) -> tuple[Layer, list[str]]:
    """The wide table, and those of its columns that may be species."""
    species = table.column(fields.species) if fields.species else _species_column(table)
    if not species:
        return table, list(table.columns)
    names = table.columns[species]
    if all(map(is_blank, names)):
        raise UserError(f"Column {species!r} of {table.name} is empty. Fill in the species names.")
    if genus := table.find_column("genus"):
        pairs = zip(table.columns[genus], names)
        names = np.array([" ".join(str(w) for w in p if not is_blank(w)) or None for p in pairs])
    if fields.plot or fields.abundance or roles.plot_keys(table):
        return _from_long(table, names, [species, genus], fields, feedback)
    return _from_transposed(table, names, fields)


def is_text(table: Layer, column: str) -> bool:
    """Whether a column holds words only. Cover codes such as + and r are not words."""
    cells = [cell for cell in table.columns[column] if not is_blank(cell)]
    return not any(map(is_number, cells)) and not all(COVER_CODE.fullmatch(str(c)) for c in cells)


def measured(table: Layer, fields: SurveyFields) -> list[str]:
    """The columns that hold abundances."""
    given = [table.column(c) for c in (fields.plot, fields.x, fields.y, *fields.keep) if c]
    described = {*given, *roles.descriptive(table)}
    return [c for c in table.columns if c not in described and not is_text(table, c)]


def amounts(table: Layer, column: str) -> np.ndarray:
    for row, cell in enumerate(table.columns[column]):
        if not is_blank(cell) and not (is_number(cell) and 0 <= cell < np.inf):
            raise UserError(
                f"Column {column!r} of {table.name} holds {str(cell)!r} in data row {row + 1}, "
                "which is not an abundance. Replace it with a number of zero or more, or list "
                "the column under 'Other columns that are not species' (--keep)."
            )
    return np.nan_to_num(numbers(table.columns[column], column, table.name))


def _species_column(table: Layer) -> str | None:
    """A column of names, or of numeric codes if a column of abundances goes with it."""
    named = roles.named(table, roles.SPECIES)
    worded = [column for column in named if not any(map(is_number, table.columns[column]))]
    if worded or (named and roles.named(table, roles.ABUNDANCE)):
        return (worded or named)[0]
    # Numbered plots along the top give away an unnamed column of species.
    first, *others = table.columns
    numbered = any(PLOT_NAME.fullmatch(str(cell)) for cell in table.columns[first])
    across = others and all(map(PLOT_NAME.fullmatch, others)) and not roles.plot_keys(table)
    return first if across and is_text(table, first) and not numbered else None


def _distinct(keys: Sequence[Any]) -> tuple[list[int], np.ndarray]:
    """The first row of each key in order of appearance, and each row's position among those."""
    first: dict[Any, int] = {}
    rows = [first.setdefault(key, row) for row, key in enumerate(keys)]
    return list(first.values()), np.searchsorted(list(first.values()), rows)


def _from_long(
    table: Layer,
    names: np.ndarray,
    name_columns: Sequence[str | None],
    fields: SurveyFields,
    feedback: Feedback,
) -> tuple[Layer, list[str]]:
    first_rows, plot_of = _plots_of_rows(table, fields)
    present = np.flatnonzero([not is_blank(name) for name in names])
    species_rows, species_of = _distinct([name_key(name) for name in names[present]])

    def constant(name: str) -> bool:
        cells = zip(plot_of, table.columns[name])
        values = {(plot, name_key(cell)) for plot, cell in cells if not is_blank(cell)}
        return len(values) == len({plot for plot, _ in values})

    repeats = len(set(zip(species_of, plot_of[present]))) < len(present)
    column = _abundance_column(table, fields, repeats, feedback)
    values = amounts(table, column) if column else np.ones(len(names))
    if column and any(map(is_blank, table.columns[column][present])):
        feedback.warn(f"Species with nothing under {column!r} count as absent.")
    abundance = np.zeros((len(species_rows), len(first_rows)))
    np.add.at(abundance, (species_of, plot_of[present]), values[present])
    if pooled := [name for name in roles.plot_keys(table) if not constant(name)]:
        feedback.warn(
            f"Rows that differ in {listing(pooled)} are pooled into one plot. To keep them apart, "
            "leave the plot column (--plot-field) empty."
        )
    axes = roles.coordinates(table, fields.x, fields.y)
    others = [name for name in table.columns if name not in (*name_columns, column)]
    plots = table.select(first_rows, [name for name in others if name in axes or constant(name)])
    members = [plot_of == plot for plot in range(len(first_rows))]
    # Trees have positions of their own; the plot is at their centre.
    for axis in (axis for axis in axes if not constant(axis)):
        positions = numbers(table.columns[axis], axis, table.name)
        plots.columns[axis] = np.array([np.nanmean(positions[rows]) for rows in members])
    if (shapes := table.geometries) is not None:
        centres = [shapely.geometrycollections(shapely.centroid(shapes[rows])) for rows in members]
        plots = replace(plots, geometries=shapely.centroid(centres))
    species = dict(zip((str(names[present[row]]) for row in species_rows), abundance))
    return plots.with_columns(species), list(species)


def _plots_of_rows(table: Layer, fields: SurveyFields) -> tuple[list[int], np.ndarray]:
    keys = [table.column(fields.plot)] if fields.plot else roles.plot_keys(table)
    if not keys:
        raise UserError(f"Choose the plot column (--plot-field) of {table.name}.")
    for key in keys:
        blank = [is_blank(cell) for cell in table.columns[key]]
        if any(blank) and (key == keys[0] or not all(blank)):
            raise UserError(
                f"Column {key!r} of {table.name} is empty in data row {blank.index(True) + 1}. "
                "Fill it in on every row, or choose the plot column (--plot-field)."
            )
    return _distinct(list(zip(*(map(name_key, table.columns[key]) for key in keys))))


def _abundance_column(
    table: Layer, fields: SurveyFields, repeats: bool, feedback: Feedback
) -> str | None:
    """None where each row is one individual."""
    if fields.abundance:
        return table.column(fields.abundance)
    named = roles.named(table, roles.ABUNDANCE)
    unknown = measured(table, replace(fields, keep=list(filter(table.find_column, fields.keep))))
    options = named or ([] if repeats else unknown)
    if len(options) > 1:
        raise UserError(
            f"Choose the abundance column (--abundance-field) of {table.name}: {listing(options)}."
        )
    choice = f"Abundance is {f'the column {options[0]!r}' if options else 'the number of rows'}."
    if unknown and not named:
        feedback.warn(f"{choice} If that is wrong, choose its column (--abundance-field).")
    else:
        feedback.info(choice)
    return options[0] if options else None


def _from_transposed(
    table: Layer, names: np.ndarray, fields: SurveyFields
) -> tuple[Layer, list[str]]:
    """Species down the side and a column for each plot, as relevés are printed."""
    skipped = [
        *map(table.find_column, fields.keep),
        *roles.named(table, roles.ROW_ID | roles.TOTALS),
    ]
    plots = [c for c in table.columns if c not in skipped and not is_text(table, c)]
    if len(set(map(name_key, names))) < len(names) or not plots:
        raise UserError(
            f"{table.name} lists species but no column is recognised as the plot. Choose the plot "
            "column (--plot-field); with one column for each plot, list each species once."
        )
    cells = np.column_stack([table.columns[plot].astype(object) for plot in plots])
    species = dict(zip(map(str, names), cells))
    wide = Layer(table.name, {"plot": np.array(plots, object)}, None, table.crs)
    return wide.with_columns(species), list(species)
