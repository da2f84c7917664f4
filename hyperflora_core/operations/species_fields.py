"""Fields that the diversity operations share, each with the step that it sets up."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..errors import UserError, listing
from ..feedback import Feedback
from ..io.staging import Staging
from ..legend import Legend
from ..parameters import Names, Number, Pairs, Parameter, Raster, Source
from .base import crs_parameter

if TYPE_CHECKING:
    from ..diversity.species import SpeciesList
    from ..io.census import Census
    from ..io.class_maps import ClassMap
    from ..io.grid import Grid


def species_map_parameter(label: str = "Species map") -> Raster:
    return Raster(label, "A raster of class codes.")


def cell_size_parameter(label: str = "Cell size") -> Parameter[float | None]:
    return Number(
        label,
        "Best the size of your field plots. Empty picks a round size that suits the map. "
        "For a map without georeferencing it is in pixels.",
        limits=(1e-4, 1e6),
        unit="metres",
    ).optional()


def cell_in_pixels(
    grid: Grid, asked: float | None, feedback: Feedback, option: str = "--cell-size"
) -> tuple[float, tuple[float, float]]:
    """The cell's size, and its height and width in pixels."""
    from ..diversity.counting import round_size

    sides, unit = grid.pixel_metres or (1.0, 1.0), "m" if grid.georeferenced else "pixels"
    shorter = min(grid.height * sides[0], grid.width * sides[1])
    size = asked or round_size(max(10 * max(sides), shorter / 20))
    pixels = size / sides[0], size / sides[1]
    if min(pixels) < 1.999:
        raise UserError(
            f"A cell of {size:g} {unit} is under two pixels wide and cannot hold a community. "
            f"Choose a size ({option}) of at least {2 * max(sides):.3g} {unit}."
        )
    feedback.info(f"Size: {size:g} {unit}, or about {pixels[0] * pixels[1]:,.0f} pixels.")
    return size, pixels


def hill_parameter() -> Names:
    return Names(
        "Also Hill numbers of these orders",
        "Such as 0, 1, 2, inf. Each is an effective number of species; the higher the order, the "
        "less rare species count.",
        default=[],
        advanced=True,
    )


def hill_orders(texts: Sequence[str]) -> tuple[float, ...]:
    orders = []
    for word in " ".join(texts).split():
        try:
            orders.append(round(float(word), 4) + 0.0)
        except ValueError:
            orders.append(math.nan)
        if not (0 <= orders[-1] <= 100 or orders[-1] == math.inf):
            raise UserError(
                f"{word!r} is not the order of a Hill number (--hill). Give numbers from 0 to 100, "
                "or inf."
            )
    return tuple(dict.fromkeys(orders))


class SpeciesFields:
    exclude = Names(
        "Classes that are not plants",
        "Names or codes, separated by commas, beside those unticked in the labelling dock. Empty "
        "also excludes names such as soil, rock, water or litter; 'none' excludes nothing.",
    ).optional()
    merge = Pairs(
        "Classes that are one species",
        "Gives a class another species name, such as dead Artemisia = Artemisia.",
        headers=("Class", "Species"),
    )
    crs = crs_parameter()

    def class_map(self, source: Source, feedback: Feedback, staging: Staging) -> ClassMap:
        from ..io.class_maps import ClassMap

        zero = "class" if "0" in (*(self.exclude or ()), *self.merge) else "auto"
        class_map = ClassMap(source, self.crs, zero)
        staging.protect(class_map.files)
        if not class_map.pixel_counts.any():
            raise UserError(f"{class_map.name} holds no classified pixel. Choose another map.")
        if class_map.zero_dropped:
            feedback.warn(
                "Zero is read as unclassified. If it is ground without plants, exclude 0."
            )
        return class_map

    def species_list(self, legend: Legend, feedback: Feedback) -> SpeciesList:
        from ..diversity.species import SpeciesList

        species = SpeciesList.from_legend(legend, self.exclude, self.merge)
        feedback.info(f"Species: {listing(species.names, 60)}.")
        if species.excluded:
            feedback.info(f"Not plants: {listing(species.excluded, 60)}.")
        elif self.exclude is None and not all(item.is_plant for item in legend.classes):
            feedback.warn(
                "Every class counts as a plant species. If some are not, list them under "
                "'Classes that are not plants' (--exclude)."
            )
        return species

    def census(
        self, source: Source, feedback: Feedback, staging: Staging, renaming: bool = False
    ) -> Census:
        """With `renaming`, a merge is of use even if it only gives a class another name."""
        from ..io.census import Census

        class_map = self.class_map(source, feedback, staging)
        species = self.species_list(class_map.legend, feedback)
        unmerged = len(species.names) + len(species.excluded) == len(class_map.legend)
        if self.merge and unmerged and not renaming:
            feedback.warn(
                "No two plant classes were merged. Check the spelling of the species names."
            )
        return Census(class_map, species)
