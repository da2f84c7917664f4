"""The fields of a calibration, and the step that they set up."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from ..errors import UserError, counted, listing
from ..feedback import Feedback
from ..io.staging import Staging
from ..legend import name_key
from ..parameters import Choice, Column, File, Number, Polygons, Ranges, Result, Source

if TYPE_CHECKING:
    import numpy as np

    from ..io.cube import Cube
    from ..io.references import Reference
    from ..io.streams import Stream
    from ..io.vectors import Layer
    from ..tiling import Tile

CALIBRATION_RESULTS = (
    Result("saturated_values", "Values that were saturated and became nodata", int),
    Result("unlit_values", "Values where white is not above dark, which became nodata", int),
)


@dataclass
class Losses:
    """Filled tile by tile, from any thread, while the cube is written."""

    counts: list[tuple[int, int]]

    def report(self, feedback: Feedback) -> dict[str, Any]:
        saturated, unlit = (sum(column) for column in zip((0, 0), *self.counts))
        if saturated:
            feedback.warn(f"Saturated, and now nodata: {counted(saturated, 'value')}.")
        if unlit:
            feedback.warn(
                f"Nodata, since white is saturated or not above dark: {counted(unlit, 'value')}."
            )
        return {"saturated_values": saturated, "unlit_values": unlit}


class Calibration:
    white = File(
        "White reference", "A scan, a single line or a spectrum of the white panel, in raw counts."
    ).optional()
    dark = File(
        "Dark reference", "The same with the lens capped. Empty if the sensor has subtracted it."
    ).optional()
    panels = Polygons(
        "Panels in the image, instead of a white reference",
        "Polygons well inside them. Panels of different reflectance give an empirical line.",
        advanced=True,
    ).optional()
    panel_field = Column(
        "Panels: reflectance field",
        "A number, or a name in the curve file. Empty takes a field called reflectance.",
        of="panels",
        advanced=True,
    ).optional()
    panel_reflectance = Number(
        "Reflectance of the white panel",
        "From its certificate, such as 0.99 or 0.5.",
        limits=(0.01, 1),
        default=1,
        advanced=True,
    )
    panel_curve = File(
        "Reflectance curve of the panel",
        "A table of wavelengths and reflectance, instead of one number.",
        advanced=True,
    ).optional()
    white_after = File(
        "White reference after the flight",
        "The light is taken to change evenly from the first reference to this one.",
        advanced=True,
    ).optional()
    flight_part = Ranges(
        "Part of the flight in this image (%)",
        "With two white references: such as 0-25 for the first of four strips.",
        default="0-100",
        advanced=True,
    )
    averaging = Choice(
        "Average the references",
        "Automatic pairs pixel with pixel where a reference has the image's size, and otherwise "
        "averages each detector column.",
        options={
            "auto": "Automatic",
            "columns": "For each detector column",
            "all": "To one spectrum",
        },
        advanced=True,
    )
    saturation = Number(
        "Saturation level",
        "Empty detects the top of an 8, 10, 12, 14 or 16-bit range.",
        limits=(1, 1e12),
        unit="counts",
        advanced=True,
    ).optional()

    def calibrated(
        self, cube: Cube, bands: np.ndarray, feedback: Feedback, staging: Staging
    ) -> tuple[Stream, Losses]:
        import numpy as np

        from ..io import references
        from ..io.cube import FILLS, Cube
        from ..io.streams import Stream

        if bool(self.white) == bool(self.panels) or (self.white_after and not self.white):
            raise UserError(
                "Give either a white reference (--white) or polygons over panels in the image "
                "(--panels), and not both."
            )
        given = {"white": self.white, "after": self.white_after, "dark": self.dark}
        opened = {key: references.open_reference(source) for key, source in given.items() if source}
        scans = {key: item for key, item in opened.items() if isinstance(item, Cube)}
        staging.protect([path for scan in scans.values() for path in scan.files])
        level = self.saturation or references.find_saturation([cube, *scans.values()])
        feedback.info(f"Saturation: {f'at {level:g} counts' if level < np.inf else 'none found'}.")
        # Filled borders are nodata, but a pixel at the top in every band counts as saturated.
        fills = [fill for fill in FILLS if fill <= 0]
        raw = replace(
            Stream.of(cube, bands), read=lambda tile: cube.read_values(tile, bands, fills)
        )
        found = {
            key: references.reference_for(item, cube, bands, self.averaging, level)
            for key, item in opened.items()
        }
        dark = found.get("dark", references.constant(np.zeros(len(bands))))
        if self.panels:
            dark, gain = self._from_panels(self.panels, raw, dark, level, feedback)
        else:
            gain = self._from_white(found["white"], found.get("after"), dark, raw)
        losses = Losses([])

        def read(tile: Tile) -> np.ndarray:
            values, factor = raw.read(tile), gain(tile)
            saturated = 0
            if level < np.inf and (clipped := values >= level).any():
                saturated = int(np.count_nonzero(clipped))
                np.copyto(values, np.nan, where=clipped)
            values -= dark(tile)
            values *= factor
            unlit = np.count_nonzero(np.isnan(factor)) * (values.size // factor.size)
            losses.counts.append((saturated, int(unlit)))
            return values

        stream = replace(raw, read=read, scale=1.0, dtype="float32", kind="")
        _check_plausible(stream, gain)
        losses.counts.clear()
        return stream, losses

    def _white_panel(self, raw: Stream) -> np.ndarray:
        import numpy as np

        from ..io.references import panel_curves

        if not self.panel_curve:
            return np.full(len(raw.axis), self.panel_reflectance)
        curves = panel_curves(self.panel_curve, raw)
        if len(curves) > 1:
            raise UserError(
                f"{self.panel_curve.name} holds {len(curves)} curves ({listing(curves)}). "
                "Give a file with the white panel's curve alone."
            )
        return next(iter(curves.values()))

    def _from_white(
        self, white: Reference, after: Reference | None, dark: Reference, raw: Stream
    ) -> Reference:
        import numpy as np

        from ..spectra.calibration import white_gain

        panel = self._white_panel(raw).astype(np.float32)[:, None, None]
        start, end = self.flight_part[0]
        if len(self.flight_part) > 1 or end > 100:
            raise UserError(
                "Give the part of the flight (--flight-part) as one range within 0-100."
            )
        elapsed = np.linspace(start / 100, end / 100, raw.grid.height, dtype=np.float32)[:, None]

        def gain(tile: Tile) -> np.ndarray:
            light = white(tile)
            if after:
                light = light + (after(tile) - light) * elapsed[tile.slices[0]]
            return white_gain(light, dark(tile), panel)

        return gain

    def _from_panels(
        self, source: Source, raw: Stream, dark: Reference, level: float, feedback: Feedback
    ) -> tuple[Reference, Reference]:
        """One kind of panel scales the counts above dark; several also tell the dark level."""
        import numpy as np

        from ..io.references import constant, panel_counts
        from ..io.vectors import read_layer
        from ..spectra.calibration import empirical_line, white_gain

        layer = read_layer(source)
        counts = panel_counts(layer, raw, dark, level)
        known = self._panel_reflectances(layer, raw)
        if np.allclose(known, known[:, :1], equal_nan=True):
            levels = np.nanmedian(counts, axis=0)
            if levels.max() > 1.3 * levels.min():
                raise UserError(
                    f"The panels of {layer.name} differ in brightness but are given one "
                    "reflectance. Choose the field that holds each one's (--panel-field): "
                    f"{listing(layer.columns)}."
                )
            return dark, constant(white_gain(counts.mean(axis=1), np.zeros(1), known[:, 0]))
        offset, gain = empirical_line(counts, known)
        misfit = np.nanmax(
            np.nanmedian(np.abs((counts - offset[:, None]) * gain[:, None] - known), axis=0)
        )
        feedback.info(
            f"Empirical line from {counts.shape[1]} panels; the worst misses it by {misfit:.3f}."
        )
        if misfit > 0.03:
            feedback.warn(
                f"A panel misses the line by {misfit:.2f}. Check the polygons and their values."
            )
        return (lambda tile: dark(tile) + offset[:, None, None]), constant(gain)

    def _panel_reflectances(self, layer: Layer, raw: Stream) -> np.ndarray:
        import numpy as np

        from ..io.references import panel_curves
        from ..io.tables import is_number, with_numbers

        field = (
            layer.column(self.panel_field) if self.panel_field else layer.find_column("reflectance")
        )
        if field is None:
            return np.column_stack([self._white_panel(raw)] * len(layer.shapes()))
        cells = with_numbers({field: layer.columns[field]}, layer.name)[field]
        curves = panel_curves(self.panel_curve, raw) if self.panel_curve else {}
        curves = {name_key(name): curve for name, curve in curves.items()}
        unit = 100 if any(is_number(cell) and cell > 1 for cell in cells) else 1
        for cell in cells:
            if not (name_key(cell) in curves or (is_number(cell) and 0 <= cell <= 100)):
                raise UserError(
                    f"The field {field!r} of {layer.name} holds {str(cell)!r}. Give each panel's "
                    "reflectance from 0 to 1 or in percent, or name a curve of --panel-curve."
                )
        flat = np.ones(len(raw.axis))
        return np.column_stack(
            [curves[name_key(c)] if name_key(c) in curves else flat * c / unit for c in cells]
        )


def _check_plausible(stream: Stream, gain: Reference) -> None:
    """The result is declared to be reflectance, so it must look like that."""
    import numpy as np

    rows = np.linspace(0, stream.grid.height - 1, 7).astype(int).tolist()
    lines = [stream.grid.whole._replace(row=row, height=1) for row in rows]
    if np.isnan(gain(lines[3])).mean() > 0.5:
        raise UserError(
            "The white reference is saturated or not above the dark one in most of its values. "
            "Check that the two are not swapped, and that both are in raw counts."
        )
    values = np.concatenate([stream.read(line).ravel() for line in lines])
    values = values[np.isfinite(values)]
    if values.any() and (np.median(values) > 2 or np.percentile(values, 95) < 0.002):
        raise UserError(
            f"The reflectance would be typically {np.median(values):.2g}. The image and its "
            "references must be raw counts from one sensor, with one exposure time. A panel's "
            "certificate goes under 'Reflectance curve of the panel' (--panel-curve)."
        )
