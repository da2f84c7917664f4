"""The range of a feature's values, which a few glints or divisions by almost zero cannot spoil."""

from __future__ import annotations

import numpy as np

FENCE = 3  # times the spread of the middle 98%


def fence(values: np.ndarray) -> tuple[float, float]:
    """What lies beyond is an outlier. Without any spread, nothing is."""
    known = values[np.isfinite(values)].astype(float)
    low, high = np.percentile(known, (1, 99)) if len(known) else (0, 0)
    if low == high:
        return -1e30, 1e30
    return float(low - FENCE * (high - low)), float(high + FENCE * (high - low))


def grey_range(values: np.ndarray, extremes: np.ndarray | None = None) -> tuple[float, float]:
    """Least to greatest, as far as they are no outliers. `values` may be a mere sample."""
    known = values if extremes is None else extremes
    known = known[np.isfinite(known)]
    if not len(known):
        return 0.0, 1.0
    low, high = np.clip([float(known.min()), float(known.max())], *fence(values)).tolist()
    return (low, high) if high > low else (low, low + max(abs(low), 1.0))


def tame(values: np.ndarray, low: float, high: float) -> None:
    """Compress what lies beyond a fence. The order stays, since a rare class may lie out there."""
    beyond = (values < low) | (values > high)
    far, spread = values[beyond].astype(float), (high - low) / (1 + 2 * FENCE) or 1
    edge = far.clip(low, high)
    values[beyond] = edge + np.sign(far - edge) * spread * np.log1p(np.abs(far - edge) / spread)
