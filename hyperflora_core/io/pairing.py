"""Which labels belong to which image, where coordinates cannot tell."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path, PureWindowsPath

from ..errors import UserError, listing
from ..feedback import Feedback
from ..legend import name_key


def image_tag(path: Path, folder: Path) -> str:
    """For an `image` field in a file in `folder`: scanners often give every scan one name."""
    path, folder = path.resolve(), folder.resolve()
    if path.anchor != folder.anchor:
        return path.as_posix()
    relative = Path(os.path.relpath(path, folder)).as_posix()
    return relative if relative.startswith("../") else f"./{relative}"


def tagged_file(value: object, folder: Path | None) -> Path | None:
    """The file that an `image_tag` leads to, if it is still there."""
    text = str(value)
    exact = text.startswith(("./", "../")) or Path(text).is_absolute()
    return (folder / text).resolve() if folder and exact and (folder / text).is_file() else None


def image_named(value: object, paths: Sequence[Path], folder: Path | None = None) -> Path | None:
    """The file that the text of an `image` field means; folders and extension are optional."""
    if exact := tagged_file(value, folder):
        paths = [path for path in paths if path.resolve().parent == exact.parent]
        if same := [path for path in paths if path.resolve() == exact]:
            return same[0]
    # A Windows path splits at both kinds of slash.
    *folders, name = PureWindowsPath(name_key(value)).parts or [""]
    stems = (name, PureWindowsPath(name).stem, PureWindowsPath(PureWindowsPath(name).stem).stem)

    def shared_folders(path: Path) -> int:
        pairs = zip(reversed(folders), map(name_key, reversed(path.absolute().parent.parts)))
        return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))

    matches = {p: shared_folders(p) for p in paths if name_key(p.stem) in stems}
    best = [path for path, shared in matches.items() if shared == max(matches.values())]
    if len(best) > 1:
        raise UserError(
            f"The 'image' field says {value!r}, which fits {len(best)} images. Add the folder to "
            "it, as in plot1/scan.bil, or give the images different names."
        )
    return best[0] if best else None


def _contains(label: str, image: str) -> bool:
    pattern = rf"(?<![^\W_]){re.escape(name_key(image))}(?![^\W_])"
    return re.search(pattern, name_key(label)) is not None


def _same_numbers(label: str, image: str) -> bool:
    numbers = [[int(number) for number in re.findall(r"\d+", name)] for name in (label, image)]
    return bool(numbers[0]) and numbers[0] == numbers[1]


def pair_files(labels: Sequence[str], images: Sequence[str], feedback: Feedback) -> list[int]:
    """For each label file the index of its image, from the stems of their names."""
    for rule in (_contains, _same_numbers):
        found = [[i for i, image in enumerate(images) if rule(name, image)] for name in labels]
        if all(len(matches) == 1 for matches in found):
            return [matches[0] for matches in found]
    numbered = [bool(re.search(r"\d", name)) for name in (*labels, *images)]
    if len(images) == 1 and (not any(numbered[:-1]) or numbered == [True, False]):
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
