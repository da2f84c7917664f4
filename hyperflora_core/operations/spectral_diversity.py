from __future__ import annotations

from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from ..errors import UserError, listing
from ..feedback import Feedback
from ..io.staging import Staging
from ..legend import Legend
from ..parameters import Flag, Integer, RasterOutput, Result, Table, VectorOutput
from .base import Operation, crs_parameter, encoding_parameter, seed_parameter
from .cube_fields import image_parameter, open_cube
from .ground_fields import GroundFields
from .species_fields import cell_in_pixels, cell_size_parameter

if TYPE_CHECKING:
    import numpy as np

    from ..io.census import Tiles
    from ..io.cube import Cube
    from ..io.grid_cells import GridCells
    from ..io.spectral_census import SpectralCensus, Vegetation

NOISE_LIMIT = 0.25


def _legend(count: int) -> Legend:
    names = [*(f"Spectral species {number + 1}" for number in range(count)), "Soil", "Shadow"]
    legend = Legend.build(((code, name, None) for code, name in enumerate(names, 1)), False)
    return legend.with_traits({code: (code <= count, None) for code in legend.codes})


class SpectralDiversity(GroundFields, Operation):
    """Maps how varied the spectra of sunlit vegetation are, which needs no training labels. Soil
    and shadow are masked as in 'Mask soil and shadow', since they would outweigh the plants.

    Spectral species are clusters of similar spectra. The raster has their Shannon index and
    richness, Rao's Q, which also weighs how far apart they are, the coefficient of variation, the
    spectral variance, and the share of each cell that is sunlit vegetation.

    This is a hint at plant diversity and no measure of it. Values compare within one run only.
    Give field plots to get theirs, and check them against what was surveyed.
    """

    name = "spectral-diversity"
    title = "Map spectral diversity (no labels)"
    group = "diversity"
    step = 7

    input = image_parameter("Reflectance image")
    cell_size = cell_size_parameter("Cell or plot size")
    plots = Table(
        "Field plots",
        "The table then has these in place of the cells. A point is the centre of a square of the "
        "size above, or of 1 m.",
    ).optional()
    clusters = Integer("Number of spectral species", limits=(2, 200), default=20, advanced=True)
    least_pixels = Integer(
        "Least vegetation in a cell",
        "A cell with less stays empty.",
        limits=(2, 10**9),
        unit="pixels",
        default=10,
        advanced=True,
    )
    keep_brightness = Flag(
        "Keep brightness",
        "Otherwise only the shape of a spectrum counts, so that lighting does not.",
        advanced=True,
    )
    keep_noisy = Flag("Keep noisy bands", "Their noise then counts as diversity.", advanced=True)
    crs = crs_parameter()
    encoding = encoding_parameter()
    seed = seed_parameter()
    output = RasterOutput("Spectral diversity", style="value")
    species = RasterOutput(
        "Spectral species",
        "A species map, for any other diversity tool.",
        style="classes",
        suggested=False,
    ).optional()
    table = VectorOutput(
        "Spectral diversity by cell or plot", style="plots", suggested=False
    ).optional()

    results = (
        Result("spectral_shannon", "Mean Shannon index of the spectral species"),
        Result("rao_q", "Mean Rao's Q"),
        Result("spectral_cv", "Mean coefficient of variation"),
        Result("vegetation_share", "Mean share of sunlit vegetation"),
        Result("cell_size", "Cell size that was used"),
    )

    def run(self, feedback: Feedback, staging: Staging) -> dict[str, Any]:
        from ..diversity.spectral import SpectralSpecies
        from ..io.grid_cells import GridCells
        from ..io.spectral_census import SpectralCensus

        if self.plots and not self.table:
            raise UserError("The plots' values go into the table. Choose a file for it (--table).")
        cube = open_cube(self.input, staging, self.crs)
        size, pixels = cell_in_pixels(cube.grid, self.cell_size, feedback)
        vegetation = self._vegetation(cube, feedback)
        sample = vegetation.sample(self.seed)
        if sample.shape[1] < self.least_pixels:
            raise UserError(
                f"Nearly all of {cube.name} is soil, shadow or nodata. Lower the thresholds "
                "(--soil, --shadow); 'Mask soil and shadow' shows what they leave."
            )
        species = SpectralSpecies.fit(sample, self.clusters, self.seed)
        census = SpectralCensus(vegetation, species, self.least_pixels)
        self._by_plot(census, feedback.part(0.1, 0.2), staging)
        cells = GridCells(cube.grid, pixels)
        means = self._by_cell(census, cells, feedback.part(0.2, 1), staging)
        if not means["spectral_richness"] > 0:
            raise UserError(
                f"No cell holds {self.least_pixels} pixels of sunlit vegetation. Choose larger "
                "cells (--cell-size), or lower thresholds (--soil, --shadow)."
            )
        return {**{r.name: means.get(r.name) for r in self.results}, "cell_size": size}

    def _vegetation(self, cube: Cube, feedback: Feedback) -> Vegetation:
        from ..io.spectral_census import Vegetation

        masking = self.soil > -1 or self.shadow > 0
        if masking and cube.wavelengths is None:
            raise UserError(
                f"{cube.name} has no wavelengths, by which soil and shadow are found. Give it some "
                "with 'Set wavelengths and bad bands', or mask neither (--soil -1 --shadow 0)."
            )
        rule = self.ground_rule(cube, feedback) if masking else None
        scale = cube.reflectance_scale()[0] or 1.0
        return Vegetation(cube, self._bands(cube, feedback), rule, not self.keep_brightness, scale)

    def _bands(self, cube: Cube, feedback: Feedback) -> np.ndarray:
        import numpy as np

        from ..spectra.noise import noisy_bands

        bands = np.flatnonzero(~cube.unreliable_bands)
        pixels = cube.sample_pixels(bands)
        if not self.keep_noisy and len(pixels) >= 50 and len(bands) >= 20:
            noisy = noisy_bands(pixels, NOISE_LIMIT)
            if 0 < noisy.mean() < 0.5:
                names = (f"{position:g}" for position in cube.axis.positions[bands[noisy]])
                feedback.info(f"Left out as noisy: {listing(names, 30)}.")
                bands = bands[~noisy]
        if len(bands) < 2:
            raise UserError(f"{cube.name} has under two good bands. Choose the reflectance image.")
        return bands

    def _by_cell(
        self, census: SpectralCensus, cells: GridCells, feedback: Feedback, staging: Staging
    ) -> dict[str, float]:
        from ..diversity.spectral import SPECTRAL_INDICES
        from ..io.cell_maps import write_cells
        from ..io.class_maps import create_class_map

        def tiles() -> Tiles:
            for tile, (values, classes) in census.by_cell(cells, feedback):
                for piece, positions in classes if self.species else ():
                    writer.write(piece, positions)
                yield tile, values

        with ExitStack() as files:
            if self.species:
                path, legend = staging.path(self.species), _legend(len(census.species.centres))
                writer = files.enter_context(create_class_map(path, cells.pixels, legend))
            table = None if self.plots else self.table
            return write_cells(cells.grid, SPECTRAL_INDICES, tiles(), self.output, table, staging)

    def _by_plot(self, census: SpectralCensus, feedback: Feedback, staging: Staging) -> None:
        from ..diversity.spectral import SPECTRAL_INDICES
        from ..io.plots import located, read_rows
        from ..io.quadrats import Quadrats
        from ..io.vectors import write_layer

        if self.plots and self.table:
            cube = census.vegetation.cube
            plots = located(read_rows(self.plots, self.encoding), None, None, self.crs)
            quadrats = Quadrats.on(cube, plots, self.cell_size or 1, feedback)
            values, share = census.by_polygon(quadrats.shapes, feedback)
            quadrats.check(share, cube, feedback)
            write_layer(
                plots.with_columns(dict(zip(SPECTRAL_INDICES, values))), self.table, staging
            )
