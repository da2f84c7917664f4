from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ..errors import UserError, listing
from ..feedback import Feedback
from ..io.staging import Staging
from ..parameters import (
    Choice,
    Integer,
    ModelFile,
    Number,
    RasterOutput,
    Rasters,
    ReportOutput,
    Result,
)
from .base import Operation, seed_parameter
from .label_fields import class_field_parameter, labels_parameter, zero_parameter
from .model_fields import Applying, per_scene

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    import numpy as np

    from ..io.scene import Scene
    from ..legend import Legend
    from ..tiling import Tile


class AssessRobustness(Operation, Applying):
    """Shows how firmly a model holds to its map. The spectra are disturbed at random, by as much
    as pixels of their class differ anyway, and are classified again several times.

    The map tells how often each pixel changed class, and the report which classes are fragile.
    With labels, it also gives the spread of the accuracy. A firm map can still be wrong.
    """

    name = "assess-robustness"
    title = "Test robustness (Monte Carlo)"
    group = "species"
    step = 3

    input = Rasters("Hyperspectral images", "From the same sensor as the training images.")
    model = ModelFile("Species model", "Written by 'Train species classifier'.")
    labels = labels_parameter("Reference").optional()
    field = class_field_parameter()
    strength = Number(
        "Strength",
        "The disturbance, as a share of the class's standard deviation. 1 draws every spectrum "
        "anew from its class, as published.",
        limits=(0, 1),
        default=0.5,
        advanced=True,
    )
    repeats = Integer("Repeats", limits=(2, 1000), default=10, advanced=True)
    draws = Choice(
        "Bands vary",
        "Bands that vary each on its own make jagged spectra, like strong sensor noise.",
        options={"together": "Together, as in the image", "independently": "Independently"},
        advanced=True,
    )
    zero = zero_parameter()
    seed = seed_parameter()
    output = RasterOutput("How often the class changes", "From 0 to 1.", style="changes")
    report = ReportOutput("Robustness report").optional()

    results = (
        Result("agreement", "Share of pixels that keep their class, as the mean of the repeats"),
        Result("agreement_spread", "Its standard deviation"),
        Result("undisturbed_accuracy", "Overall accuracy of the undisturbed map, with labels"),
        Result("accuracy", "Mean overall accuracy of the disturbed maps, with labels"),
        Result("accuracy_spread", "Its standard deviation"),
    )

    def run(self, feedback: Feedback, staging: Staging) -> dict[str, Any]:
        from ..io.monte_carlo import MonteCarlo
        from ..io.rasters import create_raster
        from ..validation.perturbation import Perturbation, Tally

        model, scenes = self.open(feedback, staging)
        paths = per_scene(self.output, scenes)
        staging.reserve([*paths, *filter(None, [self.report])])
        truths = self._truths(scenes, model.legend, feedback)
        tally = Tally(len(model.legend), self.repeats)
        for index, (scene, path, truth) in enumerate(zip(scenes, paths, truths)):
            step = feedback.part(index / len(scenes), (index + 1) / len(scenes))
            classifier = self.classifier_for(scene, model, feedback)
            test = MonteCarlo(replace(scene, features=model.features_for(classifier)), classifier)
            first = 1 / (self.repeats + 2)
            spectra = test.class_spectra(step.part(0, first))
            perturbation = Perturbation.fit(
                spectra, self.strength, self.draws == "together", self.seed
            )
            with create_raster(staging.path(path), scene.grid, ["changes"]) as raster:
                for tile, maps in test.maps(perturbation, self.repeats, step.part(first, 1)):
                    raster.write(tally.add(maps, truth(tile))[None], window=tile.window)
        if not tally.pixels:
            raise UserError(f"{scenes[0].name} holds only nodata or zeros. Choose another image.")
        if self.labels and not tally.labelled:
            raise UserError("No label lies on a pixel with data. Check the labels and their CRS.")
        headline = tally.headline()
        feedback.info(
            f"{headline['agreement']:.1%} of the pixels kept their class, with a standard "
            f"deviation of {100 * headline['agreement_spread']:.2f} points."
        )
        if self.report:
            from ..reports.page import render

            inputs = {"Images": [source.name for source in self.input], "Model": [self.model.name]}
            content = {"tally": tally, "legend": model.legend, "settings": self.values, **headline}
            html = render("robustness.html", inputs=inputs, warnings=feedback.warnings, **content)
            staging.path(self.report).write_text(html, encoding="utf-8")
        return {"output": str(paths[0]), "files": {"output": list(map(str, paths))}, **headline}

    def _truths(
        self, scenes: Sequence[Scene], legend: Legend, feedback: Feedback
    ) -> list[Callable[[Tile], np.ndarray | None]]:
        """For each scene, a tile's labels as positions in the legend, and -1 for none."""
        from functools import partial

        import numpy as np

        from ..io.labels import Image, Labels, PlacedLabels

        if not self.labels:
            return [lambda tile: None] * len(scenes)
        labels = Labels(self.labels, self.field, feedback, self.crs, self.zero)
        positions = np.array(legend.joined(labels.legend)[1])
        if unknown := [n for n, at in zip(labels.legend.names, positions) if at >= len(legend)]:
            feedback.warn(
                f"The model lacks these classes, so they count as errors: {listing(unknown)}."
            )

        def truth(placed: PlacedLabels, tile: Tile) -> np.ndarray | None:
            burned = placed.burn(tile)
            return (
                np.where(burned.classes >= 0, positions[burned.classes.clip(min=0)], -1)
                if burned
                else None
            )

        images = [Image(scene.grid, scene.paths) for scene in scenes]
        return [partial(truth, placed) for placed in labels.place(images)]
