"""From one sensor's bands to another's."""

from __future__ import annotations

import numpy as np

from .axis import GAP, Axis

FWHM_IN_SIGMAS = 2.35482


class Resampler:
    """Gaussian responses, or straight lines where the new bands are too narrow for that.

    `missing` marks the new bands that lie outside the source or in one of its gaps.
    """

    def __init__(self, source: Axis, target: Axis) -> None:
        self._used = np.flatnonzero(~source.bad)
        self._used = self._used[np.argsort(source.positions[self._used], kind="stable")]
        nm, spacing = source.positions[self._used], source.spacing[self._used]
        own_width = source.widths[self._used]
        stretch = np.minimum(np.gradient(nm), spacing) if len(nm) > 1 else spacing
        self._weights = np.zeros((len(target), len(nm)))
        for weights, centre, width in zip(self._weights, target.positions, target.widths):
            nearest, above = np.abs(nm - centre).argmin(), np.searchsorted(nm, centre)
            step = spacing[nearest]
            between = 0 < above < len(nm) and nm[above] - nm[above - 1] <= GAP * step
            # The source's own bands have done part of the blurring already.
            added = np.sqrt(max(width**2 - own_width[nearest] ** 2, 0))
            if added >= 1.5 * step:
                distance = (nm - centre) / (added / FWHM_IN_SIGMAS)
                response = np.exp(-0.5 * distance**2) * (np.abs(distance) < 3.5) * stretch
                covered = response.sum() / (added / FWHM_IN_SIGMAS * np.sqrt(2 * np.pi))
                weights[:] = response / response.sum() if covered >= 0.7 else 0
            elif between and abs(nm[nearest] - centre) > 1e-6:
                share = (centre - nm[above - 1]) / (nm[above] - nm[above - 1])
                weights[above - 1 : above + 1] = 1 - share, share
            elif abs(nm[nearest] - centre) <= min(step, width) / 2:
                weights[nearest] = 1
        self.missing = self._weights.sum(axis=1) == 0

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """Bands first. A new value is NaN if one that it rests on is."""
        used = values[self._used]
        holes = np.isnan(used)
        some_missing = holes.any()
        if some_missing:
            used[holes] = 0
        out = np.tensordot(self._weights.astype(used.dtype), used, 1)
        if some_missing:
            out[np.tensordot(self._weights.astype("f4"), holes.astype("f4"), 1) > 0] = np.nan
        out[self.missing] = np.nan
        return out
