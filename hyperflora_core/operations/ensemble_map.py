from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ..errors import UserError, counted
from ..feedback import Feedback
from ..io.staging import Staging
from ..models.members import DEFAULT_MEMBERS, MEMBERS, PUBLISHED_MEMBERS, MemberSettings
from ..models.settings import device_parameter
from ..parameters import (
    Choices,
    EnsembleOutput,
    Flag,
    Integer,
    Number,
    Rasters,
    ReportOutput,
    VectorOutput,
)
from .base import Operation
from .cube_fields import open_cube
from .fusion_fields import FUSION_RESULTS, FusedOutputs, applicability_output, rule_parameter
from .plot_fields import KrigingSettings, PlotValidation, plots_parameter, value_parameter

if TYPE_CHECKING:
    import numpy as np

    from ..io.cells import Cells
    from ..io.plot_values import PlotValues
    from ..io.scene import Scene
    from ..models.ensemble import Plots
    from ..models.plot_model import PlotModel
    from ..spectra.bands import BandSet

PUBLISHED = "published"
LARGEST_PLOT_PIXELS = 300


class EnsembleMap(Operation, FusedOutputs, KrigingSettings, PlotValidation):
    """Maps what you measured in field plots, such as the Shannon index, cover or biomass, over a
    whole image. Several models, the members, each make a map, and these are fused with weights
    that follow their errors on plots that they have not seen.

    The image may be hyperspectral or any stack of predictors, such as height and NDVI. The map's
    cells are as large as a plot.

    Accuracy is measured on held-out plots, which neither the members nor the weights have seen.
    """

    name = "ensemble-map"
    title = "Map a plot variable"
    group = "plots"

    input = Rasters("Images", "One image, or tiles that lie side by side.")
    plots = plots_parameter()
    field = value_parameter()
    plot_size = Number(
        "Side of a plot",
        "Empty takes that of polygons, and 1 m for points.",
        limits=(0.001, 10_000),
        unit="metres",
    ).optional()
    members = Choices(
        "Members",
        "The two networks need the engine's deep learning option.",
        options={
            **{name: kind.title for name, kind in MEMBERS.items()},
            PUBLISHED: "The published five",
        },
        default=DEFAULT_MEMBERS,
    )
    fusion = rule_parameter()
    least_patch = Integer(
        "Smallest patch",
        "The square around a plot in which the spread of the spectra is measured.",
        limits=(1, 31),
        unit="pixels",
        default=3,
        advanced=True,
    )
    keep = Integer(
        "Bands to keep",
        "Chosen by recursive elimination in each fold. Empty keeps all.",
        limits=(1, 5000),
        advanced=True,
    ).optional()
    published_settings = Flag(
        "Members with the published settings",
        "5,000 trees, a fixed SVR and 200 epochs. The networks then take hours without a GPU.",
        advanced=True,
    )
    augmentation = Choices(
        "Networks: augmentation",
        "Of training plots only. The soil mask needs bands near 670 and 800 nm.",
        options={
            "mirror": "Mirror",
            "rotation": "Rotation",
            "soil-mask": "Soil mask",
            "none": "None",
        },
        default=["mirror", "rotation"],
        advanced=True,
    )
    device = device_parameter()
    report = ReportOutput("Report").optional()
    applicability = applicability_output()
    held_out = VectorOutput(
        "Plots with their held-out predictions", style="plots", suggested=False
    ).optional()
    model = EnsembleOutput("Ensemble, for another flight", suggested=False).optional()

    results = FUSION_RESULTS

    def run(self, feedback: Feedback, staging: Staging) -> dict[str, Any]:
        from ..io.plot_model_file import save_plot_model
        from ..io.vectors import write_layer
        from ..reports.fusion import fusion_report, held_out_columns

        scene, model, plots, pixels = self._train(feedback.part(0, 0.7), staging)
        evidence, titles = model.evidence, model.titles
        figures = self.held_out_figures(evidence, self.fusion, titles, feedback)
        summary = self.map_scene(
            scene, model, self.applicability, feedback.part(0.7, 0.97), staging
        )
        if self.model:
            save_plot_model(model, staging.path(self.model))
        if self.held_out:
            columns = held_out_columns(evidence, self.fusion, list(model.ensemble.members))
            write_layer(plots.layer.with_columns(columns), self.held_out, staging)
        if self.report:
            cell = model.footprint.cell
            inputs = {
                "Images": [s.name for s in self.input],
                "Plots": [self.plots.name],
                "Value": [plots.field],
            }
            area = model.pixel_size and (model.pixel_size * cell) ** 2
            html = fusion_report(
                evidence,
                self.fusion,
                titles,
                summary.layers,
                pixels / (cell * summary.step),
                area and area * summary.cells,
                inputs,
                feedback.warnings,
            )
            staging.path(self.report).write_text(html, encoding="utf-8")
        return figures

    def _train(
        self, feedback: Feedback, staging: Staging
    ) -> tuple[Scene, PlotModel, PlotValues, np.ndarray]:
        """The scene, the model, and the plots that it used with their columns and rows."""
        import numpy as np

        from ..geostat.evidence import Evidence
        from ..io.cells import Cells, one_scene
        from ..io.scene import common_bands
        from ..models.ensemble import Ensemble, held_out_observations
        from ..models.network import require_torch
        from ..models.plot_model import PlotModel
        from ..validation.applicability import for_values

        asked = (
            name
            for item in self.members
            for name in (PUBLISHED_MEMBERS if item == PUBLISHED else [item])
        )
        names = list(dict.fromkeys(asked))
        networks = any(MEMBERS[name].is_network for name in names)
        if networks:
            require_torch()
        cubes = [open_cube(source, staging, self.crs) for source in self.input]
        bands, radiometry = common_bands(cubes)
        scene, table = (
            one_scene(cubes, bands, radiometry, feedback),
            self.read_plots(self.plots, self.field, feedback),
        )
        cells = Cells(scene, self._footprint(table, scene), networks)
        table, plots = self._on_image(table, cells, bands, feedback.part(0, 0.05))
        sites, footprint = plots.sites, cells.footprint
        feedback.info(
            f"Using {counted(len(plots), 'plot')} of {footprint.cell} x {footprint.cell} pixels, "
            f"with {counted(len(bands), 'band')}."
        )
        folds = self.plot_folds(
            table, sites.positions, cells.sampled_positions(self.seed), feedback
        )
        settings = MemberSettings(
            self.published_settings,
            self.variogram,
            self.neighbours,
            self.keep,
            self.augmentation,
            self.device,
            self.seed,
        )
        seen = held_out_observations(names, plots, folds, settings, feedback.part(0.05, 0.95))
        model = PlotModel(
            table.field,
            bands,
            radiometry,
            scene.grid.pixel_size,
            footprint,
            Ensemble.fit(names, plots, settings),
            self.fusion,
            Evidence(seen, plots.values, folds, self.seed),
            for_values(np.ascontiguousarray(sites.features.T), plots.values, folds),
        )
        return scene, model, table, table.pixels(scene.grid)

    def _footprint(self, plots: PlotValues, scene: Scene) -> Any:
        from ..features.sites import Footprint

        own = None if self.plot_size else plots.side_pixels(scene.grid)
        pixels = own or (self.plot_size or 1) / (scene.grid.pixel_size or 1)
        if pixels > min(LARGEST_PLOT_PIXELS, *scene.grid.shape):
            raise UserError(
                f"A plot would be {pixels:,.0f} pixels wide. The limit is {LARGEST_PLOT_PIXELS} "
                "and the image's own size. Give a smaller side (--plot-size), in metres."
            )
        return Footprint.of(pixels, self.least_patch)

    def _on_image(
        self, table: PlotValues, cells: Cells, bands: BandSet, feedback: Feedback
    ) -> tuple[PlotValues, Plots]:
        import numpy as np

        from ..geostat.fusion import CENTRE
        from ..io.plot_values import CHECK_THE_CRS

        plots = cells.around(table.pixels(cells.scene.grid), table.values, feedback)
        present = plots.present[:, CENTRE]
        table = table.without(~present, "outside the image or on nodata", feedback, CHECK_THE_CRS)
        plots = plots.rows(np.flatnonzero(present))
        if cells.patches and "soil-mask" in self.augmentation:
            from ..spectra.axis import Axis

            axis = Axis(np.zeros(len(bands), bool), bands.wavelengths)
            red, infrared = (
                plots.around.patches[:, axis.nearest(nm, cells.scene.name)] for nm in (670, 800)
            )
            soil = infrared - red < 0.25 * (infrared + red)
            plots = replace(plots, around=replace(plots.around, soil=soil))
        return table, plots
