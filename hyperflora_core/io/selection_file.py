"""Selections on disk, as JSON: the features that were kept, and how they were chosen."""

from __future__ import annotations

import json
import zlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from ..errors import UserError
from ..features.layers import Layers
from ..feedback import Feedback
from ..selection import SELECTORS, Plan
from ..used_bands import DAMAGE, SELECTION_FORMAT, read_description
from ..version import __version__
from .cube import Cube
from .model_file import bands_from_json, bands_to_json

FORMAT_VERSION = 1
WITNESSES = 200


@dataclass(frozen=True)
class Selection:
    kept: Layers
    plan: Plan
    groups: tuple[str, ...]  # those that it chose among
    classes: tuple[str, ...]  # none for a measured value
    offered: tuple[str, ...]  # the features other than bands that it chose among
    witnesses: dict[int, int]  # some of its samples: the checksum of their values, and their class

    def classes_seen(self, values: np.ndarray, classes: np.ndarray) -> set[tuple[int, int]]:
        """Of the samples that it was made from, the pairs of their class then and now."""
        now = _classes_by_checksum(values, classes)
        return {(then, now[key]) for key, then in self.witnesses.items() if key in now}


def _classes_by_checksum(values: np.ndarray, classes: np.ndarray) -> dict[int, int]:
    """Values that occur in several classes identify no sample."""
    found: dict[int, set[int]] = {}
    for row, position in zip(values, classes.tolist()):
        found.setdefault(zlib.crc32(row.tobytes()), set()).add(position)
    return {key: own.pop() for key, own in found.items() if len(own) == 1}


def witnesses_of(values: np.ndarray, classes: np.ndarray) -> dict[int, int]:
    """`values` is (samples, kept features). A measured value counts as a single class."""
    classes = np.zeros(len(classes), int) if classes.dtype.kind == "f" else classes
    return dict(sorted(_classes_by_checksum(values, classes).items())[:WITNESSES])


def warn_of_selected_bands(cubes: Sequence[Cube], feedback: Feedback) -> None:
    for cube in cubes:
        if origin := cube.selected:
            feedback.warn(
                f"{cube.name} holds only selected bands ({origin}). If these labels chose them, "
                "any accuracy measured here is overstated. Train on the image with all bands "
                "instead, and give the selection file (--selection), which is then tested too."
            )
            return


def save_selection(selection: Selection, path: Path) -> None:
    description = {
        "format": SELECTION_FORMAT,
        "format_version": FORMAT_VERSION,
        "written_by": __version__,
        "bands": bands_to_json(selection.kept.bands),
        "other_features": selection.kept.extras,
        "plan": asdict(selection.plan),
        "groups": selection.groups,
        "classes": selection.classes,
        "offered_features": selection.offered,
        "witnesses": selection.witnesses,
    }
    path.write_text(json.dumps(description, indent=1, allow_nan=False), encoding="utf-8")


def load_selection(path: Path) -> Selection:
    try:
        data = read_description(path)
        if data["format"] != SELECTION_FORMAT:
            raise ValueError(f"its format is {data['format']!r}")
        stored = data["plan"]
        if data["format_version"] > FORMAT_VERSION or stored["selector"] not in SELECTORS:
            raise UserError(
                f"{path.name} was written by the newer HyperFlora {data['written_by']}. "
                "Update the plugin."
            )
        keep = None if stored["keep"] is None else max(int(stored["keep"]), 1)
        plan = Plan(stored["selector"], keep, float(stored["step"]), abs(int(stored["seed"])))
        extras, groups, classes = (
            tuple(map(str, data[key])) for key in ("other_features", "groups", "classes")
        )
        kept = Layers(bands_from_json(data["bands"]), extras)
        if not (len(kept) and 0 <= plan.step < 1):
            raise ValueError("it keeps nothing")
        offered = tuple(map(str, data.get("offered_features", extras)))
        witnesses = {int(key): int(x) for key, x in data.get("witnesses", {}).items()}
        return Selection(kept, plan, groups, classes, offered, witnesses)
    except DAMAGE as error:
        raise UserError(
            f"{path.name} is damaged or is not a HyperFlora selection ({error}). Choose the file "
            "that 'Select the best bands or features' wrote."
        ) from error
