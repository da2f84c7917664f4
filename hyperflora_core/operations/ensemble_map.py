from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ..errors import UserError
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
from .plot_fields import (
    AMONG_PLOTS,
    KrigingSettings,
    PlotValidation,
    plots_parameter,
    value_parameter,
)

if TYPE_CHECKING:
    from ..features.sites import Footprint
    from ..io.cells import Cells
    from ..io.plot_values import PlotValues
    from ..io.scene import Scene
    from ..models.ensemble import Plots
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

    results = (*FUSION_RESULTS, AMONG_PLOTS)

    def run(self, feedback: Feedback, staging: Staging) -> dict[str, Any]:
        from ..io.cells import Cells
        from ..io.plot_model_file import save_plot_model
        from ..io.predictors import predictors_of, scene_of
        from ..io.vectors import write_layer
        from ..models.network import require_torch
        from ..models.plot_model import PlotModel, study_plots
        from ..reports.fusion import fusion_report, held_out_columns

        names = self._member_names()
        networks = any(MEMBERS[name].is_network for name in names)
        if networks:
            require_torch()
        cubes = [open_cube(source, staging, self.crs) for source in self.input]
        predictors = predictors_of(cubes, feedback)
        scene, bands = scene_of(cubes, predictors, feedback), predictors.bands
        table = self.read_plots(self.plots, self.field, feedback)
        cells = Cells(scene, self._footprint(table, scene, feedback), networks)
        table, plots = self._on_image(table, cells, bands, feedback.part(0, 0.05))
        cell, size = cells.footprint.cell, scene.grid.pixel_size
        feedback.info(
            f"Using {len(plots):,} plots of {cell} x {cell} pixels, and {len(bands)} of the bands."
        )
        positions = plots.sites.positions
        self.screen(table, positions, self.variogram, "kept", feedback)
        folds = self.plot_folds(
            table, positions, cells.grid, cells.sampled_positions(self.seed), feedback
        )
        study = study_plots(
            names, plots, folds, self.fusion, self._settings(), feedback.part(0.05, 0.7)
        )
        evidence = study.evidence
        model = PlotModel(
            table.field,
            predictors,
            size,
            cells.footprint,
            study.ensemble,
            self.fusion,
            evidence,
            study.applicability,
        )
        figures = self.held_out_figures(evidence, self.fusion, model.titles, feedback)
        if study.among_plots:
            feedback.info(f"Among the plots: held-out R² {study.r2_among_plots:.3f}")
        summary = self.map_scene(
            scene, model, self.applicability, feedback.part(0.7, 0.97), staging, study.among_plots
        )
        if self.model:
            save_plot_model(model, staging.path(self.model))
        if self.held_out:
            columns = held_out_columns(evidence, self.fusion, names)
            write_layer(table.layer.with_columns(columns), self.held_out, staging)
        if self.report:
            inputs = {
                "Images": [c.name for c in cubes],
                "Plots": [self.plots.name],
                "Value": [table.field],
            }
            html = fusion_report(
                evidence,
                self.fusion,
                model.titles,
                summary.layers,
                table.pixels(scene.grid) / (cell * summary.step),
                size and (size * cell) ** 2 * summary.cells,
                inputs,
                feedback.warnings,
                r2_among_plots=study.r2_among_plots,
            )
            staging.path(self.report).write_text(html, encoding="utf-8")
        return {
            **figures,
            "r2_among_plots": study.r2_among_plots if study.among_plots else figures["r2"],
        }

    def _member_names(self) -> list[str]:
        lists = (PUBLISHED_MEMBERS if name == PUBLISHED else [name] for name in self.members)
        return list(dict.fromkeys(name for names in lists for name in names))

    def _settings(self) -> MemberSettings:
        kriging, networks = (self.variogram, self.neighbours), (self.augmentation, self.device)
        return MemberSettings(self.published_settings, *kriging, self.keep, *networks, self.seed)

    def _footprint(self, plots: PlotValues, scene: Scene, feedback: Feedback) -> Footprint:
        from ..features.sites import Footprint

        if plots.elongation(scene.grid) > 3:
            feedback.warn(
                "The plots are long and narrow, but the image is read in a square around each "
                "one's centre. Split them into square parts."
            )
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
