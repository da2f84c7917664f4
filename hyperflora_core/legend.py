"""Classes: their codes, names and colours, from labels through models to maps."""

from __future__ import annotations

import colorsys
import numbers
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from .errors import UserError, listing

LEGEND_TAG = "HYPERFLORA_LEGEND"  # the GeoTIFF item that holds a map's legend
MAX_CLASSES = 250
CLASS_FIELDS = ("class", "class_name", "classname", "species", "label", "code", "class_id")
PALETTE = (
    "#2e8b57", "#e69f00", "#0072b2", "#cc79a7", "#9acd32", "#d55e00", "#56b4e9", "#7b3294",
    "#f0e442", "#8c510a", "#01665e", "#fb9a99", "#253494", "#b2182b", "#80cdc1", "#4d4d4d",
)  # fmt: skip
GROUND_COLOURS = {"soil": "#dcc9a3", "water": "#3f7fbf", "shadow": "#303030", "rock": "#9a9a9a"}


def name_key(name: object) -> str:
    """Names that differ only in case or spacing are the same name."""
    return unicodedata.normalize("NFC", " ".join(str(name).split())).casefold()


def tidy_class(value: Any) -> int | float | str | None:
    """Whole numbers as int however they are stored, text trimmed, and blanks as None."""
    if value is None or value != value:
        return None
    if isinstance(value, numbers.Real):
        return int(float(value)) if float(value).is_integer() else float(value)
    text = " ".join(str(value).split())
    return int(text) if re.fullmatch(r"-?[0-9]{1,9}", text) else text or None


def default_colour(position: int, name: str) -> str:
    ground = GROUND_COLOURS.get(name_key(name).removeprefix("bare "))
    if ground or position < len(PALETTE):
        return ground or PALETTE[position]
    red, green, blue = colorsys.hsv_to_rgb(position * 0.618 % 1, 0.6, 0.95 - position % 3 * 0.2)
    return f"#{int(red * 255):02x}{int(green * 255):02x}{int(blue * 255):02x}"


@dataclass(frozen=True)
class MapClass:
    code: int
    name: str
    colour: str
    is_plant: bool | None = None  # None where the labels do not say
    species: str | None = None  # shared by classes that are one species

    def __post_init__(self) -> None:
        # Colours are read from files and end up in reports and styles.
        if not re.fullmatch("#[0-9a-fA-F]{6}", self.colour):
            raise ValueError(f"{self.colour!r} is not a colour")

    @property
    def rgb(self) -> tuple[int, ...]:
        return tuple(bytes.fromhex(self.colour[1:]))


@dataclass(frozen=True)
class Legend:
    """Arrays hold a class as its position in `classes`, and -1 for no class."""

    classes: tuple[MapClass, ...]
    own_codes: bool = True  # False when the user gave names only and the codes are ours

    @classmethod
    def build(
        cls, entries: Iterable[tuple[int, str | None, str | None]], own_codes: bool = True
    ) -> Legend:
        """From (code, name, colour), filling in missing names and colours."""
        classes = []
        for position, (code, name, colour) in enumerate(sorted(entries, key=lambda e: e[0])):
            name = name or str(code)
            classes.append(MapClass(int(code), name, colour or default_colour(position, name)))
        return cls(tuple(classes), own_codes)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Legend:
        classes = [MapClass(int(c["code"]), str(c["name"]), c["colour"]) for c in data["classes"]]
        traits = {int(c["code"]): (c.get("is_plant"), c.get("species")) for c in data["classes"]}
        return cls(tuple(classes), bool(data["own_codes"])).with_traits(traits)

    def with_traits(self, traits: Mapping[int, tuple[Any, Any]]) -> Legend:
        """From (is a plant, species) by code."""
        classes = (
            replace(
                item,
                is_plant=None if plant is None else bool(plant),
                species=str(species) if species else None,
            )
            for item in self.classes
            for plant, species in [traits.get(item.code, (None, None))]
        )
        return replace(self, classes=tuple(classes))

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    def __len__(self) -> int:
        return len(self.classes)

    @property
    def codes(self) -> list[int]:
        return [item.code for item in self.classes]

    @property
    def names(self) -> list[str]:
        return [item.name for item in self.classes]

    @property
    def named(self) -> bool:
        return any(item.name != str(item.code) for item in self.classes)

    def subset(self, positions: Sequence[int]) -> Legend:
        return Legend(tuple(self.classes[position] for position in positions), self.own_codes)

    def position(self, name_or_code: str) -> int:
        for keys in ([name_key(name) for name in self.names], [str(code) for code in self.codes]):
            if name_key(name_or_code) in keys:
                return keys.index(name_key(name_or_code))
        raise UserError(
            f"The map has no class {name_or_code!r}. Use the name or code of one of: "
            f"{listing(self.names, 30)}."
        )

    def joined(self, other: Legend) -> tuple[Legend, list[int]]:
        """This legend plus the classes that only `other` has, and where its classes are in it.

        Names decide where the two share any, since two files rarely agree on made-up codes.
        """
        by_name = self.named and other.named
        if self.own_codes and other.own_codes:
            by_name &= bool({*map(name_key, self.names)} & {*map(name_key, other.names)})
        elif not by_name:
            named, coded = (self, other) if self.named else (other, self)
            raise UserError(
                f"Classes given by name ({listing(named.names, 3)}) cannot be matched with "
                f"classes given by number ({listing(coded.codes, 3)}). Use the same kind of "
                "class field for training and for checking."
            )

        def key(item: MapClass) -> object:
            return name_key(item.name) if by_name else item.code

        classes = list(self.classes)
        for item in other.classes:
            if key(item) not in map(key, classes):
                codes = [known.code for known in classes]
                classes.append(replace(item, code=max(codes) + 1) if item.code in codes else item)
        keys = [key(item) for item in classes]
        return Legend(tuple(classes), self.own_codes), [keys.index(key(c)) for c in other.classes]
