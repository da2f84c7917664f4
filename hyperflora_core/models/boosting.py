"""Gradient boosting by XGBoost and CatBoost, each stored in its library's own stable format."""

from __future__ import annotations

import tempfile
from pathlib import Path

import numpy as np

from .learner import Arrays, Learner, Training

BORDERS = 64  # split points per feature; more cost time and gain nothing on spectra


class _Boosting(Learner):
    settings = ("rounds", "learning_rate", "boosting_depth", "boosting_share", "l2_penalty")
    search_space = {
        "learning_rate": (0.05, 0.1, 0.2, 0.4),
        "boosting_depth": (3, 4, 6, 8),
        "boosting_share": (0.05, 0.1, 0.2, 0.4),
        "l2_penalty": (0.3, 1, 3, 10),
    }


class XGBoost(_Boosting):
    name = "xgboost"
    title = "XGBoost"

    @classmethod
    def fit(cls, training: Training) -> Arrays:
        import xgboost

        settings, threads = training.settings, training.threads
        data = xgboost.DMatrix(
            training.features, training.classes, weight=training.weights, nthread=threads
        )
        options = {
            "objective": "multi:softprob",
            "num_class": len(training.class_weights),
            "eta": settings["learning_rate"],
            "max_depth": settings["boosting_depth"],
            "colsample_bynode": settings["boosting_share"],
            "lambda": settings["l2_penalty"],
            "max_bin": BORDERS,
            "seed": training.seed,
            "nthread": threads,
        }
        booster = xgboost.train(options, data, settings["rounds"])
        return {"booster": np.frombuffer(booster.save_raw("ubj"), np.uint8)}

    def load(self) -> None:
        import xgboost

        stored = bytearray(self.array("booster", np.uint8, -1).tobytes())
        self._booster = xgboost.Booster(model_file=stored)
        self._booster.set_param({"nthread": 1})

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        return self._booster.inplace_predict(np.ascontiguousarray(features.T))


class CatBoost(_Boosting):
    name = "catboost"
    title = "CatBoost"

    @classmethod
    def fit(cls, training: Training) -> Arrays:
        import catboost

        settings = training.settings
        booster = catboost.CatBoostClassifier(
            loss_function="MultiClass",
            iterations=settings["rounds"],
            learning_rate=settings["learning_rate"],
            depth=settings["boosting_depth"],
            rsm=settings["boosting_share"],
            l2_leaf_reg=settings["l2_penalty"],
            border_count=BORDERS,
            random_seed=training.seed,
            thread_count=training.threads,
            allow_writing_files=False,
            verbose=False,
        ).fit(training.features, training.classes, sample_weight=training.weights)
        # CatBoost reads a model from memory but writes it only to a file.
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model.cbm")
            booster.save_model(str(path))
            return {"booster": np.fromfile(path, np.uint8)}

    def load(self) -> None:
        import catboost

        stored = self.array("booster", np.uint8, -1).tobytes()
        try:
            self._booster = catboost.CatBoostClassifier().load_model(blob=stored)
        except catboost.CatBoostError as error:
            raise ValueError(str(error)) from error

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        return self._booster.predict_proba(features.T, thread_count=1)
