"""The report on kriging."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import ndtri

from ..geostat.evidence import LEVELS
from ..geostat.kriging import Kriging
from ..geostat.variogram import binned_semivariances
from ..validation.folds import Folds
from ..validation.metrics import r_squared, rmse
from . import regression_figures as figures
from .page import render


def kriging_report(
    kriging: Kriging,
    positions: np.ndarray,
    truth: np.ndarray,
    held_out: np.ndarray,
    folds: Folds,
    fitted: bool,
    r2_among_plots: float | None,
    inputs: Mapping[str, Sequence[str]],
    warnings: Sequence[str],
) -> str:
    """`held_out` is each plot's estimate and variance."""
    estimates, variances = held_out
    reaches = np.outer(ndtri((1 + np.array(LEVELS)) / 2), np.sqrt(variances))
    coverage = (np.abs(truth - estimates) <= reaches).mean(axis=1)
    charts = {
        "variogram": figures.variogram(
            kriging.variogram, binned_semivariances(kriging.positions, kriging.values)
        ),
        "agreement": figures.agreement(truth, estimates, LEVELS, coverage),
        "map": figures.residual_map(positions, truth - estimates),
    }
    return render(
        "kriging.html",
        kriging=kriging,
        fitted=fitted,
        r2_among_plots=r2_among_plots,
        r2=r_squared(truth, estimates),
        rmse=rmse(truth, estimates),
        coverage=coverage[LEVELS.index(0.95)],
        folds=folds,
        charts=charts,
        inputs=inputs,
        warnings=warnings,
    )
