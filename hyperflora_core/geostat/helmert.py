"""Helmert's variance component estimation, pair by pair, with one unknown: the block's value.

Then the design matrix is a column of ones, and each trace in the published equations is a
group's share of the total weight.
"""

from __future__ import annotations

import math

import numba
import numpy as np

MOST_ROUNDS = 1000
CONVERGED = 1e-6
LARGEST_RATIO = 1e9  # a member without scatter would get an infinite weight


@numba.njit(nogil=True, cache=True, error_model="numpy")
def _weight_ratio(count: float, first: float, second: float, gap: float) -> float:
    """The first group's weight over the second's, from their sums of squares about their own
    means and the distance between those means."""
    floor = (first + second + count * gap * gap) / LARGEST_RATIO
    if floor == 0:
        return 1.0
    first, second, ratio = max(first, floor), max(second, floor), 1.0
    for _ in range(MOST_ROUNDS):
        a, b = ratio / (1 + ratio), 1 / (1 + ratio)
        one = ratio * (first + count * (b * gap) ** 2)
        two = second + count * (a * gap) ** 2
        s11, s22, s12 = count - 2 * a + a * a, count - 2 * b + b * b, a * b
        # The determinant of S cancels out of the ratio of the two components.
        component_one, component_two = s22 * one - s12 * two, s11 * two - s12 * one
        if component_one <= 0 or component_two <= 0:
            # The simplified estimate cannot be negative, and has the same fixed point.
            component_one, component_two = one / (count - a), two / (count - b)
        step = component_two / component_one
        ratio *= step
        if abs(step - 1) < CONVERGED:
            break
    return ratio


@numba.njit(
    "void(float64[:, :, ::1], float64[:, ::1])", nogil=True, cache=True, error_model="numpy"
)
def _log_weights(observations: np.ndarray, out: np.ndarray) -> None:
    members = observations.shape[1]
    means, squares = np.empty(members), np.empty(members)
    for block in range(len(observations)):
        count, means[:], squares[:] = 0, 0.0, 0.0
        for seen in observations[block].T:
            if np.isnan(seen.sum()):
                continue
            count += 1
            for member in range(members):
                change = seen[member] - means[member]
                means[member] += change / count
                squares[member] += change * (seen[member] - means[member])
        for one in range(members if count > 1 else 0):
            for two in range(one):
                gap = means[one] - means[two]
                half = math.log(_weight_ratio(count, squares[one], squares[two], gap)) / members
                out[block, one] += half
                out[block, two] -= half


def helmert_weights(observations: np.ndarray) -> np.ndarray:
    """(blocks, members) from (blocks, members, observations), such as each block's 3 x 3.

    A member's weight is the normalised geometric mean of its ratios to all members. Observations
    that any member lacks are left out.
    """
    logs = np.zeros(observations.shape[:2])
    _log_weights(np.ascontiguousarray(observations, float), logs)
    weights = np.exp(logs)
    return weights / weights.sum(axis=1, keepdims=True)
