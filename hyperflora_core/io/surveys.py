"""Vegetation surveys as one plots-by-species matrix."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np

from ..errors import UserError, counted, listing
from ..feedback import Feedback
from ..legend import name_key
from ..parameters import Source
from . import survey_columns as roles
from .plots import located, read_rows
from .survey_layouts import SurveyFields, amounts, as_wide, measured
from .tables import is_blank, is_number
from .vectors import Layer


@dataclass(frozen=True)
class Survey:
    plots: Layer  # ids, coordinates and whatever else describes each plot
    species: list[str]
    abundance: np.ndarray  # (species, plots)


def read_survey(
    source: Source, fields: SurveyFields, crs: str | None, encoding: str, feedback: Feedback
) -> Survey:
    original = _without_totals(read_rows(source, encoding), feedback)
    table, candidates = as_wide(original, fields, feedback)
    species = [column for column in measured(table, fields) if column in candidates]
    if table is original:
        species = _plausible_species(table, species, feedback)
    if not species:
        raise UserError(f"{table.name} lists no plant species. Check its species names.")
    described = table.select(slice(None), [c for c in table.columns if c not in species])
    plots = located(described, fields.x, fields.y, crs)
    if plots.geometries is not None and plots.crs is None:
        feedback.warn(f"The coordinates of {plots.name} have no CRS. Set it (--crs) to map them.")
    abundance = np.array([amounts(table, column) for column in species])
    feedback.info(
        f"{counted(abundance.shape[1], 'plot')} and {len(species)} species: "
        f"{listing(species, 200)}. Kept as they are: {listing(plots.columns, 50)}."
    )
    return Survey(plots, species, abundance)


def _without_totals(table: Layer, feedback: Feedback) -> Layer:
    """Drop a row of totals, units below the header, and notes below the table."""
    cells = list(zip(*table.columns.values()))
    if not cells:
        raise UserError(f"{table.name} has no rows. Choose a table of plots and species.")
    keep = np.array([not any(name_key(c) in roles.TOTALS for c in row[:3]) for row in cells])
    if len(cells) > 1 and is_blank(cells[0][0]) and not any(map(is_number, cells[0])):
        keep[0] = False
    for index in reversed(range(1, len(cells))):
        first, *rest = cells[index]
        # A plot without plants also has nothing but its name, which is one or two words.
        note = isinstance(first, str) and not re.fullmatch(r"\w\S*( \S+)?", first)
        if not (note and all(map(is_blank, rest))):
            break
        keep[index] = False
    if not keep.all():
        dropped = listing(np.flatnonzero(~keep) + 1)
        feedback.warn(f"Left out as totals, units or notes: data row {dropped}.")
    return table.select(keep, list(table.columns))


def _plausible_species(table: Layer, columns: list[str], feedback: Feedback) -> list[str]:
    """Less the columns with unknown names whose values give them away as ids or coordinates."""
    first, unlike = next(iter(table.columns)), []
    for column in columns:
        cells = table.columns[column]
        if len(cells) > 1 and all(map(is_number, cells)):
            values = cells.astype(float)
            rising = len(cells) > 3 and np.all(np.diff(values) > 0) and not np.any(values % 1)
            is_id = column == first and rising and not roles.named(table, roles.PLOT)
            if is_id or values.min() > max(10_000, 5 * np.ptp(values)):
                unlike.append(column)
    if unlike:
        feedback.warn(f"Taken for ids or coordinates, and not for species: {listing(unlike)}.")
    if len(columns) - len(unlike) < 2:
        raise UserError(
            f"{table.name} has fewer than two species columns. If it has one row for each plot "
            "and species, choose its plot, species and abundance columns "
            "(--plot-field, --species-field, --abundance-field)."
        )
    return [column for column in columns if column not in unlike]
