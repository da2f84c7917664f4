"""The report on a fused map."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from ..geostat.evidence import LEVELS, Evidence
from ..geostat.fusion import RULES
from ..validation.metrics import r_squared, rmse
from . import regression_figures as figures
from .page import render


def held_out_columns(evidence: Evidence, rule: str, names: Sequence[str]) -> dict[str, np.ndarray]:
    fused = evidence.test(rule, []).mean
    members = {
        f"predicted_{name.replace('-', '_')}": own
        for name, own in zip(names, evidence.predictions.T)
    }
    return {
        "fold": evidence.folds.fold_of + 1,
        "predicted": fused,
        "residual": evidence.truth - fused,
        **members,
    }


def _areas(means_and_medians: np.ndarray) -> list[tuple[float, ...]]:
    """Each interval's ends, and its share of the cells by mean and by median."""
    low, high = means_and_medians.min(), means_and_medians.max()
    edges = np.array(MaxNLocator(10).tick_values(low, high) if high > low else (low, low + 1))
    counts = [
        np.histogram(x.clip(edges[0], edges[-1]), edges)[0] / len(x) for x in means_and_medians
    ]
    return list(zip(edges, edges[1:], *counts))


def fusion_report(
    evidence: Evidence,
    rule: str,
    titles: Sequence[str],
    layers: np.ndarray,
    points: np.ndarray,
    square_metres: float | None,
    inputs: Mapping[str, Sequence[str]],
    warnings: Sequence[str],
    own_members: bool = True,
    r2_among_plots: float | None = None,
) -> str:
    """`layers` are the mean, the median and the weights; `points` the plots' places on them."""
    truth, tested = evidence.truth, evidence.test(rule)

    def scored(title: str, predicted: np.ndarray) -> dict[str, Any]:
        return {"title": title, "r2": r_squared(truth, predicted), "rmse": rmse(truth, predicted)}

    cells = layers[:, np.isfinite(layers[0])]
    members = [
        {
            **scored(title, own),
            "weights": np.percentile(weights, (0, 100)),
            "mean": weights.mean(),
            "leads": leads,
        }
        for title, own, weights, leads in zip(
            titles,
            evidence.predictions.T,
            cells[2:],
            np.bincount(cells[2:].argmax(axis=0), minlength=len(titles)) / cells.shape[1],
        )
    ]
    fusions = [
        scored(RULES[rule], tested.mean),
        scored("The same, as a weighted median", tested.median),
    ]
    fusions += [
        scored(title, evidence.test(name, []).mean) for name, title in RULES.items() if name != rule
    ]
    combinations = [
        scored(" + ".join(titles[i] for i in some), evidence.only(some).test(rule, []).mean)
        for some in evidence.combinations()
    ]
    coverage = (np.abs(truth - tested.mean) <= tested.reaches).mean(axis=1)
    residuals, usual = truth - tested.mean, LEVELS.index(0.95)
    charts = {
        "agreement": figures.agreement(truth, tested.mean, LEVELS, coverage),
        "map": figures.residual_map(points, residuals, layers[0]),
        "shape": figures.residual_shape(residuals),
        "sizes": figures.error_sizes(truth, tested.mean, tested.reaches[usual]),
    }
    return render(
        "fusion.html",
        r2=fusions[0]["r2"],
        rmse=fusions[0]["rmse"],
        coverage=coverage[usual],
        intervals=[
            (x, coverage[LEVELS.index(x)], 2 * tested.reaches[LEVELS.index(x)].mean())
            for x in (0.68, 0.95, 0.99)
        ],
        folds=evidence.folds,
        seed=evidence.seed,
        own_members=own_members,
        r2_among_plots=r2_among_plots,
        members=members,
        fusions=fusions,
        combinations=sorted(combinations, key=lambda row: row["rmse"]),
        areas=_areas(cells[:2]),
        hectares=square_metres and square_metres / 10_000,
        charts=charts,
        inputs=inputs,
        warnings=warnings,
    )
