from __future__ import annotations

from dataclasses import replace
from typing import Any

from ..features.catalogue import ALIASES, CATALOGUE, SETS
from ..feedback import Feedback
from ..io.staging import Staging
from ..parameters import Choice, Number, RasterOutput, Result
from .base import Operation
from .cube_fields import image_parameter, open_cube
from .feature_parameters import chosen_indices, formulas_parameter, indices_parameter


class VegetationIndices(Operation):
    """Computes vegetation indices, one to a band. Choose a ready set, name indices from the list
    below, or type formulas of your own, such as moss = (R740 - R678) / (R740 + R678).

    R740 is the reflectance of the band nearest to 740 nm, and B12 is band 12. Formulas take
    + - * / ^, brackets, other indices, sqrt, abs, exp, ln, log10, min, max, and ND(a, b), which is
    (a - b) / (a + b).

    An index whose wavelengths the image lacks is never computed from a far band: it is left out
    of a set with a warning, and refused if you named it.
    """

    name = "vegetation-indices"
    title = "Vegetation indices"
    group = "features"

    input = image_parameter("Reflectance image")
    index_set = Choice(
        "Ready set",
        "Indices that you name below are added to it.",
        options={
            "auto": "Those named below, or else the common ones",
            **{name: entry.title for name, entry in SETS.items()},
        },
    )
    indices = indices_parameter("", advanced=False)
    formulas = formulas_parameter(advanced=False)
    tolerance = Number(
        "Farthest band",
        "How far a band may lie from a formula's wavelength, or half its width if that is more.",
        limits=(0, 100),
        unit="nm",
        default=10,
        advanced=True,
    )
    output = RasterOutput("Vegetation indices", style="index")

    results = (Result("names", "The index in each band", list),)

    @classmethod
    def help(cls) -> list[str]:
        other = {name: f" or {alias}" for alias, name in ALIASES.items()}
        return [
            *super().help(),
            *(
                f"Set {name}: {', '.join(x.names.split())}."
                for name, x in SETS.items()
                if name != "all"
            ),
            *(
                f"{name}{other.get(name, '')} = {text.replace('*', ' * ')} ({source})."
                for name, text, source in CATALOGUE.values()
            ),
        ]

    def run(self, feedback: Feedback, staging: Staging) -> dict[str, Any]:
        from ..features.indices import Calculator
        from ..features.sensor import Sensor
        from ..io.feature_rasters import write_features
        from ..io.streams import Stream

        cube = open_cube(self.input, staging)
        sensor = Sensor.of_axis(cube.axis, cube.name, self.tolerance)
        sensor = replace(sensor, scaled=cube.reflectance_scale()[0] is not None)
        typed = [self.index_set] * (self.index_set != "auto") + self.indices
        indices = chosen_indices(typed, self.formulas, "common", sensor, feedback)
        needed = any(index.formula.needs_reflectance for index in indices)
        scale = cube.needed_scale(feedback) if needed else 1.0
        if not sensor.scaled and sensor.wavelengths is not None:
            feedback.warn(
                f"{cube.name} does not look like reflectance. Indices of raw counts, radiance or "
                "derivatives differ from the published ones, and from flight to flight."
            )
        calculator = Calculator((index.formula for index in indices), sensor)
        for index in indices:
            used = (sensor.labels[calculator.positions[r]] for r in index.formula.references)
            feedback.info(f"{index.name} = {index.formula.text}, from {', '.join(used)}")
        source = Stream.of(cube, calculator.bands)
        names = [index.name for index in indices]
        write_features(
            source,
            names,
            lambda tile: calculator(source.read(tile), scale),
            staging.path(self.output),
            feedback,
        )
        return {"names": names}
