"""Learners, and the choice among them."""

from __future__ import annotations

from .boosting import CatBoost, XGBoost
from .forest import ExtraTrees, RandomForest
from .knn import NearestNeighbours
from .lda import ShrinkageLda
from .learner import Learner
from .svm import Svm

# Saved QGIS workflows hold a method's position, so a new learner goes at the end.
LEARNERS: dict[str, type[Learner]] = {
    learner.name: learner
    for learner in (
        RandomForest,
        ExtraTrees,
        Svm,
        NearestNeighbours,
        ShrinkageLda,
        XGBoost,
        CatBoost,
    )
}
