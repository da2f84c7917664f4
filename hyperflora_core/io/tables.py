"""Text and Excel tables as people save them: any separator, titles, gaps, decimal commas."""

from __future__ import annotations

import csv
import io
import re
import statistics
import zipfile
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import UserError, listing
from ..legend import name_key
from ..parameters import Source

MAX_BYTES = 200 * 2**20
BLANKS = ("", "na", "n/a", "#n/a", "nan", "null", "-", "\N{EN DASH}", "\N{EM DASH}", ".")
_GROUPING = r"[ '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}]"
_NUMBER_WITH = {
    mark: re.compile(
        rf"[+-]?(?:(?:[1-9]\d{{0,2}}(?:(?:[{other}]|{_GROUPING})\d{{3}})+|\d+)(?:[{mark}]\d*)?"
        rf"|[{mark}]\d+)(?:[eE][+-]?\d{{1,2}})?\s?%?",
        re.ASCII,
    )
    for mark, other in (".,", ",.")
}


class _Numeral(float):
    """A decimal that remembers how it was written, since plots 1.1 and 1.10 are two plots."""

    text: str

    def __str__(self) -> str:
        return self.text


def is_blank(cell: Any) -> bool:
    return cell is None or cell != cell


def is_number(cell: Any) -> bool:
    return isinstance(cell, (int, float, np.number)) and not is_blank(cell)


def numbers(cells: np.ndarray, column: str, table: str) -> np.ndarray:
    """As floats, with NaN for blanks."""
    for row, cell in enumerate(cells):
        if not (is_blank(cell) or is_number(cell)):
            raise UserError(
                f"Column {column!r} of {table} holds {cell!r} in data row {row + 1}. It needs "
                "plain numbers, with degrees as decimals."
            )
    return np.array([np.nan if is_blank(cell) else cell for cell in cells], float)


def typed(cells: np.ndarray, names: bool = False) -> np.ndarray:
    """In the one type that holds them all. With `names`, decimals stay as they were written."""
    if cells.dtype != object:
        return cells
    if all(isinstance(cell, int) for cell in cells):
        return cells.astype(np.int64)
    if not names and all(is_blank(cell) or is_number(cell) for cell in cells):
        return cells.astype(float)
    return np.array([None if is_blank(cell) else str(cell) for cell in cells], object)


def read_table(source: Source, encoding: str, headerless: bool = False) -> dict[str, np.ndarray]:
    """Columns by name. Cells are int, float, str, or None where blank.

    With `headerless`, a first row of only numbers that do not rise is data and not names.
    """
    path = Path(source.path)
    if path.stat().st_size > MAX_BYTES:
        raise UserError(
            f"{source.name} is over {MAX_BYTES >> 20} MB. Split it into smaller tables."
        )
    if path.suffix.lower().startswith(".xls"):
        rows, separator = _sheet_rows(source), ""
    else:
        rows, separator = _text_rows(source, encoding)
    rows = [[cell.strip() if isinstance(cell, str) else cell for cell in row] for row in rows]
    rows = [row for row in rows if _filled(row) and not str(row[0]).startswith(("# ", "#CRS:"))]
    one_column = headerless and rows and max(map(_filled, rows)) == 1
    start = 0 if one_column else _header_row(rows, source.name)
    width = max(map(len, rows[start:]))
    header, *body = [row + [""] * (width - len(row)) for row in rows[start:]]
    body = [row for row in body if row != header]
    if headerless and _is_data(header):
        header, body = [f"column {index + 1}" for index in range(width)], [header, *body]
    parsed = _numbers_and_blanks((cell for row in body for cell in row), separator, source.name)
    columns: dict[str, np.ndarray] = {}
    for index, title in enumerate(header):
        cells = [parsed.get(row[index], row[index]) for row in body]
        name = " ".join(str(title).split())
        if not name and all(cell is None for cell in cells):
            continue
        if not name and columns and any(isinstance(cell, (int, float)) for cell in cells):
            raise UserError(
                f"Column {index + 1} of {source.name} has numbers but no name. Name it, or check "
                "the rows for an extra separator."
            )
        name = name or (f"column_{index + 1}" if columns else "row")
        if name_key(name) in map(name_key, columns):
            raise UserError(f"{source.name} has two columns called {name!r}. Merge or rename them.")
        columns[name] = np.array(cells, object)
    return columns


def with_numbers(columns: Mapping[str, np.ndarray], name: str) -> dict[str, np.ndarray]:
    """A layer's columns, in which numbers that are stored as text become numbers."""
    texts = {title: cells for title, cells in columns.items() if cells.dtype == object}
    parsed = _numbers_and_blanks((cell for cells in texts.values() for cell in cells), "", name)
    for title, cells in texts.items():
        texts[title] = np.array([parsed[c] if isinstance(c, str) else c for c in cells], object)
    # QGIS types a column of only 0 and 1 as boolean.
    flags = {title: cells.astype(int) for title, cells in columns.items() if cells.dtype == bool}
    return {**columns, **texts, **flags}


