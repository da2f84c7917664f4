"""The fields that say how a vegetation survey's table is laid out."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ..feedback import Feedback
from ..parameters import Column, Names, Parameter, Source

if TYPE_CHECKING:
    from ..io.surveys import Survey

COLUMNS = {
    "plot": ("Plot column", "What identifies a plot."),
    "species": ("Species column", "For a long table."),
    "abundance": ("Abundance column", "For a long table; without one, rows are counted."),
    "x": ("X or longitude column", "Easting in the CRS, or decimal degrees."),
    "y": ("Y or latitude column", "Northing in the CRS, or decimal degrees."),
}


def keep_parameter(advanced: bool = False) -> Names:
    return Names(
        "Other columns that are not species",
        "Numeric columns to keep as they are, separated by commas.",
        default=[],
        advanced=advanced,
    )


def column_parameters(of: str) -> list[Parameter[str | None]]:
    """For the attributes `plot_field`, `species_field` and so on, in the order of `COLUMNS`."""
    return [
        Column(label, f"{help} Empty finds it by its name.", of=of, advanced=True).optional()
        for label, help in COLUMNS.values()
    ]


def survey_in(source: Source, values: Mapping[str, Any], feedback: Feedback) -> Survey:
    """`values` are those of an operation with these fields, `crs` and `encoding`."""
    from ..io.survey_layouts import SurveyFields
    from ..io.surveys import read_survey

    fields = SurveyFields(keep=values["keep"], **{r: values[f"{r}_field"] for r in COLUMNS})
    return read_survey(source, fields, values["crs"], values["encoding"], feedback)
