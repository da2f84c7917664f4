"""Wavelet denoising of spectra, and the choice of basis and level by PSNR."""

from __future__ import annotations

import warnings
from collections.abc import Sequence

import numpy as np
import pywt

from .axis import Axis
from .noise import band_noise

SHORTEST_RUN = 16

# Deep levels on short runs feel the edges, which the comparison by PSNR takes into account.
warnings.filterwarnings("ignore", "Level value of", module="pywt")


def long_runs(axis: Axis) -> list[slice]:
    return [run for run in axis.runs() if run.stop - run.start >= SHORTEST_RUN]


def denoise(values: np.ndarray, axis: Axis, basis: str, level: int) -> np.ndarray:
    """Bands first. A run with a missing value stays as it is in that spectrum."""
    spectra = values.reshape(len(values), -1).T.copy()
    for run in long_runs(axis):
        whole = np.flatnonzero(~np.isnan(spectra[:, run]).any(axis=1))
        if len(whole):
            spectra[whole, run] = _shrink(spectra[whole, run], basis, level)
    return spectra.T.reshape(values.shape)


def _shrink(spectra: np.ndarray, basis: str, level: int) -> np.ndarray:
    """Soft thresholds by BayesShrink, with each spectrum's noise taken from its finest details."""
    coarse, *details = pywt.wavedec(spectra, basis, "symmetric", level)
    noise = (np.median(np.abs(details[-1]), axis=1, keepdims=True) / 0.6745) ** 2
    for detail in details:
        signal = np.sqrt(np.maximum(np.mean(detail**2, axis=1, keepdims=True) - noise, 1e-30))
        threshold = noise / signal
        detail -= np.clip(detail, -threshold, threshold)
    return pywt.waverec([coarse, *details], basis, "symmetric")[:, : spectra.shape[1]]


def psnr_by_setting(
    pixels: np.ndarray, axis: Axis, bases: Sequence[str], levels: Sequence[int], seed: int
) -> tuple[dict[tuple[str, int], float], float]:
    """PSNR in dB of each basis and level, and of no denoising, from complete (pixels, good bands).

    Against the noisy original, doing nothing would always win. So the truth is the pixels' leading
    principal components, to which noise of the measured strength is added again.
    """
    noise = np.maximum(band_noise(pixels), 1e-6 * np.abs(pixels).max())
    mean = pixels.mean(axis=0)
    left, strengths, right = np.linalg.svd((pixels - mean) / noise, full_matrices=False)
    real = strengths > 1.2 * (np.sqrt(len(pixels)) + np.sqrt(len(noise)))
    clean = mean + (left[:, real] * strengths[real]) @ right[real] * noise
    noisy = np.zeros((len(axis), len(clean)))
    noisy[~axis.bad] = (clean + np.random.default_rng(seed).normal(0, noise, clean.shape)).T

    def psnr(estimate: np.ndarray) -> float:
        return float(
            10 * np.log10(clean.max() ** 2 / np.mean((estimate[~axis.bad].T - clean) ** 2))
        )

    scores = {(b, n): psnr(denoise(noisy, axis, b, n)) for b in bases for n in levels}
    return scores, psnr(noisy)
