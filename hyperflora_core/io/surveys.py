"""Vegetation surveys in their three usual layouts, as one plots-by-species matrix."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from ..errors import UserError, counted, listing
from ..feedback import Feedback
from ..legend import name_key
from ..parameters import Source, Table
from . import survey_columns as roles
from . import tables
from .grid import parse_crs
from .vectors import Layer, read_layer


@dataclass(frozen=True)
class Survey:
    plots: Layer  # ids, coordinates and whatever else describes each plot
    species: list[str]
    abundance: np.ndarray  # (species, plots)


@dataclass(frozen=True)
class SurveyFields:
    """What the user has said about the columns. The rest is recognised by name."""

    plot: str | None = None
    species: str | None = None
    abundance: str | None = None
    x: str | None = None
    y: str | None = None
    keep: Sequence[str] = ()


def read_survey(
    source: Source, fields: SurveyFields, crs: str | None, encoding: str, feedback: Feedback
) -> Survey:
    if Path(source.path).suffix.lower() in Table.suffixes:
        table = Layer(source.name, tables.read_table(source, encoding), None, parse_crs(source.crs))
    else:
        table = read_layer(source)
        table = replace(table, columns=tables.with_numbers(table.columns, table.name))
    table = _without_totals(table, feedback)
    species = table.column(fields.species) if fields.species else _species_column(table)
    if not species:
        survey = _from_wide(table, fields)
    elif fields.plot or fields.abundance or roles.plot_keys(table):
        survey = _from_long(table, species, fields, feedback)
    else:
        survey = _from_transposed(table, species, fields)
    feedback.info(
        f"{counted(survey.abundance.shape[1], 'plot')} and {len(survey.species)} species: "
        f"{listing(survey.species, 200)}. Kept as they are: {listing(survey.plots.columns, 50)}."
    )
    plots = replace(survey.plots, crs=table.crs or parse_crs(crs))
    return replace(survey, plots=_located(plots, fields, feedback))


def _blank(cell: Any) -> bool:
    return cell is None or cell != cell


def _number(cell: Any) -> bool:
    return isinstance(cell, (int, float, np.number)) and not _blank(cell)


def _text(table: Layer, column: str) -> bool:
    """Whether a column holds words only. Cover codes such as + and r are not words."""
    cells = [cell for cell in table.columns[column] if not _blank(cell)]
    cover_codes = all(re.fullmatch(r"[+rRxX]|<.*|\d[abm]", str(cell)) for cell in cells)
    return not any(map(_number, cells)) and not cover_codes


def _species_column(table: Layer) -> str | None:
    """A column of names, or of numeric codes if a column of abundances goes with it."""
    coded = bool(roles.named(table, roles.ABUNDANCE))
    named = roles.named(table, roles.SPECIES)
    worded = [column for column in named if not any(map(_number, table.columns[column]))]
    return next(iter(worded or (named if coded else [])), None)


def _rows(table: Layer, rows: Any, columns: Sequence[str]) -> Layer:
    geometries = None if table.geometries is None else table.geometries[rows]
    return Layer(table.name, {c: table.columns[c][rows] for c in columns}, geometries, table.crs)


def _without_totals(table: Layer, feedback: Feedback) -> Layer:
    """Drop a row of totals, units below the header, and notes below the table."""
    cells = list(zip(*table.columns.values()))
    if not cells:
        raise UserError(f"{table.name} has no rows. Choose a table of plots and species.")
    keep = np.array([not any(name_key(c) in roles.TOTALS for c in row[:3]) for row in cells])
    if len(cells) > 1 and _blank(cells[0][0]) and not any(map(_number, cells[0])):
        keep[0] = False
    for index in reversed(range(1, len(cells))):
        first, *rest = cells[index]
        # A plot without plants also has nothing but its name, which is one or two words.
        note = isinstance(first, str) and not re.fullmatch(r"\w\S*( \S+)?", first)
        if not (note and all(map(_blank, rest))):
            break
        keep[index] = False
    if not keep.all():
        dropped = listing(np.flatnonzero(~keep) + 1)
        feedback.warn(f"Left out as totals, units or notes: data row {dropped}.")
    return _rows(table, keep, list(table.columns))


def _amounts(table: Layer, column: str) -> np.ndarray:
    for row, cell in enumerate(table.columns[column]):
        if not _blank(cell) and not (_number(cell) and 0 <= cell < np.inf):
            raise UserError(
                f"Column {column!r} of {table.name} holds {str(cell)!r} in data row {row + 1}, "
                "which is not an abundance. Replace it with a number of zero or more, or list "
                "the column under 'Other columns that are not species' (--keep)."
            )
    return np.array([0 if _blank(cell) else cell for cell in table.columns[column]], float)


def _measured(table: Layer, fields: SurveyFields) -> list[str]:
    """The columns that hold abundances."""
    given = [table.column(c) for c in (fields.plot, fields.x, fields.y, *fields.keep) if c]
    described = {*given, *roles.descriptive(table)}
    return [c for c in table.columns if c not in described and not _text(table, c)]


def _from_wide(table: Layer, fields: SurveyFields) -> Survey:
    species = _measured(table, fields)
    first = next(iter(table.columns))
    if first in species and not roles.named(table, roles.PLOT) and _numbers_rows(table, first):
        species.remove(first)
    if len(species) < 2:
        raise UserError(
            f"{table.name} has fewer than two species columns. If it has one row for each plot "
            "and species, choose its plot, species and abundance columns "
            "(--plot-field, --species-field, --abundance-field)."
        )
    plots = _rows(table, slice(None), [c for c in table.columns if c not in species])
    return Survey(plots, species, np.array([_amounts(table, column) for column in species]))


def _numbers_rows(table: Layer, column: str) -> bool:
    """Whether a column with an unknown name is plainly an id: rising whole numbers."""
    cells = table.columns[column]
    whole = all(_number(cell) and cell % 1 == 0 for cell in cells)
    return len(cells) > 3 and whole and bool(np.all(np.diff(cells.astype(float)) > 0))


def _distinct(keys: Sequence[Any]) -> tuple[list[int], np.ndarray]:
    """The first row of each key in order of appearance, and each row's position among those."""
    first: dict[Any, int] = {}
    rows = [first.setdefault(key, row) for row, key in enumerate(keys)]
    return list(first.values()), np.searchsorted(list(first.values()), rows)


