from __future__ import annotations

from typing import Any

from ..errors import UserError, listing
from ..feedback import Feedback
from ..io.staging import Staging
from ..parameters import Choice, Integer, Result
from .base import Operation, seed_parameter
from .cube_fields import image_output, image_parameter, open_cube

BASES = {
    "db4": "Daubechies 4",
    "db6": "Daubechies 6",
    "haar": "Haar",
    "sym4": "Symlet 4",
    "coif1": "Coiflet 1",
    "bior1.3": "Biorthogonal 1.3",
}
LEVELS = (2, 3, 4)


class Denoise(Operation):
    """Removes noise from each pixel's spectrum with wavelets, which keep sharp features better
    than smoothing does.

    By default six wavelets are tried at three levels, and the one with the highest peak
    signal-to-noise ratio (PSNR) on a sample of your pixels is used. The log lists them all.
    """

    name = "denoise"
    title = "Denoise spectra with wavelets"
    group = "images"
    step = 7

    input = image_parameter()
    basis = Choice("Wavelet", "", options={"auto": "Best by PSNR", **BASES})
    level = Integer("Level", "Empty takes the best of 2, 3 and 4.", limits=(1, 8)).optional()
    seed = seed_parameter()
    output = image_output("Denoised image")

    results = (
        Result("chosen_basis", "The wavelet that was used", str),
        Result("chosen_level", "The level that was used", int),
        Result("psnr_gain", "Estimated gain in PSNR, in dB"),
    )

    def run(self, feedback: Feedback, staging: Staging) -> dict[str, Any]:
        import numpy as np

        from ..io.streams import Stream, write_cube
        from ..spectra import wavelets

        cube = open_cube(self.input, staging)
        axis = cube.axis
        reliable = axis.with_bad(cube.unreliable_bands)
        pixels = cube.sample_pixels(np.flatnonzero(~reliable.bad))
        if not wavelets.long_runs(reliable) or len(pixels) < 50:
            raise UserError(
                f"Wavelets need {wavelets.SHORTEST_RUN} evenly spaced bands in a row and 50 pixels "
                f"with data, which {cube.name} lacks. Use 'Smooth spectra' instead."
            )
        bases = list(BASES) if self.basis == "auto" else [self.basis]
        levels = [self.level] if self.level else LEVELS
        scores, untreated = wavelets.psnr_by_setting(pixels, reliable, bases, levels, self.seed)
        for name in bases:
            figures = (f"level {level}: {scores[name, level]:.2f} dB" for level in levels)
            feedback.info(f"{BASES[name]}, {listing(figures)}")
        basis, level = max(scores, key=scores.__getitem__)
        gain = scores[basis, level] - untreated
        feedback.info(
            f"Using {BASES[basis]} at level {level}. Without denoising: {untreated:.2f} dB."
        )
        if gain <= 0:
            feedback.warn(
                "These spectra have so little noise that denoising is likely to harm them."
            )
        stream = Stream.of(cube).then(lambda values: wavelets.denoise(values, axis, basis, level))
        write_cube(stream, staging.path(self.output), feedback)
        return {"chosen_basis": basis, "chosen_level": level, "psnr_gain": gain}
