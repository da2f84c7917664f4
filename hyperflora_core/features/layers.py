"""What is known of each sample or pixel before anything is fitted: its bands, then the rest."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ..errors import UserError, listing
from ..legend import name_key
from .columns import GROUPS, group_of

if TYPE_CHECKING:
    from ..spectra.bands import BandSet

OTHER = "other"  # the group of columns whose names are the user's own
WINDOW_GROUPS = frozenset({"texture", "colour"})  # on an image, they depend on the pixel size


def group_title(group: str) -> str:
    return GROUPS.get(group, "other columns")


@dataclass(frozen=True)
class Layers:
    bands: BandSet
    extras: tuple[str, ...] = ()  # indices, texture and so on, by their names as table columns

    def __len__(self) -> int:
        return len(self.bands) + len(self.extras)

    @property
    def names(self) -> list[str]:
        if self.bands.wavelengths is None:
            return [*(f"band_{position + 1}" for position in self.bands.positions), *self.extras]
        return [*(f"{nm:g}" for nm in self.bands.wavelengths), *self.extras]

    @cached_property
    def groups(self) -> np.ndarray:
        others = [(group_of(name) or OTHER).replace("spectra", OTHER) for name in self.extras]
        return np.array(["spectra"] * len(self.bands) + others)

    @property
    def title(self) -> str:
        return ", ".join(f"{group_title(g)} ({n})" for g, n in Counter(self.groups).items())

    def complete(self, values: np.ndarray) -> np.ndarray:
        """The rows that can be used. Other gaps can be filled, but not one in a spectrum."""
        empty = np.isnan(values)
        return ~empty[:, : len(self.bands)].any(axis=1) & ~empty.all(axis=1)

    def locate(self, wanted: Layers, name: str, owner: str) -> np.ndarray:
        """The positions here of `owner`'s layers: by wavelength, band number or name."""
        ours, theirs = self.bands, wanted.bands
        if len(theirs) and ours.wavelengths is not None and theirs.wavelengths is not None:
            bands = theirs.locate(ours.wavelengths, len(ours), name, owner).tolist()
        else:
            comparable = len(theirs) and (ours.wavelengths is None) == (theirs.wavelengths is None)
            numbers = theirs.locate(None, ours.total, name, owner).tolist() if comparable else []
            places = {position: index for index, position in enumerate(ours.positions)}
            bands = [places.get(position, -1) for position in numbers] or [-1] * len(theirs)
        keys = {name_key(extra): index for index, extra in enumerate(self.extras, len(ours))}
        found = np.array([*bands, *(keys.get(name_key(extra), -1) for extra in wanted.extras)], int)
        if missing := [title for title, place in zip(wanted.names, found) if place < 0]:
            raise UserError(
                f"{name} lacks {len(missing)} of the {len(wanted)} features of {owner}: "
                f"{listing(missing)}. Make the features in the same way as for {owner}."
            )
        return found

    def in_groups(self, groups: Iterable[str]) -> np.ndarray:
        return np.flatnonzero(np.isin(self.groups, list(groups)))

    def subset(self, keep: np.ndarray) -> Layers:
        """`keep` is rising positions."""
        count = len(self.bands)
        extras = tuple(self.extras[position - count] for position in keep[keep >= count])
        return Layers(self.bands.subset(keep[keep < count]), extras)
