"""The one declaration from which every interface to an operation is built."""

from __future__ import annotations

import inspect
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from ..errors import UserError, listing
from ..feedback import Feedback
from ..parameters import Crs, Integer, Output, Parameter, Result, Source, Text

if TYPE_CHECKING:
    from ..io.staging import Staging

# In the order of work, which is also the toolbox's order.
GROUPS = {
    "start": "1 Get started",
    "images": "2 Prepare spectra",
    "geometry": "3 Place, join and cut",
    "features": "4 Indices, texture and samples",
    "species": "5 Species maps",
    "diversity": "6 Diversity",
    "plots": "7 Maps from field plots",
}


class Operation:
    """Subclass this: the docstring is the help, and `Parameter` attributes are the fields.

    QGIS imports declarations, so whatever is beyond numpy is imported inside `run`.
    """

    name: ClassVar[str]
    title: ClassVar[str]
    group: ClassVar[str]
    step: ClassVar[int] = 1  # its place in the group, in the order of work
    results: ClassVar[tuple[Result, ...]] = ()

    def __init__(self, **arguments: Any) -> None:
        parameters = self.parameters()
        unknown = set(arguments) - set(parameters)
        if unknown:
            raise UserError(
                f"{self.name} has no parameter {listing(sorted(unknown))}. "
                f"It takes {listing(parameters, 50)}."
            )
        self.values = {name: item.check(arguments.get(name)) for name, item in parameters.items()}

    @classmethod
    def parameters(cls) -> dict[str, Parameter[Any]]:
        """In dialog order: own inputs, then those of mixins, then outputs."""
        found = [
            item
            for owner in cls.__mro__
            for item in vars(owner).values()
            if isinstance(item, Parameter)
        ]
        return {item.name: item for item in sorted(found, key=_place_in_dialog)}

    @classmethod
    def help(cls) -> list[str]:
        """The paragraphs of the docstring."""
        return [
            " ".join(text.split()) for text in inspect.cleandoc(cls.__doc__ or "").split("\n\n")
        ]

    def sources(self) -> list[Source]:
        values = [v for value in self.values.values() for v in _flatten(value)]
        return [value for value in values if isinstance(value, Source)]

    def destinations(self) -> dict[str, Path]:
        return {name: value for name, value in self.values.items() if isinstance(value, Path)}

    def run(self, feedback: Feedback, staging: Staging) -> dict[str, Any]:
        """Do the work, writing each file to `staging.path(destination)`; return the results."""
        raise NotImplementedError


def _place_in_dialog(item: Parameter[Any]) -> int:
    if not isinstance(item, Output):
        return 0
    return 1 if item.name == "output" else 2 if item.suggested else 3


def _flatten(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def seed_parameter() -> Integer:
    return Integer(
        "Random seed",
        "The same seed and input give the same result.",
        limits=(0, 2**31 - 1),
        default=0,
        advanced=True,
    )


def crs_parameter() -> Parameter[str | None]:
    return Crs(
        "CRS of input that has none",
        "Applies only to files that state no coordinate reference system themselves.",
        advanced=True,
    ).optional()


def encoding_parameter() -> Text:
    return Text(
        "Text encoding", "Of a CSV file, such as gbk or cp1252.", default="utf-8", advanced=True
    )
