"""The compiled growing of small random forests.

Elimination and comparison need thousands of them, on which scikit-learn spends most of its time
outside the trees and holds the interpreter lock. Features come as ranks below `LEVELS`.
"""

from __future__ import annotations

import numba
import numpy as np

LEVELS = 256


@numba.njit(nogil=True, cache=True, error_model="numpy")
def _best_cut(
    levels: np.ndarray,
    members: np.ndarray,
    slots: np.ndarray,
    values: np.ndarray,
    counts: np.ndarray,
    totals: np.ndarray,
    size: float,
    squares: float,
    left: np.ndarray,
    first: np.ndarray,
    following: np.ndarray,
) -> tuple[float, int]:
    """The greatest fall in impurity, or -1 for a constant feature, and the level to cut after."""
    low, high = LEVELS, 0
    for sample in members:
        level = levels[sample]
        following[sample], first[level] = first[level], sample
        low, high = min(low, level), max(high, level)
    left[:] = 0
    best, cut, previous = -1.0, 0, 0
    left_size, left_squares, right_squares = 0.0, 0.0, squares
    for level in range(low, high + 1):
        sample = first[level]
        if sample < 0:
            continue
        first[level] = -1
        if left_size:
            purity = left_squares / left_size + right_squares / (size - left_size)
            if purity > best:
                best, cut = purity, (previous + level - 1) // 2
        while sample >= 0:
            slot, moved = slots[sample], values[sample] * counts[sample]
            left_squares += moved * (2 * left[slot] + moved)
            right_squares -= moved * (2 * (totals[slot] - left[slot]) - moved)
            left[slot] += moved
            left_size += counts[sample]
            sample = following[sample]
        previous = level
    return (max(best - squares / size, 0.0) if best >= 0 else -1.0), cut


@numba.njit(nogil=True, cache=True)
def _partition(rows: np.ndarray, levels: np.ndarray, cut: int) -> int:
    middle = 0
    for index in range(len(rows)):
        if levels[rows[index]] <= cut:
            rows[index], rows[middle] = rows[middle], rows[index]
            middle += 1
    return middle


@numba.njit(
    "int64(uint8[:, ::1], int64[::1], float64[::1], float64[:, ::1], int64, int64,"
    " float64[::1], float64[:, ::1], int64[:, ::1], float64[:, ::1])",
    nogil=True,
    cache=True,
    error_model="numpy",
)
def grow(
    levels: np.ndarray,
    slots: np.ndarray,
    values: np.ndarray,
    draws: np.ndarray,
    tried: int,
    seed: int,
    importances: np.ndarray,
    votes: np.ndarray,
    splits: np.ndarray,
    leaves: np.ndarray,
) -> int:
    """`levels` is (features, training and then test samples), `draws` (trees, training samples).

    A sample adds its value to its slot: 1 to its class's, or its measurement to the only one.
    The sum of squares then is the Gini impurity or the variance.

    Returns the number of nodes, of which the roots come first. Unless they are empty, `splits`
    gets each node's feature, cut and left child, and `leaves` its shares if it is its own child.
    """
    width, trained = len(levels), len(slots)
    features, state = np.arange(width), np.uint64(seed)
    totals, left = np.zeros(votes.shape[1]), np.zeros(votes.shape[1])
    first, following = np.full(LEVELS, -1), np.empty(trained, np.int64)
    node_count = len(draws)
    for tree, counts in enumerate(draws):
        rows, tests = np.flatnonzero(counts), np.arange(trained, levels.shape[1])
        nodes = [(tree, 0, len(rows), 0, len(tests))]
        while nodes:
            node, start, end, test_start, test_end = nodes.pop()
            members, tested = rows[start:end], tests[test_start:test_end]
            totals[:] = 0
            size, squares, pure = 0.0, 0.0, True
            for sample in members:
                totals[slots[sample]] += values[sample] * counts[sample]
                size += counts[sample]
                pure &= slots[sample] == slots[members[0]] and values[sample] == values[members[0]]
            for total in totals:
                squares += total * total
            best, feature, cut, varied = -1.0, 0, 0, 0
            for drawn in range(0 if pure else width):
                state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
                other = drawn + np.int64(state >> np.uint64(33)) % (width - drawn)
                features[drawn], features[other] = features[other], features[drawn]
                gain, level = _best_cut(
                    levels[features[drawn]], members, slots, values, counts,
                    totals, size, squares, left, first, following,
                )  # fmt: skip
                if gain > best:
                    best, feature, cut = gain, features[drawn], level
                varied += gain >= 0
                if varied == tried:
                    break
            if len(splits):
                splits[node] = feature, cut, node if best < 0 else node_count
                for slot in range(len(totals)):
                    leaves[node, slot] = totals[slot] / size
            if best < 0:
                for sample in tested:
                    for slot in range(len(totals)):
                        votes[sample - trained, slot] += totals[slot] / size
                continue
            importances[feature] += best
            middle = start + _partition(members, levels[feature], cut)
            test_middle = test_start + _partition(tested, levels[feature], cut)
            nodes.append((node_count, start, middle, test_start, test_middle))
            nodes.append((node_count + 1, middle, end, test_middle, test_end))
            node_count += 2
    return node_count
