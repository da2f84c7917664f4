"""Fields that several image operations share, each with the step that it sets up."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..errors import UserError, listing
from ..feedback import Feedback
from ..io.staging import Staging
from ..parameters import Choice, Flag, Integer, Number, Ranges, Raster, RasterOutput, Source

if TYPE_CHECKING:
    import numpy as np

    from ..io.cube import Cube
    from ..io.streams import Stream


def image_parameter(label: str = "Hyperspectral image", help: str = "") -> Raster:
    return Raster(label, f"{help} For ENVI, choose the binary or its .hdr.".strip())


def image_output(label: str) -> RasterOutput:
    return RasterOutput(label, style="cube")


def resampling_parameter(*order: str) -> Choice:
    titles = {"bilinear": "Bilinear", "nearest": "Nearest pixel"}
    return Choice(
        "Resampling",
        "Bilinear places things most exactly. Nearest leaves every spectrum as it was measured.",
        options={name: titles[name] for name in order},
        advanced=True,
    )


def open_cube(
    source: Source, staging: Staging, crs: str | None = None, band_lists: bool = True
) -> Cube:
    from ..io.cube import Cube

    cube = Cube(source, crs, band_lists)
    staging.protect(cube.files)
    return cube


class BandChoice:
    remove = Ranges(
        "Wavelengths to remove (nm)",
        "Such as 1340-1445, 1790-1955, 2400-. Bad bands go too.",
        default=[],
    )
    remove_noisy = Flag("Find and remove noisy bands", "Such as those at the ends of the range.")
    keep = Ranges(
        "Keep only these wavelengths (nm)",
        "Such as 400-900, or 550, 670, 800. Empty keeps all.",
        default=[],
        advanced=True,
    )
    noise_limit = Number(
        "Noisy bands: limit",
        "A band is noisy if its neighbours leave this share of its spread unexplained.",
        limits=(0.01, 1),
        default=0.25,
        advanced=True,
    )

    def chosen_bands(self, cube: Cube, feedback: Feedback) -> np.ndarray:
        import numpy as np

        from ..spectra.noise import noisy_bands

        axis = cube.axis
        wanted = ~axis.bad & ~axis.within(self.remove, cube.name)
        for low, high in self.keep:
            if not (axis.within([(low, high)], cube.name) & ~axis.bad).any():
                feedback.warn(f"{cube.name} has no good band at {low:g} to {high:g} nm.")
        if self.keep:
            wanted &= axis.within(self.keep, cube.name)
        if self.remove_noisy:
            wanted &= ~cube.unreliable_bands
            bands = np.flatnonzero(wanted)
            pixels = cube.sample_pixels(bands)
            if len(pixels) < 50 or len(bands) < 20:
                raise UserError(
                    "Finding noisy bands needs 20 bands and 50 pixels with data. Turn it off, and "
                    "name the wavelengths to remove."
                )
            wanted[bands[noisy_bands(pixels, self.noise_limit)]] = False
        if not wanted.any():
            raise UserError(
                f"No band of {cube.name} would remain. Its bands run from {axis.positions.min():g} "
                f"to {axis.positions.max():g}; give wavelengths in nm."
            )
        edges = np.flatnonzero(np.diff(np.r_[True, wanted, True])).reshape(-1, 2)
        spans = (f"{axis.positions[a]:g}-{axis.positions[b - 1]:g}" for a, b in edges)
        feedback.info(
            f"Kept {wanted.sum()} of {len(axis)} bands. Removed: {listing(spans, 30) or 'none'}."
        )
        return np.flatnonzero(wanted)


class Smoothing:
    window = Integer(
        "Smoothing window",
        "An odd number. Wider windows remove more noise, and more of the narrow features.",
        limits=(1, 201),
        unit="bands",
        default=7,
    )
    order = Integer("Smoothing: polynomial order", limits=(0, 6), default=2, advanced=True)

    def smoothed(self, stream: Stream, feedback: Feedback, derivative: int = 0) -> Stream:
        from ..io.cube import SHAPES
        from ..spectra.smoothing import SavitzkyGolay

        if self.window % 2 == 0 or not derivative <= self.order < self.window:
            raise UserError(
                f"The window (--window, {self.window}) must be odd and larger than the order "
                f"(--order, {self.order}), and the order at least that of the derivative."
            )
        if self.window == self.order + 1 and not derivative:
            feedback.warn(
                f"A window of {self.window} with order {self.order} changes nothing. Widen it."
            )
        step = SavitzkyGolay(stream.axis, self.window, self.order, derivative)
        if step.untouched.all():
            raise UserError(
                f"{stream.name} has no run of {self.window} good, evenly spaced bands. "
                "Choose a smaller window (--window)."
            )
        if short := int((step.untouched & ~stream.axis.bad).sum()):
            fate = "have no derivative" if derivative else "are not smoothed"
            feedback.warn(f"{short} bands lie in runs shorter than the window and {fate}.")
        if derivative:
            return stream.then(step, axis=stream.axis.with_bad(step.untouched), kind=SHAPES)
        return stream.then(step)
