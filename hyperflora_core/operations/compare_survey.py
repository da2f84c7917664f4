from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..errors import UserError, listing
from ..feedback import Feedback
from ..io.staging import Staging
from ..parameters import Choice, Number, ReportOutput, Result, Table, VectorOutput
from .base import Operation, encoding_parameter
from .species_fields import SpeciesFields, species_map_parameter
from .survey_fields import column_parameters, keep_parameter, survey_in

if TYPE_CHECKING:
    import numpy as np

UNITS = {
    "auto": "Cover: fractions if none is above 1, or else percent",
    "percent": "Percent cover",
    "fraction": "Cover as fractions",
    "other": "Counts, biomass or cover classes",
}


class CompareSurvey(SpeciesFields, Operation):
    """Checks a species map against a vegetation survey, plot by plot: the cover of each species
    and of all vegetation, the diversity indices, and the Bray-Curtis dissimilarity of the two.

    Species are matched by name. To give a class the name that it has in the survey, enter both
    under 'Classes that are one species'. Species that the map cannot show still count in the
    surveyed diversity. If the survey does not record cover, each species' share is compared.

    This is a fair test only for plots in which the map was not trained.
    """

    name = "compare-survey"
    title = "Compare map with field plots"
    group = "diversity"
    step = 4

    input = species_map_parameter()
    plots = Table("Survey table", "With coordinates, or as a layer of points or polygons.")
    plot_size = Number(
        "Plot size",
        "The side of the square around a point.",
        limits=(1e-4, 1e6),
        unit="metres",
        default=1,
    )
    unit = Choice("The survey records", "Only cover can be compared as it is.", options=UNITS)
    keep = keep_parameter(advanced=True)
    plot_field, species_field, abundance_field, x_field, y_field = column_parameters("plots")
    encoding = encoding_parameter()
    output = VectorOutput("Mapped and surveyed, by plot", style="plots")
    report = ReportOutput("Report").optional()

    results = (
        Result("shannon_r2", "R² of the Shannon index"),
        Result("shannon_rmse", "RMSE of the Shannon index"),
        Result("cover_r2", "R² of vegetation cover"),
        Result("cover_rmse", "RMSE of vegetation cover"),
        Result("bray_curtis", "Mean dissimilarity of map and survey"),
        Result("plot_count", "Number of plots compared", int),
    )

    def run(self, feedback: Feedback, staging: Staging) -> dict[str, Any]:
        import numpy as np

        from ..diversity.community import cover_of
        from ..diversity.comparison import SurveyComparison
        from ..diversity.matching import in_map_order
        from ..diversity.turnover import known_mean
        from ..io.plot_counts import PlotCounts
        from ..io.vectors import write_layer
        from ..validation.agreement import agreement

        census = self.census(self.input, feedback, staging, renaming=True)
        legend, crs = census.map.legend, census.map.grid.crs
        settings = {**self.values, "crs": self.crs or (crs and crs.to_wkt())}
        survey = survey_in(self.plots, settings, feedback)
        names, surveyed, listed = in_map_order(
            survey.species, survey.abundance, census.species, legend
        )
        unit = self._unit(surveyed, feedback)
        plots = PlotCounts.of_plots(census, survey.plots, self.plot_size, feedback.part(0, 0.7))
        comparison = SurveyComparison(
            names,
            listed,
            surveyed[:, plots.kept] / (100 if unit == "percent" else 1),
            cover_of(plots.counts),
            unit,
        )
        self._name_strays(comparison.only_surveyed, comparison.only_mapped, feedback)
        columns = comparison.columns()
        columns["mapped_share"] = np.minimum(plots.counts[:-1].sum(axis=0) / plots.sizes, 1)
        layer = survey.plots.select(plots.kept, survey.plots.columns)
        write_layer(layer.with_columns(columns), self.output, staging)
        if self.report:
            from ..reports.survey_comparison import comparison_report

            inputs = {"Map": [self.input.name], "Survey": [self.plots.name]}
            colours = census.species.colours(legend)
            page = comparison_report(comparison, plots.names, colours, inputs, feedback.warnings)
            staging.path(self.report).write_text(page, encoding="utf-8")
        shannon, cover = (agreement(*comparison.totals[k]) for k in ("shannon", "vegetation_cover"))
        return {
            "shannon_r2": shannon["r2"],
            "shannon_rmse": shannon["rmse"],
            "cover_r2": cover["r2"],
            "cover_rmse": cover["rmse"],
            "bray_curtis": known_mean(columns["bray_curtis"]),
            "plot_count": len(plots.names),
        }

    def _unit(self, abundance: np.ndarray, feedback: Feedback) -> str:
        largest, unit = abundance.max(), self.unit
        if unit == "auto":
            unit = "fraction" if largest <= 1 else "percent"
            feedback.info(f"The survey is read as: {UNITS[unit].lower()}.")
            if largest < 10 and not (abundance % 1).any():
                raise UserError(
                    f"{self.plots.name} holds whole numbers up to {largest:g}, which may be cover "
                    "classes, presences or counts. Choose what the survey records (--unit)."
                )
        if largest > {"fraction": 1, "percent": 100}.get(unit, largest):
            raise UserError(
                f"{self.plots.name} holds {largest:g}, which is more than full cover. Choose what "
                "the survey records (--unit), or list columns that are not species (--keep)."
            )
        return unit

    def _name_strays(self, surveyed: list[str], mapped: list[str], feedback: Feedback) -> None:
        if surveyed:
            feedback.warn(f"Surveyed, but not a class of the map: {listing(surveyed)}.")
        if mapped:
            feedback.warn(
                f"Mapped, but not in the survey: {listing(mapped)}. If it has another name there, "
                "enter both under 'Classes that are one species' (--merge)."
            )
