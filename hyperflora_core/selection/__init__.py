"""Selectors, which rank features by how well they tell classes or a measured value."""

from __future__ import annotations

from .by_group import ByGroup
from .cars import Cars
from .filters import FTest, ReliefF
from .forests import ForestVote, Rfe, Rfecv
from .forward import Forward
from .selector import Plan, Problem, Ranking, Selector

# Saved QGIS workflows hold a selector's position, so a new one goes at the end.
SELECTORS: dict[str, type[Selector]] = {
    selector.name: selector
    for selector in (Forward, ForestVote, Rfe, Rfecv, Cars, ReliefF, FTest, ByGroup)
}


def select(problem: Problem, plan: Plan) -> Ranking:
    return SELECTORS[plan.selector].rank(problem.thinned(), plan)
