from __future__ import annotations

from typing import Any

from ..feedback import Feedback
from ..fusion_tags import DOMINANT, FUSION_TAG, PART_TAG
from ..io.staging import Staging
from ..legend import Legend
from ..parameters import Raster, RasterOutput, Result
from .base import Operation

TIE = 1e-6
NO_WINNER = ("No single model", "#bdbdbd")


class DominantModel(Operation):
    """Maps which member of a fusion has the greatest weight at each place.

    The Weights dock runs this with one click.
    """

    name = "dominant-model"
    title = "Map the dominant model"
    group = "plots"
    step = 5

    input = Raster("Weights", "A band for each member, as a fusion writes them.")
    output = RasterOutput("Dominant model", style="classes")

    results = (Result("dominant", "The member that leads on the largest area", str),)

    def run(self, feedback: Feedback, staging: Staging) -> dict[str, Any]:
        import numpy as np

        from ..io.class_maps import create_class_map
        from ..io.weights import WeightMap
        from ..tiling import Tile, Tiling

        weights = WeightMap(self.input)
        cube, count = weights.cube, len(weights.names)
        staging.protect(cube.files)
        entries = [*((name, None) for name in weights.names), NO_WINNER]
        legend = Legend.build(((code, *entry) for code, entry in enumerate(entries, 1)), False)

        def winners(tile: Tile) -> np.ndarray:
            values = weights.read(tile)
            leading = values >= values.max(axis=0) - TIE
            rivals = leading.sum(axis=0)
            return np.select([rivals == 0, rivals > 1], [-1, count], leading.argmax(axis=0))

        areas = np.zeros(count + 2, int)
        tags = {FUSION_TAG: weights.run, PART_TAG: DOMINANT}
        with create_class_map(staging.path(self.output), cube.grid, legend, tags) as output:
            tiling = Tiling.plan(cube.grid.shape, cube.block, 12 * count + 40)
            for tile, positions in tiling.map(winners, feedback):
                output.write(tile, positions)
                areas += np.bincount(positions.ravel() + 1, minlength=len(areas))
        for name, area in zip(legend.names, areas[1:]):
            feedback.info(f"{name}: {area / max(areas[1:].sum(), 1):.1%} of the area.")
        return {"dominant": legend.names[areas[1:].argmax()]}
