"""The band pairs and triples whose index explains most of some classes or of a measured value."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .formula import Formula

# None depends on the scale of reflectance, or divides by a difference.
PAIR = "(B1 - B2) / (B1 + B2)"
TRIPLES = ("(B1 - B2) / B3", "(B1 - B2) / (B1 + B3)", "(2 * B1 - B2 - B3) / (2 * B1 + B2 + B3)")
_FORMULAS = {form: Formula(form) for form in (PAIR, *TRIPLES)}
COARSE_BANDS = 20  # triples start from a grid of these, and from the best pairs
STARTS = 4
DARKEST = 0.01  # of the mean reflectance
SAME = 0.9  # squared correlation from which an index only repeats a better one
SHORTLIST = 3000
CHUNK_VALUES = 2**17


class Found(NamedTuple):
    score: float
    form: str
    bands: tuple[int, ...]

    def of(self, spectra: np.ndarray) -> np.ndarray:
        return _FORMULAS[self.form]({f"B{n}": spectra[b] for n, b in enumerate(self.bands, 1)})

    def formula(self, references: Sequence[str]) -> str:
        return re.sub(r"B(\d)", lambda band: references[self.bands[int(band[1]) - 1]], self.form)


class Search:
    """A score is the share of an index's variance that the classes or the value explain.

    Goal 0 is all classes together, or the value. Goal k is class k - 1 against the rest.
    """

    def __init__(
        self, spectra: np.ndarray, truth: np.ndarray, class_count: int, triples: bool
    ) -> None:
        """`spectra` is (bands, samples), and `class_count` is 0 for a measured value."""
        # Water and deep shade dip below zero, and one such sample would blow a ratio up.
        self._floor = DARKEST * float(np.abs(spectra).mean())
        self.spectra, self.truth, self.class_count = spectra.clip(self._floor), truth, class_count
        # Unit vectors over the samples, and how their squared correlations add up to goal 0.
        targets, self._weights = truth[:, None].astype(float), np.ones(1)
        if class_count:
            targets = 1.0 * (targets == np.arange(class_count))
            self._weights = 1 - targets.mean(axis=0)
        targets -= targets.mean(axis=0)
        self._contrasts = (targets / np.linalg.norm(targets, axis=0).clip(1e-30)).astype(np.float32)
        pairs = np.column_stack(np.tril_indices(len(spectra), -1))
        self._pairs = pairs, self.scores(PAIR, pairs)
        some = np.unique(np.linspace(0, len(spectra) - 1, COARSE_BANDS).round().astype(int))
        self._grid = np.array(np.meshgrid(some, some, some)).reshape(3, -1).T
        self._coarse = {form: self.scores(form, self._grid) for form in TRIPLES if triples}

    def scores(self, form: str, bands: np.ndarray) -> np.ndarray:
        """(candidates, goals) for (candidates, 2 or 3) bands; 0 where any sample is undefined."""
        contrasts, weights = self._contrasts, self._weights
        out = np.zeros((len(bands), len(weights)))
        step = max(CHUNK_VALUES // len(self.truth), 1)
        for start in range(0, len(bands), step):
            some = bands[start : start + step].T
            values = _FORMULAS[form]({f"B{n}": self.spectra[b] for n, b in enumerate(some, 1)})
            with np.errstate(all="ignore"):
                values -= values.mean(axis=1, keepdims=True)
                spread = np.einsum("cs,cs->c", values, values)[:, None]
                # What is constant but for rounding explains nothing.
                varies = spread > 1e-12 * len(self.truth)
                out[start : start + step] = (values @ contrasts) ** 2 / spread * varies
        ordered = np.sort(bands, axis=1)
        out[(ordered[:, 1:] == ordered[:, :-1]).any(axis=1)] = 0
        np.nan_to_num(out, copy=False, posinf=0)
        return np.column_stack([out @ weights, out])

    @property
    def heat_map(self) -> np.ndarray:
        bands, scores = self._pairs
        square = np.full((len(self.spectra),) * 2, np.nan)
        square[tuple(bands.T)] = square[tuple(bands.T[::-1])] = scores[:, 0]
        return square

    def best(self, count: int, goal: int = 0) -> list[Found]:
        """The best first, without those that only repeat a better one."""
        bands, scores = self._pairs
        found = _leading(PAIR, bands, scores[:, goal])
        if self._coarse:
            pairs = [x.bands[::way] for x in self._distinct(found, 2) for way in (1, -1)]
            from_pairs = [(a, b, a) for a, b in pairs]
            for form, coarse in self._coarse.items():
                grid = self._distinct(_leading(form, self._grid, coarse[:, goal]), STARTS)
                found += [
                    self._climb(form, x, goal) for x in (*from_pairs, *(g.bands for g in grid))
                ]
        return self._distinct(sorted(found, reverse=True), count)

    def _climb(self, form: str, start: tuple[int, ...], goal: int) -> Found:
        """Move one band at a time to its best place, until none moves."""
        best, before = Found(0.0, form, start), -1.0
        while best.score > before + 1e-6:
            before = best.score
            for position in (2, 1, 0):
                options = np.tile(best.bands, (len(self.spectra), 1))
                options[:, position] = np.arange(len(self.spectra))
                best = max([best, *_leading(form, options, self.scores(form, options)[:, goal], 1)])
        return best

    def _distinct(self, ranked: Sequence[Found], count: int) -> list[Found]:
        kept: list[Found] = []
        patterns = np.empty((0, len(self.truth)))
        for found in ranked:
            if len(kept) == count or not found.score:
                break
            values = found.of(self.spectra).astype(float)
            values -= values.mean()
            values /= np.linalg.norm(values)
            if np.all((patterns @ values) ** 2 < SAME):
                kept.append(found)
                patterns = np.vstack([patterns, values])
        return kept

    def predict(self, found: Found | None, spectra: np.ndarray) -> np.ndarray:
        """By one index alone: the class with the nearest mean, or a straight line."""
        if found is None:
            return np.full(spectra.shape[1], self.truth[0])
        known, new = found.of(self.spectra).astype(float), found.of(spectra.clip(self._floor))
        new = np.where(np.isfinite(new), new, known.mean())
        if not self.class_count:
            return np.polyval(np.polyfit(known, self.truth, 1), new)
        present = np.unique(self.truth)
        means = np.array([known[self.truth == position].mean() for position in present])
        return present[np.abs(new[:, None] - means).argmin(axis=1)]

    def quality(self, truth: np.ndarray, predicted: np.ndarray) -> float:
        """Accuracy or R²; NaN with nothing to judge."""
        if len(np.unique(truth)) < 2:
            return np.nan
        if self.class_count:
            return float(np.mean(truth == predicted))
        return float(1 - np.mean((truth - predicted) ** 2) / truth.var())


def _leading(
    form: str, bands: np.ndarray, scores: np.ndarray, count: int = SHORTLIST
) -> list[Found]:
    order = np.argsort(-scores, kind="stable")[:count]
    return [Found(x, form, tuple(b)) for x, b in zip(scores[order].tolist(), bands[order].tolist())]
