"""How well values from a map agree with those from the field."""

from __future__ import annotations

import numpy as np

from .metrics import r_squared, rmse


def agreement(surveyed: np.ndarray, mapped: np.ndarray) -> dict[str, float]:
    """Over the plots where both are known."""
    known = np.isfinite(surveyed + mapped)
    surveyed, mapped = surveyed[known], mapped[known]
    if not known.any():
        return dict.fromkeys(("surveyed", "mapped", "bias", "rmse", "r2", "r"), np.nan)
    varied = np.ptp(surveyed) > 0 and np.ptp(mapped) > 0
    return {
        "surveyed": float(surveyed.mean()),
        "mapped": float(mapped.mean()),
        "bias": float((mapped - surveyed).mean()),
        "rmse": rmse(surveyed, mapped),
        "r2": r_squared(surveyed, mapped),
        "r": float(np.corrcoef(surveyed, mapped)[0, 1]) if varied else np.nan,
    }
