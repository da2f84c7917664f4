"""Figures on predictions of a measured value."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure

from ..geostat.variogram import Variogram
from .figures import GREEN, ORANGE, STYLE, address

DOTS: Any = {"s": 16, "color": GREEN, "alpha": 0.7, "linewidths": 0}
IDEAL: Any = {"color": "#888888", "linewidth": 1, "linestyle": "--"}


def _pair() -> tuple[Figure, Any, Any]:
    figure = Figure((9, 4))
    left, right = (figure.add_axes((start, 0.13, 0.4, 0.78)) for start in (0.08, 0.58))
    return figure, left, right


@mpl.rc_context(STYLE)
def agreement(
    truth: np.ndarray, predicted: np.ndarray, levels: Sequence[float], coverage: np.ndarray
) -> str:
    figure, scatter, calibration = _pair()
    scatter.scatter(predicted, truth, **DOTS)
    scatter.axline((truth.mean(),) * 2, slope=1, **IDEAL)
    scatter.set(title="Observed against predicted", xlabel="Held-out prediction", ylabel="Observed")
    calibration.plot((0, 100), (0, 100), **IDEAL)
    calibration.plot(100 * np.array(levels), 100 * coverage, "o-", color=GREEN)
    calibration.set(
        title="Calibration of the intervals", xlabel="Stated level (%)", ylabel="Plots covered (%)"
    )
    return address(figure)


@mpl.rc_context(STYLE)
def residual_shape(residuals: np.ndarray) -> str:
    from scipy.special import ndtri

    figure, histogram, quantiles = _pair()
    histogram.hist(
        residuals, min(int(len(residuals) ** 0.5) + 3, 40), color=GREEN, edgecolor="white"
    )
    histogram.set(title="Residuals", xlabel="Observed less predicted", ylabel="Plots")
    normal = ndtri((np.arange(len(residuals)) + 0.5) / len(residuals))
    quantiles.scatter(normal, np.sort(residuals), **DOTS)
    quantiles.axline((0, residuals.mean()), slope=residuals.std(), **IDEAL)
    quantiles.set(title="Normal Q-Q", xlabel="Normal quantile", ylabel="Residual")
    return address(figure)


@mpl.rc_context(STYLE)
def error_sizes(truth: np.ndarray, predicted: np.ndarray, reach: np.ndarray) -> str:
    figure, relative, intervals = _pair()
    nonzero, order = truth != 0, np.argsort(predicted)
    errors = 100 * (predicted - truth)[nonzero] / np.abs(truth[nonzero])
    relative.scatter(truth[nonzero], errors.clip(-200, 200), **DOTS)
    relative.axhline(0, **IDEAL)
    relative.set(title="Relative error", xlabel="Observed", ylabel="Error (%), cut at 200")
    ranks, missed = np.arange(len(truth)) + 1, (np.abs(truth - predicted) > reach)[order]
    intervals.fill_between(
        ranks,
        (predicted - reach)[order].clip(min=0 if truth.min() >= 0 else None),
        (predicted + reach)[order],
        color=GREEN,
        alpha=0.15,
        linewidth=0,
    )
    intervals.plot(ranks, predicted[order], color=GREEN)
    intervals.scatter(ranks, truth[order], **{**DOTS, "color": np.where(missed, ORANGE, "#444444")})
    intervals.set(title="95% intervals", xlabel="Plots in order of prediction", ylabel="Observed")
    return address(figure)


@mpl.rc_context(STYLE)
def residual_map(
    points: np.ndarray, residuals: np.ndarray, background: np.ndarray | None = None
) -> str:
    """Points are columns and rows of the background."""
    figure = Figure((9, 5))
    axes: Any = figure.add_axes((0.12, 0.02, 0.76, 0.96), aspect="equal")
    if background is not None:
        picture = axes.imshow(background, cmap="viridis", extent=(0, *background.shape[::-1], 0))
        figure.colorbar(
            picture, figure.add_axes((0.07, 0.2, 0.015, 0.6)), label="Map", ticklocation="left"
        )
    else:
        axes.invert_yaxis()
    limit = np.abs(residuals).max() or 1
    dots = axes.scatter(
        *points.T,
        30,
        residuals,
        cmap="RdBu_r",
        vmin=-limit,
        vmax=limit,
        edgecolors="#222222",
        linewidths=0.5,
    )
    figure.colorbar(dots, figure.add_axes((0.9, 0.2, 0.015, 0.6)), label="Observed less predicted")
    axes.set_axis_off()
    return address(figure)


@mpl.rc_context(STYLE)
def variogram(model: Variogram, binned: np.ndarray) -> str:
    figure = Figure((9, 3.6))
    axes = figure.add_axes((0.09, 0.14, 0.89, 0.83))
    distances, semivariances, pairs = binned
    axes.scatter(distances, semivariances, **{**DOTS, "s": 10 + 150 * pairs / pairs.max(initial=1)})
    lags = np.linspace(0, 1.05 * distances.max(initial=1e-9), 200)
    axes.plot(lags, model(lags), color=ORANGE)
    axes.set(xlabel="Distance (m)", ylabel="Semivariance", xlim=0, ylim=0)
    return address(figure)
