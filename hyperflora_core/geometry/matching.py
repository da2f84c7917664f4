"""Finding the smooth distortion between two grey images of one place, patch by patch."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, ndimage, sparse
from scipy.sparse.linalg import spsolve

from ..feedback import Feedback
from ..parallel import map_threads
from ..tiling import Tile, cut
from .sampling import sample

PATCH = 24  # pixels
MOST_PATCHES = 30_000
CHECKED_PATCHES = 300
WEAKEST_MATCH = 0.35  # correlation
REFINEMENTS = (5, 3, 2, 2)  # search radii after the first, wide search


@dataclass(frozen=True)
class ShiftField:
    """What the reference shows at p, the strip shows at p + shift. Nodes lie on a square grid."""

    shifts: np.ndarray  # (2, rows, columns), as x and y
    step: int

    @property
    def nodes(self) -> np.ndarray:
        rows, columns = np.indices(self.shifts.shape[1:])
        return np.stack([columns, rows], axis=-1) * self.step

    def __call__(self, points: np.ndarray) -> np.ndarray:
        where = np.moveaxis(points, -1, 0)[::-1] / self.step
        shifts = [ndimage.map_coordinates(s, where, order=1, mode="nearest") for s in self.shifts]
        return points + np.stack(shifts, axis=-1)


@dataclass(frozen=True)
class Match:
    field: ShiftField
    matched: np.ndarray  # the nodes whose patch agrees with the field
    tried: np.ndarray  # the nodes that both images cover
    covered: np.ndarray  # the nodes on the strip
    first_share: float  # of patches that agreed in the wide search, where chance cannot help
    rival_share: float  # of matched patches that fit as well or better further away
    scatter: float  # of the matched patches about the field, in pixels

    @property
    def share(self) -> float:
        return float(self.matched.sum() / max(self.tried.sum(), 1))

    @property
    def unsupported_share(self) -> float:
        """Of the strip, the part that is over a patch away from any match."""
        distance = ndimage.distance_transform_edt(~self.matched) * self.field.step
        return float(np.mean(distance[self.covered] > max(PATCH, 2 * self.field.step)))


def detail(image: np.ndarray, sigma: float) -> np.ndarray:
    """Local contrast, which two cameras agree on although their brightness differs."""
    known = np.isfinite(image)

    def mean(values: np.ndarray, width: float) -> np.ndarray:
        sums, weights = (
            ndimage.gaussian_filter(a, width)
            for a in (np.where(known, values, 0), known.astype("f4"))
        )
        return sums / np.maximum(weights, 1e-6)

    contrast = mean(image, sigma) - mean(image, 4 * sigma)
    strength = np.sqrt(mean(contrast**2, 6 * sigma))
    floor = 0.3 * np.median(strength[known]) + 1e-20 if known.any() else 1
    return np.where(known, contrast / (strength + floor), np.nan).astype(np.float32)


def match_images(strip: np.ndarray, reference: np.ndarray, reach: int, feedback: Feedback) -> Match:
    """Both lie on one grid, with NaN where they have no data. `reach` is the greatest shift."""
    step = max(PATCH // 3, int(np.sqrt(np.isfinite(strip).sum() / MOST_PATCHES)))
    field = ShiftField(np.zeros((2, *(size // step + 2 for size in strip.shape))), step)
    first_share = 0.0
    for done, radius in enumerate((reach, *REFINEMENTS)):
        # Coarser detail first, which survives being stretched by the distortion.
        if done < 2:
            ours, theirs = (detail(image, 0.8 if done else 1.3) for image in (strip, reference))
        part = feedback.part(done / (1 + len(REFINEMENTS)), (done + 1) / (1 + len(REFINEMENTS)))
        found, scores = _measure(
            ours, theirs, field, _covered(strip, field), PATCH + 8 * (done == 0), radius, part
        )
        tried, usable = np.isfinite(scores), scores >= WEAKEST_MATCH
        if done == 0:
            usable &= _agrees_with_neighbours(found, usable, max((PATCH + 8) // step // 2, 1))
            first_share = usable.sum() / max(tried.sum(), 1)
        if usable.sum() < 6:
            return Match(field, np.zeros_like(tried), tried, tried, 0.0, 0.0, np.nan)
        stiffness = (1.0 if done == 0 else 0.3) * (8 / step) ** 2
        shifts, matched = _fit_smoothly(found, np.where(usable, scores, 0) ** 2, stiffness)
        field = ShiftField(shifts, step)
    misses = np.hypot(*(found - shifts))[matched]
    # In planted rows a patch also fits one row off, so some are searched again, much further.
    sampled = np.zeros_like(matched)
    sampled.flat[
        np.random.default_rng(0).permutation(np.flatnonzero(matched))[:CHECKED_PATCHES]
    ] = True
    far, scores = _measure(ours, theirs, field, sampled, 2 * PATCH, 2 * reach, Feedback())
    rivals = (scores >= WEAKEST_MATCH) & (np.hypot(*(far - shifts)) > 4)
    rival_share, scatter = rivals.sum() / max(sampled.sum(), 1), float(np.sqrt(np.mean(misses**2)))
    return Match(field, matched, tried, _covered(strip, field), first_share, rival_share, scatter)


def _straightened(strip: np.ndarray, field: ShiftField) -> np.ndarray:
    def rows_of(tile: Tile) -> np.ndarray:
        centres = np.moveaxis(np.mgrid[tile.slices][::-1], 0, -1) + 0.5
        return sample(strip[None], field(centres), True)[0]

    return np.concatenate(list(map_threads(rows_of, cut(strip.shape, (64, strip.shape[1])))))


def _covered(strip: np.ndarray, field: ShiftField) -> np.ndarray:
    return np.isfinite(sample(strip[None], field(field.nodes), False)[0])


def _measure(
    strip: np.ndarray,
    reference: np.ndarray,
    field: ShiftField,
    wanted: np.ndarray,
    size: int,
    radius: int,
    feedback: Feedback,
) -> tuple[np.ndarray, np.ndarray]:
    """Each node's best shift and its correlation, which is NaN where there is too little data."""
    nodes = field.nodes.reshape(-1, 2)
    straightened = _straightened(strip, field)
    # Padded so that the window at a node's own row and column is centred on it.
    areas, patches = (
        sliding_window_view(
            np.pad(image, (side // 2, side // 2 + 2 * field.step), constant_values=np.nan),
            (side, side),
        )
        for image, side in ((straightened, size + 2 * radius), (reference, size))
    )
    covered = np.flatnonzero(wanted)
    batches = np.array_split(covered, len(covered) * areas.shape[-1] ** 2 // 200_000 + 1)

    def work(batch: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        columns, rows = nodes[batch].T
        extra, scores = _best_offsets(patches[rows, columns], areas[rows, columns])
        return field(nodes[batch] + extra) - nodes[batch], scores

    found, scores = np.zeros(nodes.shape), np.full(len(nodes), np.nan)
    for index, answer in enumerate(map_threads(work, batches, feedback)):
        found[batches[index]], scores[batches[index]] = answer
    return found.T.reshape(field.shifts.shape), scores.reshape(field.shifts.shape[1:])


def _best_offsets(patches: np.ndarray, areas: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each patch fits best in its larger area, from the centre, to a fraction of a pixel."""
    span = areas.shape[1] - patches.shape[1] + 1
    shape = [fft.next_fast_len(areas.shape[1], real=True)] * 2

    def spectra(values: np.ndarray) -> list[np.ndarray]:
        known = np.nan_to_num(values)
        return [fft.rfft2(a, shape) for a in (known, known**2, np.isfinite(values).astype("f4"))]

    ours, theirs = spectra(patches), spectra(areas)
    product, own_power, their_power, overlap = (
        fft.irfft2(ours[i].conj() * theirs[j], shape)[:, :span, :span]
        for i, j in ((0, 0), (1, 2), (2, 1), (2, 2))
    )
    enough = overlap >= 0.5 * patches.shape[1] ** 2
    scores = np.where(enough, product / np.sqrt(np.maximum(own_power * their_power, 1)), -1)
    each = np.arange(len(scores))
    row, column = np.divmod(scores.reshape(len(scores), span * span).argmax(axis=1), span)
    inner = (np.minimum(row, column) > 0) & (np.maximum(row, column) < span - 1)
    row, column = row.clip(1, span - 2), column.clip(1, span - 2)
    peak, offsets = scores[each, row, column], []
    for position, (down, right) in ((column, (0, 1)), (row, (1, 0))):
        before, after = (scores[each, row + s * down, column + s * right] for s in (-1, 1))
        inner &= np.minimum(before, after) > -1
        vertex = 0.5 * (after - before) / np.maximum(2 * peak - before - after, 1e-9)
        offsets.append(position - span // 2 + vertex.clip(-1, 1))
    # A peak on the rim is only the slope of one that lies beyond the search.
    peak = np.where(inner, peak, 0)
    return np.column_stack(offsets), np.where(enough[:, span // 2, span // 2], peak, np.nan)


def _agrees_with_neighbours(found: np.ndarray, usable: np.ndarray, distance: int) -> np.ndarray:
    """Whether a node's shift continues that of its neighbours, along several lines through it."""
    pad, (height, width) = 2 * distance, usable.shape
    known = np.where(usable, found, np.nan)
    padded = np.pad(known, ((0, 0), (pad, pad), (pad, pad)), constant_values=np.nan)
    votes = np.zeros(usable.shape, int)
    for down, right in np.array([(0, 1), (1, 0), (1, 1), (1, -1)]) * distance:
        line = [
            padded[:, pad + k * down :, pad + k * right :][:, :height, :width] for k in range(-2, 3)
        ]
        for before, middle, after in zip(line, line[1:], line[2:]):
            straight = np.hypot(*((before + after) / 2 - middle)) < 2
            votes += straight & (np.hypot(*(after - before)) < PATCH / 2)
    return votes >= 3


def _fit_smoothly(
    found: np.ndarray, weights: np.ndarray, stiffness: float
) -> tuple[np.ndarray, np.ndarray]:
    """A thin plate through the weighted shifts that lets go of outliers, and the nodes it keeps."""
    height, width = weights.shape

    def difference(size: int, order: int) -> sparse.csr_array:
        matrix = sparse.eye_array(size, format="csr")
        for _ in range(order):
            matrix = matrix[1:] - matrix[:-1]
        return matrix

    # The slight tension levels the plate out where no patch holds it.
    terms = ((2, 0, 1), (0, 2, 1), (1, 1, 2), (1, 0, 0.002), (0, 1, 0.002))
    bends = [(sparse.kron(difference(height, a), difference(width, b)), c) for a, b, c in terms]
    penalty = stiffness * sum(factor * (bend.T @ bend) for bend, factor in bends)
    targets, trust = found.reshape(2, -1).T, weights.ravel()
    kept = trust
    for _ in range(3):
        fitted = spsolve(
            (sparse.diags_array(kept + 1e-12) + penalty).tocsc(),
            kept[:, None] * targets,
            "MMD_AT_PLUS_A",
        )
        misses = np.hypot(*(fitted - targets).T)
        limit = max(5 * np.median(misses[trust > 0]), 1.0)
        kept = trust * np.clip(1 - (misses / limit) ** 2, 0, 1) ** 2
    return fitted.T.reshape(found.shape), ((trust > 0) & (misses < 1)).reshape(weights.shape)
