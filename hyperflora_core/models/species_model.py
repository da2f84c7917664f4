"""The whole recipe from a reflectance cube to a species map."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ..legend import Legend
from ..spectra.bands import BandSet
from ..spectra.scale import Radiometry
from .classifier import Classifier

PIXEL_SIZE_TOLERANCE = 1.25  # flying height varies about this much over one site


def same_pixel_size(first: float, second: float) -> bool:
    return max(first / second, second / first) <= PIXEL_SIZE_TOLERANCE


@dataclass(frozen=True)
class SpeciesModel:
    """A model that uses spatial context also carries a per-pixel one, for other pixel sizes."""

    legend: Legend
    bands: BandSet
    radiometry: Radiometry
    pixel_size: float | None  # metres
    images: tuple[str, ...]  # fingerprints of the training images that have no pixel size
    classifiers: dict[str, Classifier]  # "pixel", and perhaps "context"
    validation: dict[str, Any]  # the protocol, and the held-out figures of each classifier
