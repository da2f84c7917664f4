"""The compiled loops of texture. A window's sums slide along, so no matrix is ever scanned.

All sums are whole numbers, so a pixel's result does not depend on where its tile begins.
"""

from __future__ import annotations

import functools
import math

import numba
import numpy as np

UNIT = 2.0**30  # of the sums that hold fractions
# What is summed over the pairs (i, j), and over the cells of their matrix.
PAIRS, FIRST, SECOND, FIRST_SQUARED, SECOND_SQUARED, PRODUCT, DISTANCE, NEARNESS = range(8)
COUNT_LOG_COUNT, COUNT_SQUARED = 8, 9

compiled = functools.partial(numba.njit, nogil=True, cache=True, error_model="numpy")


@compiled("void(float32[:, ::1], bool_[:, ::1], float64, float64, int64, int16[:, ::1])")
def quantise(
    band: np.ndarray, valid: np.ndarray, low: float, high: float, levels: int, grey: np.ndarray
) -> None:
    """Equal steps from `low` to `high`, and -1 without data."""
    factor = levels / (high - low)
    for y in range(band.shape[0]):
        values, known, out = band[y], valid[y], grey[y]
        for x in range(len(values)):
            # The nudge keeps a value that lies exactly on a step from being rounded below it.
            level = (values[x] - low) * factor + 1e-9
            level = min(level if level > 0 else 0.0, levels - 1.0)
            out[x] = np.int16(level) if known[x] else -1


@compiled()
def _add_measures(sums: np.ndarray, logs: np.ndarray, totals: np.ndarray) -> None:
    """From (10, n) sums, add to (9, n) the measures and a 1, wherever there is a pair."""
    for x in range(sums.shape[1]):
        n = sums[PAIRS, x]
        if n:
            i, j, share = sums[FIRST, x], sums[SECOND, x], 1 / n
            ii, jj, ij = sums[FIRST_SQUARED, x], sums[SECOND_SQUARED, x], sums[PRODUCT, x]
            spread = n * ii - i * i
            spreads = spread * (n * jj - j * j)
            totals[0, x] += i * share
            totals[1, x] += spread * share * share
            totals[2, x] += sums[NEARNESS, x] * share * (1 / UNIT)
            totals[3, x] += (ii + jj - 2 * ij) * share
            totals[4, x] += sums[DISTANCE, x] * share
            totals[5, x] += (logs[x] - sums[COUNT_LOG_COUNT, x]) * share * (1 / UNIT)
            totals[6, x] += sums[COUNT_SQUARED, x] * share * share
            totals[7, x] += (n * ij - i * j) / math.sqrt(spreads) if spreads > 0 else 1.0
            totals[8, x] += 1


@compiled()
def _add_row(
    first: np.ndarray, second: np.ndarray, sign: int, nearness: np.ndarray, columns: np.ndarray
) -> None:
    for x in range(len(columns)):
        i, j = np.int64(first[x]), np.int64(second[x])
        if i >= 0 and j >= 0:
            columns[x, PAIRS] += sign
            columns[x, FIRST] += sign * i
            columns[x, SECOND] += sign * j
            columns[x, FIRST_SQUARED] += sign * i * i
            columns[x, SECOND_SQUARED] += sign * j * j
            columns[x, PRODUCT] += sign * i * j
            columns[x, DISTANCE] += sign * abs(i - j)
            columns[x, NEARNESS] += sign * nearness[np.uint64(abs(i - j))]


@compiled()
def _slide_sums(columns: np.ndarray, window: int, sums: np.ndarray) -> None:
    for kind in range(columns.shape[1]):
        running = 0
        for x in range(window - 1):
            running += columns[x, kind]
        entering, out = columns[window - 1 :], sums[kind]
        for x in range(len(out)):
            running += entering[x, kind]
            out[x] = running
            running -= columns[x, kind]


@compiled()
def _slide_matrix(
    cells: np.ndarray, matrix: np.ndarray, count_logs: np.ndarray, sums: np.ndarray
) -> None:
    """`cells` is (columns, window). `matrix` is empty before and after; its last cell is nodata."""
    span, window = cells.shape
    gains = count_logs[1:] - count_logs[:-1]
    logs = squares = np.int64(0)
    for x in range(span + window):
        if x >= window:
            for k in range(window):
                cell = cells[x - window, k]
                count = matrix[cell] - np.uint32(1)
                matrix[cell] = count
                logs -= gains[count]
                squares -= np.int64(count)
        if x < span:
            for k in range(window):
                cell = cells[x, k]
                count = matrix[cell]
                matrix[cell] = count + np.uint32(1)
                logs += gains[count]
                squares += np.int64(count)
            if x >= window - 1:
                void = np.int64(matrix[-1])
                sums[COUNT_LOG_COUNT, x - window + 1] = logs - count_logs[void]
                sums[COUNT_SQUARED, x - window + 1] = 2 * squares + window * window - void * void


