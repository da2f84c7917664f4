from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..errors import UserError, listing
from ..feedback import Feedback
from ..io.staging import Staging
from ..parameters import Integer, Number, ReportOutput, Result, Table, TableOutput, VectorOutput
from .base import Operation, encoding_parameter
from .species_fields import SpeciesFields, cell_in_pixels, species_map_parameter

if TYPE_CHECKING:
    from ..io.census import Census
    from ..io.individuals import Individuals
    from ..io.plot_counts import PlotCounts

DOUBTFUL_SHARE = 0.25  # of a species' cover


class CommunityTable(SpeciesFields, Operation):
    """Tells which species make up the community on a species map: abundance, density, cover,
    frequency, their relative forms, the importance value and the rank of each.

    Pixels measure cover. An individual is a connected patch of one species, and belongs to the
    plot that holds its centre. Plants that touch count as one, so trust density only where they
    stand apart.

    Without plots, the whole map is described, with grid cells as the plots.
    """

    name = "community-table"
    title = "Community table"
    group = "diversity"
    step = 3

    input = species_map_parameter()
    plots = Table("Plots", "Points, polygons, or a table with coordinates.").optional()
    plot_size = Number(
        "Plot size",
        "The side of the square around a point, or of a grid cell. Empty is 1 m for points, and "
        "for cells a round size that suits the map.",
        limits=(1e-4, 1e6),
        unit="metres",
    ).optional()
    smallest = Integer(
        "Smallest plant",
        "Smaller patches are taken for mistakes of the map. They count as cover, but neither as "
        "individuals nor, on their own, as presence in a plot.",
        limits=(1, 10**6),
        unit="pixels",
        default=5,
        advanced=True,
    )
    encoding = encoding_parameter()
    output = TableOutput("Community table")
    cover = VectorOutput(
        "Percent cover by plot",
        "A survey table, for 'Diversity of field plots' or any other analysis.",
        style="plots",
        suggested=False,
    ).optional()
    report = ReportOutput("Report").optional()

    results = (
        Result("dominant", "Species with the highest importance value", str),
        Result("richness", "Species in all plots", int),
        Result("individuals", "Individuals in all plots", int),
        Result("vegetation_cover", "Vegetation cover of all plots"),
        Result("plot_count", "Number of plots or cells", int),
    )

    def run(self, feedback: Feedback, staging: Staging) -> dict[str, Any]:
        import numpy as np

        from ..diversity.community import community_table, cover_of
        from ..io.individuals import count_individuals
        from ..io.vectors import Layer, write_layer

        census = self.census(self.input, feedback, staging)
        names, pixel_size = census.species.names, census.map.grid.pixel_size
        plots = self._plots(census, feedback.part(0, 0.3))
        if not plots.counts[:-2].any():
            raise UserError(
                "The plots hold no plants. Check their place, and which classes are excluded."
            )
        sizes = self.smallest, float(np.median(plots.sizes))
        found = count_individuals(census, plots.shapes, sizes, feedback.part(0.3, 0.9))
        self._doubt(found, names, feedback)
        if pixel_size is None:
            feedback.warn("The map is not georeferenced, so density is per pixel.")
        area = (pixel_size or 1) ** 2
        table = community_table(plots.counts, plots.sizes, found.counts, area, self.smallest)
        order = np.argsort(table["rank"], kind="stable")
        table = {k: v[order] for k, v in {"species": np.array(names, object), **table}.items()}
        write_layer(Layer("community", table), self.output, staging)
        cover = cover_of(plots.counts)[order]
        if self.cover:
            by_species = dict(zip(table["species"], 100 * cover))
            write_layer(plots.layer().with_columns(by_species), self.cover, staging)
        if self.report:
            from ..reports.community import Community, community_report

            colours = np.array(census.species.colours(census.map.legend))[order].tolist()
            community = Community(table, colours, plots.names, cover, bool(pixel_size))
            inputs = {"Map": [self.input.name], "Plots": [plots.title]}
            page = community_report(community, self.smallest, inputs, feedback.warnings)
            staging.path(self.report).write_text(page, encoding="utf-8")
        return {
            "dominant": table["species"][0],
            "richness": int((table["cover"] > 0).sum()),
            "individuals": int(found.counts.sum()),
            "vegetation_cover": float(table["cover"].sum()),
            "plot_count": len(plots.names),
        }

    def _plots(self, census: Census, feedback: Feedback) -> PlotCounts:
        from ..io.grid_cells import GridCells
        from ..io.plot_counts import PlotCounts
        from ..io.plots import located, read_rows
        from ..io.quadrats import each_place_once

        if self.plots:
            plots = each_place_once(
                located(read_rows(self.plots, self.encoding), None, None, self.crs)
            )
            return PlotCounts.of_plots(census, plots, self.plot_size or 1, feedback)
        size, pixels = cell_in_pixels(census.map.grid, self.plot_size, feedback, "--plot-size")
        return PlotCounts.of_cells(census, GridCells(census.map.grid, pixels), size, feedback)

    def _doubt(self, found: Individuals, names: list[str], feedback: Feedback) -> None:
        if joined := [n for n, share in zip(names, found.in_carpets) if share > DOUBTFUL_SHARE]:
            feedback.warn(
                f"Much of the cover of {listing(joined)} lies in patches larger than a plot. If "
                "those are many plants that touch, their abundance, density and importance are "
                "too low. Go by cover."
            )
        if tiny := [n for n, share in zip(names, found.in_specks) if share > DOUBTFUL_SHARE]:
            feedback.warn(
                f"Much of the cover of {listing(tiny)} lies in patches under {self.smallest} "
                "pixels, which are not counted as individuals. If they are real plants, lower "
                "'Smallest plant' (--smallest)."
            )
