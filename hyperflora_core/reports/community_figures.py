"""Charts of species and plots."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure

from .figures import GREEN, ORANGE, STYLE, address

NAMED_STYLE = {**STYLE, "text.parse_math": False}  # users' names are no formulas
MOST_SPECIES = 25
BLUE = "#0072b2"


def short(names: Sequence[str], length: int = 30) -> list[str]:
    return [x if len(x) <= length else x[: length - 1] + "…" for x in names]


def _species_rows(names: Sequence[str], panels: int, extra: float = 0) -> tuple[Figure, Any]:
    figure = Figure((9, 0.8 + extra + 0.3 * len(names)), layout="constrained")
    axes = figure.subplots(1, panels, sharey=True, squeeze=False)[0]
    axes[0].set_yticks(range(len(names)), short(names))
    axes[0].invert_yaxis()
    for one in axes:
        one.yaxis.grid(False)
    return figure, axes


def _key_above(figure: Figure) -> None:
    figure.legend(loc="outside upper center", ncols=3, frameon=False)


@mpl.rc_context(NAMED_STYLE)
def species_bars(
    names: Sequence[str], colours: Sequence[str], panels: Mapping[str, np.ndarray]
) -> str:
    figure, axes = _species_rows(names, len(panels))
    for one, (title, values) in zip(axes, panels.items()):
        one.barh(range(len(names)), values, 0.7, color=colours)
        one.set_xlabel(title)
        one.locator_params("x", nbins=4)
    return address(figure)


@mpl.rc_context(NAMED_STYLE)
def stacked_parts(names: Sequence[str], parts: Mapping[str, np.ndarray], title: str) -> str:
    figure, (axes,) = _species_rows(names, 1, 0.3)
    left = np.zeros(len(names))
    for (label, values), colour in zip(parts.items(), (BLUE, GREEN, "#e69f00")):
        axes.barh(range(len(names)), values, 0.7, left, color=colour, label=label)
        left += values
    axes.set_xlabel(title)
    _key_above(figure)
    return address(figure)


@mpl.rc_context(NAMED_STYLE)
def before_and_after(names: Sequence[str], before: np.ndarray, after: np.ndarray) -> str:
    figure, (axes,) = _species_rows(names, 1, 0.3)
    rows = np.arange(len(names))
    axes.barh(rows - 0.19, before, 0.36, color="#b5c0b9", label="Earlier")
    axes.barh(rows + 0.19, after, 0.36, color=GREEN, label="Later")
    axes.set_xlabel("Cover (%)")
    _key_above(figure)
    return address(figure)


@mpl.rc_context(NAMED_STYLE)
def plot_by_plot(
    plots: Sequence[str],
    cover: np.ndarray,
    colours: Sequence[str],
    indices: Mapping[str, np.ndarray],
) -> str:
    figure = Figure((9, 5.2), layout="constrained")
    upper, lower = figure.subplots(2, sharex=True, height_ratios=(3, 2))
    places = np.arange(len(plots))
    # One outline for each species, since a bar for each plot and species draws slowly.
    edges = np.column_stack([places - 0.4, places + 0.4]).ravel()
    for top, colour in reversed(list(zip(cover.cumsum(axis=0), colours))):
        heights = np.column_stack([top, np.zeros(len(top))]).ravel()[:-1]
        upper.stairs(heights, edges, fill=True, color=colour, linewidth=0)
    for (label, values), colour, marker in zip(indices.items(), (GREEN, ORANGE, BLUE), "os^"):
        lower.plot(places, values, marker, color=colour, label=label, markersize=5)
    upper.set_ylabel("Cover (%)")
    upper.xaxis.grid(False)
    lower.set_xticks(places, short(plots, 14), rotation=90, fontsize=8)
    lower.set(xlabel="Plot", ylabel="Index", ylim=(-0.05, None), xlim=(-1, len(plots)))
    lower.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False)
    return address(figure)


@mpl.rc_context(NAMED_STYLE)
def profile_and_turnover(
    orders: np.ndarray, profiles: np.ndarray, plots: Sequence[str], matrix: np.ndarray
) -> str:
    figure = Figure((9, 4), layout="constrained")
    hill, pairs = figure.subplots(1, 2)
    hill.plot(orders, profiles[:, 1], color=GREEN, label="All plots together (gamma)")
    hill.plot(orders, profiles[:, 0], color=ORANGE, label="The mean plot (alpha)")
    hill.set(xlabel="Order of the Hill number", ylabel="Effective species", ylim=(0, None))
    hill.legend(frameon=False, loc="lower left")
    pairs.grid(False)
    image = pairs.imshow(matrix, "viridis", vmin=0, vmax=1, interpolation="nearest")
    named = range(0, len(plots), math.ceil(len(plots) / 20))
    labels = short([plots[index] for index in named], 10)
    pairs.set_xticks(named, labels, rotation=90, fontsize=8)
    pairs.set_yticks(named, labels, fontsize=8)
    figure.colorbar(image, label="Bray-Curtis dissimilarity", shrink=0.8)
    return address(figure)


@mpl.rc_context(NAMED_STYLE)
def against_survey(panels: Sequence[tuple[str, str, np.ndarray, np.ndarray]]) -> str:
    """From (title, colour, surveyed, mapped)."""
    rows = math.ceil(len(panels) / 3)
    figure = Figure((9, 3 * rows))
    margins = {"left": 0.07, "right": 0.99, "bottom": 0.16 / rows, "top": 1 - 0.1 / rows}
    layout = figure.add_gridspec(rows, 3, wspace=0.3, hspace=0.4, **margins)
    for place, (title, colour, surveyed, mapped) in enumerate(panels):
        top = 1.06 * np.nanmax(np.r_[surveyed, mapped, 0]) or 1
        limits = (-0.03 * top, top)
        axes = figure.add_subplot(layout[place], xlim=limits, ylim=limits, aspect="equal")
        axes.set(xlabel="Surveyed", ylabel="Mapped")
        axes.set_title(short([title])[0], fontsize=10)
        axes.locator_params(nbins=5)
        axes.plot(limits, limits, "--", color="#999999", linewidth=1)
        axes.plot(surveyed, mapped, "o", color=colour, alpha=0.8, markersize=5, mec="#333", mew=0.4)
    return address(figure)
