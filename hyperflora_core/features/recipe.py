"""What a learner sees: some of the layers, perhaps as shapes, components or with context."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from .components import leading_axes
from .context import halo_of, with_context

COMPONENTS = 30
COMPONENTS_OF_OTHER_GROUPS = 10
NOISE_RIDGE = 0.01  # keeps the noise invertible with fewer samples than bands
WHITENING_RIDGE = 0.005  # for as many features as samples, and in proportion to their ratio
FEWEST_BANDS_OF_A_SHAPE = 3
VIEWS = {
    "bands": "",
    "components": "principal components",
    "context": "MNF components with spatial context",
    "denoised": "MNF components",
    "shapes": "shapes",
    "whitened": "whitened shapes",
}


@dataclass(frozen=True)
class Recipe:
    """Features are (features, pixels), the order in which rasters are read.

    The steps run in this order: columns, fill, shaped, projection, scales.
    """

    projection: np.ndarray | None = None  # (components, layers in use)
    scales: tuple[float, ...] = ()
    columns: np.ndarray | None = None  # the layers in use, rising; None for all
    fill: np.ndarray | None = None  # stands in for the empty cells of a table
    shaped: int = 0  # this many leading layers are a spectrum that is reduced to its shape

    @classmethod
    def fit(
        cls,
        view: str,
        values: np.ndarray,
        scales: tuple[float, ...],
        start: Recipe | None = None,
        bands: int = 0,
        classes: np.ndarray | None = None,
    ) -> Recipe:
        """`values` is (samples, 1 + scales, layers). `start` gives the columns and fill, and
        `bands` how many of those are bands."""
        recipe = start or cls()
        if view in ("shapes", "whitened") and bands >= FEWEST_BANDS_OF_A_SHAPE:
            recipe = replace(recipe, shaped=bands)
        spectra = recipe._prepared(values[:, 0].T).T
        if view == "context":
            noise = spectra - recipe._prepared(values[:, 1].T).T
            return replace(recipe, projection=_components(spectra, noise), scales=scales)
        if view == "whitened" and classes is not None:
            return replace(recipe, projection=_whitening(spectra, classes))
        return replace(recipe, projection=_components(spectra)) if view == "components" else recipe

    def with_components(self, values: np.ndarray, bands: int, count: int, keep: bool) -> Recipe:
        """Leading components of the bands, beside the other layers. `keep` keeps the bands too."""
        layers = self._prepared(values[:, 0].T).T
        leading = _components(layers[:, :bands], most=count)
        unchanged = np.eye(layers.shape[1], dtype=np.float32)[0 if keep else bands :]
        padded = np.pad(leading, ((0, 0), (0, layers.shape[1] - bands)))
        return replace(self, projection=np.vstack([padded, unchanged]))

    def compressed(self, values: np.ndarray, groups: np.ndarray, denoised: bool) -> Recipe:
        """Leading components of each group, since smooth texture would crowd out the bands.

        `groups` is that of each layer in use. The bands' components are MNF if `denoised`.
        """
        layers, blocks = self._prepared(values[:, 0].T).T, []
        for group in dict.fromkeys(groups):
            own = groups == group
            if group != "spectra":
                leading = _components(layers[:, own], most=COMPONENTS_OF_OTHER_GROUPS)
            else:
                noise = (layers - self._prepared(values[:, 1].T).T)[:, own] if denoised else None
                leading = _components(layers[:, own], noise)
            blocks.append(np.zeros((len(leading), len(groups)), np.float32))
            blocks[-1][:, own] = leading
        return replace(self, projection=np.vstack(blocks))

    @property
    def halo(self) -> int:
        return halo_of(self.scales)

    def layers_used(self, layers: int) -> np.ndarray:
        return np.arange(layers) if self.columns is None else self.columns

    def prepared_count(self, layers: int) -> int:
        return len(self.layers_used(layers)) + bool(self.shaped)

    def feature_count(self, layers: int) -> int:
        count = self.prepared_count(layers) if self.projection is None else len(self.projection)
        return count * (1 + len(self.scales))

    def held_layers(self, layers: int) -> int:
        """How many layers it makes of a tile, which tiling must leave room for."""
        copies = (
            (self.prepared_count(layers) < layers) + (self.fill is not None) + 3 * bool(self.shaped)
        )
        projected = 0 if self.projection is None else self.feature_count(layers)
        return copies * self.prepared_count(layers) + projected

    def of_samples(self, values: np.ndarray) -> np.ndarray:
        """Projecting and averaging commute, so samples hold the context of whole spectra once
        and each fold fits a projection of its own."""
        parts = [self._projected(values[:, scale].T) for scale in range(1 + len(self.scales))]
        return np.ascontiguousarray(np.vstack(parts))

    def of_tile(self, values: np.ndarray, valid: np.ndarray) -> np.ndarray:
        """From layers with a halo, for the pixels inside it."""
        layers = self._projected(values.reshape(len(values), -1)).reshape(-1, *valid.shape)
        stack = with_context(layers, valid, self.scales)
        return stack.reshape(stack.shape[0] * stack.shape[1], -1)

    def _prepared(self, layers: np.ndarray) -> np.ndarray:
        if self.columns is not None and len(self.columns) < len(layers):
            layers = layers[self.columns]
        if self.fill is not None:
            layers = np.where(np.isnan(layers), self.fill[:, None], layers)
        if self.shaped:
            layers = np.vstack([*_shape(layers[: self.shaped]), layers[self.shaped :]])
        return layers

    def _projected(self, layers: np.ndarray) -> np.ndarray:
        layers = self._prepared(layers)
        return layers if self.projection is None else self.projection @ layers


def _shape(spectra: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Square roots over those of the mean, and the logarithm of that mean.

    Light and shade then move one feature instead of all, and the root evens out the spread of
    dark and bright bands.
    """
    sizes = np.abs(spectra)
    brightness = np.maximum(sizes.mean(axis=0), np.float32(1e-12))
    return np.copysign(np.sqrt(sizes / brightness), spectra), np.log(brightness)


