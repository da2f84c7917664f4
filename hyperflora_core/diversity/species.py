"""Which classes of a map are plants, and which of them are one species."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import UserError
from ..legend import Legend, name_key
from .hill import hill_numbers
from .indices import INDICES, diversity_indices

MAP_INDICES = (*INDICES, "vegetation_cover", "mapped_share")
NOT_PLANTS = frozenset(
    "soil ground earth sand gravel rock stone water snow ice mud shadow shade cloud litter dung "
    "flag marker panel road path building roof impervious asphalt concrete urban background bare "
    "裸土 裸地 土壤 岩石 水体 阴影 枯落物".split()
)
QUALIFIERS = frozenset(
    "and or dry wet dark bright open exposed shaded sunlit white colourful colorful coloured "
    "colored reference leaf surface".split()
)


def is_not_plant(name: str) -> bool:
    """Every word must agree: "bare soil" is no plant, but "stone garlic" is one."""
    spelled = re.findall(r"[^\W\d_]+", name.casefold())
    words = {word if word in NOT_PLANTS else word.removesuffix("s") for word in spelled}
    return bool(words & NOT_PLANTS) and words <= NOT_PLANTS | QUALIFIERS


@dataclass(frozen=True)
class SpeciesList:
    names: list[str]
    excluded: list[str]
    species_of: np.ndarray  # by legend position: a species, or len(names) for not a plant

    @classmethod
    def from_legend(
        cls, legend: Legend, exclude: Sequence[str] | None, merge: Mapping[str, str]
    ) -> SpeciesList:
        """Classes that the labels do not call plant or not are judged by name, unless `exclude`
        lists some. "none" excludes nothing."""
        species_by_name = {name_key(c.name): c.species or c.name for c in legend.classes}
        renamed = [item.species or item.name for item in legend.classes]
        for name, species in merge.items():
            if species in map(str, legend.codes):
                species = legend.names[legend.position(species)]
            renamed[legend.position(name)] = species_by_name.get(name_key(species), species)
        marks = [item.is_plant for item in legend.classes]
        out = {position for position, mark in enumerate(marks) if mark is False}
        if exclude is None:
            out |= {p for p, name in enumerate(renamed) if marks[p] is None and is_not_plant(name)}
        else:
            listed = [legend.position(name) for name in exclude if name_key(name) != "none"]
            gone = {name_key(legend.names[position]) for position in listed}
            out = out if len(listed) == len(exclude) else set()
            out |= {*listed, *(p for p, name in enumerate(renamed) if name_key(name) in gone)}
        keys = {p: name_key(name) for p, name in enumerate(renamed) if p not in out}
        names = {key: renamed[position] for position, key in keys.items()}
        if not names:
            raise UserError("No class of the map counts as a plant. Exclude fewer classes.")
        order = list(names)
        species_of = [order.index(keys[p]) if p in keys else len(order) for p in range(len(legend))]
        return cls(
            list(names.values()), [legend.names[p] for p in sorted(out)], np.array(species_of)
        )

    def colours(self, legend: Legend) -> list[str]:
        """That of the class that a species is named after, or else of its first."""
        members = (np.flatnonzero(self.species_of == s) for s in range(len(self.names)))
        return [
            min((legend.classes[p] for p in own), key=lambda item: item.name != name).colour
            for name, own in zip(self.names, members)
        ]

    @property
    def bin_count(self) -> int:
        return len(self.names) + 2

    def bins(self, positions: np.ndarray) -> np.ndarray:
        """Each pixel's bin: its species, then "not a plant", and last "unclassified"."""
        return np.r_[self.species_of, self.bin_count - 1].astype(np.uint8)[positions]


def map_indices(
    counts: np.ndarray, area: np.ndarray | float, orders: Sequence[float] = ()
) -> np.ndarray:
    """`MAP_INDICES` and Hill numbers along the first axis, from counts by bin and full sizes."""
    plants, classified = counts[:-2].sum(axis=0), counts[:-1].sum(axis=0)
    cover = plants / np.maximum(classified, 1)
    share = np.minimum(classified / np.maximum(area, 1), 1)
    hill = hill_numbers(counts[:-2], orders).values()
    values = np.array([*diversity_indices(counts[:-2]).values(), cover, share, *hill])
    return np.where(classified > 0, values, np.nan)
