"""What a learner sees: the bands, or their leading components with or without context."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .context import halo_of, with_context

COMPONENTS = 30
NOISE_RIDGE = 0.01  # keeps the noise invertible with fewer samples than bands
VIEWS = {
    "bands": "bands",
    "components": "principal components",
    "context": "MNF components with spatial context",
}


@dataclass(frozen=True)
class Recipe:
    """Features are (features, pixels), the order in which rasters are read."""

    projection: np.ndarray | None = None  # (components, bands)
    scales: tuple[float, ...] = ()

    @classmethod
    def fit(cls, view: str, values: np.ndarray, scales: tuple[float, ...]) -> Recipe:
        """`values` is (samples, 1 + scales, bands)."""
        spectra = values[:, 0]
        if view == "context":
            return cls(_components(spectra, noise=spectra - values[:, 1]), scales)
        return cls(_components(spectra) if view == "components" else None)

    @property
    def halo(self) -> int:
        return halo_of(self.scales)

    def feature_count(self, bands: int) -> int:
        return (bands if self.projection is None else len(self.projection)) * (1 + len(self.scales))

    def of_samples(self, values: np.ndarray) -> np.ndarray:
        """Projecting and averaging commute, so samples hold the context of whole spectra once
        and each fold fits a projection of its own."""
        used = values[:, : 1 + len(self.scales)]
        if self.projection is not None:
            used = used.reshape(-1, used.shape[2]) @ self.projection.T
        return np.ascontiguousarray(used.reshape(len(values), -1).T)

    def of_tile(self, values: np.ndarray, valid: np.ndarray) -> np.ndarray:
        """From reflectance with a halo, for the pixels inside it."""
        if self.projection is not None:
            values = np.tensordot(self.projection, values, 1)
        stack = with_context(values, valid, self.scales)
        return stack.reshape(stack.shape[0] * stack.shape[1], -1)


def _components(spectra: np.ndarray, noise: np.ndarray | None = None) -> np.ndarray:
    """Leading components of the standardised bands, each scaled to unit variance.

    They are principal components or, given the noise, those with the least of it (MNF).
    """
    from scipy.linalg import eigh

    centred = spectra - spectra.mean(axis=0, dtype=np.float64)
    spread = centred.std(axis=0)
    spread[spread == 0] = 1
    centred /= spread
    against = np.eye(len(spread))
    if noise is not None:
        scatter = (noise / spread).T @ (noise / spread)
        against = scatter / max(np.diag(scatter).mean(), 1e-12) + NOISE_RIDGE * against
    strengths, axes = eigh(centred.T @ centred / len(spectra), against)
    # Few samples support few components, and float32 cannot resolve the very faintest.
    supported = min(COMPONENTS, len(spectra) // 3, int((strengths > strengths[-1] * 1e-8).sum()))
    kept = np.argsort(-strengths)[: max(supported, 1)]
    deviations = np.sqrt(strengths[kept].clip(min=1e-12))
    return (axes[:, kept] / deviations / spread[:, None]).T.astype(np.float32, order="C")
