"""Saved index formulas: a table with a column `formula`, or text with one formula to a line."""

from __future__ import annotations

import re
from pathlib import Path

from ..errors import UserError
from ..parameters import Source
from .plots import read_rows

MAX_BYTES = 2**20


def read_formulas(source: Source) -> list[str]:
    """As requests for `features.indices.resolve`."""
    path = Path(source.path)
    is_text = path.suffix.lower() in (".txt", ".csv", ".tsv")
    if is_text and path.stat().st_size > MAX_BYTES:
        raise UserError(f"{source.name} is over 1 MB, so it is no list of formulas. Choose one.")
    lines = _lines(source) if is_text else None
    if lines is None or any(
        re.search(r"(?i)[,;\t|]\W*formula\b|^\W*formula[\s\"]*[,;\t|]", x) for x in lines
    ):
        lines = _rows(source)
    requests = [text for line in lines if (text := line.strip('"')).lower() != "formula"]
    if not requests:
        raise UserError(f"{source.name} holds no formula. Write one to a line: name = R800 / R670.")
    return requests


def _lines(source: Source) -> list[str]:
    try:
        text = Path(source.path).read_text("utf-8-sig")
    except UnicodeError as error:
        raise UserError(f"{source.name} is not UTF-8 text. Save it as that.") from error
    return [kept for line in text.splitlines() if (kept := line.partition("#")[0].strip())]


def _rows(source: Source) -> list[str]:
    table = read_rows(source, "utf-8")
    texts, named = table.columns[table.column("formula")], table.find_column("name", "index")
    names = table.columns[named] if named else [None] * len(texts)
    # The apostrophe is what keeps a spreadsheet from running a formula.
    return [
        f"{name or ''}={str(text).lstrip(chr(39) + '=')}"
        for name, text in zip(names, texts)
        if text
    ]
