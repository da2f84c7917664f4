"""How noisy each band is, judged by how badly its neighbours predict it."""

from __future__ import annotations

import numpy as np

NEIGHBOURS = 3  # on each side
CLEAN_SNR = 30


def band_noise(pixels: np.ndarray) -> np.ndarray:
    """Standard deviation of each band's regression residual, from (pixels, bands)."""
    covariance = np.atleast_2d(np.cov(pixels.T))
    noise = np.empty(len(covariance))
    for band in range(len(noise)):
        near = range(max(band - NEIGHBOURS, 0), min(band + NEIGHBOURS + 1, len(noise)))
        others = [other for other in near if other != band]
        shared = covariance[others, band]
        explained = (
            shared @ np.linalg.lstsq(covariance[np.ix_(others, others)], shared, rcond=None)[0]
        )
        noise[band] = covariance[band, band] - explained
    return np.sqrt(noise.clip(min=0))


def noisy_bands(pixels: np.ndarray, limit: float) -> np.ndarray:
    """Constant bands, and those whose noise is over `limit` of their spread and stands out.

    In a uniform scene every band is mostly noise, and then none is worse than the rest.
    """
    noise, spread = band_noise(pixels), pixels.std(axis=0, ddof=1)
    share = np.where(spread > 0, noise / np.where(spread > 0, spread, 1), np.inf)
    stands_out = (share > 2 * np.median(share)) | (noise > 4 * np.median(noise))
    # Where classes cross, as on the red edge, a clean band has little spread.
    matters = (noise > np.abs(pixels).mean(axis=0) / CLEAN_SNR) | (share > 3 * limit)
    noisy = (spread == 0) | ((share > limit) & stands_out & matters)
    # Inside an absorption band neighbours can be noisy in step, and so predict each other.
    near = np.convolve(noisy, np.ones(NEIGHBOURS), "full") > 0
    near = np.r_[False, near, False]
    return noisy | (near[: len(noisy)] & near[NEIGHBOURS + 1 :])
