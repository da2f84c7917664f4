"""The whole recipe from an image to a map of a plot variable."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ..features.sites import Footprint
from ..geostat.evidence import Evidence
from ..spectra.bands import BandSet
from ..spectra.scale import Radiometry
from ..validation.applicability import Applicability
from .ensemble import Ensemble
from .members import MEMBERS


@dataclass(frozen=True)
class PlotModel:
    """It keeps the held-out predictions, so that any of its members can be fused anew."""

    field: str
    bands: BandSet
    radiometry: Radiometry
    pixel_size: float | None
    footprint: Footprint
    ensemble: Ensemble
    rule: str
    evidence: Evidence
    applicability: Applicability

    @property
    def titles(self) -> list[str]:
        return [MEMBERS[name].title for name in self.ensemble.members]

    def only(self, names: list[str]) -> PlotModel:
        positions = [list(self.ensemble.members).index(name) for name in names]
        return replace(
            self, ensemble=self.ensemble.only(names), evidence=self.evidence.only(positions)
        )
