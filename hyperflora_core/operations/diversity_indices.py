from __future__ import annotations

from typing import Any

from ..feedback import Feedback
from ..io.staging import Staging
from ..parameters import Column, Names, Parameter, Result, Table, VectorOutput
from .base import Operation, crs_parameter, encoding_parameter


def _column(label: str, help: str) -> Parameter[str | None]:
    return Column(
        label, f"{help} Empty finds it by its name.", of="input", advanced=True
    ).optional()


class DiversityIndices(Operation):
    """Computes richness, Shannon, both Simpson indices, inverse Simpson and Pielou's evenness for
    each plot of a field survey.

    The table may have a column for each species (wide), a row for each plot and species (long),
    or a column for each plot. Abundance is a count or cover. Ids, coordinates, site facts and
    cover of soil or litter are kept and never counted as species; the log lists what was counted.

    With coordinates, the result is a point layer.
    """

    name = "diversity-indices"
    title = "Diversity of field plots"
    group = "diversity"
    step = 2

    input = Table("Survey table", "CSV, Excel or any layer.")
    keep = Names(
        "Other columns that are not species",
        "Numeric columns to keep as they are, separated by commas.",
        default=[],
    )
    crs = crs_parameter()
    plot_field = _column("Plot column", "What identifies a plot.")
    species_field = _column("Species column", "For a long table.")
    abundance_field = _column(
        "Abundance column", "For a long table; without one, rows are counted."
    )
    x_field = _column("X or longitude column", "Easting in the CRS, or decimal degrees.")
    y_field = _column("Y or latitude column", "Northing in the CRS, or decimal degrees.")
    encoding = encoding_parameter()
    output = VectorOutput("Plot diversity", style="diversity")

    results = (Result("plots", "Number of plots", int), Result("species", "Number of species", int))

    def run(self, feedback: Feedback, staging: Staging) -> dict[str, Any]:
        from ..diversity.indices import diversity_indices
        from ..io.survey_layouts import SurveyFields
        from ..io.surveys import read_survey
        from ..io.vectors import write_layer

        fields = SurveyFields(
            self.plot_field,
            self.species_field,
            self.abundance_field,
            self.x_field,
            self.y_field,
            self.keep,
        )
        survey = read_survey(self.input, fields, self.crs, self.encoding, feedback)
        write_layer(
            survey.plots.with_columns(diversity_indices(survey.abundance)), self.output, staging
        )
        return {"plots": survey.abundance.shape[1], "species": len(survey.species)}
