"""From the attribute table of drawn labels to a legend and a class for each feature."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..errors import UserError, listing
from ..legend import CLASS_FIELDS, MAX_CLASSES, Legend, name_key, tidy_class
from ..parameters import Source
from .vectors import Layer

COLOUR_FIELDS = ("colour", "color")
YES_OR_NO = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}
NEVER_TWINS = ("image", "is_plant")


def class_field(layer: Layer, field: str | None) -> str:
    if field:
        return layer.column(field)
    others = [name for name in layer.columns if name_key(name) not in ("fid", "id", "image")]
    found = layer.find_column(*CLASS_FIELDS) or (others[0] if len(others) == 1 else None)
    if found is None:
        raise UserError(
            f"Choose the class field (--field) of {layer.name}. "
            f"Its fields are: {listing(layer.columns, 20) or 'none'}."
        )
    return found


def read_classes(layer: Layer, field: str, source: Source) -> tuple[Legend, np.ndarray]:
    """The legend, and each feature's position in it, or -1 where the class is blank."""
    values = [tidy_class(value) for value in layer.columns[field]]
    keys = [None if value is None else name_key(value) for value in values]
    first_row = {key: row for row, key in reversed(list(enumerate(keys))) if key is not None}
    rows = [first_row[key] for key in sorted(first_row)]
    distinct: list[Any] = [values[row] for row in rows]
    measured = any(
        isinstance(v, float) or (isinstance(v, int) and abs(v) >= 2**31) for v in distinct
    )
    if measured or not 0 < len(distinct) <= MAX_CLASSES:
        raise UserError(
            f"The field {field!r} of {layer.name} does not hold classes: names or whole numbers, "
            f"{MAX_CLASSES} different ones at most. It holds: {listing(distinct, 4) or 'nothing'}. "
            "Choose another field."
        )
    numbered = all(isinstance(value, int) for value in distinct)
    twin = _twin_column(layer, keys, rows, str if numbered else int)
    codes = distinct if numbered else twin or list(range(1, len(rows) + 1))
    names: list[Any] = (twin or [None] * len(rows)) if numbered else list(map(str, distinct))
    colours: list[Any] = [None] * len(rows)
    if colour_field := layer.find_column(*COLOUR_FIELDS):
        colours = [_colour(layer.columns[colour_field][row]) for row in rows]
    for index, (label, colour) in _as_drawn(layer, source, keys, rows).items():
        colours[index] = colour
        names[index] = names[index] or label
    legend = Legend.build(zip(codes, names, colours), own_codes=numbered or bool(twin))
    legend = legend.with_traits(dict(zip(codes, _traits(layer, keys, rows))))
    positions = {keys[row]: legend.codes.index(code) for row, code in zip(rows, codes)}
    return legend, np.array([positions.get(key, -1) for key in keys], np.int16)


def _colour(value: Any) -> str | None:
    return value if re.fullmatch("#[0-9a-fA-F]{6}", str(value)) else None


def _traits(layer: Layer, keys: Sequence[str | None], rows: Sequence[int]) -> list[tuple[Any, Any]]:
    """Whether each class is a plant and its species, where all of its labels agree."""
    # Without is_plant, a field called species was not written to group classes.
    if not layer.find_column("is_plant"):
        return []
    agreed = []
    for field in ("is_plant", "species"):
        said: dict[str | None, set[Any]] = {key: set() for key in keys}
        for key, value in zip(keys, layer.columns.get(layer.find_column(field) or "", ())):
            said[key] |= {tidy_class(value.item() if isinstance(value, np.generic) else value)} - {
                None
            }
        agreed.append([said[keys[r]].pop() if len(said[keys[r]]) == 1 else None for r in rows])
    return [(YES_OR_NO.get(name_key(plant)), species) for plant, species in zip(*agreed)]


def _mirrors(values: Sequence[Any], keys: Sequence[str | None]) -> bool:
    """Whether a column says the same as the class column, in other words."""
    pairs = {(key, value) for key, value in zip(keys, values) if key is not None}
    one_to_one = len(pairs) == len({key for key, _ in pairs}) == len({v for _, v in pairs})
    return one_to_one and all(value is not None for _, value in pairs)


def _twin_column(
    layer: Layer, keys: Sequence[str | None], rows: Sequence[int], kind: type
) -> list[Any] | None:
    """Names for coded classes or codes for named ones, if another column holds them."""
    for name, column in layer.columns.items():
        values = [tidy_class(value) for value in column]
        twin = [values[row] for row in rows]
        # With one feature per class every id mirrors the class, so the field's name must tell.
        telling = len(rows) < sum(key is not None for key in keys) or name_key(name) in CLASS_FIELDS
        usable = all(isinstance(value, kind) and not _colour(value) for value in twin)
        if telling and usable and name_key(name) not in NEVER_TWINS and _mirrors(values, keys):
            return twin
    return None


def _as_drawn(
    layer: Layer, source: Source, keys: Sequence[str | None], rows: Sequence[int]
) -> dict[int, tuple[str, str]]:
    """Label and colour by class, where QGIS draws the layer by class."""
    drawn_by = source.legend_field and layer.find_column(source.legend_field)
    if not drawn_by:
        return {}
    values = [name_key(tidy_class(value)) for value in layer.columns[drawn_by]]
    if not _mirrors(values, keys):
        return {}
    entries = {
        name_key(tidy_class(value)): (label, colour) for value, label, colour in source.legend
    }
    return {i: entries[values[row]] for i, row in enumerate(rows) if values[row] in entries}
