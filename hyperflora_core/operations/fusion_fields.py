"""The outputs of a fusion, and the step that writes them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..feedback import Feedback
from ..geostat.fusion import RULES
from ..io.staging import Staging
from ..parameters import Choice, Number, RasterOutput, Result
from .plot_fields import FIT_RESULTS, warn_if_useless

if TYPE_CHECKING:
    from ..geostat.evidence import Evidence
    from ..geostat.fusion import AmongPlots, Fusion
    from ..io.fused_maps import MapSummary
    from ..io.scene import Scene
    from ..io.streams import Stream
    from ..models.plot_model import PlotModel

FUSION_RESULTS = (
    *FIT_RESULTS,
    Result("interval_coverage", "Share of held-out plots within their interval"),
    Result("member_names", "The members", list),
    Result("member_r2", "Held-out R² of each member", list),
)


def rule_parameter() -> Choice:
    return Choice(
        "Fusion",
        "As published, Helmert's rule favours whichever member is smoothest, skilful or not.",
        options=RULES,
        advanced=True,
    )


def applicability_output() -> Any:
    return RasterOutput(
        "Area of applicability",
        "1 where the image is unlike every plot, so that the accuracy does not hold.",
        style="applicability",
        suggested=False,
    ).optional()


class FusedOutputs:
    level = Number(
        "Prediction interval: level",
        "The share of plots that it should cover.",
        limits=(0.5, 0.99),
        default=0.95,
        advanced=True,
    )
    output = RasterOutput(
        "Fused map", "The weighted mean and the weighted median.", style="value"
    ).optional()
    weights = RasterOutput(
        "Members' weights", "A band for each; see the weights dock.", style="confidence"
    ).optional()
    member_maps = RasterOutput("Members' maps", "A band for each.", style="value").optional()
    intervals = RasterOutput(
        "Prediction intervals",
        "Their width, low end and high end.",
        style="spread",
        suggested=False,
    ).optional()

    def write_fused(
        self,
        members: Stream,
        titles: Sequence[str],
        fusion: Fusion,
        evidence: Evidence | None,
        feedback: Feedback,
        staging: Staging,
        among_plots: AmongPlots | None = None,
    ) -> MapSummary:
        import secrets

        from ..io.fused_maps import write_fusion
        from ..models.ensemble import possible_range

        wanted = {
            name: getattr(self, name) for name in ("output", "weights", "member_maps", "intervals")
        }
        paths = {name: staging.path(path) for name, path in wanted.items() if path}
        ends = possible_range(evidence.truth) if evidence else (-math.inf, math.inf)
        return write_fusion(
            members,
            titles,
            fusion,
            among_plots,
            self.level,
            ends,
            paths,
            secrets.token_hex(8),
            feedback,
        )

    def map_scene(
        self,
        scene: Scene,
        model: PlotModel,
        applicability: Path | None,
        feedback: Feedback,
        staging: Staging,
        among_plots: AmongPlots | None = None,
    ) -> MapSummary:
        """The members' maps go to a file first, since fusing needs each cell's neighbours."""
        from contextlib import ExitStack

        import numpy as np

        from ..io.cells import Cells
        from ..io.cube import Cube
        from ..io.fused_maps import maps_in
        from ..io.rasters import create_raster
        from ..parameters import Source

        cells = Cells(scene, model.footprint, model.ensemble.needs_patches)
        grid, scratch = cells.grid, staging.scratch("members.tif")
        with ExitStack() as stack:
            maps = stack.enter_context(
                create_raster(scratch, grid, model.titles, interleave="band", tiled=True)
            )
            if applicability:
                names = ["outside the area of applicability", "dissimilarity index"]
                unlike = stack.enter_context(
                    create_raster(staging.path(applicability), grid, names)
                )
            for tile, sites, values in cells.predictions(model.ensemble, feedback.part(0, 0.9)):
                maps.write(values.astype("float32"), window=tile.window)
                if applicability:
                    features = sites.features.T.reshape(-1, *tile[2:])
                    unlike.write(
                        model.applicability.layers(features, ~np.isnan(values[0])),
                        window=tile.window,
                    )
        fusion, members = model.evidence.fusion(model.rule), maps_in(Cube(Source(str(scratch))))
        return self.write_fused(
            members,
            model.titles,
            fusion,
            model.evidence,
            feedback.part(0.9, 1),
            staging,
            among_plots,
        )

    def held_out_figures(
        self, evidence: Evidence, rule: str, titles: Sequence[str], feedback: Feedback
    ) -> dict[str, Any]:
        from ..validation.metrics import r_squared, rmse

        truth, tested = evidence.truth, evidence.test(rule, [self.level])
        scores = [r_squared(truth, own) for own in evidence.predictions.T]
        fused = r_squared(truth, tested.mean)
        for title, score in zip((*titles, "Fusion"), (*scores, fused)):
            feedback.info(f"{title}: held-out R² {score:.3f}")
        warn_if_useless(fused, feedback)
        return {
            "r2": fused,
            "rmse": rmse(truth, tested.mean),
            "interval_coverage": float((abs(tested.mean - truth) <= tested.reaches[0]).mean()),
            "member_names": list(titles),
            "member_r2": [None if math.isnan(score) else score for score in scores],
        }
