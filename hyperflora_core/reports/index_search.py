"""The report on a search for indices."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure

from ..features.index_search import Search
from ..legend import Legend
from ..models.dataset import Dataset
from ..spectra.bands import BandSet
from .figures import GREEN, STYLE, address, line_breaks
from .page import render

SHOWN_SAMPLES = 1000


def search_report(
    dataset: Dataset,
    search: Search,
    formulas: Mapping[str, np.ndarray],
    score: float,
    warnings: Sequence[str],
) -> str:
    folds, classes = dataset.folds, bool(search.class_count)
    tested = dataset.samples.classes[folds.fold_of >= 0]
    values = search.best(1)[0].of(search.spectra)
    axis_titles = formulas["formula"][0], dataset.inputs["Field"][0]
    return render(
        "index_search.html",
        dataset=dataset,
        classes=classes,
        score=score if len(tested) else None,
        chance=np.bincount(tested).max() / len(tested) if classes and len(tested) else None,
        heat_map=_heat_map(dataset.layers.bands, search.heat_map),
        samples=_samples(values, search.truth, dataset.legend, *axis_titles),
        rows=[dict(zip(formulas, cells)) for cells in zip(*formulas.values())],
        inputs=dataset.inputs,
        warnings=warnings,
    )


@mpl.rc_context(STYLE)
def _heat_map(bands: BandSet, scores: np.ndarray) -> str:
    x = bands.positions + 1.0 if bands.wavelengths is None else bands.wavelengths
    x, order = np.unique(x, return_index=True)
    scores = scores[np.ix_(order, order)]
    # Empty bands on both sides of a gap keep its neighbours from being stretched over it.
    gaps, step = line_breaks(x), np.median(np.diff(x)) if len(x) > 1 else 1
    x = np.insert(x, np.repeat(gaps, 2), np.ravel([x[gaps - 1] + step, x[gaps] - step], "F"))
    for axis in (0, 1):
        scores = np.insert(scores, np.repeat(gaps, 2), np.nan, axis)
    figure = Figure((9, 6), layout="constrained")
    axes = figure.add_subplot(aspect="equal")
    axes.grid(False)
    mesh = axes.pcolormesh(x, x, scores, cmap="viridis", vmin=0, rasterized=True)
    column, row = np.unravel_index(np.nan_to_num(scores).argmax(), scores.shape)
    axes.plot(x[column], x[row], "o", markersize=14, mfc="none", mec="#d50000", mew=2)
    title = "Band" if bands.wavelengths is None else "Wavelength (nm)"
    axes.set(xlabel=title, ylabel=title)
    figure.colorbar(mesh, label="Share of the index's variance that is explained")
    return address(figure)


@mpl.rc_context({**STYLE, "text.parse_math": False})
def _samples(
    values: np.ndarray, truth: np.ndarray, legend: Legend, formula: str, field: str
) -> str:
    figure = Figure((9, 1 + 0.35 * len(legend) if len(legend) else 4), layout="constrained")
    axes, rng = figure.add_subplot(xlabel=formula), np.random.default_rng(0)
    shown = rng.permutation(len(values))[:SHOWN_SAMPLES]
    values, truth, colours = values[shown], truth[shown], [GREEN]
    if len(legend):
        colours = [legend.classes[position].colour for position in truth]
        truth = truth + rng.uniform(-0.25, 0.25, len(truth))
        axes.set_yticks(range(len(legend)), [name[:40] for name in legend.names])
        axes.invert_yaxis()
    else:
        axes.set_ylabel(field)
    axes.scatter(values, truth, 14, colours, alpha=0.8, linewidths=0)
    return address(figure)
