"""What the labels say about their classes: counts, mean spectra, separability and odd labels."""

from __future__ import annotations

import itertools
from collections import defaultdict
from typing import Any

import numpy as np

from ..spectra.angles import spectral_angles
from ..validation.separability import jeffries_matusita, leading_scores, odd_polygons
from .curves import Curve, curve_of, in_view
from .images import scale_of
from .labelled import Label, Sheets, read_labels

PIXELS_PER_CLASS = 2000


def _by_class(labels: list[Label]) -> dict[int, list[Label]]:
    groups = defaultdict(list)
    for label in sorted(labels, key=lambda label: label.position):
        groups[label.position].append(label)
    return groups


def pooled_spectra(labels: list[Label], most: int = PIXELS_PER_CLASS) -> list[np.ndarray]:
    """Each label's spectra, cut so that they are about `most` together."""
    return [label.spectra[: max(most // len(labels), 1)] for label in labels]


def count_labels(sheets: Sheets) -> dict[str, Any]:
    """Separate places and pixels by class, and how many labels have no pixel of their own."""
    labels = read_labels(sheets)[1]
    return {
        "classes": [
            [position, len({label.place for label in own}), sum(one.pixel_count for one in own)]
            for position, own in _by_class(labels).items()
        ],
        "empty": sum(len(sheet["ids"]) for sheet in sheets) - len(labels),
    }


def check_labels(sheets: Sheets) -> dict[str, Any]:
    """Pairs of classes, the hardest first, and labels that look unlike their class."""
    groups = _by_class(read_labels(sheets)[1])
    labels = [label for own in groups.values() for label in own]
    if not labels:
        return {"pairs": [], "odd": []}
    pieces = [piece for own in groups.values() for piece in pooled_spectra(own)]
    spectra, classes = np.concatenate(pieces), np.array([label.position for label in labels])
    class_of = np.repeat(classes, list(map(len, pieces)))
    scores = leading_scores(spectra)
    sets = {position: scores[class_of == position] for position in groups}
    means = {position: spectra[class_of == position].mean(0, dtype=float) for position in groups}
    distances = jeffries_matusita(list(sets.values()))
    pairs = [
        {
            "classes": (one, two),
            "distance": distances[row, column],
            "angle": float(spectral_angles(means[one], means[two])),
            "pixels": min(len(sets[one]), len(sets[two])),
        }
        for (row, one), (column, two) in itertools.combinations(enumerate(groups), 2)
    ]
    odd = odd_polygons(np.split(scores, np.cumsum(list(map(len, pieces)))[:-1]), classes)
    return {
        "pairs": sorted(pairs, key=lambda pair: (pair["distance"], pair["angle"])),
        "odd": [(labels[o.polygon].id, labels[o.polygon].position, o.resembles) for o in odd],
    }


def class_spectra(sheets: Sheets, view: str) -> list[Curve]:
    """Each class's mean and standard deviation, on the first image's axis and in its units."""
    (part, *_), labels = read_labels(sheets)
    cube, curves = part.cube, []
    axis = cube.axis.with_bad(~np.isin(np.arange(cube.count), part.bands))
    for position, own in _by_class(labels).items():
        spectra = np.concatenate(pooled_spectra(own)).T * ((scale_of(cube) or 1) / part.scale)
        values = np.full((cube.count, spectra.shape[1]), np.nan, np.float32)
        values[part.bands] = spectra
        shown = np.ma.masked_invalid(in_view(values, axis, view))
        curve = curve_of("", values.mean(axis=1), axis, "raw")
        curve["shown"], curve["spread"] = (x.filled(np.nan) for x in (shown.mean(1), shown.std(1)))
        curves.append({**curve, "class": position, "is_reflectance": scale_of(cube) is not None})
    return curves
