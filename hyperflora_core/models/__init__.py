"""Learners, and the choice among them."""

from __future__ import annotations

from ..nets.catalogue import NETWORKS
from .boosting import CatBoost, XGBoost
from .forest import ExtraTrees, RandomForest
from .knn import NearestNeighbours
from .lda import ShrinkageLda
from .learner import Learner
from .svm import Svm

# Saved QGIS workflows hold a method's position, so a new learner goes at the end, and into TITLES.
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
# Every method for images, in their saved order.
TITLES = {
    name: (LEARNERS.get(name) or NETWORKS[name]).title
    for name in "random-forest extra-trees svm knn lda xgboost catboost encoder-cnn unet unet-64 "
    "g2c-conv2d g2c-conv3d cnn-3d-2d resnet-18 vit vit-caf".split()
}
