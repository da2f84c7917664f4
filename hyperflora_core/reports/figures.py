"""Figures as SVG data addresses. Their text is drawn by the browser, which has every script."""

from __future__ import annotations

import base64
import io
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure

from ..legend import Legend
from ..nets.history import Check
from ..spectra.bands import BandSet
from ..validation.metrics import Curves

STYLE: Any = {
    "svg.fonttype": "none",
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#777777",
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#ececec",
}
CURVE_POINTS = 300
GREEN, ORANGE = "#2e7d52", "#d55e00"


def address(figure: Figure) -> str:
    stream = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(stream, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(stream.getvalue()).decode()


def _spectral_figure(bands: BandSet, height: float) -> tuple[Figure, Any, np.ndarray]:
    figure = Figure((9, height))
    axes = figure.add_axes((0.08, 0.5 / height, 0.9, 1 - 0.6 / height))
    x = bands.positions + 1.0 if bands.wavelengths is None else bands.wavelengths
    axes.set_xlabel("Band" if bands.wavelengths is None else "Wavelength (nm)")
    margin = 0.02 * np.ptp(x) or 1
    axes.set_xlim(x.min() - margin, x.max() + margin)
    return figure, axes, x


def line_breaks(x: np.ndarray) -> np.ndarray:
    """Where a line must break: at missing bands and where detectors overlap."""
    steps = np.diff(x)
    if len(x) < 20:
        return np.empty(0, int)
    return np.flatnonzero((steps <= 0) | (steps > 3 * np.median(steps))) + 1


@mpl.rc_context(STYLE)
def class_spectra(bands: BandSet, legend: Legend, quartiles: Sequence[np.ndarray]) -> str:
    figure, axes, x = _spectral_figure(bands, 3.8)
    gaps = line_breaks(x)
    x = np.insert(x, gaps, np.nan)
    for item, values in zip(legend.classes, quartiles):
        low, median, high = np.insert(values, gaps, np.nan, axis=1)
        axes.fill_between(x, low, high, color=item.colour, alpha=0.15, linewidth=0)
        axes.plot(x, median, color=item.colour, linewidth=1.6)
    axes.set_ylabel("Reflectance")
    return address(figure)


@mpl.rc_context(STYLE)
def importance(bands: BandSet, regions: Sequence[np.ndarray], losses: np.ndarray) -> str:
    figure, axes, x = _spectral_figure(bands, 2.6)
    spacing = np.median(np.abs(np.diff(x))) if len(x) > 1 else 1
    for region, loss in zip(regions, losses):
        ordered = np.sort(x[region])
        for run in np.split(ordered, np.flatnonzero(np.diff(ordered) > 3 * spacing) + 1):
            centre, width = (run.min() + run.max()) / 2, np.ptp(run) + spacing
            axes.bar(centre, 100 * loss, width, color=GREEN, edgecolor="white")
    axes.set_ylabel("Accuracy lost (points)")
    return address(figure)


@mpl.rc_context(STYLE)
def class_curves(legend: Legend, curves: Sequence[Curves | None]) -> str:
    figure = Figure((9, 4))
    roc, precision = (figure.add_axes((left, 0.13, 0.4, 0.78)) for left in (0.08, 0.58))
    roc.plot((0, 1), (0, 1), color="#aaaaaa", linewidth=1, linestyle="--")
    for item, curve in zip(legend.classes, curves):
        if curve:
            walked = curve.recall + curve.false_positive_rate
            some = np.unique(np.searchsorted(walked, np.linspace(0, 2, CURVE_POINTS) - 1e-12))
            roc.plot(curve.false_positive_rate[some], curve.recall[some], color=item.colour)
            precision.plot(curve.recall[some], curve.precision[some], color=item.colour)
    limits = {"xlim": (-0.02, 1.02), "ylim": (-0.02, 1.02)}
    roc.set(title="ROC", xlabel="False positive rate", ylabel="Recall", **limits)
    precision.set(title="Precision and recall", xlabel="Recall", ylabel="Precision", **limits)
    return address(figure)


@mpl.rc_context(STYLE)
def selected_bands(
    bands: BandSet, quartiles: np.ndarray, scores: np.ndarray, kept: np.ndarray
) -> str:
    figure, lower, x = _spectral_figure(bands, 4.6)
    lower.set_position((0.08, 0.11, 0.9, 0.33))
    upper = figure.add_axes((0.08, 0.5, 0.9, 0.48), sharex=lower)
    gaps = line_breaks(x)
    broken, (low, median, high) = np.insert(x, gaps, np.nan), np.insert(quartiles, gaps, np.nan, 1)
    upper.fill_between(broken, low, high, color=GREEN, alpha=0.15, linewidth=0)
    upper.plot(broken, median, color=GREEN)
    upper.plot(x[kept], quartiles[1, kept], "o", color=ORANGE, markersize=5)
    upper.set_ylabel("Reflectance")
    upper.tick_params(labelbottom=False)
    lower.vlines(x, 0, scores, color="#b5c0b9")
    lower.vlines(x[kept], 0, scores[kept], color=ORANGE, linewidth=2)
    lower.set_ylabel("Score")
    return address(figure)


@mpl.rc_context(STYLE)
def kept_curve(
    counts: np.ndarray, curves: Mapping[str, np.ndarray], kept: int, classes: bool
) -> str:
    figure = Figure((9, 3.2))
    axes = figure.add_axes((0.08, 0.16, 0.9, 0.8), xscale="log")
    for (title, scores), colour in zip(curves.items(), (GREEN, "#0072b2")):
        axes.plot(counts, 100 * scores if classes else scores, "o-", color=colour, label=title)
    axes.axvline(kept, color=ORANGE, linestyle="--", label="Kept")
    axes.set_xticks(counts, map(str, counts))
    axes.minorticks_off()
    axes.set(xlabel="Number of features", ylabel="Accuracy (%)" if classes else "R²")
    axes.legend(frameon=False)
    return address(figure)


@mpl.rc_context(STYLE)
def learning_curves(checks: Sequence[Check]) -> str:
    figure = Figure((9, 3.2))
    loss, accuracy = (figure.add_axes((left, 0.16, 0.4, 0.8)) for left in (0.08, 0.58))
    steps, training, inner, right = np.array(checks, float).T
    loss.plot(steps, training, ".-", color=GREEN, label="Training, augmented")
    loss.plot(steps, inner, ".-", color=ORANGE, label="Inner split")
    accuracy.plot(steps, 100 * right, ".-", color=ORANGE)
    for axes in (loss, accuracy):
        axes.axvspan(steps[~np.isnan(inner)].max(initial=0), steps[-1], color="#eef5f0", zorder=0)
        axes.set(xlabel="Step", xlim=(0, steps[-1]))
    loss.set(ylabel="Loss", ylim=(0, None))
    loss.legend(frameon=False)
    accuracy.set(ylabel="Accuracy on the inner split (%)", ylim=(0, 102))
    return address(figure)
