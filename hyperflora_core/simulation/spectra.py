"""Plausible visible and near-infrared reflectance. Shaped by eye, not by radiative transfer."""

from __future__ import annotations

import numpy as np


def _bell(wavelengths: np.ndarray, centre: float, width: float) -> np.ndarray:
    return np.exp(-0.5 * ((wavelengths - centre) / width) ** 2)


def _step(wavelengths: np.ndarray, centre: float, width: float) -> np.ndarray:
    return 1 / (1 + np.exp((centre - wavelengths) / width))


def plant_spectra(wavelengths: np.ndarray, traits: np.ndarray) -> np.ndarray:
    """(bands, plants) from rows of chlorophyll, carotenoids, browning, water, wax and scatter."""
    nm = wavelengths[:, None]
    chlorophyll, carotenoids, browning, water, wax, scatter = traits.T
    green_absorption = (
        1.3 * _step(-nm, -505, 14)
        + 0.45 * _step(-nm, -708, 11)
        + 0.75 * _bell(nm, 672, 17)
        + 0.32 * _bell(nm, 620, 30)
    )
    absorption = (
        2.0 * chlorophyll * green_absorption
        + carotenoids * _bell(nm, 485, 28)
        + browning * np.exp((400 - nm) / 230)
        + 0.16 * water * _bell(nm, 975, 28)
    )
    return wax + scatter * np.exp(-absorption)


def soil_spectra(wavelengths: np.ndarray) -> np.ndarray:
    """(bands, 2): pale sand, and darker gravel that is rich in iron."""
    rise = (wavelengths - 400) / 600
    sand = 0.11 + 0.12 * _step(wavelengths, 555, 45) + 0.11 * rise
    gravel = 0.07 + 0.10 * _step(wavelengths, 580, 30) + 0.09 * rise
    return np.column_stack([sand, gravel - 0.015 * _bell(wavelengths, 880, 60)])


def skylight(wavelengths: np.ndarray) -> np.ndarray:
    """The share of light that still reaches a shadow, which is bluish."""
    return 0.25 + 0.25 * (400 / wavelengths) ** 3


def sensor_noise(wavelengths: np.ndarray) -> np.ndarray:
    """A silicon detector is noisiest at both ends of its range."""
    return 0.004 + 0.010 * _bell(wavelengths, 400, 25) + 0.014 * _bell(wavelengths, 1000, 50)
