"""Principal components and the minimum noise fraction (MNF), from sums that tiles add up to."""

from __future__ import annotations

import numpy as np


def leading_axes(
    covariance: np.ndarray, against: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Variances and their axes (columns), largest first; relative to the noise if given `against`.

    Each axis points along its largest loading, so that a result does not flip between machines.
    """
    from scipy.linalg import eigh

    strengths, axes = eigh(covariance, against)
    axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(len(axes))])
    return strengths[::-1], axes[:, ::-1]
