from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import UserError, listing
from ..feedback import Feedback
from ..io.staging import Staging
from ..parameters import Result, SelectionFile, Source
from .base import Operation
from .cube_fields import BandChoice, image_output, image_parameter, open_cube

if TYPE_CHECKING:
    import numpy as np

    from ..io.cube import Cube


class SelectBands(Operation, BandChoice):
    """Writes an image without its bad bands, without the wavelengths that you name, and if you
    wish without those that are mostly noise. The values stay as they are.

    For a spectral subset, give a selection, or use 'Keep only these wavelengths' under Advanced.
    To train on selected bands, give the selection and the whole image to the training instead,
    which can then test the selection too.
    """

    name = "select-bands"
    title = "Remove or subset bands"
    group = "images"
    step = 5

    input = image_parameter()
    selection = SelectionFile(
        "Keep only this selection", "From 'Select the best bands or features'."
    ).optional()
    output = image_output("Image with fewer bands")

    results = (
        Result("bands", "Number of bands kept", int),
        Result("removed_bands", "Removed bands, counted from 1", list),
    )

    def run(self, feedback: Feedback, staging: Staging) -> dict[str, Any]:
        from ..io.streams import Stream, write_cube

        cube = open_cube(self.input, staging)
        bands = self.chosen_bands(cube, feedback)
        origin = cube.selected
        if self.selection:
            origin = f"from {cube.name}, by {self.selection.name}"
            bands = _selected(bands, cube, self.selection, feedback)
        stream = replace(Stream.of(cube, bands), selected=origin)
        write_cube(stream, staging.path(self.output), feedback)
        removed = sorted(set(range(1, cube.count + 1)) - set((bands + 1).tolist()))
        return {"bands": len(bands), "removed_bands": removed}


def _selected(bands: np.ndarray, cube: Cube, file: Source, feedback: Feedback) -> np.ndarray:
    import numpy as np

    from ..io.selection_file import load_selection

    kept = load_selection(Path(file.path)).kept
    if not len(kept.bands):
        raise UserError(f"{file.name} holds no bands. Select again, among the spectra only.")
    if kept.extras:
        feedback.warn(f"Not bands, and so not in the image: {listing(kept.extras)}.")
    wanted = kept.bands.locate(cube.wavelengths, cube.count, cube.name, file.name)
    lost, bands = np.setdiff1d(wanted, bands), np.intersect1d(wanted, bands)
    if not len(bands):
        raise UserError("Every selected band is bad or removed. Remove fewer, or select again.")
    if len(lost):
        feedback.warn(f"Selected, but bad or removed: the bands {listing(lost + 1)}.")
    feedback.info(f"Of those, the selection keeps {len(bands)}.")
    return bands
