"""Members that see a plot's whole patch. torch is imported only when one is used."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from ...features.sites import Sites
from ..learner import Arrays, standardisation
from .member import Member, MemberSettings

WEIGHTS = "weights."


class _Network(Member):
    is_network = True

    @classmethod
    def fit(cls, sites: Sites, values: np.ndarray, settings: MemberSettings) -> Arrays:
        from ...nets.regression import PlotLesson, fit_regressor

        pixels = sites.patches.transpose(0, 2, 3, 1).reshape(-1, sites.patches.shape[1])
        mean, spread = (x[:, None, None] for x in standardisation(pixels))
        scale = np.array([values.mean(), values.std()])
        lesson = PlotLesson(
            (sites.patches - mean) / spread,
            ((values - scale[0]) / scale[1]).astype(np.float32),
            sites.soil,
            -mean / spread,
            settings.augmentations,
        )
        weights = fit_regressor(
            cls.name, lesson, settings.published, settings.seed, settings.device
        )
        named = {WEIGHTS + name: array for name, array in weights.items()}
        return {
            **named,
            "mean": mean,
            "spread": spread,
            "scale": scale,
            "side": np.array(sites.patches.shape[2]),
        }

    @cached_property
    def _network(self) -> Any:
        from ...nets.regression import restore_regressor

        arrays = self.arrays
        weights = {k.removeprefix(WEIGHTS): x for k, x in arrays.items() if k.startswith(WEIGHTS)}
        return restore_regressor(
            self.name, len(arrays["mean"]), int(arrays["side"]), weights, self.device
        )

    def predict(self, sites: Sites) -> np.ndarray:
        from ...nets.regression import regress

        patches = (sites.patches - self.arrays["mean"]) / self.arrays["spread"]
        centre, unit = self.arrays["scale"]
        return centre + unit * regress(self._network, patches)


class Cnn3d(_Network):
    name = "cnn-3d"
    title = "3D-CNN"


class GraphAttention(_Network):
    name = "gat"
    title = "Graph attention network"
