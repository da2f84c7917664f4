"""Mapping a scene again and again with disturbed spectra, tile by tile."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..feedback import Feedback
from ..models.classifier import Classifier
from ..tiling import Tile, Tiling
from ..validation.perturbation import Perturbation, scattered
from .scene import Scene

PIXELS_PER_CLASS = 2000  # for its mean and covariance


@dataclass(frozen=True)
class MonteCarlo:
    scene: Scene
    classifier: Classifier

    @property
    def _reach(self) -> int:
        return self.classifier.halo + self.scene.feature_halo

    def _tiling(self, extra_layers: int, halo: int) -> Tiling:
        held = self.classifier.recipe.held_layers(self.scene.layer_count)
        return self.scene.tiling(held + self.classifier.held_layers + extra_layers, halo)

    def _classes(self, spectra: np.ndarray, valid: np.ndarray, tile: Tile) -> np.ndarray:
        """`spectra` reach beyond the tile."""
        return self.classifier.map(*self.scene.with_features(spectra, valid), False, tile[:2])[0]

    def class_spectra(self, feedback: Feedback) -> list[np.ndarray]:
        """Random (pixels, bands) of each mapped class: those that drew the lowest numbers."""

        def work(tile: Tile) -> list[tuple[np.ndarray, np.ndarray]]:
            wider = tile.grown(self._reach)
            spectra, valid = self.scene.read(wider)
            classes, numbers = self._classes(spectra, valid, tile), scattered(tile, 0)
            core, found = spectra[(..., *tile.within(wider).slices)], []
            for position in range(self.classifier.class_count):
                places = np.argwhere(classes == position)
                rows, columns = places[_lowest(numbers[tuple(places.T)])].T
                found.append((numbers[rows, columns], core[:, rows, columns].T))
            return found

        kept: list[tuple[np.ndarray, np.ndarray]] = []
        for _, found in self._tiling(0, self.classifier.halo).map(work, feedback):
            both = [tuple(map(np.concatenate, zip(*pair))) for pair in zip(kept, found)] or found
            kept = [(numbers[_lowest(numbers)], own[_lowest(numbers)]) for numbers, own in both]
        return [own for _, own in kept]

    def maps(
        self, perturbation: Perturbation, repeats: int, feedback: Feedback
    ) -> Iterator[tuple[Tile, np.ndarray]]:
        """(1 + repeats, rows, columns) of classes, the undisturbed ones first."""
        # Pixels drawn each on its own would erase all texture, so that stays as it was.
        features = self.scene.features
        pointwise = replace(self.scene, features=features and features.without_texture())

        def work(tile: Tile) -> np.ndarray:
            # The surroundings are disturbed too, and their classes need surroundings of their own.
            wider, widest = tile.grown(self._reach), tile.grown(2 * self._reach)
            spectra, valid = self.scene.read(widest)
            classes, inside = self._classes(spectra, valid, wider), wider.within(widest).slices
            spectra, valid = spectra[(..., *inside)], valid[inside]
            layers, has_data = self.scene.with_features(spectra, valid)
            seen = tile.grown(self.classifier.halo)
            inside = seen.within(wider).slices
            maps = [classes[tile.within(wider).slices]]
            for repeat in range(1, repeats + 1):
                disturbed = perturbation.apply(
                    spectra[(..., *inside)], classes[inside], seen, repeat
                )
                own, _ = pointwise.with_features(disturbed, has_data)
                layers = np.concatenate([own, layers[len(own) :]])
                maps.append(self.classifier.map(layers, has_data, False, tile[:2])[0])
            return np.array(maps)

        halo = 2 * self._reach - self.scene.feature_halo
        return self._tiling(2 * self.scene.layer_count + repeats, halo).map(work, feedback)


def _lowest(numbers: np.ndarray) -> np.ndarray:
    return numbers.argsort(kind="stable")[:PIXELS_PER_CLASS]