def _from_long(table: Layer, species: str, fields: SurveyFields, feedback: Feedback) -> Survey:
    keys = [table.column(fields.plot)] if fields.plot else roles.plot_keys(table)
    if not keys:
        raise UserError(f"Choose the plot column (--plot-field) of {table.name}.")
    for key in keys:
        blank = [_blank(cell) for cell in table.columns[key]]
        if any(blank) and (key == keys[0] or not all(blank)):
            raise UserError(
                f"Column {key!r} of {table.name} is empty in data row {blank.index(True) + 1}. "
                "Fill it in on every row, or choose the plot column (--plot-field)."
            )
    first_rows, plot_of = _distinct(list(zip(*(map(name_key, table.columns[k]) for k in keys))))
    names = table.columns[species]
    present = np.flatnonzero([not _blank(name) for name in names])
    if not len(present):
        raise UserError(f"Column {species!r} of {table.name} is empty. Fill in the species names.")
    species_rows, species_of = _distinct([name_key(name) for name in names[present]])
    repeats = len(set(zip(species_of, plot_of[present]))) < len(present)
    column = _abundance_column(table, fields, repeats)
    feedback.info(f"Abundance is {f'the column {column!r}' if column else 'the number of rows'}.")
    amounts = _amounts(table, column) if column else np.ones(len(names))
    if column and any(map(_blank, table.columns[column][present])):
        feedback.warn(f"Species with nothing under {column!r} count as absent.")
    abundance = np.zeros((len(species_rows), len(first_rows)))
    np.add.at(abundance, (species_of, plot_of[present]), amounts[present])

    def constant(name: str) -> bool:
        cells = zip(plot_of, table.columns[name])
        return len({(p, name_key(cell)) for p, cell in cells if not _blank(cell)}) <= len(
            first_rows
        )

    coordinates = roles.coordinates(table, fields.x, fields.y)
    kept = [c for c in table.columns if c not in (species, column) and constant(c)]
    plots = _rows(table, first_rows, [c for c in table.columns if c in (*kept, *coordinates)])
    for axis in set(coordinates) - set(kept):
        # Trees have positions of their own; the plot is at their centre.
        values = _coordinates(table, axis)
        plots.columns[axis] = np.array(
            [np.nanmean(values[plot_of == p]) for p in range(len(first_rows))]
        )
    return Survey(plots, [str(names[present[row]]) for row in species_rows], abundance)


