"""A class as the dock knows it, and the ready-made lists."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class LabelClass:
    name: str
    colour: str
    is_plant: bool = True
    species: str = ""
    code: int | None = None

    @property
    def fields(self) -> dict[str, object]:
        """What each of its labels carries."""
        return {
            "class": self.name,
            "code": self.code,
            "colour": self.colour,
            "is_plant": self.is_plant,
            "species": self.species or None,
        }


PRESETS = {
    "Moss health and lichen": (
        LabelClass("Healthy moss", "#1b9e3f", species="Moss"),
        LabelClass("Stressed moss", "#e6861a", species="Moss"),
        LabelClass("Moribund moss", "#7b3294", species="Moss"),
        LabelClass("Lichen", "#f0e442"),
        LabelClass("Rock", "#9a9a9a", is_plant=False),
        LabelClass("Ice", "#8fd3f4", is_plant=False),
        LabelClass("Other", "#cc79a7", is_plant=False),
    ),
    "Meadow restoration stages": (
        LabelClass("Stage 0: active patch", "#8c510a", is_plant=False),
        LabelClass("Stage 1: inactive patch", "#e0b458"),
        LabelClass("Stage 2: recovering patch", "#9acd32"),
        LabelClass("Stage 3: healthy meadow", "#1b7837"),
    ),
}
