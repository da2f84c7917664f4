from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ..errors import UserError
from ..feedback import Feedback
from ..io.staging import Staging
from ..parameters import Flag, Number, Parameter, Raster, RasterOutput, ReportOutput, Result
from .base import Operation
from .cube_fields import open_cube
from .plot_fields import (
    AMONG_PLOTS,
    FIT_RESULTS,
    KrigingSettings,
    PlotValidation,
    plots_parameter,
    value_parameter,
    warn_if_useless,
)

if TYPE_CHECKING:
    import numpy as np

    from ..geostat.kriging import Kriging
    from ..geostat.variogram import Variogram
    from ..io.grid import Grid
    from ..io.plot_values import PlotValues
    from ..tiling import Tile
    from ..validation.folds import Folds

MOST_CELLS = 10**9


def _term(label: str, help: str, lowest: float = 0, unit: str = "") -> Parameter[float | None]:
    return Number(
        f"Variogram: {label}", help, limits=(lowest, 1e15), unit=unit, advanced=True
    ).optional()


class Krige(Operation, KrigingSettings, PlotValidation):
    """Interpolates a value between field plots by ordinary kriging, and maps its variance.

    The variogram is fitted to the plots, unless you give its nugget, partial sill and range. Plots
    in one place are averaged. Plots that their neighbours cannot explain are listed as outliers.

    If you have an image, 'Map a plot variable' usually does better.
    """

    name = "krige"
    title = "Kriging"
    group = "plots"
    step = 3

    plots = plots_parameter()
    field = value_parameter()
    template = Raster("Grid of this raster", "Empty covers the outline of the plots.").optional()
    cell_size = Number(
        "Cell size",
        "Empty takes the raster's, or a size that suits the plots.",
        limits=(1e-3, 1e6),
        unit="metres",
    ).optional()
    remove_outliers = Flag("Leave outliers out", "They still count in the accuracy.", advanced=True)
    nugget = _term("nugget", "Give this, the partial sill and the range, or none of them.")
    partial_sill = _term("partial sill", "The sill less the nugget.")
    range = _term("range", "Where the sill is reached, or 95% of it.", 1e-3, "metres")
    output = RasterOutput("Kriged map", style="value")
    variance = RasterOutput("Kriging variance", style="spread", suggested=False).optional()
    report = ReportOutput("Report").optional()

    results = (
        *FIT_RESULTS,
        AMONG_PLOTS,
        Result("fitted_nugget", "Nugget"),
        Result("fitted_partial_sill", "Partial sill"),
        Result("fitted_range", "Range in metres"),
        Result("outliers", "Rows of the outlying plots, from 1", list),
    )

    def run(self, feedback: Feedback, staging: Staging) -> dict[str, Any]:
        import numpy as np

        from ..io.plot_values import CHECK_THE_CRS, in_metres, sampled_places
        from ..validation.knndm import random_plot_folds
        from ..validation.metrics import r_squared, rmse

        plots = self.read_plots(self.plots, self.field, feedback)
        grid, mapped = self._grid(plots, staging)
        pixels = plots.pixels(grid)
        far = (np.abs(pixels / grid.shape[::-1] - 0.5) > 5).any(axis=1)
        if far.all():
            raise UserError(f"No plot of {plots.layer.name} lies near the raster. {CHECK_THE_CRS}")
        positions, values = in_metres(pixels, grid), plots.values
        folds = self.plot_folds(
            plots, positions, grid, sampled_places(grid, mapped, self.seed), feedback
        )
        held_out, among = self._held_out(positions, values, folds), None
        if folds.protocol == "clusters":
            close = random_plot_folds(folds.groups, self.folds, self.seed)
            among = r_squared(values, self._held_out(positions, values, close)[0])
            feedback.info(f"Among the plots: held-out R² {among:.3f}")
        kriging, score = self._fit(positions, values), r_squared(values, held_out[0])
        fate, model = "left out" if self.remove_outliers else "kept", kriging.variogram
        rows = self.screen(plots, positions, self.variogram, fate, feedback)
        warn_if_useless(score, feedback)
        feedback.info(
            f"Variogram: {model.model}, nugget {model.nugget:.4g}, partial sill "
            f"{model.partial_sill:.4g}, range {model.range:.4g} m. Held-out R²: {score:.3f}."
        )
        self._write(kriging, grid, mapped, plots.field, feedback.part(0.1, 0.95), staging)
        if self.report:
            from ..reports.kriging import kriging_report

            inputs = {"Plots": [self.plots.name], "Value": [plots.field]}
            html = kriging_report(
                kriging,
                positions,
                values,
                held_out,
                folds,
                self.range is None,
                among,
                inputs,
                feedback.warnings,
            )
            staging.path(self.report).write_text(html, encoding="utf-8")
        return {
            "r2": score,
            "r2_among_plots": score if among is None else among,
            "rmse": rmse(values, held_out[0]),
            "fitted_nugget": model.nugget,
            "fitted_partial_sill": model.partial_sill,
            "fitted_range": model.range,
            "outliers": rows,
        }

    def _held_out(self, positions: np.ndarray, values: np.ndarray, folds: Folds) -> np.ndarray:
        """Each plot's estimate and variance."""
        import numpy as np

        found = np.empty((2, len(values)))
        for fold in range(len(folds)):
            train, test = folds.training([fold]), folds.testing([fold])
            found[:, test] = self._fit(positions[train], values[train]).predict(positions[test])
        return found

    def _model(self) -> Variogram | str:
        from ..geostat.variogram import Variogram

        if self.nugget is self.partial_sill is self.range is None:
            return self.variogram
        if (
            self.partial_sill is None
            or self.range is None
            or not self.partial_sill + (self.nugget or 0)
        ):
            raise UserError(
                "Give the variogram's range (--range) and a sill above zero (--partial-sill, "
                "--nugget), or leave all three empty to have it fitted."
            )
        return Variogram(self.variogram, self.nugget or 0, self.partial_sill, self.range)

    def _fit(self, positions: np.ndarray, values: np.ndarray) -> Kriging:
        from ..geostat.kriging import Kriging, find_outliers

        kept = ~find_outliers(positions, values, self.variogram) if self.remove_outliers else ...
        return Kriging.fit(positions[kept], values[kept], self._model(), self.neighbours)

    def _grid(
        self, plots: PlotValues, staging: Staging
    ) -> tuple[Grid, Callable[[Tile], np.ndarray]]:
        """The map's grid, and which cells of a tile to fill."""
        import math

        import numpy as np

        from ..io.streams import Stream
        from ..io.vectors import burn
        from ..io.warping import warped
        from ..tiling import Tile

        if self.template is None:
            grid = plots.grid_around(self.cell_size)
            outline = plots.outline(grid)

            def inside(tile: Tile) -> np.ndarray:
                return burn([outline], [0], tile) == 0
        else:
            cube = open_cube(self.template, staging, self.crs)
            good = np.flatnonzero(~cube.bad_bands)
            some = Stream.of(cube, good[:: max(len(good) // 3, 1)] if len(good) else np.arange(1))
            grid = cube.grid
            if self.cell_size:
                down, across = (self.cell_size / side for side in grid.pixel_metres or (1, 1))
                shape = (math.ceil(n / step - 1e-9) for n, step in zip(grid.shape, (down, across)))
                grid = grid.part(Tile(0, 0, *shape), (down, across))
                last = np.array(cube.grid.shape[::-1]) - 0.5
                some = warped(some, grid, lambda xy: np.minimum(xy * (across, down), last), False)

            def inside(tile: Tile) -> np.ndarray:
                return ~np.isnan(some.read(tile)).all(axis=0)

        if grid.height * grid.width > MOST_CELLS:
            raise UserError(
                f"The map would have {grid.width:,} x {grid.height:,} cells, and the limit is "
                "a billion. Choose a larger cell size (--cell-size), in metres."
            )
        return grid, inside

    def _write(
        self,
        kriging: Kriging,
        grid: Grid,
        mapped: Callable[[Tile], np.ndarray],
        field: str,
        feedback: Feedback,
        staging: Staging,
    ) -> None:
        from contextlib import ExitStack

        import numpy as np

        from ..io.plot_values import centres_of
        from ..io.rasters import create_raster
        from ..tiling import Tiling

        def estimate(tile: Tile) -> np.ndarray:
            wanted, layers = mapped(tile), np.full((2, *tile[2:]), np.nan, np.float32)
            layers[:, wanted] = kriging.predict(centres_of(wanted, tile, grid))
            return layers

        with ExitStack() as stack:
            rasters = {
                index: stack.enter_context(create_raster(staging.path(path), grid, [name]))
                for index, (path, name) in enumerate(
                    ((self.output, field), (self.variance, "variance"))
                )
                if path
            }
            for tile, layers in Tiling.plan(grid.shape, (256, 256), 32 * self.neighbours).map(
                estimate, feedback
            ):
                for index, raster in rasters.items():
                    raster.write(layers[index], 1, window=tile.window)
