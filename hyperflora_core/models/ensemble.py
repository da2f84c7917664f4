"""Several members fitted to the same plots, and their predictions for plots they never saw."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..features.sites import Sites
from ..feedback import Feedback
from ..geostat.fusion import CENTRE
from ..parallel import map_threads
from ..selection import Plan, Problem, select
from ..validation.folds import Folds
from .members import MEMBERS, Member, MemberSettings

EXTRAPOLATION = 0.25  # of the range; an odd pixel would send a linear member anywhere


@dataclass(frozen=True)
class Plots:
    """`around` holds each plot's 3 x 3 cells, row by row, and `present` those that have data."""

    values: np.ndarray
    around: Sites
    present: np.ndarray  # (plots, 9)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def sites(self) -> Sites:
        return self.around.rows(slice(CENTRE, None, 9))

    def rows(self, rows: np.ndarray) -> Plots:
        cells = (9 * rows[:, None] + np.arange(9)).ravel()
        return Plots(self.values[rows], self.around.rows(cells), self.present[rows])


def possible_range(values: np.ndarray) -> tuple[float, float]:
    """The ends of an amount, share or percentage, as far as the plots look like one."""
    if values.min() < 0:
        return -np.inf, np.inf
    return 0, next((end for end in (1, 100) if values.max() <= end), np.inf)


def limits_of(values: np.ndarray) -> tuple[float, float]:
    margin, (floor, ceiling) = EXTRAPOLATION * np.ptp(values), possible_range(values)
    return max(values.min() - margin, floor), min(values.max() + margin, ceiling)


@dataclass(frozen=True)
class Ensemble:
    """Predictions stay within `limits`."""

    members: dict[str, Member | None]  # None if the plots all had one value
    bands: np.ndarray
    limits: tuple[float, float]

    @classmethod
    def fit(cls, names: Sequence[str], plots: Plots, settings: MemberSettings) -> Ensemble:
        sites, values = plots.sites, plots.values
        bands, limits = np.arange(sites.means.shape[1]), limits_of(values)
        if not np.ptp(values):
            return cls(dict.fromkeys(names), bands, limits)
        if settings.keep and settings.keep < len(bands):
            rows = np.arange(len(values))
            problem = Problem(sites.means, values, rows, rows, np.full(len(bands), "spectra"))
            bands = select(problem, Plan("rfe", settings.keep, seed=settings.seed)).kept
        sites = sites.bands(bands)
        members: dict[str, Member | None] = {
            name: MEMBERS[name](MEMBERS[name].fit(sites, values, settings), settings.device)
            for name in names
        }
        return cls(members, bands, limits)

    @property
    def needs_patches(self) -> bool:
        return any(MEMBERS[name].is_network for name in self.members)

    def only(self, names: Sequence[str]) -> Ensemble:
        return replace(self, members={name: self.members[name] for name in names})

    def predict(self, sites: Sites, present: np.ndarray) -> np.ndarray:
        """(members, sites), with NaN where a site is not present."""
        out = np.full((len(self.members), len(sites)), np.nan)
        if present.any():
            wanted = (sites if present.all() else sites.rows(present)).bands(self.bands)
            for row, member in zip(out, self.members.values()):
                row[present] = member.predict(wanted) if member else self.limits[0]
        return out.clip(*self.limits)

    def observe(self, plots: Plots) -> np.ndarray:
        """(plots, members, 9), as a fusion takes them."""
        predictions = self.predict(plots.around, plots.present.ravel())
        return predictions.reshape(len(self.members), len(plots), 9).swapaxes(0, 1)


def held_out_observations(
    names: Sequence[str], plots: Plots, folds: Folds, settings: MemberSettings, feedback: Feedback
) -> np.ndarray:
    """(folds, plots, members, 9). Entry [k, i] comes from members that saw neither fold k nor the
    fold of plot i. So fold k can test a fusion that was fitted to the rest of row k."""
    sets = [(k,) for k in range(len(folds))] + list(itertools.combinations(range(len(folds)), 2))

    def run(left_out: tuple[int, ...]) -> np.ndarray:
        ensemble = Ensemble.fit(names, plots.rows(folds.training(left_out)), settings)
        return ensemble.observe(plots.rows(folds.testing(left_out)))

    table = np.full((len(folds), len(plots), len(names), 9), np.nan)
    # A network takes all cores by itself.
    alone = any(MEMBERS[name].is_network for name in names)
    for done, (left_out, seen) in enumerate(
        zip(sets, (map if alone else map_threads)(run, sets)), 1
    ):
        tested = folds.testing(left_out)
        table[
            sum(left_out) - folds.fold_of[tested] if len(left_out) > 1 else left_out[0], tested
        ] = seen
        feedback.progress(done / len(sets))
    return table
