"""The whole recipe from an image to a map of a plot variable."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..features.sites import Footprint
from ..feedback import Feedback
from ..geostat.evidence import Evidence
from ..geostat.fusion import AmongPlots
from ..spectra.bands import BandSet
from ..spectra.scale import Radiometry
from ..validation.applicability import Applicability, for_values
from ..validation.folds import Folds
from ..validation.knndm import distances_to_training, random_plot_folds
from ..validation.metrics import r_squared
from .ensemble import Ensemble, Plots, held_out_observations
from .members import MEMBERS, MemberSettings


@dataclass(frozen=True)
class Predictors:
    bands: BandSet
    radiometry: Radiometry | None  # None for a stack of maps, which has `names` instead
    names: tuple[str, ...]


@dataclass(frozen=True)
class PlotModel:
    """It keeps the held-out predictions, so that any of its members can be fused anew."""

    field: str
    predictors: Predictors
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


@dataclass(frozen=True)
class PlotStudy:
    """The last two are there if the plots were held out in clusters."""

    ensemble: Ensemble
    evidence: Evidence
    applicability: Applicability
    among_plots: AmongPlots | None = None
    r2_among_plots: float | None = None


def study_plots(
    names: Sequence[str],
    plots: Plots,
    folds: Folds,
    rule: str,
    settings: MemberSettings,
    feedback: Feedback,
) -> PlotStudy:
    def validate(own: Folds, step: Feedback) -> Evidence:
        table = held_out_observations(names, plots, own, settings, step)
        return Evidence(table, plots.values, own, settings.seed)

    sites, clustered = plots.sites, folds.protocol == "clusters"
    study = PlotStudy(
        Ensemble.fit(names, plots, settings),
        validate(folds, feedback.part(0, 0.5 if clustered else 1)),
        for_values(np.ascontiguousarray(sites.features.T), plots.values, folds),
    )
    if not clustered:
        return study
    close = validate(
        random_plot_folds(folds.groups, len(folds), settings.seed), feedback.part(0.5, 1)
    )
    near, far = (
        float(np.median(distances_to_training(sites.positions, x.fold_of)))
        for x in (close.folds, folds)
    )
    return replace(
        study,
        among_plots=AmongPlots(close.fusion(rule), sites.positions, (near, max(near, far))),
        r2_among_plots=r_squared(plots.values, close.test(rule, []).mean),
    )
