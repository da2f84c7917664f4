"""Typed parameters: the vocabulary in which operations and learners are declared.

Dialogs, the command line, Python calls and the reference page are all built from these.
"""

from __future__ import annotations

import csv
import math
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, Optional, TypeVar, cast

from .errors import UserError, listing

T = TypeVar("T")


@dataclass(frozen=True)
class Source:
    """A data file, with what the user has set on its layer in QGIS."""

    path: str
    layer: str | None = None
    title: str | None = None
    origin: str | None = None  # the user's own file, where `path` is an export of it
    crs: str | None = None
    nodata: Sequence[Sequence[float]] = ()  # closed ranges, beside the file's own value
    bad_bands: Sequence[int] = ()  # counted from 1, beside the file's own
    legend_field: str | None = None
    legend: Sequence[Sequence[Any]] = ()  # (value, label, colour) as the layer is drawn

    @property
    def name(self) -> str:
        return self.title or Path(self.path).name

    @property
    def folder(self) -> Path:
        """Where the user's own file is."""
        return Path(self.origin or self.path).parent


class Parameter(Generic[T]):
    """A class attribute of an operation; on an instance it reads as the checked value."""

    many = False  # whether the command line takes several words

    def __init__(
        self, label: str, help: str = "", *, default: Any = None, advanced: bool = False
    ) -> None:
        self.name = ""
        self.label = label
        self.help = help
        self.default = default
        self.advanced = advanced
        self.required = default is None

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = self.name or name

    def __get__(self, instance: Any, owner: type) -> T:
        return cast(T, self if instance is None else instance.values[self.name])

    def optional(self) -> Parameter[T | None]:
        self.required = False
        return cast(Parameter[Optional[T]], self)

    def called(self, name: str) -> Parameter[T]:
        """For a parameter whose name an operation already has a use for, such as `group`."""
        self.name = name
        return self

    @property
    def option(self) -> str:
        return "--" + self.name.replace("_", "-")

    def check(self, value: Any) -> T | None:
        if value is None or (isinstance(value, (str, list, tuple)) and not value):
            if self.required:
                raise self.mistake("a value is needed")
            value = self.default
        return None if value is None else self.parse(value)

    def parse(self, value: Any) -> T:
        raise NotImplementedError

    def mistake(self, problem: str) -> UserError:
        return UserError(f"{self.label} ({self.option}): {problem}.")

    def _existing(self, value: Any) -> Source:
        if isinstance(value, Mapping):
            value = Source(**value)
        elif not isinstance(value, Source):
            path, _, layer = os.fspath(value).partition("|layername=")
            value = Source(path, layer or None)
        if not Path(value.path).exists():
            raise self.mistake(f"{value.path} does not exist. Check the path")
        return cast(Source, value)


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, (list, tuple)) else [value]


class _OneSource(Parameter[Source]):
    def parse(self, value: Any) -> Source:
        return self._existing(value)


class _ManySources(Parameter[list[Source]]):
    many = True

    def parse(self, value: Any) -> list[Source]:
        sources = [self._existing(item) for item in _as_list(value)]
        return [source for i, source in enumerate(sources) if source not in sources[:i]]


class Raster(_OneSource):
    pass


class Rasters(_ManySources):
    pass


class Polygons(_OneSource):
    pass


class Table(_OneSource):
    suffixes = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm")  # any other file is a vector layer


class File(_OneSource):
    pass


class Files(_ManySources):
    pass


class Folder(File):
    def parse(self, value: Any) -> Source:
        source = self._existing(value)
        if not Path(source.path).is_dir():
            raise self.mistake(f"{source.path} is a file. Give a folder")
        return source


class ModelFile(File):
    extension = "hfmodel"


class EnsembleFile(File):
    extension = "hfensemble"


class SelectionFile(File):
    extension = "hfselection"


class FeaturesOrRasters(_ManySources):
    """Vector layers or rasters. QGIS shows one field for each kind."""

    def __init__(self, label: str, help: str, *, raster_label: str) -> None:
        super().__init__(label, help)
        self.raster_label = raster_label


class TablesOrRasters(FeaturesOrRasters):
    """The layer may also be a table without shapes."""


class Text(Parameter[str]):
    def parse(self, value: Any) -> str:
        return str(value)