def _whitening(features: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Makes the scatter within classes round, and keeps each feature as near itself as can be."""
    residuals = features.astype(float)
    for position in np.unique(classes):
        residuals[classes == position] -= residuals[classes == position].mean(axis=0)
    # A feature may be constant within every class and still tell them apart.
    spread = np.maximum(residuals.std(axis=0), 1e-3 * features.std(axis=0, dtype=float))
    spread[np.ptp(features, axis=0) == 0] = 1
    residuals /= spread
    strengths, axes = np.linalg.eigh(residuals.T @ residuals / len(residuals))
    ridge = WHITENING_RIDGE * features.shape[1] / len(features)
    return ((axes / np.sqrt(strengths.clip(min=0) + ridge)) @ axes.T / spread).astype(np.float32)


def _components(
    spectra: np.ndarray, noise: np.ndarray | None = None, most: int = COMPONENTS
) -> np.ndarray:
    """Leading components of the standardised bands, each scaled to unit variance.

    They are principal components or, given the noise, those with the least of it (MNF).
    """
    centred = spectra - spectra.mean(axis=0, dtype=np.float64)
    spread = centred.std(axis=0)
    spread[spread == 0] = 1
    centred /= spread
    against = np.eye(len(spread))
    if noise is not None:
        scatter = (noise / spread).T @ (noise / spread)
        against = scatter / max(np.diag(scatter).mean(), 1e-12) + NOISE_RIDGE * against
    strengths, axes = leading_axes(centred.T @ centred / len(spectra), against)
    # Few samples support few components, and float32 cannot resolve the very faintest.
    supported = min(most, len(spectra) // 3, int((strengths > strengths[0] * 1e-8).sum()))
    kept = slice(max(supported, 1))
    deviations = np.sqrt(strengths[kept].clip(min=1e-12))
    return (axes[:, kept] / deviations / spread[:, None]).T.astype(np.float32, order="C")
