"""The whole recipe from a reflectance cube to a species map, or from a table row to its class."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ..features.feature_set import FeatureSet
from ..features.layers import WINDOW_GROUPS, Layers
from ..legend import Legend
from ..spectra.bands import BandSet
from ..spectra.scale import Radiometry
from ..validation.applicability import Applicability
from .classifier import Classifier

PIXEL_SIZE_TOLERANCE = 1.25  # flying height varies about this much over one site


def same_pixel_size(first: float, second: float) -> bool:
    return max(first / second, second / first) <= PIXEL_SIZE_TOLERANCE


@dataclass(frozen=True)
class SpeciesModel:
    """A model that uses context or texture also carries a per-pixel one, for other pixel sizes."""

    legend: Legend
    bands: BandSet
    radiometry: Radiometry | None  # None without bands
    pixel_size: float | None  # metres
    images: tuple[str, ...]  # fingerprints of the training images that have no pixel size
    classifiers: dict[str, Classifier]  # "pixel", and perhaps "context"
    validation: dict[str, Any]  # the protocol, and the held-out figures of each classifier
    extras: tuple[str, ...] = ()  # the layers after the bands
    features: FeatureSet | None = None  # computes those from an image; None if from a table
    coded: bool = False  # whether the labels were given as codes rather than names
    applicability: Applicability | None = None  # of the bands
    history: tuple[str, ...] = ()  # fingerprints of all the images that it has learnt from

    @property
    def chosen(self) -> Classifier:
        return self.classifiers.get("context", self.classifiers["pixel"])

    @property
    def layers(self) -> Layers:
        return Layers(self.bands, self.extras)

    def features_for(self, classifier: Classifier) -> FeatureSet | None:
        """Without texture unless the classifier uses it, since that is slow to compute."""
        used = self.layers.groups[classifier.recipe.layers_used(len(self.layers))]
        return self.features and (
            self.features.without_texture() if WINDOW_GROUPS.isdisjoint(used) else self.features
        )