class Crs(Text):
    pass


class Column(Text):
    """A field of the layer or table in the parameter called `of`."""

    def __init__(self, label: str, help: str, *, of: str, advanced: bool = False) -> None:
        super().__init__(label, help, advanced=advanced)
        self.of = of


class Names(Parameter[list[str]]):
    """A list, or text with commas. A name that holds a comma goes in double quotes."""

    many = True

    def parse(self, value: Any) -> list[str]:
        rows = csv.reader(map(str, _as_list(value)), skipinitialspace=True)
        return [name.strip() for row in rows for name in row if name.strip()]


class Formulas(Names):
    """A list, or text with commas, semicolons or line breaks outside brackets."""

    def parse(self, value: Any) -> list[str]:
        entries = []
        for text in map(str, _as_list(value)):
            depth = start = 0
            for mark in re.finditer(r"[][(),;\n]", text):
                depth += (mark[0] in "([") - (mark[0] in ")]")
                if depth > 0 or mark[0] in ")]":
                    continue
                if re.fullmatch(r"\d,\d", text[mark.start() - 1 : mark.end() + 1]):
                    raise self.mistake("write decimals with a point, and a space after a comma")
                entries.append(text[start : mark.start()])
                start = mark.end()
            entries.append(text[start:])
        return [entry.strip() for entry in entries if entry.strip()]


class Ranges(Parameter[list[tuple[float, float]]]):
    """Text such as "400-450, 761, 950-", or a list of numbers and pairs. A number is (x, x)."""

    many = True
    _ENTRY = re.compile(r"(\d+(?:\.\d+)?)?(-)?(\d+(?:\.\d+)?)?", re.ASCII)

    def parse(self, value: Any) -> list[tuple[float, float]]:
        words = ("-".join(map(str, _as_list(item))) for item in _as_list(value))
        text = re.sub(r"\s*(?:[-:\u2013]|to)\s*(?=\d|,|$)", "-", ",".join(words).replace("nm", ""))
        ranges = []
        for entry in filter(None, re.split(r"[,;\s]+", text)):
            match = self._ENTRY.fullmatch(entry)
            if not match or entry == "-":
                raise self.mistake(f"{entry!r} is neither a number nor a range such as 400-450")
            low = float(match[1] or 0)
            high = float(match[3] or math.inf) if match[2] else low
            if high < low:
                raise self.mistake(f"{entry!r} runs backwards. Put the lower number first")
            ranges.append((low, high))
        return ranges


class Extent(Parameter[tuple[tuple[float, ...], Optional[str]]]):
    """As QGIS writes it: xmin,xmax,ymin,ymax, and perhaps a CRS in square brackets."""

    def parse(self, value: Any) -> tuple[tuple[float, ...], str | None]:
        text, _, crs = ",".join(map(str, _as_list(value))).partition("[")
        try:
            left, right, bottom, top = map(float, text.split(","))
        except ValueError:
            left = right = bottom = top = math.nan
        if not (left < right and bottom < top and math.isfinite(left + right + bottom + top)):
            raise self.mistake("give xmin,xmax,ymin,ymax in that order")
        return (left, right, bottom, top), crs.strip()[:-1] or None


class Pairs(Parameter[dict[str, str]]):
    """A mapping, or `key=value` words. QGIS shows a table with two columns."""

    many = True

    def __init__(self, label: str, help: str, *, headers: tuple[str, str]) -> None:
        super().__init__(label, help, default={})
        self.headers = headers

    def parse(self, value: Any) -> dict[str, str]:
        if isinstance(value, Mapping):
            pairs = [(str(key), str(item)) for key, item in value.items()]
        else:
            pairs = [str(word).partition("=")[::2] for word in _as_list(value)]
        if not all(key.strip() and item.strip() for key, item in pairs):
            raise self.mistake("give each entry as " + "=".join(self.headers).lower())
        return {key.strip(): item.strip() for key, item in pairs}


class Flag(Parameter[bool]):
    def __init__(self, label: str, help: str = "", *, advanced: bool = False) -> None:
        super().__init__(label, help, default=False, advanced=advanced)

    def parse(self, value: Any) -> bool:
        if value not in (True, False):
            raise self.mistake(f"{value!r} is neither True nor False")
        return bool(value)


