from __future__ import annotations

from pathlib import Path
from typing import Any

from ..errors import UserError, listing
from ..feedback import Feedback
from ..io.staging import Staging
from ..models.members import MEMBERS
from ..models.settings import device_parameter
from ..parameters import EnsembleFile, Rasters
from .base import Operation, crs_parameter
from .cube_fields import open_cube
from .fusion_fields import FUSION_RESULTS, FusedOutputs, applicability_output


class ApplyEnsemble(Operation, FusedOutputs):
    """Maps another flight with an ensemble that 'Map a plot variable' saved.

    The kriging members belong to their own plots and date, so they are left out, and the weights
    and intervals are fitted anew for the others. The accuracy is that on the original plots. It
    holds only where the new image is like them: see the area of applicability.
    """

    name = "apply-ensemble"
    title = "Map a plot variable on another flight"
    group = "plots"
    step = 2

    input = Rasters("Images", "From the same sensor, at the same pixel size.")
    model = EnsembleFile("Ensemble")
    device = device_parameter()
    crs = crs_parameter()
    applicability = applicability_output()

    results = FUSION_RESULTS

    def run(self, feedback: Feedback, staging: Staging) -> dict[str, Any]:
        from ..io.plot_model_file import load_plot_model
        from ..io.predictors import scene_of
        from ..models.species_model import same_pixel_size

        model = load_plot_model(Path(self.model.path), self.device)
        names = [name for name in model.ensemble.members if not MEMBERS[name].tied_to_site]
        if not names:
            raise UserError(
                f"{self.model.name} holds only {listing(model.titles)}, which needs plots in the "
                "new image. Save an ensemble with a member such as the random forest."
            )
        cubes = [open_cube(source, staging, self.crs) for source in self.input]
        scene, model = scene_of(cubes, model.predictors, feedback), model.only(names)
        sizes = scene.grid.pixel_size, model.pixel_size
        if not same_pixel_size(*(size or 1 for size in sizes)):
            here, trained = (f"{size:.3g} m" if size else "unknown" for size in sizes)
            raise UserError(
                f"The pixel size is {here} here and was {trained} in training, and the spread of "
                "spectra in a plot depends on it. Resample the image to that size first."
            )
        self.map_scene(scene, model, self.applicability, feedback, staging)
        return self.held_out_figures(model.evidence, model.rule, model.titles, feedback)
