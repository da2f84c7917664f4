"""Mapped cover beside surveyed abundance, in the same plots."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .hill import shares_of
from .indices import diversity_indices
from .turnover import bray_curtis

COMPARED_INDICES = ("richness", "shannon", "gini_simpson", "inverse_simpson", "pielou")


class Pair(NamedTuple):
    surveyed: np.ndarray
    mapped: np.ndarray


@dataclass(frozen=True)
class SurveyComparison:
    names: list[str]  # the map's species, then those of the survey alone
    listed: np.ndarray  # which of them the survey has
    abundance: np.ndarray  # (names, plots); fractions of cover unless the unit is "other"
    cover: np.ndarray  # (the map's species, plots)
    unit: str

    @property
    def is_cover(self) -> bool:
        return self.unit != "other"

    @property
    def only_surveyed(self) -> list[str]:
        return self.names[len(self.cover) :]

    @property
    def only_mapped(self) -> list[str]:
        return [name for name, listed in zip(self.names, self.listed) if not listed]

    @cached_property
    def amounts(self) -> Pair:
        """Both as (names, plots): cover, or else shares."""
        both = self.abundance, np.pad(self.cover, ((0, len(self.only_surveyed)), (0, 0)))
        return Pair(*(both if self.is_cover else map(shares_of, both)))

    @cached_property
    def totals(self) -> dict[str, Pair]:
        surveyed, mapped = map(diversity_indices, self.amounts)
        # Layers of plants may overlap, but from above no more than all ground is covered.
        cover = self.abundance.sum(axis=0).clip(max=1) * (1 if self.is_cover else np.nan)
        indices = {name: Pair(surveyed[name], mapped[name]) for name in COMPARED_INDICES}
        return {"vegetation_cover": Pair(cover, self.cover.sum(axis=0)), **indices}

    @property
    def by_species(self) -> dict[int, Pair]:
        """Those that both have, by their place in `names`."""
        shared = np.flatnonzero(self.listed[: len(self.cover)]).tolist()
        return {index: Pair(*(side[index] for side in self.amounts)) for index in shared}

    @property
    def dissimilarity(self) -> np.ndarray:
        """Bare in both is agreement. With no species in common, nothing can be said."""
        return np.nan_to_num(bray_curtis(*self.amounts)) * (1 if self.by_species else np.nan)

    def columns(self) -> dict[str, np.ndarray]:
        pairs = [*self.totals.items(), *((self.names[i], p) for i, p in self.by_species.items())]
        sides = {f"{k}_{side}": v for k, pair in pairs for side, v in zip(Pair._fields, pair)}
        return {"bray_curtis": self.dissimilarity, **sides}
