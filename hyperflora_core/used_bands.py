"""The bands that a model or a selection uses. QGIS imports this, so it needs no library."""

from __future__ import annotations

import json
import zipfile
import zlib
from pathlib import Path
from typing import Any, NamedTuple

from .errors import UserError

MODEL_FORMAT = "hyperflora-species-model"
SELECTION_FORMAT = "hyperflora-selection"
MAX_JSON_BYTES = 16 * 2**20
# What reading a damaged or foreign file can raise.
DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    LookupError,
    ValueError,
    TypeError,
    AttributeError,
    RuntimeError,
    MemoryError,
    OverflowError,
)


class UsedBands(NamedTuple):
    wavelengths: list[float] | None  # nm
    numbers: list[int]  # from 1, in the image or table that it was made from


def used_bands(path: str | Path) -> UsedBands:
    try:
        description = read_description(Path(path))
        if description["format"] not in (MODEL_FORMAT, SELECTION_FORMAT):
            raise ValueError(f"its format is {description['format']!r}")
        bands = description["bands"]
        wavelengths = bands["wavelengths_nm"]
        return UsedBands(
            None if wavelengths is None else list(map(float, wavelengths)),
            [int(position) + 1 for position in bands["positions"]],
        )
    except DAMAGE as error:
        raise UserError(
            f"{Path(path).name} is neither a HyperFlora model nor a selection ({error}). Choose "
            "a file from 'Train species classifier' or 'Select the best bands or features'."
        ) from error


def read_description(path: Path) -> dict[str, Any]:
    """A model's `model.json`, or the whole of a selection file."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive, archive.open("model.json") as member:
            text = member.read(MAX_JSON_BYTES + 1)
    else:
        with path.open("rb") as stream:
            text = stream.read(MAX_JSON_BYTES + 1)
    if len(text) > MAX_JSON_BYTES:
        raise ValueError(f"its description is past the limit of {MAX_JSON_BYTES >> 20} MB")
    return dict(json.loads(text))