@compiled("void(int16[:, ::1], int64, int64, int64, int64[:, ::1], float32[:, :, ::1])")
def in_windows(
    grey: np.ndarray, levels: int, window: int, halo: int, shifts: np.ndarray, out: np.ndarray
) -> None:
    height, width = out.shape[1:]
    corner, span = halo - window // 2, width + window - 1
    nearness = np.array([round(UNIT / (1 + d * d)) for d in range(levels)])
    count_logs = np.array([round(UNIT * n * math.log(max(n, 1))) for n in range(window**2 + 1)])
    columns = np.zeros((len(shifts), span, 8), np.int64)
    cells = np.empty((len(shifts), span, window), np.uint32)
    matrix = np.zeros(levels * levels + 1, np.uint32)
    sums, logs, totals = np.empty((10, width)), np.empty(width), np.empty((9, width))
    for entering in range(height + window - 1):
        y, row, slot = corner + entering, entering - window + 1, entering % window
        totals[:] = 0
        for s in range(len(shifts)):
            down, right = shifts[s, 0], shifts[s, 1]
            first, second = grey[y, corner:], grey[y + down, corner + right :]
            _add_row(first, second, 1, nearness, columns[s])
            for x in range(span):
                i, j = np.int64(first[x]), np.int64(second[x])
                cells[s, x, slot] = i * levels + j if min(i, j) >= 0 else levels * levels
            if row < 0:
                continue
            _slide_sums(columns[s], window, sums)
            _slide_matrix(cells[s], matrix, count_logs, sums)
            for x in range(width):
                logs[x] = count_logs[np.uint32(sums[PAIRS, x])]
            _add_measures(sums, logs, totals)
            top = corner + row
            _add_row(
                grey[top, corner:], grey[top + down, corner + right :], -1, nearness, columns[s]
            )
        if row >= 0:
            centres = grey[row + halo, halo:]
            for x in range(width):
                logs[x] = 1 / totals[8, x] if centres[x] >= 0 else np.nan
            for measure in range(8):
                target, total = out[measure, row], totals[measure]
                for x in range(width):
                    target[x] = total[x] * logs[x]


@compiled("void(int16[:, ::1], int64, int64[:, ::1], int64[:, :, ::1])")
def add_pairs(grey: np.ndarray, halo: int, shifts: np.ndarray, counts: np.ndarray) -> None:
    for s in range(len(shifts)):
        matrix = counts[s]
        for y in range(halo, grey.shape[0] - halo):
            first = grey[y, halo : grey.shape[1] - halo]
            second = grey[y + shifts[s, 0], halo + shifts[s, 1] :]
            for x in range(len(first)):
                i, j = first[x], second[x]
                if (i | j) >= 0:
                    matrix[np.uint16(i), np.uint16(j)] += 1


@compiled("void(int64[:, :, ::1], float32[:, ::1])")
def of_matrices(counts: np.ndarray, out: np.ndarray) -> None:
    sums, logs, totals = np.empty((10, 1)), np.empty(1), np.zeros((9, 1))
    for s in range(len(counts)):
        sums[:] = 0
        for i in range(counts.shape[1]):
            for j in range(counts.shape[2]):
                n = np.float64(counts[s, i, j])
                if n == 0:
                    continue
                for kind, term in enumerate((1, i, j, i * i, j * j, i * j, abs(i - j))):
                    sums[kind, 0] += n * term
                sums[NEARNESS, 0] += n * UNIT / (1 + (i - j) ** 2)
                sums[COUNT_LOG_COUNT, 0] += n * math.log(n) * UNIT
                sums[COUNT_SQUARED, 0] += n * n
        logs[0] = sums[PAIRS, 0] * math.log(max(sums[PAIRS, 0], 1)) * UNIT
        _add_measures(sums, logs, totals)
    for measure in range(8):
        out[measure, 0] = totals[measure, 0] / totals[8, 0]
