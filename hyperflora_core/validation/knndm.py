"""Folds whose plots lie as far from the training plots as the map's cells do (kNNDM)."""

from __future__ import annotations

import numpy as np

from .folds import Folds, grouped_folds

LAYOUTS = 100
LARGEST_FOLD = 0.5  # share of the plots


def knndm_folds(
    positions: np.ndarray, places: np.ndarray, cells: np.ndarray, count: int, seed: int
) -> Folds:
    """After Linnenbrink and others. `cells` are positions from all over the map.

    Plots with one number in `places` stay together. The protocol is "random" or "clusters".
    """
    from scipy.cluster.hierarchy import fcluster, ward
    from scipy.spatial import KDTree
    from scipy.stats import ks_2samp, wasserstein_distance

    random = random_plot_folds(places, count, seed)
    _, first, place_of = np.unique(places, return_index=True, return_inverse=True)
    points = positions[first]
    tree = KDTree(points)
    wanted = tree.query(cells)[0]
    if (
        len(points) <= count
        or ks_2samp(tree.query(points, 2)[0][:, 1], wanted, "greater").pvalue >= 0.05
    ):
        return random

    def mismatch(fold_of: np.ndarray) -> float:
        return wasserstein_distance(distances_to_training(points, fold_of), wanted)

    centred = points - points.mean(axis=0)
    along, merges = centred @ np.linalg.svd(centred, full_matrices=False)[2][0], ward(points)
    sizes = np.unique(np.geomspace(count, len(points), LAYOUTS).round().astype(int))
    layouts = [_dealt(fcluster(merges, size, "maxclust") - 1, along, count) for size in sizes]
    fair = [
        x for x in layouts if x.max() == count - 1 and np.bincount(x).max() <= LARGEST_FOLD * len(x)
    ]
    if not fair:
        return random
    fold_of = min(fair, key=mismatch)[place_of]
    return Folds("clusters", fold_of, fold_of == np.arange(count)[:, None], places)


def distances_to_training(positions: np.ndarray, fold_of: np.ndarray) -> np.ndarray:
    """From each held-out plot to the nearest one outside its fold."""
    from scipy.spatial import KDTree

    held = (fold_of == fold for fold in np.unique(fold_of))
    return np.concatenate([KDTree(positions[~own]).query(positions[own])[0] for own in held])


def random_plot_folds(places: np.ndarray, count: int, seed: int) -> Folds:
    folds = grouped_folds(np.zeros(len(places)), places, count, seed)
    return Folds("random", folds.fold_of, folds.shielded, places)


def _dealt(clusters: np.ndarray, along: np.ndarray, count: int) -> np.ndarray:
    """A large cluster is a fold. The rest go round the other folds, in order along the site."""
    sizes = np.bincount(clusters)
    order = np.argsort(np.bincount(clusters, along) / sizes)
    large = order[sizes[order] >= len(clusters) / count][: count - 1]
    small = order[~np.isin(order, large)]
    fold_of = np.empty(len(sizes), int)
    fold_of[large] = np.arange(len(large))
    fold_of[small] = len(large) + np.arange(len(small)) % (count - len(large))
    return fold_of[clusters]