def _numbers_and_blanks(cells: Iterable[Any], separator: str, name: str) -> dict[str, Any]:
    texts = {cell for cell in cells if isinstance(cell, str)}
    mark = _decimal_mark(texts, separator, name)
    return {text: _parse(text, mark) for text in texts}


def _is_data(row: Sequence[Any]) -> bool:
    cells = [str(cell).replace(",", ".") for cell in row if cell != ""]
    numeric = all(_NUMBER_WITH["."].fullmatch(cell) for cell in cells)
    return numeric and (len(cells) < 3 or _parse(cells[1], ".") < _parse(cells[0], "."))  # type: ignore[operator]


def _holds_number(row: Sequence[Any]) -> bool:
    return any(_NUMBER_WITH["."].fullmatch(str(cell).replace(",", ".")) for cell in row)


def _filled(row: Sequence[Any]) -> int:
    return sum(cell != "" for cell in row)


def _text_rows(source: Source, encoding: str) -> tuple[list[list[Any]], str]:
    try:
        text = Path(source.path).read_text(encoding).removeprefix("\ufeff")
        splits = {mark: _split(text, mark) for mark in "\t;,|"}
    except (UnicodeError, LookupError, csv.Error) as error:
        raise UserError(
            f"{source.name} is not a text table in {encoding} ({error}). Save it as 'CSV UTF-8', "
            "or set the text encoding (--encoding), such as gbk, cp1252 or utf-16."
        ) from error

    def rows_of_equal_width(mark: str) -> int:
        return max(Counter(len(row) for row in splits[mark] if len(row) > 1).values(), default=0)

    separator = max(splits, key=rows_of_equal_width)
    return splits[separator], separator


def _split(text: str, separator: str) -> list[list[Any]]:
    return list(csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True))


def _sheet_rows(source: Source) -> list[list[Any]]:
    import openpyxl

    try:
        book = openpyxl.load_workbook(source.path, data_only=True)
        sheets = [book[source.layer]] if source.layer else [s for s in book if s.max_row > 1]
    except (zipfile.BadZipFile, KeyError, ValueError) as error:
        raise UserError(
            f"{source.name} cannot be read as a workbook ({error}). Save it again as .xlsx or CSV."
        ) from error
    if len(sheets) > 1:
        raise UserError(
            f"{source.name} has several sheets ({listing(sheet.title for sheet in sheets)}). "
            f'Name one, as in "{source.path}|layername=NAME".'
        )
    return [
        [cell if isinstance(cell, (int, float)) else str(cell or "") for cell in row]
        for sheet in sheets
        for row in sheet.values
    ]


def _header_row(rows: list[list[Any]], name: str) -> int:
    """The first row that is about as full as the table's; titles and notes above are shorter."""
    counts = [_filled(row) for row in rows] or [0]
    needed = max(2, statistics.median_low(counts), max(counts) // 2 + 1)
    for index, row in enumerate(rows[:-1]):
        # R leaves the cell above the row names empty, and people forget a name above data.
        lacks_name = (row[0] == "" and counts[index] > 1) or (
            counts[index] > 2 and _holds_number(rows[index + 1]) and not _holds_number(row)
        )
        if counts[index] + lacks_name >= needed:
            return index
    raise UserError(
        f"{name} holds no table. It needs a row of column names and rows of values, separated by "
        "commas, semicolons or tabs."
    )


def _decimal_mark(texts: set[str], separator: str, name: str) -> str:
    marked = sorted(text for text in texts if "." in text or "," in text)
    fits = {m: {t for t in marked if _NUMBER_WITH[m].fullmatch(t)} for m in _NUMBER_WITH}
    only_point, only_comma = fits["."] - fits[","], fits[","] - fits["."]
    unclear = fits["."] & fits[","]
    if only_point and only_comma:
        raise UserError(
            f"{name} mixes decimal points ({min(only_point)}) and decimal commas "
            f"({min(only_comma)}). Use one of them throughout."
        )
    plain_csv = separator in (",", "") and not any("," in text for text in unclear)
    if unclear and not (only_point or only_comma or plain_csv):
        raise UserError(
            f"In {name}, {min(unclear)} could be a decimal or have a thousands separator. Save "
            "the table with decimal points and commas between columns, or as .xlsx."
        )
    return "," if only_comma else "."


def _parse(text: str, mark: str) -> int | float | str | None:
    if text.lower() in BLANKS:
        return None
    # An id such as 007 is not the number 7.
    if not _NUMBER_WITH[mark].fullmatch(text) or re.fullmatch(r"0\d+", text):
        return text
    digits = re.sub(rf"[^\d{mark}eE+-]", "", text).replace(mark, ".")
    if re.fullmatch(r"[+-]?\d{1,18}", digits):
        return int(digits)
    numeral = _Numeral(digits)
    numeral.text = text
    return numeral


def write_csv(columns: Mapping[str, np.ndarray], path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as stream:
        rows = zip(*(column.tolist() for column in columns.values()))
        csv.writer(stream).writerows(map(_csv_cell, row) for row in (columns, *rows))


def _csv_cell(value: Any) -> Any:
    # A spreadsheet would run such text as a formula.
    if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")):
        return "'" + value
    return None if value != value else value
