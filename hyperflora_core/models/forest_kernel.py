"""The compiled walk of pixels through a forest."""

from __future__ import annotations

import numba
import numpy as np
from numba import uint64

BLOCK = 256  # pixels whose features stay in cache while all trees pass over them
CHECK_EVERY = 4  # trees


@numba.njit(
    "void(float32[:, ::1], uint32[::1], uint32[::1], float32[::1], uint32[::1], uint32[::1],"
    " float64[:, ::1], boolean, float64[:, ::1])",
    nogil=True,
    cache=True,
)
def vote(
    features: np.ndarray,
    roots: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    left: np.ndarray,
    outcome: np.ndarray,
    shares: np.ndarray,
    stop_early: bool,
    votes: np.ndarray,
) -> None:
    """Add up each tree's class shares. `stop_early` skips trees that cannot change the winner.

    A block of pixels steps down a tree together, without branching on any comparison, so the
    processor overlaps their memory reads. Unsigned indices spare numba's test for negative ones.
    """
    feature_count, pixel_count = features.shape
    class_count, tree_count = votes.shape[1], len(roots)
    block = np.empty(feature_count * BLOCK, np.float32)
    undecided, walking = np.empty(BLOCK, np.uint32), np.empty(BLOCK, np.uint32)
    at, reached = np.empty(BLOCK, np.uint32), np.empty(BLOCK, np.uint32)
    for start in range(0, pixel_count, BLOCK):
        remaining = min(BLOCK, pixel_count - start)
        for index in range(feature_count):
            source, target = features[index, start:], block[index * BLOCK :]
            for pixel in range(remaining):
                target[pixel] = source[pixel]
        for pixel in range(remaining):
            undecided[pixel] = pixel
        tally = votes[start:]
        for tree in range(tree_count):
            for slot in range(remaining):
                walking[slot], at[slot] = undecided[slot], roots[tree]
            active = uint64(remaining)
            while active:
                kept = uint64(0)
                for slot in range(active):
                    pixel, node = uint64(walking[slot]), uint64(at[slot])
                    for _ in range(3):
                        value = block[uint64(feature[node]) * uint64(BLOCK) + pixel]
                        node = uint64(left[node]) + uint64(value > threshold[node])
                    reached[pixel], walking[kept], at[kept] = node, pixel, node
                    kept += uint64(left[node] != node)
                active = kept
            for slot in range(remaining):
                own = undecided[slot]
                row = outcome[reached[own]]
                if row < class_count:
                    tally[own, row] += 1.0
                else:
                    for position in range(class_count):
                        tally[own, position] += shares[row, position]
            trees_left = tree_count - 1 - tree
            if stop_early and trees_left < tree + 1 and trees_left % CHECK_EVERY == 1:
                still = 0
                for slot in range(remaining):
                    own = undecided[slot]
                    best = second = 0.0
                    for position in range(class_count):
                        second = max(second, min(best, tally[own, position]))
                        best = max(best, tally[own, position])
                    undecided[still] = own
                    still += best - second <= trees_left + 1e-9
                remaining = still
