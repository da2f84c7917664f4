"""Which columns of a field survey are which species of a map."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from ..legend import Legend, name_key
from .species import SpeciesList


def _key(name: str) -> str:
    """R and databases write Stipa.breviflora and Stipa_breviflora."""
    return name_key(re.sub(r"[._]", " ", name))


def in_map_order(
    surveyed: Sequence[str], abundance: np.ndarray, species: SpeciesList, legend: Legend
) -> tuple[list[str], np.ndarray, np.ndarray]:
    """The map's species and then the survey's others, their abundances, and which were surveyed.

    A column that is named after a class is merged or excluded as that class is.
    """
    count = len(species.names)
    bins = dict(zip(map(_key, legend.names), species.species_of.tolist()))
    bins.update({_key(name): index for index, name in enumerate(species.names)})
    rows = np.array([bins.get(_key(name), -1) for name in surveyed])
    shared = np.zeros((count + 1, abundance.shape[1]))
    np.add.at(shared, rows[rows >= 0], abundance[rows >= 0])
    others = [name for name, row in zip(surveyed, rows) if row < 0]
    listed = np.r_[np.isin(np.arange(count), rows), np.ones(len(others), bool)]
    return [*species.names, *others], np.vstack([shared[:count], abundance[rows < 0]]), listed
