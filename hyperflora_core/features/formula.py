"""Arithmetic on bands, such as (R740 - R678) / (R740 + R678). It is parsed, never executed."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, NamedTuple, Union

import numpy as np

MAX_CHARACTERS = 1000
MAX_NESTING = 30
MAX_OPERATIONS = 200
FUNCTIONS: dict[str, tuple[Callable[..., Any], int]] = {
    "nd": (lambda a, b: (a - b) / (a + b), 2),
    "sqrt": (np.sqrt, 1),
    "abs": (np.abs, 1),
    "exp": (np.exp, 1),
    "ln": (np.log, 1),
    "log": (np.log, 1),
    "log10": (np.log10, 1),
    "min": (np.minimum, 2),
    "max": (np.maximum, 2),
}
_SIGNS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
# As formulas are printed in papers.
_TYPOGRAPHY = {0x2212: "-", 0x2013: "-", 0xD7: "*", 0xB7: "*", 0xF7: "/", 0xB2: "^2"}
_TYPOGRAPHY.update({ord("["): "(", ord("]"): ")"})
_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?"
BAND = re.compile(r"r\d{1,5}(?:\.\d+)?|b\d{1,5}", re.ASCII | re.IGNORECASE)
_TOKEN = re.compile(rf"(?:{BAND.pattern})\b|{_NUMBER}|\w+|\S", re.ASCII)


class _Call(NamedTuple):
    function: Callable[..., Any]
    arguments: tuple[Any, ...]


_Node = Union[_Call, str, np.float32]  # text is a band


class Formula:
    """Raises ValueError, with the reason, for text that is no formula."""

    def __init__(self, text: str) -> None:
        if len(text) > MAX_CHARACTERS:
            raise ValueError(f"it is longer than {MAX_CHARACTERS:,} characters")
        self.text = text
        parser = _Parser(text)
        self._root = parser.whole()
        self.references = list(parser.references)
        if not self.references:
            raise ValueError("it uses no band, such as R800")

    def __call__(self, bands: Mapping[str, np.ndarray]) -> np.ndarray:
        """Infinite or NaN where it is undefined."""
        with np.errstate(all="ignore"):
            return _evaluate(self._root, bands)

    @cached_property
    def needs_reflectance(self) -> bool:
        """Whether the result depends on the unit in which reflectance is stored."""
        spectra = np.random.default_rng(0).uniform(0.02, 0.9, (len(self.references), 64))
        fractions, stored = (self(dict(zip(self.references, spectra * k))) for k in (1, 1e4))
        return not np.allclose(fractions, stored, rtol=1e-7, atol=1e-9, equal_nan=True)


def _evaluate(node: _Node, bands: Mapping[str, np.ndarray]) -> Any:
    if isinstance(node, _Call):
        return node.function(*(_evaluate(argument, bands) for argument in node.arguments))
    return bands[node] if isinstance(node, str) else node


class _Parser:
    def __init__(self, text: str) -> None:
        plain = " ".join(text.translate(_TYPOGRAPHY).replace("**", "^").lower().split())
        self._tokens = ["", *reversed(_TOKEN.findall(plain))]
        self._depth = self._operations = 0
        self.references: dict[str, None] = {}

    def whole(self) -> _Node:
        root = self._sum()
        self._expect("")
        return root

    def _take(self, *tokens: str) -> str | None:
        return self._tokens.pop() if self._tokens[-1] in tokens else None

    def _expect(self, word: str) -> None:
        found = self._tokens[-1]
        if self._take(word) is not None:
            return
        if found == ",":
            raise ValueError("a comma is out of place; decimals take a point")
        if found in ("", ")"):
            raise ValueError("a value is missing" if word == "," else "its brackets do not match")
        raise ValueError(f"a sign such as * is missing before {found!r}")

    def _call(self, function: Callable[..., Any], *arguments: _Node) -> _Call:
        self._operations += 1
        if self._operations > MAX_OPERATIONS:
            raise ValueError(f"it has more than {MAX_OPERATIONS} operations")
        return _Call(function, arguments)

    def _chain(self, signs: str, operand: Callable[[], _Node]) -> _Node:
        node = operand()
        while sign := self._take(*signs):
            node = self._call(_SIGNS[sign], node, operand())
        return node

    def _sum(self) -> _Node:
        return self._chain("+-", lambda: self._chain("*/", self._power))

    def _power(self) -> _Node:
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise ValueError(f"it is nested more than {MAX_NESTING} deep")
        if sign := self._take("-", "+"):
            node = self._call(operator.neg, self._power()) if sign == "-" else self._power()
        else:
            node = self._value()
            if self._take("^"):
                node = self._call(operator.pow, node, self._power())
        self._depth -= 1
        return node

    def _value(self) -> _Node:
        word = self._tokens.pop()
        if BAND.fullmatch(word):
            return self._band(word[0].upper(), float(word[1:]))
        if re.fullmatch(_NUMBER, word, re.ASCII):
            if float(word) > 1e30:
                raise ValueError(f"{word} is too large")
            return np.float32(word)
        if word == "(":
            node = self._sum()
            self._expect(")")
            return node
        if word in FUNCTIONS and self._take("("):
            return self._function(word)
        if word in ("", ")", ",", "^", *_SIGNS):
            raise ValueError("a value is missing")
        raise ValueError(
            f"{word!r} is no band such as R800, no index and no function ({', '.join(FUNCTIONS)})"
        )

    def _band(self, kind: str, value: float) -> str:
        reference = f"{kind}{value:.10g}"
        self.references[reference] = None
        return reference

    def _function(self, name: str) -> _Node:
        function, count = FUNCTIONS[name]
        arguments: list[_Node] = []
        for position in range(count):
            # ND(800, 670) is how the literature writes it.
            bare = re.fullmatch(r"\d{3,4}(\.\d+)?", self._tokens[-1], re.ASCII)
            if name == "nd" and bare and self._tokens[-2] in (",", ")"):
                arguments.append(self._band("R", float(self._tokens.pop())))
            else:
                arguments.append(self._sum())
            self._expect("," if position + 1 < count else ")")
        return self._call(function, *arguments)
