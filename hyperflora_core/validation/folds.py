"""Folds that hold out space: whole polygons or blocks, with a buffer around them."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .samples import Samples

TARGET_BLOCKS = 50


@dataclass(frozen=True)
class Folds:
    """`protocol` is "polygons", "blocks", "groups", "random" or, with nothing held out, "none"."""

    protocol: str
    fold_of: np.ndarray  # -1 for samples that always train
    shielded: np.ndarray  # (folds, samples): in the fold, or within its buffer
    groups: np.ndarray
    buffer: float = 0.0
    block_size: int = 0

    def __len__(self) -> int:
        return len(self.shielded)

    def training(self, held_out: Sequence[int]) -> np.ndarray:
        return np.flatnonzero(~self.shielded[list(held_out)].any(axis=0))

    def testing(self, held_out: Sequence[int]) -> np.ndarray:
        return np.flatnonzero(np.isin(self.fold_of, held_out))

    def subset(self, keep: np.ndarray) -> Folds:
        return replace(
            self,
            fold_of=self.fold_of[keep],
            shielded=self.shielded[:, keep],
            groups=self.groups[keep],
        )


def spatial_folds(
    samples: Samples, protocol: str, count: int, buffer: float, block_size: int | None, seed: int
) -> Folds:
    """Whole polygons unless most classes have only one; then, and for points, blocks."""
    classes = samples.classes
    if protocol == "polygons" or (protocol == "auto" and samples.drawn):
        testable = _in_several_groups(classes, samples.patches)
        if len(testable) >= max(2, len(np.unique(classes)) / 2):
            return _buffered("polygons", samples, samples.patches, count, buffer, seed)
    size = block_size or _block_size(samples.positions, buffer)
    folds = _buffered("blocks", samples, _blocks(samples.positions, size), count, buffer, seed)
    return replace(folds, block_size=size)


def folds_for_choosing(samples: Samples, folds: Folds, seed: int) -> Folds:
    """A learner is chosen for the map at hand, so its test should resemble that map.

    Where labels are strewn closely over one scene, most of its map lies near a label, as a small
    held-out block does. The reported accuracy still comes from `folds`.
    """
    gap = samples.typical_gap
    if gap is None:
        return folds
    buffer = min(folds.buffer, gap // 2)
    # Half of a block's pixels lie within 0.15 of its side from its edge.
    size = int(max((gap - buffer) / 0.15, 4))
    closer = size < folds.block_size if folds.block_size else gap < samples.typical_width / 2
    blocks = spatial_folds(samples, "blocks", len(folds), buffer, size, seed) if closer else folds
    return blocks if len(blocks) >= 3 else folds


class Split(NamedTuple):
    train: np.ndarray
    tests: dict[int, np.ndarray]  # by the outer fold, which neither side holds; -1 for none


def nested_splits(outer: Folds, inner: Folds) -> Iterator[Split]:
    """Splits to choose a learner for each outer fold, and for the final model."""
    for fold in range(len(inner)):
        yield Split(inner.training([fold]), {-1: inner.testing([fold])})
    if inner is outer:
        # A model trained without folds i and j is an inner model for both, which halves the work.
        for i, j in itertools.combinations(range(len(outer)), 2):
            yield Split(outer.training([i, j]), {i: outer.testing([j]), j: outer.testing([i])})
        return
    for fold, step in itertools.product(range(len(outer)), range(2)):
        allowed, held = outer.training([fold]), [(fold + step) % len(inner)]
        test = np.intersect1d(allowed, inner.testing(held))
        yield Split(np.intersect1d(allowed, inner.training(held)), {fold: test})


def random_folds(classes: np.ndarray, count: int, seed: int) -> Folds:
    """The papers' split, in which a test pixel's neighbours are training pixels."""
    shuffled = np.random.default_rng(seed).permutation(len(classes))
    fold_of = np.empty(len(classes), int)
    fold_of[shuffled[np.argsort(classes[shuffled], kind="stable")]] = (
        np.arange(len(classes)) % count
    )
    return Folds("random", fold_of, fold_of == np.arange(count)[:, None], np.arange(len(classes)))


def grouped_folds(target: np.ndarray, groups: np.ndarray, count: int, seed: int) -> Folds:
    """Whole groups, dealt so that the folds are alike in their classes or measured values."""
    if target.dtype.kind == "f":
        testable = np.full(len(target), len(np.unique(groups)) > 1)
        strata = np.searchsorted(np.quantile(target, (0.25, 0.5, 0.75)), target)
    else:
        spread_out = _in_several_groups(target, groups)
        testable, strata = np.isin(target, spread_out) & (len(spread_out) > 1), target
    fold_of = np.full(len(target), -1)
    if testable.any():
        fold_of[testable] = _deal(strata[testable], groups[testable], count, seed)
    members = fold_of == np.arange(fold_of.max() + 1)[:, None]
    return Folds("groups" if testable.any() else "none", fold_of, members, groups)


def thinned(classes: np.ndarray, limit: int, seed: int) -> np.ndarray:
    """About `limit` of the samples, but some of every class."""
    counts = np.bincount(classes).clip(min=1)
    shares = np.maximum(limit / len(classes), 30 / counts)
    return np.random.default_rng(seed).random(len(classes)) < shares[classes]


def neighbourhoods(points: np.ndarray) -> np.ndarray:
    """The block of each point, among about fifty that hold any. Points are in any unit."""
    positions = (points - points.min(axis=0)) * (2**15 / (np.ptp(points, axis=0).max() or 1))
    return _blocks(positions, _block_size(positions, 0))


def _blocks(positions: np.ndarray, size: int) -> np.ndarray:
    return np.unique(positions // size, axis=0, return_inverse=True)[1].ravel()


def _block_size(positions: np.ndarray, buffer: float) -> int:
    """Blocks so large that about fifty hold labels, and that buffers leave most of each."""
    size = max(int(4 * buffer), 4)
    while size < 2**16 and _blocks(positions, size).max() >= TARGET_BLOCKS:
        size = int(size * 1.25)
    return size


def _in_several_groups(classes: np.ndarray, groups: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.bincount(np.unique([classes, groups], axis=1)[0]) > 1)


def _buffered(
    protocol: str, samples: Samples, groups: np.ndarray, count: int, buffer: float, seed: int
) -> Folds:
    from scipy.spatial import KDTree

    folds = grouped_folds(samples.classes, groups, count, seed)
    if not len(folds):
        return folds
    fold_of, testable = folds.fold_of, folds.fold_of >= 0
    shielded = []
    for fold in range(fold_of.max() + 1):
        tree = KDTree(samples.positions[fold_of == fold])
        # Distance along rows or columns, so that the buffer is a square ring of whole pixels.
        distance, _ = tree.query(samples.positions, p=np.inf, distance_upper_bound=buffer + 1e-6)
        shielded.append(np.isfinite(distance) & testable)
    return Folds(protocol, fold_of, np.array(shielded), groups, buffer)


def _deal(classes: np.ndarray, groups: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Give each group to the fold that has least of its classes so far, large groups first."""
    groups = np.unique(groups, return_inverse=True)[1]
    shares = np.zeros((groups.max() + 1, classes.max() + 1))
    np.add.at(shares, (groups, classes), 1)
    shares /= shares.sum(axis=0).clip(min=1)
    order = np.random.default_rng(seed).permutation(len(shares))
    order = order[np.argsort(-shares[order].max(axis=1).round(1), kind="stable")]
    load = np.zeros((min(count, len(shares)), shares.shape[1]))
    fold_of = np.empty(len(shares), int)
    for group in order:
        fold_of[group] = np.lexsort((load.sum(axis=1), load @ shares[group]))[0]
        load[fold_of[group]] += shares[group]
    return fold_of[groups]
