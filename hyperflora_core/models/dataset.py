"""Samples from images or from a table, with all that a model must remember of their source."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..features.feature_set import FeatureSet
from ..features.layers import Layers
from ..legend import Legend
from ..spectra.scale import Radiometry
from ..validation.applicability import Applicability, for_classes
from ..validation.folds import Folds
from ..validation.samples import Samples
from .fitter import medians
from .species_model import SpeciesModel
from .training import Study


@dataclass(frozen=True)
class Dataset:
    samples: Samples
    layers: Layers
    groups: tuple[str, ...]  # the feature groups to learn from
    legend: Legend  # empty for a measured value
    folds: Folds
    inputs: dict[str, list[str]]  # for reports
    radiometry: Radiometry | None  # None without bands
    backdrop: np.ndarray  # spectra from all over the source, labelled or not
    features: FeatureSet | None = None
    pixel_size: float | None = None
    images: tuple[str, ...] = ()
    grouping: str = ""  # what a table's rows were held out by
    coded: bool = False
    history: tuple[str, ...] = ()

    def model(self, study: Study) -> SpeciesModel:
        """It asks only for the bands and columns that its classifiers use."""
        layers, features, radiometry = self.layers, self.features, self.radiometry
        used = np.zeros(len(layers), bool)
        for classifier in study.classifiers.values():
            used[classifier.recipe.layers_used(len(layers))] = True
        bands = used[: len(layers.bands)]
        if features:
            features = features.only(layers.subset(np.flatnonzero(used)).extras)
            bands |= replace(features, spectra=False, components=0).bands_used
            features = features.on(layers.bands.subset(bands))
        if radiometry and not bands.all():
            levels = Radiometry.of([(self.backdrop[:, bands], 1.0)]) if bands.any() else None
            radiometry = levels and replace(levels, scale=radiometry.scale)
        renumbered = used.cumsum() - 1
        classifiers = {
            role: replace(c, recipe=replace(c.recipe, columns=renumbered[c.recipe.columns]))
            for role, c in study.classifiers.items()
        }
        kept = layers.subset(np.flatnonzero(used))
        return SpeciesModel(
            self.legend,
            kept.bands,
            radiometry,
            self.pixel_size,
            self.images,
            classifiers,
            study.summary(),
            kept.extras,
            features if kept.extras else None,
            self.coded,
            self._applicability(np.flatnonzero(bands), study.fitter.seed) if bands.any() else None,
            self.history,
        )

    def _applicability(self, bands: np.ndarray, seed: int) -> Applicability:
        spectra = self.samples.values[:, 0, bands]
        if self.samples.places is None:
            spectra = np.where(np.isnan(spectra), medians(spectra), spectra)
        return for_classes(spectra.T, self.samples.classes, self.folds, seed)
