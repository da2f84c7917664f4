"""A selector of its own for each feature group, after the study of alpine meadow patches."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from .cars import Cars
from .filters import FTest, ReliefF
from .forests import Rfe
from .selector import Plan, Problem, Ranking, Selector

# The study's selector and the number that it kept. Other groups are treated as texture.
STUDY: dict[str, tuple[type[Selector], int]] = {
    "spectra": (Cars, 20),
    "indices": (ReliefF, 10),
    "colour": (Rfe, 11),
    "texture": (FTest, 10),
}


class ByGroup(Selector):
    name = "by-group"
    title = "By group: CARS for bands, ReliefF for indices, RFE for colour, else F-test"
    score = "Place in its group, from 1 (best) to 0"

    @classmethod
    def rank(cls, problem: Problem, plan: Plan) -> Ranking:
        places, scores = np.zeros(problem.width), np.zeros(problem.width)
        for family in np.unique(problem.families):
            columns = np.flatnonzero(problem.families == family)
            selector, keep = STUDY.get(family, STUDY["texture"])
            ranking = selector.rank(problem.columns(columns), replace(plan, keep=plan.keep or keep))
            # Below 1 for those that are kept, so that the groups take turns.
            places[columns[ranking.order]] = np.arange(len(columns)) / ranking.count
            scores[columns[ranking.order]] = 1 - np.arange(len(columns)) / len(columns)
        return Ranking(np.argsort(places, kind="stable"), scores, int((places < 1).sum()))