class Choice(Parameter[str]):
    """One of `options` (name to title); the first is the default.

    Saved QGIS workflows hold the position, so new options go at the end.
    """

    def __init__(
        self, label: str, help: str, *, options: Mapping[str, str], advanced: bool = False
    ) -> None:
        super().__init__(label, help, default=next(iter(options)), advanced=advanced)
        self.options = options

    def parse(self, value: Any) -> str:
        if str(value).lower() not in self.options:
            raise self.mistake(f"{value!r} is unknown. Choose from {listing(self.options, 30)}")
        return str(value).lower()


class Choices(Names):
    """Several of `options`, as for `Choice`."""

    def __init__(
        self,
        label: str,
        help: str,
        *,
        options: Mapping[str, str],
        default: list[str],
        advanced: bool = False,
    ) -> None:
        super().__init__(label, help, default=default, advanced=advanced)
        self.options = options

    def parse(self, value: Any) -> list[str]:
        names = list(dict.fromkeys(name.lower() for name in super().parse(value)))
        if unknown := [name for name in names if name not in self.options]:
            raise self.mistake(
                f"{unknown[0]!r} is unknown. Choose from {listing(self.options, 30)}"
            )
        return names or self.default


class Numeric(Parameter[T]):
    def __init__(
        self,
        label: str,
        help: str = "",
        *,
        limits: tuple[float, float],
        unit: str = "",
        default: float | None = None,
        advanced: bool = False,
    ) -> None:
        label = f"{label} ({unit})" if unit else label
        super().__init__(label, help, default=default, advanced=advanced)
        self.limits = limits

    def _in_range(self, value: Any) -> float:
        try:
            number = float(value)
        except (TypeError, ValueError):
            number = math.nan
        low, high = self.limits
        if not low <= number <= high:
            raise self.mistake(f"{value!r} is not a number from {low:,.10g} to {high:,.10g}")
        return number


class Number(Numeric[float]):
    @property
    def decimals(self) -> int:
        """Enough for a dialog to show the lowest value."""
        return max(3, -math.floor(math.log10(abs(self.limits[0]) or 1)))

    def parse(self, value: Any) -> float:
        return self._in_range(value)


class Integer(Numeric[int]):
    def parse(self, value: Any) -> int:
        number = self._in_range(value)
        if not number.is_integer():
            raise self.mistake(f"{value!r} is not a whole number")
        return int(number)


class Output(Parameter[Path]):
    """A file to write. `style` names how QGIS draws it; `suggested` pre-ticks an optional one."""

    extensions: tuple[str, ...] = ()

    def __init__(
        self, label: str, help: str = "", *, style: str = "", suggested: bool = True
    ) -> None:
        super().__init__(label, help)
        self.style = style
        self.suggested = suggested

    def parse(self, value: Any) -> Path:
        path = Path(value).absolute()
        if self.extensions and path.suffix.lower()[1:] not in self.extensions:
            endings = " or ".join(f".{extension}" for extension in self.extensions)
            raise self.mistake(f"end the file name with {endings}, not {path.name!r}")
        if path.is_dir():
            raise self.mistake(f"{path} is a folder. Give a file name")
        return path


class RasterOutput(Output):
    extensions: tuple[str, ...] = ("tif", "tiff")


class VectorOutput(Output):
    extensions: tuple[str, ...] = ("gpkg", "csv", "geojson")


class ReportOutput(Output):
    extensions = ("html", "htm")


class VirtualOutput(RasterOutput):
    extensions = ("vrt",)


class LibraryOutput(VectorOutput):
    extensions = ("gpkg", "csv")


class TableOutput(VectorOutput):
    extensions = ("gpkg", "csv")


class EnsembleOutput(Output):
    pass


class SelectionOutput(Output):
    pass


class FolderOutput(Output):
    def parse(self, value: Any) -> Path:
        path = Path(value).absolute()
        if path.is_file():
            raise self.mistake(f"{path} is a file. Give a folder")
        return path


class ModelOutput(Output):
    pass


@dataclass(frozen=True)
class Result:
    """A value that an operation returns beside its files."""

    name: str
    label: str
    kind: type = float
