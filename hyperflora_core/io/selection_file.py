"""Selections on disk, as JSON: the features that were kept, and how they were chosen."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from ..errors import UserError
from ..features.layers import Layers
from ..selection import SELECTORS, Plan
from ..used_bands import DAMAGE, SELECTION_FORMAT, read_description
from ..version import __version__
from .model_file import bands_from_json, bands_to_json

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Selection:
    kept: Layers
    plan: Plan
    groups: tuple[str, ...]  # those that it chose among
    classes: tuple[str, ...]  # none for a measured value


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
        return Selection(kept, plan, groups, classes)
    except DAMAGE as error:
        raise UserError(
            f"{path.name} is damaged or is not a HyperFlora selection ({error}). Choose the file "
            "that 'Select the best bands or features' wrote."
        ) from error
