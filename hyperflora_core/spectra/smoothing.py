"""Savitzky-Golay smoothing and derivatives, run by run, as scipy's "interp" mode does them."""

from __future__ import annotations

import math

import numba
import numpy as np

from .axis import Axis

CHUNK = 512  # pixels, so that a window of bands stays in the fastest cache


class SavitzkyGolay:
    """Bad bands, and runs shorter than the window, stay as they are and have no derivative."""

    def __init__(self, axis: Axis, window: int, order: int, derivative: int) -> None:
        half = window // 2
        offsets = (np.arange(window) - half) / max(half, 1)
        fit = np.linalg.pinv(np.polynomial.polynomial.polyvander(offsets, order))
        slopes = np.polynomial.polynomial.polyder(fit, derivative, 1 / max(half, 1))
        # A row of weights for each place in the window; those off centre serve a run's ends.
        self._weights = np.polynomial.polynomial.polyval(offsets, slopes).T.astype("f4", order="C")
        runs = [run for run in axis.runs() if run.stop - run.start >= window]
        self._runs = np.array([(run.start, run.stop) for run in runs], np.int64).reshape(-1, 2)
        self.untouched = np.ones(len(axis), bool)
        self._per_unit = np.ones(len(axis), np.float32)
        for run in runs:
            self.untouched[run] = False
            if derivative:
                self._per_unit[run] = np.gradient(axis.positions[run]) ** -derivative
        self._otherwise = math.nan if derivative else 1.0

    def __call__(self, values: np.ndarray) -> np.ndarray:
        spectra = np.ascontiguousarray(values.reshape(len(values), -1))
        out = np.empty_like(spectra)
        out[self.untouched] = spectra[self.untouched] * self._otherwise
        _filter(spectra, self._runs, self._weights, self._per_unit, self._otherwise, out)
        return out.reshape(values.shape)


@numba.njit(nogil=True, cache=True, fastmath={"contract"})
def _filter_run(
    spectra: np.ndarray,
    run: tuple[int, int],
    pixels: tuple[int, int],
    weights: np.ndarray,
    per_unit: np.ndarray,
    out: np.ndarray,
) -> None:
    window, count = len(weights), pixels[1] - pixels[0]
    for band in range(run[0], run[1]):
        first = min(max(band - window // 2, run[0]), run[1] - window)
        target, taps = out[band, pixels[0] :], weights[band - first]
        source, weight, unit = spectra[first, pixels[0] :], taps[0] * per_unit[band], per_unit[band]
        for pixel in range(count):
            target[pixel] = weight * source[pixel]
        # Two taps a pass, which halves the stores; a window is odd.
        for tap in range(1, window, 2):
            one, two = spectra[first + tap, pixels[0] :], spectra[first + tap + 1, pixels[0] :]
            weight_one, weight_two = taps[tap] * unit, taps[tap + 1] * unit
            for pixel in range(count):
                target[pixel] += weight_one * one[pixel] + weight_two * two[pixel]


@numba.njit(
    "void(float32[:, ::1], int64[:, ::1], float32[:, ::1], float32[::1], float32, float32[:, ::1])",
    nogil=True,
    cache=True,
)
def _filter(
    spectra: np.ndarray,
    runs: np.ndarray,
    weights: np.ndarray,
    per_unit: np.ndarray,
    otherwise: float,
    out: np.ndarray,
) -> None:
    holes = np.empty(CHUNK, np.int32)
    for left in range(0, spectra.shape[1], CHUNK):
        count = min(CHUNK, spectra.shape[1] - left)
        for start, stop in runs:
            _filter_run(spectra, (start, stop), (left, left + count), weights, per_unit, out)
            holes[:] = 0
            for band in range(start, stop):
                source = spectra[band, left:]
                for pixel in range(count):
                    holes[pixel] += source[pixel] != source[pixel]
            # A missing value is a gap in that one spectrum, which is done again piece by piece.
            for pixel in range(left, left + count):
                if not 0 < holes[pixel - left] < stop - start:
                    continue
                begin = start
                for end in range(start, stop + 1):
                    if end < stop and not np.isnan(spectra[end, pixel]):
                        continue
                    if end - begin >= len(weights):
                        _filter_run(
                            spectra, (begin, end), (pixel, pixel + 1), weights, per_unit, out
                        )
                    else:
                        for band in range(begin, end):
                            out[band, pixel] = spectra[band, pixel] * otherwise
                    begin = end + 1
