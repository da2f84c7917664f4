"""Reflectance is stored as 0 to 1, as percent or times 10,000, mostly without saying which."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..errors import UserError

USUAL_SCALES = (1.0, 0.01, 0.0001)
BRIGHTEST_REFLECTANCE = 2.0  # glints and sunlit slopes pass 1
DARKEST_SCENE = 0.03


def estimate_scale(pixels: np.ndarray) -> float | None:
    """The usual factor that turns (pixels, bands) into plausible reflectance, if there is one."""
    if not pixels.size:
        return None
    level = np.percentile(pixels, 95)
    plausible = [s for s in USUAL_SCALES if DARKEST_SCENE <= level * s <= BRIGHTEST_REFLECTANCE]
    return plausible[0] if plausible else None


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
    def of(cls, pixels: np.ndarray, scale: float) -> Radiometry:
        dark, typical, bright = np.percentile(_brightness(pixels) * scale, (1, 50, 99))
        return cls(scale, float(dark), float(typical), float(bright))

    def scale_for(self, pixels: np.ndarray, declared: float | None, image: str) -> float:
        """The factor that brings another image's stored values to the same units."""
        if not pixels.size:
            return declared or self.scale
        level = float(np.median(_brightness(pixels)))
        others = sorted(USUAL_SCALES, key=lambda s: abs(np.log(level * s / self.typical)))
        for scale in [declared] if declared else [self.scale, *others]:
            if self.dark / 4 <= level * scale <= self.bright * 3:
                return scale
        raise UserError(
            f"The values of {image} (typically {level * (declared or self.scale):.3g}) do not "
            f"match the training images ({self.dark:.3g} to {self.bright:.3g}) at any usual "
            "reflectance scale. One may be radiance or raw counts: calibrate both to reflectance, "
            "or state the right scale in the file."
        )
