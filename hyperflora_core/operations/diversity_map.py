from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..errors import UserError, listing
from ..feedback import Feedback
from ..io.staging import Staging
from ..parameters import (
    Choice,
    Names,
    Number,
    Pairs,
    Polygons,
    Raster,
    RasterOutput,
    Result,
    Source,
    VectorOutput,
)
from .base import Operation, crs_parameter

if TYPE_CHECKING:
    from ..io.census import Census, Tiles
    from ..io.grid import Grid

MAX_TABLE_CELLS = 1_000_000


class DiversityMap(Operation):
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

    input = Raster("Species map", "A raster of class codes.")
    unit = Choice(
        "Diversity per",
        "Ignored when polygons are given.",
        options={"grid": "Grid cell", "window": "Moving window"},
    )
    cell_size = Number(
        "Cell or window size",
        "Best the size of your field plots. Empty picks a round size that suits the map. "
        "For a map without georeferencing it is in pixels.",
        limits=(1e-4, 1e6),
        unit="metres",
    ).optional()
    polygons = Polygons(
        "Polygons, instead of cells", "Diversity within each, such as plots or paddocks."
    ).optional()
    exclude = Names(
        "Classes that are not plants",
        "Names or codes, separated by commas, beside those unticked in the labelling dock. Empty "
        "also excludes names such as soil, rock, water or litter; 'none' excludes nothing.",
    ).optional()
    merge = Pairs(
        "Classes that are one species",
        "Gives a class another species name, such as dead Artemisia = Artemisia.",
        headers=("Class", "Species"),
    )
    crs = crs_parameter()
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

        census = self._census(feedback)
        staging.protect(census.map.files)
        size = None
        if self.polygons:
            self._by_polygon(census, self.polygons, feedback, staging)
        else:
            size, pixels = self._cell(census.map.grid, feedback)
            method = self._by_cell if self.unit == "grid" else self._by_window
            method(census, pixels, feedback, staging)
        whole = dict(zip(MAP_INDICES, map_indices(census.totals(), 1).tolist()))
        return {
            "richness": int(whole["richness"]),
            "shannon": whole["shannon"],
            "vegetation_cover": whole["vegetation_cover"],
            "cell_size": size,
        }

    def _census(self, feedback: Feedback) -> Census:
        from ..diversity.species import SpeciesList
        from ..io.census import Census
        from ..io.class_maps import ClassMap

        zero = "class" if "0" in (*(self.exclude or ()), *self.merge) else "auto"
        class_map = ClassMap(self.input, self.crs, zero)
        if not class_map.pixel_counts.any():
            raise UserError(f"{class_map.name} holds no classified pixel. Choose another map.")
        if class_map.zero_dropped:
            feedback.warn(
                "Zero is read as unclassified. If it is ground without plants, exclude 0."
            )
        species = SpeciesList.from_legend(class_map.legend, self.exclude, self.merge)
        feedback.info(f"Species: {listing(species.names, 60)}.")
        if self.merge and len(species.names) + len(species.excluded) == len(class_map.legend):
            feedback.warn(
                "No two plant classes were merged. Check the spelling of the species names."
            )
        if species.excluded:
            feedback.info(f"Not plants: {listing(species.excluded, 60)}.")
        elif self.exclude is None and not all(c.is_plant for c in class_map.legend.classes):
            feedback.warn(
                "Every class counts as a plant species. If some are not, list them under "
                "'Classes that are not plants' (--exclude)."
            )
        return Census(class_map, species)

    def _cell(self, grid: Grid, feedback: Feedback) -> tuple[float, tuple[float, float]]:
        """The cell's size, and its height and width in pixels."""
        from ..diversity.counting import round_size

        sides, unit = grid.pixel_metres or (1.0, 1.0), "m" if grid.georeferenced else "pixels"
        shorter = min(grid.height * sides[0], grid.width * sides[1])
        size = self.cell_size or round_size(max(10 * max(sides), shorter / 20))
        pixels = size / sides[0], size / sides[1]
        if min(pixels) < 1.999:
            raise UserError(
                f"A cell of {size:g} {unit} is under two pixels wide and cannot hold a community. "
                f"Choose a cell size (--cell-size) of at least {2 * max(sides):.3g} {unit}."
            )
        feedback.info(f"Size: {size:g} {unit}, or about {pixels[0] * pixels[1]:,.0f} pixels.")
        return size, pixels

    def _by_cell(
        self, census: Census, pixels: tuple[float, float], feedback: Feedback, staging: Staging
    ) -> None:
        import numpy as np

        from ..diversity.species import MAP_INDICES
        from ..io.vectors import cell_layer, write_layer

        grid, tiles = census.by_cell(pixels, feedback)
        if self.table:
            if grid.height * grid.width > MAX_TABLE_CELLS:
                raise UserError(
                    f"The table would have over {MAX_TABLE_CELLS:,} cells. Choose larger cells, "
                    "or ask for the raster only."
                )
            values = np.empty((len(MAP_INDICES), *grid.shape))
            for tile, part in tiles:
                values[(..., *tile.slices)] = part
            tiles = iter([(grid.whole, values)])
            write_layer(cell_layer(grid, dict(zip(MAP_INDICES, values))), self.table, staging)
        self._write_raster(grid, tiles, staging)

    def _by_window(
        self, census: Census, pixels: tuple[float, float], feedback: Feedback, staging: Staging
    ) -> None:
        if self.table:
            raise UserError("A moving window gives only a raster. Leave out the table (--table).")
        self._write_raster(census.map.grid, census.by_window(pixels, feedback), staging)

    def _by_polygon(
        self, census: Census, polygons: Source, feedback: Feedback, staging: Staging
    ) -> None:
        import numpy as np

        from ..diversity.species import MAP_INDICES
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
            write_layer(layer.with_columns(dict(zip(MAP_INDICES, values))), self.table, staging)
        self._write_raster(
            census.map.grid, census.paint(shapes, values, feedback.part(0.5, 1)), staging
        )

    def _write_raster(self, grid: Grid, tiles: Tiles, staging: Staging) -> None:
        from ..diversity.species import MAP_INDICES
        from ..io.rasters import create_raster

        if self.output:
            with create_raster(staging.path(self.output), grid, MAP_INDICES) as raster:
                for tile, values in tiles:
                    raster.write(values.astype("float32"), window=tile.window)
