"""What tells soil and shadow from sunlit vegetation."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

VEGETATION, SOIL, SHADOW = range(3)
GROUND_CLASSES = ((1, "Sunlit vegetation", "#2e8b57"), (2, "Soil", None), (3, "Shadow", None))


@dataclass(frozen=True)
class GroundRule:
    bands: np.ndarray  # red and near infrared
    scale: float  # from the image's values to reflectance
    background: float  # SAVI's constant; 0 gives NDVI
    soil: float
    shadow: float

    def __call__(self, pair: np.ndarray) -> np.ndarray:
        """Each pixel's kind from its values in `bands`, or -1 where one is NaN."""
        red, infrared = pair * self.scale
        with np.errstate(divide="ignore", invalid="ignore"):
            greenness = (
                (1 + self.background) * (infrared - red) / (infrared + red + self.background)
            )
        shadow = (infrared < self.shadow) & (self.shadow > 0)
        soil = (greenness < self.soil) & (self.soil > -1)
        return np.select([np.isnan(red + infrared), shadow, soil], [-1, SHADOW, SOIL], VEGETATION)
