"""Members that interpolate between the plots."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from ...features.sites import Sites
from ...geostat.kriging import Kriging
from ...geostat.variogram import Variogram
from ..learner import Arrays
from .member import Member, MemberSettings
from .spectral import Pls


class OrdinaryKriging(Member):
    name = "kriging"
    title = "Kriging"
    tied_to_site = True

    @classmethod
    def fit(cls, sites: Sites, values: np.ndarray, settings: MemberSettings) -> Arrays:
        kriging = Kriging.fit(sites.positions, values, settings.variogram, settings.neighbours)
        model = kriging.variogram
        return {
            "positions": kriging.positions,
            "values": kriging.values,
            "model": np.array(model.model),
            "terms": np.array([model.nugget, model.partial_sill, model.range, kriging.neighbours]),
        }

    @cached_property
    def kriging(self) -> Kriging:
        arrays, (*terms, neighbours) = self.arrays, self.arrays["terms"].tolist()
        variogram = Variogram(str(arrays["model"]), *terms)
        return Kriging(arrays["positions"], arrays["values"], variogram, int(neighbours))

    def predict(self, sites: Sites) -> np.ndarray:
        return self.kriging.predict(sites.positions)[0]


class ResidualKriging(OrdinaryKriging):
    """A trend from the image by partial least squares, and kriging of what that leaves."""

    name = "residual-kriging"
    title = "Kriging of residuals"

    @classmethod
    def fit(cls, sites: Sites, values: np.ndarray, settings: MemberSettings) -> Arrays:
        trend = Pls.fit(sites, values, settings)
        return {**trend, **super().fit(sites, values - Pls(trend).predict(sites), settings)}

    def predict(self, sites: Sites) -> np.ndarray:
        return Pls(self.arrays).predict(sites) + super().predict(sites)
