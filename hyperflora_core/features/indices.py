"""From what a user asks for, by name, set or formula, to indices on a sensor's bands."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import UserError, listing
from ..feedback import Feedback
from .catalogue import ALIASES, CATALOGUE, SETS
from .formula import BAND, FUNCTIONS, MAX_CHARACTERS, Formula
from .sensor import Sensor

MAX_INDICES = 1000
_SPELLINGS = {name.lower(): name for name in (*CATALOGUE, *ALIASES)}
_WORD = re.compile(r"(?<![\w.])[a-z]\w*", re.IGNORECASE)


@dataclass(frozen=True)
class Index:
    name: str
    formula: Formula
    optional: bool = False  # asked for only as part of a set


def _text_of(word: str) -> str | None:
    name = _SPELLINGS.get(word.lower())
    return name and CATALOGUE[ALIASES.get(name, name)].formula


def _own(name: str, text: str, earlier: Mapping[str, Index]) -> Index:
    """Indices within it, the user's own first, are written out so that its text stands alone."""

    def written_out(word: re.Match[str]) -> str:
        key = word[0].casefold()
        if key in FUNCTIONS or BAND.fullmatch(key):
            return word[0]
        known = earlier[key].formula.text if key in earlier else _text_of(key)
        return f"({known})" if known else word[0]

    try:
        return Index(name, Formula(_WORD.sub(written_out, text[: MAX_CHARACTERS + 1])))
    except ValueError as error:
        raise UserError(
            f"The formula {text[:80]!r} cannot be read: {error}. Write it as in "
            "(R740 - R678) / (R740 + R678)."
        ) from error


def _entries(request: str, earlier: Mapping[str, Index]) -> Iterator[Index]:
    name, _, text = (part.strip() for part in request.rpartition("="))
    if name:
        yield _own("".join(filter(str.isprintable, name[:80])), text, earlier)
    elif chosen := SETS.get(re.sub(r"[ _]", "-", text.lower())):
        for member in chosen.names.split():
            yield Index(member, Formula(CATALOGUE[member].formula), optional=True)
    elif known := _text_of(text):
        yield Index(_SPELLINGS[text.lower()], Formula(known))
    elif len(words := text.split()) > 1 and all(map(_text_of, words)):
        yield from (index for word in words for index in _entries(word, earlier))
    elif _WORD.fullmatch(text) and not BAND.fullmatch(text):
        near = [_SPELLINGS[word] for word in difflib.get_close_matches(text.lower(), _SPELLINGS)]
        raise UserError(
            f"There is no index called {text[:80]!r}."
            + (f" Did you mean {listing(near)}?" if near else "")
            + f" Choose one from the help or a set ({listing(SETS)}), or type its formula, such "
            "as (R740 - R678) / (R740 + R678)."
        )
    else:
        yield _own("".join(text.split()), text, earlier)


def resolve(requests: Sequence[str]) -> list[Index]:
    """Each request is a set, an index, a formula, or `name = formula`."""
    found: dict[str, Index] = {}
    for index in (index for request in requests for index in _entries(request, found)):
        first = found.setdefault(index.name.casefold(), index)
        if first.formula.text != index.formula.text:
            raise UserError(f"Two different formulas are called {index.name!r}. Rename one.")
        if first.optional:
            found[index.name.casefold()] = index
        if len(found) > MAX_INDICES:
            raise UserError(f"Over {MAX_INDICES:,} indices are asked for. Choose fewer.")
    return list(found.values())


def available(indices: Sequence[Index], sensor: Sensor, feedback: Feedback) -> list[Index]:
    """Those that the sensor has the bands for. Only members of a set may be left out."""
    reasons = {index.name: sensor.shortfall(index.formula.references) for index in indices}
    unscaled = [x.name for x in indices if x.optional and x.formula.needs_reflectance]
    if not sensor.scaled and (unscaled := [name for name in unscaled if not reasons[name]]):
        feedback.warn(
            f"Left out, since they need reflectance and the scale of {sensor.name} is unknown: "
            f"{listing(unscaled, 80)}. Calibrate it, or state its scale (set-bands --scale)."
        )
        indices = [index for index in indices if index.name not in unscaled]
    kept = [index for index in indices if not reasons[index.name]]
    lacking = [index for index in indices if reasons[index.name]]

    def named(some: Sequence[Index]) -> str:
        return listing((f"{index.name} ({reasons[index.name]})" for index in some), 80)

    if needed := [index for index in lacking if not (index.optional and kept)]:
        shown = needed[:3] if sensor.wavelengths is None else needed
        raise UserError(f"{sensor.name} lacks the bands for {named(shown)}. {sensor.advice}")
    if lacking:
        feedback.warn(f"Left out, since {sensor.name} lacks their bands: {named(lacking)}.")
    return kept


class Calculator:
    """Computes formulas from an array of (bands, ...), of which it needs only `bands`."""

    def __init__(self, formulas: Iterable[Formula], sensor: Sensor) -> None:
        self._formulas = list(formulas)
        self.positions: dict[str, int] = {}
        for reference in {r for formula in self._formulas for r in formula.references}:
            if (band := sensor.find(reference)) is None:
                raise ValueError(f"there is no band for {reference}")
            self.positions[reference] = band
        self.bands = np.unique(list(self.positions.values())).astype(int)

    def __call__(self, values: np.ndarray, scale: float = 1) -> np.ndarray:
        """`values` holds `bands` only. The result is NaN where a formula is undefined."""
        values = values if scale == 1 else values * np.float32(scale)
        rows = np.searchsorted(self.bands, list(self.positions.values()))
        bands = {reference: values[row] for reference, row in zip(self.positions, rows)}
        out = np.empty((len(self._formulas), *values.shape[1:]), np.float32)
        for position, formula in enumerate(self._formulas):
            layer = out[position : position + 1]
            layer[0] = formula(bands)
            np.copyto(layer, np.nan, where=np.isinf(layer))
        return out
