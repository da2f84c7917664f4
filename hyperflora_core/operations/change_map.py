from __future__ import annotations

from typing import Any

from ..errors import UserError
from ..feedback import Feedback
from ..io.staging import Staging
from ..parameters import RasterOutput, ReportOutput, Result, TableOutput, VectorOutput
from .base import Operation
from .species_fields import (
    SpeciesFields,
    cell_in_pixels,
    cell_size_parameter,
    species_map_parameter,
)


class ChangeMap(SpeciesFields, Operation):
    """Compares the species maps of two dates, cell by cell and species by species. Only ground
    that is classified on both counts, and a change is the later value less the earlier.

    The raster has the bands shannon_change, richness_change, vegetation_cover_change,
    bray_curtis, species_gained, species_lost and mapped_share.

    The mistakes of both maps, and any shift between them, look like change. Co-register the
    flights, fly in the same season, and use cells much wider than the remaining shift.
    """

    name = "change-map"
    title = "Map change between two dates"
    group = "diversity"
    step = 6

    before = species_map_parameter("Earlier species map")
    after = species_map_parameter("Later species map")
    cell_size = cell_size_parameter()
    output = RasterOutput("Change map", style="difference")
    table = VectorOutput("Change by cell", style="plots", suggested=False).optional()
    species = TableOutput("Change by species", suggested=False).optional()
    report = ReportOutput("Report").optional()

    results = (
        Result("shannon_change", "Change in the Shannon index of the whole site"),
        Result("vegetation_cover_change", "Change in its vegetation cover"),
        Result("bray_curtis", "Dissimilarity of the whole site between the dates"),
        Result("cell_size", "Cell size that was used"),
    )

    def run(self, feedback: Feedback, staging: Staging) -> dict[str, Any]:
        import numpy as np

        from ..diversity.change import CHANGE_INDICES, change_by_species, change_indices
        from ..io.cell_maps import write_cells
        from ..io.grid_cells import GridCells
        from ..io.two_dates import TwoDates
        from ..io.vectors import Layer, write_layer

        before, after = (self.class_map(x, feedback, staging) for x in (self.before, self.after))
        dates = TwoDates(before, after, feedback)
        species = self.species_list(dates.legend, feedback)
        size, pixels = cell_in_pixels(dates.grid, self.cell_size, feedback)
        cells, moves = GridCells(dates.grid, pixels), np.zeros((species.bin_count,) * 2, int)
        tiles = dates.by_cell(species, cells, moves, feedback.part(0, 0.9))
        means = write_cells(cells.grid, CHANGE_INDICES, tiles, self.output, self.table, staging)
        if not moves[:-1].any():
            raise UserError(
                f"{before.name} and {after.name} have no classified ground in common. Check that "
                "they show in the same place in QGIS."
            )
        whole = dict(zip(CHANGE_INDICES, change_indices(moves.sum(1), moves.sum(0), 1).tolist()))
        table = {"species": np.array(species.names, object), **change_by_species(moves)}
        if self.species:
            write_layer(Layer("change", table), self.species, staging)
        if self.report:
            from ..reports.change import change_report

            inputs = {"Earlier": [before.name], "Later": [after.name]}
            colours = species.colours(dates.legend)
            page = change_report(table, colours, moves, means, inputs, feedback.warnings)
            staging.path(self.report).write_text(page, encoding="utf-8")
        return {**{r.name: whole.get(r.name) for r in self.results}, "cell_size": size}
