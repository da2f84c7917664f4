"""Which labels belong to which image, where coordinates cannot tell."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import PureWindowsPath

from ..errors import UserError, listing
from ..feedback import Feedback
from ..legend import name_key


def names_image(value: object, stem: str) -> bool:
    """Whether the text of an `image` field means this file; folder and extension are optional."""
    path = PureWindowsPath(name_key(value))  # which splits at both kinds of slash
    return name_key(stem) in (path.name, path.stem, PureWindowsPath(path.stem).stem)


def _contains(label: str, image: str) -> bool:
    pattern = rf"(?<![^\W_]){re.escape(name_key(image))}(?![^\W_])"
    return re.search(pattern, name_key(label)) is not None


def _same_numbers(label: str, image: str) -> bool:
    numbers = [[int(number) for number in re.findall(r"\d+", name)] for name in (label, image)]
    return bool(numbers[0]) and numbers[0] == numbers[1]


def pair_files(labels: Sequence[str], images: Sequence[str], feedback: Feedback) -> list[int]:
    """For each label file the index of its image, from the stems of their names."""
    if len(images) == 1 and len(labels) == 1:
        return [0]
    for rule in (_contains, _same_numbers):
        found = [[i for i, image in enumerate(images) if rule(name, image)] for name in labels]
        if all(len(matches) == 1 for matches in found):
            return [matches[0] for matches in found]
    if len(images) == 1 and not any(re.search(r"\d", name) for name in labels):
        return [0] * len(labels)
    if len(labels) == len(images):
        pairs = listing(f"{label} with {image}" for label, image in zip(labels, images))
        feedback.warn(f"Labels and images are paired in the order given: {pairs}.")
        return list(range(len(labels)))
    raise UserError(
        f"Without georeferencing it is unclear which labels ({listing(labels, 3)}) belong to which "
        f"image ({listing(images, 3)}). Add a text field 'image' with each label's file name, or "
        "give one label file per image, named after it."
    )
