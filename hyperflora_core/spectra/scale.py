"""Reflectance is stored as 0 to 1, as percent or times 10,000, mostly without saying which."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import UserError

BRIGHTEST_REFLECTANCE = 2.0  # glints and sunlit slopes pass 1
DARKEST_SCENE = 0.03
DARKEST_IMAGE = 1 / 40  # of a typical image of the same site; a lake is about a tenth


def _usual_scales(pixels: np.ndarray) -> tuple[float, ...]:
    """Whole numbers are too coarse to be fractions or percent."""
    return (1.0, 0.01, 0.0001) if np.any(pixels % 1) else (0.0001,)


def estimate_scale(pixels: np.ndarray) -> float | None:
    """The usual factor that brings these values to the range of reflectance, if there is one."""
    if not pixels.size:
        return None
    level = np.percentile(pixels, 95)
    fitting = (
        s for s in _usual_scales(pixels) if DARKEST_SCENE <= level * s <= BRIGHTEST_REFLECTANCE
    )
    return next(fitting, None)


def looks_uncalibrated(pixels: np.ndarray, wavelengths: np.ndarray) -> bool:
    """Radiance shows the oxygen line at 761 nm, and raw counts fade where silicon does."""
    spectrum = np.percentile(pixels, 90, axis=0)

    def level(low: float, high: float, pick: Callable[[np.ndarray], float] = np.mean) -> float:
        values = spectrum[(wavelengths >= low) & (wavelengths <= high)]
        return float(pick(values)) if len(values) else np.nan

    oxygen = level(757, 767, np.min) < 0.8 * min(level(740, 755), level(772, 790))
    return oxygen or level(990, 1030) < 0.4 * level(780, 850)


def _brightness(pixels: np.ndarray) -> np.ndarray:
    return np.abs(pixels).mean(axis=1)


@dataclass(frozen=True)
class Radiometry:
    """How bright the training images are once multiplied by `scale`."""

    scale: float
    dark: float
    typical: float
    bright: float

    @classmethod
    def of(cls, images: Sequence[tuple[np.ndarray, float | None]]) -> Radiometry:
        """From each image's (pixels, bands) and its declared scale."""
        levels = [np.median(_brightness(pixels)) for pixels, _ in images]
        pixels, declared = images[np.argsort(levels)[len(levels) // 2]]
        scale = declared or estimate_scale(pixels) or 1.0
        level = float(np.median(_brightness(pixels))) * scale
        roughly = cls(scale, 0, level, 5 * level)
        brightness = [_brightness(p) * (roughly._fitting(p, own) or scale) for p, own in images]
        dark, typical, bright = np.percentile(np.concatenate(brightness), (1, 50, 99))
        return cls(scale, float(dark), float(typical), float(bright))

    def _fitting(self, pixels: np.ndarray, declared: float | None) -> float | None:
        level = np.median(_brightness(pixels))
        options = [declared] if declared else [self.scale, *_usual_scales(pixels)]
        lowest = self.dark / 4
        if declared:
            lowest = min(lowest, self.typical * DARKEST_IMAGE)
        elif len(set(options)) > 1:
            # A lake among the training pixels must not make every scale seem possible.
            lowest = max(lowest, self.typical * DARKEST_IMAGE)
        return next((s for s in options if lowest <= level * s <= self.bright * 3), None)

    def scale_for(self, pixels: np.ndarray, declared: float | None, image: str) -> float:
        """The factor that brings another image's stored values to the same units."""
        scale = self._fitting(pixels, declared) if pixels.size else declared or self.scale
        if scale is None:
            level = np.median(_brightness(pixels)) * (declared or self.scale)
            raise UserError(
                f"The values of {image} (typically {level:.3g}) do not match the training images "
                f"({self.dark:.3g} to {self.bright:.3g}) at any usual reflectance scale. One may "
                "be radiance or raw counts: calibrate both, or state the right scale in the file."
            )
        return scale
