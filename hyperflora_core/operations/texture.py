from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ..errors import UserError, listing
from ..features import colour
from ..features.texture import FOUR_DIRECTIONS, MAX_SHIFT, MEASURES, Texture
from ..feedback import Feedback
from ..io.staging import Staging
from ..parameters import Choice, Integer, Ranges, Raster, RasterOutput, Result
from .base import Operation
from .cube_fields import image_parameter, open_cube
from .feature_parameters import (
    TEXTURE_NM,
    chosen_measures,
    colour_bands,
    levels_parameter,
    measures_parameter,
    odd_window,
    texture_bands_parameter,
    white_parameter,
    window_parameter,
)

if TYPE_CHECKING:
    import numpy as np

    from ..features.sensor import Sensor
    from ..io.cube import Cube
    from ..tiling import Tile


class TextureMap(Operation):
    """Describes the pattern around each pixel, which tells tufted grass from even turf where
    their spectra are alike.

    For each chosen wavelength it writes the eight grey-level co-occurrence measures as ENVI
    defines them: mean, variance, homogeneity, contrast, dissimilarity, entropy, second moment
    and correlation. Or it writes the 69 colour histogram shares and moments of each window.

    Grey levels span each band's own values. To compare two flights, give the first one's texture
    under 'Grey levels as in'. Texture also depends on the pixel size.
    """

    name = "texture"
    title = "Texture"
    group = "features"
    step = 2

    input = image_parameter("Image")
    method = Choice(
        "Kind of texture",
        "Four directions give the same result whichever way the drone flew.",
        options={
            "shift": "Co-occurrence at one shift, as in ENVI",
            "four-directions": "Co-occurrence, mean of four directions",
            "colour": "Colour histograms and moments",
        },
    )
    bands = texture_bands_parameter("Wavelengths (nm)", advanced=False)
    window = window_parameter("Window", advanced=False)
    levels = levels_parameter("Grey levels", advanced=False)
    measures = measures_parameter("Measures")
    shift_x = Integer(
        "Shift to the right",
        "For four directions, the larger of the two shifts is the distance.",
        limits=(-MAX_SHIFT, MAX_SHIFT),
        unit="pixels",
        default=1,
        advanced=True,
    )
    shift_y = Integer(
        "Shift down", limits=(-MAX_SHIFT, MAX_SHIFT), unit="pixels", default=1, advanced=True
    )
    grey_range = Ranges(
        "Range of the grey levels",
        "In stored values, such as 0-6000. Empty takes each band's least to greatest.",
        default=[],
        advanced=True,
    )
    like = Raster(
        "Grey levels as in",
        "An earlier texture raster, whose wavelengths, levels and ranges are used.",
        advanced=True,
    ).optional()
    white = white_parameter()
    output = RasterOutput("Texture", style="texture")

    results = (Result("names", "The measure in each band", list),)

    def run(self, feedback: Feedback, staging: Staging) -> dict[str, Any]:
        from ..features.sensor import Sensor

        cube = open_cube(self.input, staging)
        sensor = Sensor.of_axis(cube.axis, cube.name)
        if not sensor.usable.any():
            raise UserError(f"{cube.name} has no good band. Choose another image.")
        write = self._colour if self.method == "colour" else self._cooccurrence
        return {"names": write(cube, sensor, feedback, staging)}

    def _colour(
        self, cube: Cube, sensor: Sensor, feedback: Feedback, staging: Staging
    ) -> list[str]:
        import numpy as np

        from ..io.feature_rasters import write_features
        from ..io.streams import Stream

        window, bands = odd_window(self.window), np.array(colour_bands(sensor))
        source = replace(Stream.of(cube, bands), halo=window // 2)
        white = self.white / cube.needed_scale(feedback)

        def compute(tile: Tile) -> np.ndarray:
            rgb = source.read_anywhere(tile.grown(source.halo))
            return colour.moving(rgb, ~np.isnan(rgb).any(axis=0), white, window)

        write_features(source, colour.NAMES, compute, staging.path(self.output), feedback)
        return colour.NAMES

    def _cooccurrence(
        self, cube: Cube, sensor: Sensor, feedback: Feedback, staging: Staging
    ) -> list[str]:
        import numpy as np

        from ..io.feature_rasters import write_features
        from ..io.grey_levels import GreyLevels, own_ranges
        from ..io.streams import Stream

        texture, kept = self._texture(), chosen_measures(self.measures)
        scale, bands = cube.reflectance_scale()[0] or 1.0, sensor.chosen(self.bands)
        if self.like and not self.grey_range:
            earlier = GreyLevels.read(self.like)
            same = earlier.on(sensor, scale, bands)
            bands, ranges = list(same), list(same.values())
            texture = replace(texture, levels=earlier.levels)
        else:
            bands = bands or sensor.spread(TEXTURE_NM)
            ranges = self._typed_ranges(len(bands))
        labels = [sensor.labels[band] for band in bands]
        # A zero means no data only if other bands have it too, so a few of those are read along.
        witnesses = [band for band in sensor.spread(TEXTURE_NM) if band not in bands]
        source = Stream.of(cube, np.array(bands + witnesses))
        ranges = ranges or own_ranges(source, feedback.part(0, 0.1))[: len(bands)]
        spans = (f"{label}: {low:.6g} to {high:.6g}" for label, (low, high) in zip(labels, ranges))
        feedback.info(f"{texture.levels} grey levels span {listing(spans)}.")

        def compute(tile: Tile) -> np.ndarray:
            out = np.empty((len(bands), len(MEASURES), tile.height, tile.width), np.float32)
            for target, band, limits in zip(
                out, source.read_anywhere(tile.grown(texture.halo)), ranges
            ):
                texture.moving(band, ~np.isnan(band), limits, target)
            return (out[:, kept] if self.measures else out).reshape(-1, tile.height, tile.width)

        names = [f"{MEASURES[measure]}_{label}" for label in labels for measure in kept]
        tags = GreyLevels(
            texture.levels, dict(zip(map(sensor.reference, bands), ranges)), scale
        ).tags
        path, wide = staging.path(self.output), replace(source, halo=texture.halo)
        write_features(wide, names, compute, path, feedback.part(0.1, 1), tags)
        return names

    def _texture(self) -> Texture:
        distance = max(abs(self.shift_x), abs(self.shift_y))
        if not distance:
            raise UserError(
                "A shift of 0 pairs each pixel with itself. Set --shift-x or --shift-y."
            )
        around = tuple((down * distance, right * distance) for down, right in FOUR_DIRECTIONS)
        shifts = ((self.shift_y, self.shift_x),) if self.method == "shift" else around
        return Texture(odd_window(self.window), self.levels, shifts)

    def _typed_ranges(self, count: int) -> list[tuple[float, float]]:
        ranges = self.grey_range * count if len(self.grey_range) == 1 else self.grey_range
        if ranges and (len(ranges) != count or not all(a < b < 1e38 for a, b in ranges)):
            raise UserError(
                f"The grey levels do not fit the {count} chosen bands. Give one range such as "
                "0-6000, or one for each band."
            )
        return ranges
