from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ..errors import UserError
from ..feedback import Feedback
from ..io.staging import Staging
from ..parameters import Choice, Polygons, RasterOutput, Result, Source, VectorOutput
from .base import Operation
from .species_fields import (
    SpeciesFields,
    cell_in_pixels,
    cell_size_parameter,
    hill_orders,
    hill_parameter,
    species_map_parameter,
)

if TYPE_CHECKING:
    from ..io.census import Census, Tiles


class DiversityMap(SpeciesFields, Operation):
    """Turns a species map into plant diversity per grid cell, moving window or polygon. A
    species' abundance is the number of its pixels, which is its cover.

    The raster has the bands richness, shannon, gini_simpson, simpson_finite, inverse_simpson,
    pielou, vegetation_cover and mapped_share. The last is the classified part of each cell: cells
    at the edge are smaller and so hold fewer species. The whole map's figures are returned too.

    One misclassified pixel adds a species to richness, so it tends to be too high. Shannon and
    Simpson are much less affected.
    """

    name = "diversity-map"
    title = "Map diversity"
    group = "diversity"

    input = species_map_parameter()
    unit = Choice(
        "Diversity per",
        "Ignored when polygons are given.",
        options={"grid": "Grid cell", "window": "Moving window"},
    )
    cell_size = cell_size_parameter("Cell or window size")
    polygons = Polygons(
        "Polygons, instead of cells", "Diversity within each, such as plots or paddocks."
    ).optional()
    hill = hill_parameter()
    output = RasterOutput("Diversity map", style="diversity").optional()
    table = VectorOutput(
        "Diversity by cell or polygon",
        "The same values as fields of the cells or of your polygons.",
        style="diversity",
        suggested=False,
    ).optional()

    results = (
        Result("richness", "Species in the whole map", int),
        Result("shannon", "Shannon index of the whole map"),
        Result("vegetation_cover", "Vegetation cover of the whole map"),
        Result("cell_size", "Cell or window size that was used"),
    )

    def run(self, feedback: Feedback, staging: Staging) -> dict[str, Any]:
        from ..diversity.species import MAP_INDICES, map_indices

        orders = hill_orders(self.hill)
        census = replace(self.census(self.input, feedback, staging), orders=orders)
        size = None
        if self.polygons:
            self._by_polygon(census, self.polygons, feedback, staging)
        else:
            size, pixels = cell_in_pixels(census.map.grid, self.cell_size, feedback)
            method = self._by_cell if self.unit == "grid" else self._by_window
            method(census, pixels, feedback, staging)
        whole = dict(zip(MAP_INDICES, map_indices(census.totals(), 1).tolist()))
        return {
            "richness": int(whole["richness"]),
            "shannon": whole["shannon"],
            "vegetation_cover": whole["vegetation_cover"],
            "cell_size": size,
        }

    def _by_cell(
        self, census: Census, pixels: tuple[float, float], feedback: Feedback, staging: Staging
    ) -> None:
        from ..io.cell_maps import write_cells
        from ..io.grid_cells import GridCells

        cells = GridCells(census.map.grid, pixels)
        tiles = census.by_cell(cells, feedback)
        write_cells(cells.grid, census.index_names, tiles, self.output, self.table, staging)

    def _by_window(
        self, census: Census, pixels: tuple[float, float], feedback: Feedback, staging: Staging
    ) -> None:
        if self.table:
            raise UserError("A moving window gives only a raster. Leave out the table (--table).")
        self._write_raster(census, census.by_window(pixels, feedback), staging)

    def _by_polygon(
        self, census: Census, polygons: Source, feedback: Feedback, staging: Staging
    ) -> None:
        import numpy as np

        from ..io.vectors import read_layer, write_layer

        layer = read_layer(polygons, self.crs)
        shapes = layer.in_pixels(census.map.grid)
        values = census.by_polygon(shapes, feedback.part(0, 0.5))
        empty = int(np.isnan(values[0]).sum())
        if empty == len(shapes):
            raise UserError(
                f"No polygon of {layer.name} covers a classified pixel. Check that it holds "
                "polygons, and that they and the map show in the same place in QGIS."
            )
        if empty:
            feedback.warn(
                f"{empty} of {len(shapes)} polygons cover no classified pixel and stay empty."
            )
        if self.table:
            write_layer(
                layer.with_columns(dict(zip(census.index_names, values))), self.table, staging
            )
        self._write_raster(census, census.paint(shapes, values, feedback.part(0.5, 1)), staging)

    def _write_raster(self, census: Census, tiles: Tiles, staging: Staging) -> None:
        from ..io.cell_maps import write_cells

        if self.output:
            write_cells(census.map.grid, census.index_names, tiles, self.output, None, staging)
