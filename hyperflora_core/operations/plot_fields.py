"""Fields shared by the operations that map a value measured in field plots."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..errors import listing
from ..feedback import Feedback
from ..geostat.kriging import NEIGHBOURS
from ..geostat.variogram import MODELS
from ..parameters import Choice, Column, Integer, Result, Source, Table
from .base import crs_parameter, encoding_parameter, seed_parameter
from .training_fields import folds_parameter

if TYPE_CHECKING:
    import numpy as np

    from ..io.grid import Grid
    from ..io.plot_values import PlotValues
    from ..validation.folds import Folds

AMONG_PLOTS = Result("r2_among_plots", "Held-out R² at places that lie among the plots")
FIT_RESULTS = (Result("r2", "Held-out R²"), Result("rmse", "Held-out RMSE"))


def plots_parameter() -> Table:
    return Table(
        "Field plots", "Points, polygons, or a table with x and y or longitude and latitude."
    )


def value_parameter() -> Column:
    return Column("Value to map", "Such as the Shannon index, cover or biomass.", of="plots")


def warn_if_useless(r2: float, feedback: Feedback) -> None:
    if r2 < 0.1:
        feedback.warn(
            f"With a held-out R² of {r2:.2f}, the map tells no more than the plots' mean."
        )


class PlotValidation:
    validation = Choice(
        "Validation: hold out",
        "kNNDM holds out plots so that they lie as far from the others as the map's cells do. "
        "Random folds tell the accuracy between the plots only.",
        options={"knndm": "To suit the whole map (kNNDM)", "random": "At random"},
        advanced=True,
    )
    folds = folds_parameter()
    crs = crs_parameter()
    encoding = encoding_parameter()
    seed = seed_parameter()

    def read_plots(self, source: Source, field: str, feedback: Feedback) -> PlotValues:
        import numpy as np

        from ..io.plot_values import read_plot_values

        plots = read_plot_values(source, field, self.crs, self.encoding, feedback)
        if not np.ptp(plots.values):
            feedback.warn(f"Every plot has the value {plots.values[0]:g}, and so has the map.")
        return plots

    def screen(
        self, plots: PlotValues, positions: np.ndarray, model: str, fate: str, feedback: Feedback
    ) -> list[int]:
        """The rows of the outliers."""
        from ..geostat.kriging import find_outliers

        rows = plots.numbers[find_outliers(positions, plots.values, model)].tolist()
        if rows:
            feedback.warn(
                f"Outliers, in rows {listing(rows, 20)}. They were {fate}; check their values."
            )
        return rows

    def plot_folds(
        self,
        plots: PlotValues,
        positions: np.ndarray,
        grid: Grid,
        cells: np.ndarray,
        feedback: Feedback,
    ) -> Folds:
        from ..io.plot_values import places_of
        from ..validation.knndm import knndm_folds, random_plot_folds

        places = places_of(positions, grid.pixel_size or 1, self.folds, plots.layer.name)
        if self.validation == "random":
            return random_plot_folds(places, self.folds, self.seed)
        folds = knndm_folds(positions, places, cells, self.folds, self.seed)
        if folds.protocol == "clusters":
            feedback.info(
                "Much of the map lies far from the plots, so whole clusters of plots are held out. "
                "Between the plots the map is better than the figures say."
            )
        return folds


class KrigingSettings:
    variogram = Choice("Kriging: variogram model", "", options=MODELS, advanced=True)
    neighbours = Integer(
        "Kriging: number of neighbours",
        "The nearest plots that an estimate rests on.",
        limits=(2, 100),
        default=NEIGHBOURS,
        advanced=True,
    )
