"""Tables in CSV or JSON, as people and spreadsheets save them, with errors that name the row."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from sys import intern
from typing import Any
from unicodedata import normalize

import numpy as np
from bs4 import UnicodeDammit
from numpy.typing import NDArray

from gatekeeper.errors import BadInput

MAX_MEBIBYTES = 256
MAX_ROWS = 3_000_000
MAX_NAME = 200
MAX_NUMBER = 1e15
DELIMITERS = ",;\t|"
HEADER_WITHIN = 20
"""The header must lie within this many lines. Titles and notes may stand above it."""
_BLANKS = frozenset(["", "-", "na", "n/a", "#n/a", "null", "none"])
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
_AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_POINT_DECIMAL = re.compile(r"\s*[-+]?(?:(?:0|\d{4,})?\.\d+|[\d,]+\.(?:\d\d?|\d{4,}))\s*")


@dataclass(frozen=True)
class Sheet:
    file: str
    columns: dict[str, list[str]]
    """The cells of each column that was asked for and is in the file."""
    places: Sequence[int]
    """For each row, its line in a CSV file or its position in a JSON list."""
    delimiter: str | None
    """It is None for JSON."""
    headings: Sequence[str]

    def refuse_misnamed(self, column: str, other_names: str) -> None:
        """Refuses a sheet that lacks an optional column but has a heading that was meant for it.

        `other_names` is a pattern of such headings.
        """
        misnamed = [it for it in self.headings if re.fullmatch(other_names, _key(it))]
        if misnamed and column not in self.columns:
            raise BadInput(
                f"{self.file} has a column {misnamed[0].strip()[:40]!r}, which would be ignored. "
                f"Name it {column}, or remove it."
            )

    def error(self, row: int, message: str) -> BadInput:
        return _error(self.file, "line" if self.delimiter else "row", self.places[row], message)

    def reject(self, bad: NDArray[np.bool_], column: str, message: str) -> None:
        if bad.any():
            row = int(bad.argmax())
            cell = self.cells(column)[row].strip()[:40]
            raise self.error(row, f"{column} is {repr(cell) if cell else 'empty'}; {message}")

    def cells(self, column: str) -> list[str]:
        return self.columns.get(column) or [""] * len(self.places)

    def names(self, *columns: str, required: bool = True) -> list[str]:
        """The names in those columns, one column after another.

        All the spellings of one name become its commonest spelling.
        """
        cells = [cell for column in columns for cell in self.cells(column)]
        tidy = {cell: _tidy(cell) for cell, _ in Counter(cells).most_common()}
        if bad := {cell for cell, name in tidy.items() if not required <= len(name) <= MAX_NAME}:
            for column in columns:
                marked = np.array([cell in bad for cell in self.cells(column)])
                self.reject(marked, column, f"give a name of up to {MAX_NAME} characters")
        usual = {_folded(name): normalize("NFC", name) for name in reversed(tidy.values())}
        spelt = {cell: usual[_folded(name)] for cell, name in tidy.items()}
        return list(map(spelt.__getitem__, cells))

    def numbers(self, column: str, required: bool = True) -> NDArray[np.float64]:
        """An empty cell of an optional column is NaN."""
        if column not in self.columns:
            return np.full(len(self.places), np.nan)
        cells = self.columns[column]
        marks = _unclear_marks(cells, self.delimiter)
        with suppress(ValueError):
            plain = np.fromiter(map(float, cells), float, len(cells))
            if (abs(plain) <= MAX_NUMBER).all() and "." not in marks:
                return plain
        parsed = {}
        for cell in dict.fromkeys(cells):
            try:
                parsed[cell] = _number(cell, marks)
            except ValueError as error:
                self.reject(np.arange(len(cells)) == cells.index(cell), column, str(error))
        values = np.fromiter(map(parsed.__getitem__, cells), float, len(cells))
        self.reject(np.isnan(values) & required, column, "give a number")
        return values

    def counts(self, column: str, required: bool = True) -> NDArray[np.float64]:
        values = self.numbers(column, required)
        self.reject((values < 0) | (values % 1 > 0), column, "give a whole number, 0 or more")
        return values


def read_sheet(path: Path, required: Sequence[str], optional: Sequence[str]) -> Sheet:
    try:
        with path.open("rb") as stream:
            contents = stream.read((MAX_MEBIBYTES << 20) + 1)
    except OSError as error:
        raise BadInput(f"{path} cannot be read: {error.strerror}. Check the path.") from None
    if len(contents) > MAX_MEBIBYTES << 20:
        raise BadInput(f"{path} is over the limit of {MAX_MEBIBYTES} MiB. Split it.")
    if not contents:
        raise BadInput(f"{path} is empty. Give it the columns {', '.join(required)}.")
    text = UnicodeDammit(contents, user_encodings=["utf-8", "windows-1252"]).unicode_markup
    if text is None or "\0" in text:
        raise BadInput(f"{path} is not text. Save it as CSV or JSON, in UTF-8.")
    read = _read_json if re.match(r"\s*(\{|\[\s*[\[\]{])", text) else _read_csv
    sheet = read(str(path), text, required, [*required, *optional])
    if not sheet.places:
        raise BadInput(f"{path} has no rows. Each needs {', '.join(required)}.")
    return sheet


def _error(file: str, unit: str, place: int, message: str) -> BadInput:
    return BadInput(f"{file}, {unit} {place}: {message}.")


def _tidy(name: str) -> str:
    """The name with single spaces, and without the half characters that JSON can escape."""
    return " ".join(name.encode(errors="replace").decode().split())


def _folded(name: str) -> str:
    return normalize("NFKC", name).casefold().removesuffix(".")


def _key(heading: str) -> str:
    """`A Points`, `a-points` and `aPoints` are all `a_points`."""
    return re.sub(r"[\W_]", "", heading).casefold()


def _unclear_marks(cells: Sequence[str], delimiter: str | None) -> str:
    """The marks that could either group thousands or start decimals, as in 1.240 or 1,240.

    The locales that write 1,5 save with semicolons. Tabs and bars say nothing of the locale.
    """
    if delimiter in ("\t", "|"):
        return "," if any(map(_POINT_DECIMAL.fullmatch, cells)) else ",."
    return {",": "", ";": ",.", None: ","}[delimiter]


def _number(cell: str, unclear_marks: str) -> float:
    text = re.sub(r"[\s'’]", "", normalize("NFKC", cell).replace("−", "-"))
    if text.lower() in _BLANKS:
        return np.nan
    if _AMBIGUOUS.fullmatch(text):
        if text[-4] in unclear_marks:
            raise ValueError(
                "that may be thousands or decimals. Save it without digit grouping, or with commas "
                "between the columns"
            )
        text = text.replace(",", "")
    elif grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped[1], "")
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        raise ValueError("give a number") from None
    if not abs(number) <= MAX_NUMBER:
        raise ValueError(f"give a finite number, below {MAX_NUMBER:g}")
    return number


def _read_csv(file: str, text: str, required: Sequence[str], wanted: Sequence[str]) -> Sheet:
    lines = io.StringIO(text, newline=None)
    above, delimiter, header = _header(file, lines, required)
    keys = list(map(_key, header))
    if twice := [name for name in wanted if keys.count(_key(name)) > 1]:
        raise _error(file, "line", above, f"there are two columns named {twice[0]}; keep one")
    found = {name: keys.index(_key(name)) for name in wanted if _key(name) in keys}
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    width, cells, places = len(header), list[str](), []
    try:
        for row in reader:
            if row == header or not "".join(row).strip():
                continue
            if len(row) != width:
                if "".join(row[width:]).strip():
                    raise csv.Error(f"it has {len(row)} cells, and the header has {width}")
                row = (row + [""] * width)[:width]
            cells += map(intern, row)
            places.append(above + reader.line_num)
            if len(places) > MAX_ROWS:
                raise csv.Error(f"the limit is {MAX_ROWS:,} rows")
    except csv.Error as error:
        message = f"{error}. Check its separators and quotes"
        raise _error(file, "line", above + reader.line_num, message) from None
    columns = {name: cells[at::width] for name, at in found.items()}
    return Sheet(file, columns, places, delimiter, header)


def _header(file: str, lines: Iterator[str], required: Sequence[str]) -> tuple[int, str, list[str]]:
    """Finds the first line that some delimiter splits into the required names.

    Returns its number, the delimiter and its cells.
    """
    fewest = list(required)
    for number, line in enumerate(islice(lines, HEADER_WITHIN), 1):
        for delimiter in DELIMITERS:
            start = line[: csv.field_size_limit()]
            header = next(csv.reader([start], delimiter=delimiter, skipinitialspace=True), [])
            keys = set(map(_key, header))
            if not (missing := [name for name in required if _key(name) not in keys]):
                return number, delimiter, header
            fewest = min(fewest, missing, key=len)
    raise BadInput(
        f"{file} has no column named {', '.join(fewest)}. "
        f"Start it with a header such as: {','.join(required)}"
    )


def _read_json(file: str, text: str, required: Sequence[str], wanted: Sequence[str]) -> Sheet:
    rows = _json_rows(file, text)
    columns: dict[str, list[str]] = {}
    by_key = {_key(name): name for name in wanted}
    headings = sorted(set().union(*rows))
    for spelling in headings:
        if name := by_key.get(_key(spelling)):
            cells: list[Any] = [row.get(spelling) for row in rows]
            if not set(map(type, cells)) <= {str}:
                cells = [_json_cell(file, at, name, cell) for at, cell in enumerate(cells, 1)]
            if name in columns:
                cells = [cell or other for cell, other in zip(cells, columns[name], strict=True)]
            columns[name] = cells
    if rows and (missing := [name for name in required if name not in columns]):
        raise _error(file, "row", 1, f"there is no {missing[0]}; give {', '.join(required)}")
    return Sheet(file, columns, range(1, len(rows) + 1), None, headings)


def _json_rows(file: str, text: str) -> list[dict[str, object]]:
    """The rows are a list of objects, bare or under `battles`. Numbers stay text, as in CSV."""
    try:
        data = json.loads(text, parse_int=intern, parse_float=intern, parse_constant=str)
    except json.JSONDecodeError as error:
        raise _error(file, "line", error.lineno, f"malformed JSON: {error.msg}") from None
    except RecursionError:
        data = None
    if isinstance(data, dict):
        data = next((value for key, value in data.items() if _key(key) == "battles"), None)
    if not isinstance(data, list) or len(data) > MAX_ROWS:
        raise BadInput(
            f'{file} must hold a list of up to {MAX_ROWS:,} rows, or {{"battles": [...]}}.'
        )
    for place, row in enumerate(data, 1):
        if not isinstance(row, dict):
            raise _error(file, "row", place, "expected an object with named values")
    return data


def _json_cell(file: str, place: int, name: str, cell: object) -> str:
    if isinstance(cell, list | dict):
        raise _error(file, "row", place, f"{name} holds several values; give one")
    return "" if cell is None else str(cell)
