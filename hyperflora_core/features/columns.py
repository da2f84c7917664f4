"""How features are named, so that a table's column tells which group it belongs to."""

from __future__ import annotations

import re
import unicodedata

GROUPS = {
    "spectra": "spectra",
    "indices": "vegetation indices",
    "moments": "spectral moments",
    "texture": "texture",
    "colour": "colour",
    "components": "components",
    "lidar": "LiDAR",
}
INDEX, MOMENT, TEXTURE, COLOUR = "vi_", "moment_", "tex_", "colour_"
SEARCHED = re.compile(rf"{INDEX}(?:best_\d+|class_\d+_.*)")  # as the index search names them
_PATTERNS = {
    "spectra": r"(?:band|b)[_ ]?\d+",
    "indices": rf"{INDEX}.+",
    "moments": rf"{MOMENT}.+",
    "texture": rf"{TEXTURE}.+",
    "colour": rf"{COLOUR}(?:red|green|blue)_.+",
    "components": r"(?:pc|mnf)_?\d+",
    "lidar": r"lidar_.+",
}
_WAVELENGTH = re.compile(
    r"(?:r|x|wl|nm|refl|reflectance|wavelength)?[_ ]?(\d+(?:[.,]\d+)?(?:e[+-]?\d{1,2})?)"
    r"[_ ]?(?:nm|[uμ]m)?",
    re.IGNORECASE,
)


def wavelength_of(column: str) -> float | None:
    """In nm, from names such as 550.3, R550, X550.3 or 0.55."""
    match = _WAVELENGTH.fullmatch(unicodedata.normalize("NFKC", column).strip())
    if not match:
        return None
    value = float(match[1].replace(",", "."))
    if value < 3 and not match[1].isdigit():
        value = round(value * 1000, 6)
    return value if 200 <= value <= 3000 else None


def group_of(column: str) -> str | None:
    """None for a column that is no feature, such as an id or a coordinate."""
    if wavelength_of(column) is not None:
        return "spectra"
    name = column.strip().lower()
    return next((group for group, text in _PATTERNS.items() if re.fullmatch(text, name)), None)
