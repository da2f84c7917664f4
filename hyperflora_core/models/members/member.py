"""The protocol that every member of an ensemble follows. One shared test holds them all to it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ...features.sites import Sites
from ...geostat.kriging import NEIGHBOURS
from ..learner import Arrays


@dataclass(frozen=True)
class MemberSettings:
    published: bool = False
    variogram: str = "spherical"
    neighbours: int = NEIGHBOURS
    keep: int | None = None  # bands, by recursive elimination
    augmentations: Sequence[str] = ("mirror", "rotation")
    device: str = "auto"
    seed: int = 0


class Member:
    """`fit` returns plain arrays, and an instance predicts from nothing else."""

    name: ClassVar[str]
    title: ClassVar[str]
    tied_to_site: ClassVar[bool] = False  # whether it needs the plots to be nearby
    is_network: ClassVar[bool] = False

    def __init__(self, arrays: Arrays, device: str = "auto") -> None:
        self.arrays, self.device = arrays, device

    @classmethod
    def fit(cls, sites: Sites, values: np.ndarray, settings: MemberSettings) -> Arrays:
        """The values are not all the same."""
        raise NotImplementedError

    def predict(self, sites: Sites) -> np.ndarray:
        raise NotImplementedError
