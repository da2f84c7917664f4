from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..errors import UserError
from ..feedback import Feedback
from ..io.staging import Staging
from ..parameters import Choice, Integer, LibraryOutput, Raster, RasterOutput, Result
from .base import Operation
from .cube_fields import image_parameter, open_cube

if TYPE_CHECKING:
    import numpy as np

    from ..features.components import Components, Scatter
    from ..io.saved_components import SavedComponents
    from ..io.scene import Scene
    from ..tiling import Tile


class CondenseSpectra(Operation):
    """Turns hundreds of bands into a few that show most of what differs in the image.

    Principal components (PCA) are ordered by variance. Minimum noise fraction (MNF) components
    are ordered by signal to noise, and suit noisy drone images. Both are fitted on every pixel,
    at any image size. Moments are the mean, variance, skewness and kurtosis of each spectrum.

    To compare two flights, give the first one's result under 'Same components as in'. A classifier
    needs none of this beforehand: it makes its own features.
    """

    name = "condense-spectra"
    title = "Condense spectra (PCA, MNF, moments)"
    group = "features"
    step = 3

    input = image_parameter()
    method = Choice(
        "Method",
        "",
        options={
            "pca": "Principal components (PCA)",
            "mnf": "Minimum noise fraction (MNF)",
            "moments": "Mean, variance, skewness and kurtosis",
        },
    )
    components = Integer("Number of components", limits=(1, 2000), default=10)
    like = Raster(
        "Same components as in",
        "An earlier result from the same sensor. Its method and number are used, with no new fit.",
    ).optional()
    output = RasterOutput("Condensed image", style="components")
    loadings = LibraryOutput(
        "Loadings", "A row for each component, with its share of the variance.", suggested=False
    ).optional()

    results = (Result("variance_share", "Share of the fitted variance that the components hold"),)

    def run(self, feedback: Feedback, staging: Staging) -> dict[str, Any]:
        import numpy as np

        from ..features.moments import MOMENTS, moments
        from ..io.feature_rasters import write_features
        from ..io.saved_components import SavedComponents
        from ..io.scene import build_scenes, common_bands
        from ..io.spread_pixels import reported_units
        from ..io.streams import Stream

        if self.method == "moments" and (self.like or self.loadings):
            raise UserError("Moments have no loadings and no fit to reuse. Choose PCA or MNF.")
        cube = open_cube(self.input, staging)
        saved = SavedComponents.read(self.like) if self.like else None
        bands, radiometry = (saved.bands, saved.radiometry) if saved else common_bands([cube])
        if self.method == "moments":
            radiometry = reported_units([cube], radiometry)
        (scene,) = build_scenes([cube], bands, radiometry, feedback)
        if not saved and self.method != "moments":
            saved = SavedComponents(self._fit(scene, feedback.part(0, 0.6)), bands, radiometry)
            feedback = feedback.part(0.6, 1)

        def compute(tile: Tile) -> np.ndarray:
            values, valid = scene.read(tile)
            return np.where(valid, saved.components(values) if saved else moments(values), np.nan)

        source, path = Stream.of(cube, scene.parts[0].bands), staging.path(self.output)
        if not saved:
            write_features(source, MOMENTS, compute, path, feedback)
            return {"variance_share": None}
        write_features(source, saved.components.names, compute, path, feedback, saved.tags)
        self._write_loadings(saved, staging)
        share = float(saved.components.shares.sum())
        kind = "noise-adjusted variance" if saved.components.method == "mnf" else "variance"
        feedback.info(f"Where they were fitted, these components hold {share:.2%} of the {kind}.")
        return {"variance_share": share}

    def _fit(self, scene: Scene, feedback: Feedback) -> Components:
        from ..features.components import Components, scatters

        def of_tile(tile: Tile) -> list[Scatter]:
            wider = tile._replace(height=tile.height + 1, width=tile.width + 1)
            return scatters(*scene.read(wider), noise=self.method == "mnf")

        totals: list[Scatter] = []
        for _, parts in scene.tiling().map(of_tile, feedback):
            totals = [a + b for a, b in zip(totals, parts)] or parts
        least = len(totals[0].mean) + 1 if self.method == "mnf" else 2
        if totals[-1].count < least:
            raise UserError(
                f"{scene.name} has too few adjoining pixels with data: this needs {least}. "
                "Choose a larger image."
            )
        return Components.fit(self.components, *totals)

    def _write_loadings(self, saved: SavedComponents, staging: Staging) -> None:
        import numpy as np

        from ..features.sensor import Sensor
        from ..io.vectors import Layer, write_layer

        if self.loadings:
            components = saved.components
            columns = {
                "name": np.array(components.names, object),
                "variance": components.variances[: len(components.names)],
                "share": components.shares,
                **dict(zip(Sensor.of_bands(saved.bands).labels, components.loadings.T.copy())),
            }
            write_layer(Layer("loadings", columns), self.loadings, staging)
