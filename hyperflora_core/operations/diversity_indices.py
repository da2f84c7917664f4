from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import UserError
from ..feedback import Feedback
from ..io.staging import Staging
from ..parameters import Result, Table, TableOutput, VectorOutput
from .base import Operation, crs_parameter, encoding_parameter
from .species_fields import hill_orders, hill_parameter
from .survey_fields import column_parameters, keep_parameter, survey_in

if TYPE_CHECKING:
    from ..io.surveys import Survey

MAX_MATRIX_PLOTS = 1500  # a GeoPackage has room for 2,000 columns


class DiversityIndices(Operation):
    """Computes richness, Shannon, both Simpson indices, inverse Simpson and Pielou's evenness for
    each plot of a field survey.

    The table may have a column for each species (wide), a row for each plot and species (long),
    or a column for each plot. Abundance is a count or cover. Ids, coordinates, site facts and
    cover of soil or litter are kept and never counted as species; the log lists what was counted.

    With coordinates, the result is a point layer. Hill numbers and the Bray-Curtis dissimilarity
    of each pair of plots are options.
    """

    name = "diversity-indices"
    title = "Diversity of field plots"
    group = "diversity"
    step = 2

    input = Table("Survey table", "CSV, Excel or any layer.")
    keep = keep_parameter()
    crs = crs_parameter()
    hill = hill_parameter()
    plot_field, species_field, abundance_field, x_field, y_field = column_parameters("input")
    encoding = encoding_parameter()
    output = VectorOutput("Plot diversity", style="diversity")
    turnover = TableOutput(
        "Bray-Curtis between plots", "A row and a column for each plot.", suggested=False
    ).optional()

    results = (Result("plots", "Number of plots", int), Result("species", "Number of species", int))

    def run(self, feedback: Feedback, staging: Staging) -> dict[str, Any]:
        from ..diversity.hill import hill_numbers
        from ..diversity.indices import diversity_indices
        from ..io.vectors import write_layer

        orders = hill_orders(self.hill)
        survey = survey_in(self.input, self.values, feedback)
        indices = {**diversity_indices(survey.abundance), **hill_numbers(survey.abundance, orders)}
        write_layer(survey.plots.with_columns(indices), self.output, staging)
        if self.turnover:
            _write_matrix(survey, self.turnover, staging)
        return {"plots": survey.abundance.shape[1], "species": len(survey.species)}


def _write_matrix(survey: Survey, destination: Path, staging: Staging) -> None:
    import numpy as np

    from ..diversity.turnover import between_plots
    from ..io.quadrats import plot_names
    from ..io.vectors import Layer, unused_name, write_layer

    count = survey.abundance.shape[1]
    if count > MAX_MATRIX_PLOTS:
        raise UserError(
            f"A table of all pairs (--turnover) can have {MAX_MATRIX_PLOTS:,} plots, and this "
            f"survey has {count:,}. Select fewer plots, or leave that output out."
        )
    columns = {"plot": np.empty(count, object)}
    for name, values in zip(plot_names(survey.plots, count), between_plots(survey.abundance)):
        columns[unused_name(name, columns)] = values
    columns["plot"][:] = list(columns)[1:]
    write_layer(Layer("turnover", columns), destination, staging)
