from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ..errors import UserError
from ..feedback import Feedback
from ..io.staging import Staging
from ..parameters import Column, Rasters, ReportOutput, Table
from .base import Operation
from .cube_fields import open_cube
from .fusion_fields import FUSION_RESULTS, FusedOutputs, rule_parameter
from .plot_fields import PlotValidation

if TYPE_CHECKING:
    import numpy as np

    from ..geostat.evidence import Evidence
    from ..io.streams import Stream

MOST_MEMBERS = 20


class FuseMaps(Operation, FusedOutputs, PlotValidation):
    """Fuses maps of one variable that were made elsewhere. Each band of each raster is a member,
    and the result has the first raster's grid.

    Give plots that none of the maps was made from. They set the weights and the intervals, and
    test the result. Without plots the maps are averaged, unless you choose Helmert as published.
    """

    name = "fuse-maps"
    title = "Fuse maps"
    group = "plots"
    step = 4

    input = Rasters("Maps")
    plots = Table(
        "Independent field plots", "Points, polygons or a table with coordinates."
    ).optional()
    field = Column("Measured value", "", of="plots").optional()
    fusion = rule_parameter()
    report = ReportOutput("Report", "It needs plots.", suggested=False).optional()

    results = FUSION_RESULTS

    def run(self, feedback: Feedback, staging: Staging) -> dict[str, Any]:
        from ..geostat.fusion import Fusion
        from ..reports.fusion import fusion_report

        members, titles = self._members(staging)
        if self.plots is None:
            if self.report or self.intervals:
                raise UserError(
                    "A report and intervals need plots (--plots). Give some, or leave those out."
                )
            rule = "mean" if self.fusion == "anchored" else self.fusion
            feedback.warn("Without plots, nothing says how good the members or the result are.")
            fusion = Fusion.without_plots(rule, len(titles))
            self.write_fused(members, titles, fusion, None, feedback, staging)
            return {
                "r2": None,
                "rmse": None,
                "interval_coverage": None,
                "member_names": titles,
                "member_r2": None,
            }
        evidence, pixels = self._evidence(members, titles, feedback)
        fusion = evidence.fusion(self.fusion)
        summary = self.write_fused(members, titles, fusion, evidence, feedback, staging)
        figures = self.held_out_figures(evidence, self.fusion, titles, feedback)
        if self.report:
            inputs = {
                "Maps": [s.name for s in self.input],
                "Plots": [self.plots.name],
                "Value": [self.field or ""],
            }
            size = members.grid.pixel_size
            html = fusion_report(
                evidence,
                self.fusion,
                titles,
                summary.layers,
                pixels / summary.step,
                size and size**2 * summary.cells,
                inputs,
                feedback.warnings,
                own_members=False,
            )
            staging.path(self.report).write_text(html, encoding="utf-8")
        return figures

    def _members(self, staging: Staging) -> tuple[Stream, list[str]]:
        import numpy as np

        from ..io.fused_maps import averaged_on, maps_in
        from ..io.vectors import unused_name
        from ..spectra.axis import Axis

        cubes = [open_cube(source, staging, self.crs) for source in self.input]
        if not 2 <= sum(cube.count for cube in cubes) <= MOST_MEMBERS:
            raise UserError(f"Give from 2 to {MOST_MEMBERS} maps, as rasters or as their bands.")
        titles: dict[str, None] = {}
        streams, grid = [], cubes[0].grid
        for cube in cubes:
            for band, text in enumerate(cube.band_names, 1):
                title = cube.name if cube.count == 1 else text or f"{cube.name} {band}"
                titles[unused_name(title, titles)] = None
            own = maps_in(cube)
            streams.append(own if cube.grid == grid else averaged_on(own, grid))

        def read(tile: Any) -> np.ndarray:
            return np.concatenate([stream.read(tile) for stream in streams])

        return replace(streams[0], axis=Axis(np.zeros(len(titles), bool)), read=read), list(titles)

    def _evidence(
        self, members: Stream, titles: list[str], feedback: Feedback
    ) -> tuple[Evidence, np.ndarray]:
        import numpy as np

        from ..geostat.evidence import Evidence
        from ..geostat.fusion import CENTRE, neighbourhoods
        from ..io.plot_values import CHECK_THE_CRS, in_metres, sampled_places
        from ..tiling import Tile
        from ..validation.metrics import r_squared

        if self.plots is None or self.field is None:
            raise UserError("Choose the plots' field that holds the measured value (--field).")
        plots, grid = self.read_plots(self.plots, self.field, feedback), members.grid
        corners = np.floor(plots.pixels(grid).clip(-9, 2**31)).astype(int).tolist()
        around = (
            members.read_anywhere(Tile(row, column, 1, 1).grown(1)) for column, row in corners
        )
        seen = np.concatenate(list(map(neighbourhoods, around))).astype(float)
        missing = np.isnan(seen[:, :, CENTRE]).any(axis=1)
        plots, seen = (
            plots.without(missing, "outside a map or on nodata", feedback, CHECK_THE_CRS),
            seen[~missing],
        )
        for title, own in zip(titles, seen[:, :, CENTRE].T):
            if r_squared(plots.values, own) > 0.99:
                feedback.warn(
                    f"{title} matches the plots almost exactly. If it was made from them, its "
                    "weight and the accuracy are overstated: use other plots."
                )
        pixels = plots.pixels(grid)
        cells = sampled_places(
            grid, lambda tile: ~np.isnan(members.read(tile)).any(axis=0), self.seed
        )
        folds = self.plot_folds(plots, in_metres(pixels, grid), grid, cells, feedback)
        return Evidence(np.array([seen] * len(folds)), plots.values, folds, self.seed), pixels
