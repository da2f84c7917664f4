"""Random forest and extra trees: grown by scikit-learn unless tiny, walked by a compiled loop."""

from __future__ import annotations

import math
from typing import Any, ClassVar

import numpy as np

from .learner import Arrays, Learner, Training

SMALL_TABLE = 256  # samples, whose ranks fit in a byte


class RandomForest(Learner):
    name = "random-forest"
    title = "Random forest"
    settings = ("trees", "tree_depth", "leaf_size", "split_share")
    search_space = {
        "tree_depth": (None, 12, 20),
        "leaf_size": (1, 2, 4, 8),
        "split_share": (None, 0.03, 0.1, 0.2, 0.4),
    }
    estimator: ClassVar[str] = "RandomForestClassifier"

    @classmethod
    def fit(cls, training: Training) -> Arrays:
        settings = training.settings
        in_full = settings["tree_depth"] is None and settings["leaf_size"] == 1
        if cls is RandomForest and in_full and len(training.classes) <= SMALL_TABLE:
            return _grow_small(training)

        from sklearn import ensemble

        balanced = np.ptp(training.class_weights) > 0
        forest = getattr(ensemble, cls.estimator)(
            n_estimators=settings["trees"],
            max_depth=settings["tree_depth"],
            min_samples_leaf=settings["leaf_size"],
            max_features=settings["split_share"] or "sqrt",
            random_state=training.seed,
            n_jobs=training.threads,
        ).fit(training.features, training.classes, training.weights if balanced else None)
        return flatten([estimator.tree_ for estimator in forest.estimators_])

    def load(self) -> None:
        roots = self.array("roots", np.uint32, -1)
        feature = self.array("feature", np.uint32, -1)
        threshold = self.array("threshold", np.float32, len(feature))
        left = self.array("left", np.uint32, len(feature))
        outcome = self.array("outcome", np.uint32, len(feature))
        shares = self.array("shares", np.float64, -1, self.class_count)
        # The compiled loop checks no bounds and must reach a leaf, whatever a file holds.
        nodes = np.arange(len(left))
        leads_on = np.where(left == nodes, threshold == np.inf, (left > nodes) & (left < nodes[-1]))
        in_range = feature.max() < self.feature_count and outcome.max() < len(shares)
        if not (leads_on.all() and in_range and roots.max() < len(left)):
            raise ValueError("the trees are not connected properly")
        self._forest = (roots, feature, threshold, left, outcome, shares)

    def _votes(self, features: np.ndarray, stop_early: bool) -> np.ndarray:
        from .forest_kernel import vote

        votes = np.zeros((features.shape[1], self.class_count))
        vote(features, *self._forest, stop_early, votes)
        return votes

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        return self._votes(features, False) / len(self._forest[0])

    def labels(self, features: np.ndarray) -> np.ndarray:
        return self._votes(features, True).argmax(axis=1)


class ExtraTrees(RandomForest):
    name = "extra-trees"
    title = "Extra trees"
    estimator = "ExtraTreesClassifier"


def _grow_small(training: Training) -> Arrays:
    """The same kind of forest, many times as fast on so few samples. See `flatten`."""
    from ..selection.forest_kernel import grow

    (count, width), class_count = training.features.shape, len(training.class_weights)
    levels, values = np.empty((width, count), np.uint8), np.zeros((width, count + 1), np.float32)
    for index, column in enumerate(training.features.T):
        distinct, levels[index] = np.unique(column, return_inverse=True)
        values[index, : len(distinct)] = distinct
    trees, share = training.settings["trees"], training.settings["split_share"]
    chances = training.weights / training.weights.sum(dtype=float)
    draws = np.random.default_rng(training.seed).multinomial(count, chances, trees).astype(float)
    splits = np.empty((2 * count * trees, 3), np.int64)
    leaves = np.empty((len(splits), class_count))
    node_count = grow(
        levels, training.classes.astype(np.int64), np.ones(count), draws,
        max(int(share * width), 1) if share else math.isqrt(width), training.seed,
        np.zeros(width), np.zeros((0, class_count)), splits, leaves,
    )  # fmt: skip
    (feature, cut, left), leaves = splits[:node_count].T, leaves[:node_count]
    below, above = values[feature, cut], values[feature, cut + 1]
    threshold = np.minimum(below / 2 + above / 2, np.nextafter(above, -np.inf))
    inner = left > np.arange(node_count)
    mixed = ~inner & (leaves.max(axis=1) < 1)
    outcome = np.where(mixed, class_count + mixed.cumsum() - 1, leaves.argmax(axis=1))
    return {
        "roots": np.arange(trees, dtype=np.uint32),
        "feature": feature.astype(np.uint32),
        "threshold": np.where(inner, threshold, np.float32(np.inf)),
        "left": left.astype(np.uint32),
        "outcome": outcome.astype(np.uint32),
        "shares": np.vstack([np.eye(class_count), leaves[mixed]]),
    }


def flatten(trees: list[Any]) -> Arrays:
    """All nodes in one list. A right child follows the left one, and a leaf is its own child.

    `outcome` is a leaf's row in `shares`, whose first rows are the pure classes.
    """
    class_count = trees[0].value.shape[2]
    parts: dict[str, list[np.ndarray]] = {"feature": [], "threshold": [], "left": [], "outcome": []}
    shares, roots, start, rows = [np.eye(class_count)], [], 0, class_count
    for tree in trees:
        inner = tree.children_left >= 0
        children = np.column_stack([tree.children_left, tree.children_right])[inner]
        order = np.r_[0, children.ravel()]
        new_index = np.argsort(order) + start
        value = tree.value[:, 0] / tree.value[:, 0].sum(axis=1, keepdims=True)
        mixed = ~inner & (value.max(axis=1) < 1)
        # Rounded down, so that float32 pixels take the same side as against float64.
        threshold = tree.threshold.astype(np.float32)
        threshold = np.where(
            threshold > tree.threshold, np.nextafter(threshold, -np.inf), threshold
        )
        nodes = {
            "feature": np.where(inner, tree.feature, 0),
            "threshold": np.where(inner, threshold, np.inf),
            "left": np.where(inner, new_index[tree.children_left], new_index),
            "outcome": np.where(mixed, rows + mixed.cumsum() - 1, value.argmax(axis=1)),
        }
        for name, column in nodes.items():
            parts[name].append(column[order].astype(np.float32 if name == "threshold" else "u4"))
        shares.append(value[mixed])
        roots.append(start)
        start, rows = start + len(order), rows + mixed.sum()
    arrays = {name: np.concatenate(columns) for name, columns in parts.items()}
    return {**arrays, "roots": np.array(roots, np.uint32), "shares": np.concatenate(shares)}