def _abundance_column(table: Layer, fields: SurveyFields, repeats: bool) -> str | None:
    """None where each row is one individual."""
    if fields.abundance:
        return table.column(fields.abundance)
    named = roles.named(table, roles.ABUNDANCE)
    options = named or ([] if repeats else _measured(table, fields))
    if len(options) > 1:
        raise UserError(
            f"Choose the abundance column (--abundance-field) of {table.name}: {listing(options)}."
        )
    return options[0] if options else None


def _from_transposed(table: Layer, species: str, fields: SurveyFields) -> Survey:
    """Species down the side and a column for each plot, as relevés are printed."""
    names = [str(name) for name in table.columns[species]]
    rows, _ = _distinct([name_key(name) for name in names])
    kept = [table.column(column) for column in fields.keep]
    plots = [c for c in table.columns if c not in kept and not _text(table, c)]
    plots = [c for c in plots if c not in roles.named(table, roles.ROW_ID | roles.TOTALS)]
    if len(rows) < len(names) or not plots:
        raise UserError(
            f"{table.name} lists species but no column is recognised as the plot. Choose the plot "
            "column (--plot-field); with one column for each plot, list each species once."
        )
    abundance = np.column_stack([_amounts(table, plot) for plot in plots])
    return Survey(Layer(table.name, {"plot": np.array(plots, object)}), names, abundance)


def _coordinates(table: Layer, column: str) -> np.ndarray:
    wrong = [cell for cell in table.columns[column] if not (_blank(cell) or _number(cell))]
    if wrong:
        raise UserError(
            f"Column {column!r} of {table.name} holds {wrong[0]!r}, which is not a coordinate. "
            "Give coordinates as plain numbers, and degrees as decimals."
        )
    return np.array([np.nan if _blank(cell) else cell for cell in table.columns[column]], float)


def _located(plots: Layer, fields: SurveyFields, feedback: Feedback) -> Layer:
    axes = roles.coordinates(plots, fields.x, fields.y)
    if plots.geometries is None and axes:
        x, y = (_coordinates(plots, axis) for axis in axes)
        points = shapely.points(x, y)
        points[~np.isfinite(x + y)] = None
        in_degrees = not (np.any(np.abs(x) > 360) or np.any(np.abs(y) > 90))
        crs = plots.crs
        if in_degrees and axes[0] in roles.named(plots, roles.LONGITUDE):
            crs = crs if crs and crs.is_geographic else parse_crs("EPSG:4326")
        elif crs is None:
            feedback.warn(
                f"The coordinates of {plots.name} have no CRS. Set it (--crs) to map them."
            )
        elif crs.is_geographic and not in_degrees:
            raise UserError(
                f"The coordinates of {plots.name} are not degrees, but its CRS is {crs}. "
                "Give the CRS (--crs) in which they were recorded."
            )
        plots = replace(plots, geometries=points, crs=crs)
    return replace(plots, columns={name: _typed(cells) for name, cells in plots.columns.items()})


def _typed(cells: np.ndarray) -> np.ndarray:
    if cells.dtype != object:
        return cells
    if all(isinstance(cell, int) for cell in cells):
        return cells.astype(np.int64)
    if all(_blank(cell) or _number(cell) for cell in cells):
        return cells.astype(float)
    return np.array([None if _blank(cell) else str(cell) for cell in cells], object)
