"""Tables as CSV, in which no text can become a formula."""

import base64
import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence

from gatekeeper.arena.results import Table
from gatekeeper.report.phrases import lean
from gatekeeper.report.templating import printable

Rows = Iterable[Sequence[object]]

# A spreadsheet that expects semicolons or tabs starts a cell after each, whatever the quotes.
_FORMULA = re.compile(r"""(^|[;\t\n])(?=[\s"]*[-=+@＝＋－＠])""")
_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?%?|-")
_DIGITS = r"([-+]?\d[\d,]*(?:\.\d+)?)(%?)"
_FIGURE = re.compile(rf"{_DIGITS}(?:( ± | to |\.\.){_DIGITS})?")


def as_csv(rows: Rows) -> bytes:
    """The CSV file. It has a byte order mark, without which Excel does not read UTF-8."""
    text = io.StringIO()
    csv.writer(text).writerows(map(_inert, row) for row in rows)
    return text.getvalue().encode("utf-8-sig")


def download(rows: Rows) -> str:
    """An address that holds the file, so that it works in a saved page too."""
    return "data:text/csv;base64," + base64.b64encode(as_csv(rows)).decode()


def figures(table: Table) -> Rows:
    """The rows of a table, with its numbers unrounded."""
    yield table.heading, "Baseline", "Candidate", "Difference", "SE of the difference", "Remark"
    for row in table.rows:
        before, after = row.baseline, row.candidate
        difference = None if before is None or after is None else after - before
        yield row.label, before, after, difference, row.se, row.remark or lean(row)


def numbers(cells: Rows) -> Rows:
    """A table as it is shown, with each number in a cell of its own and its unit in the heading."""
    labels, *others = zip(*cells, strict=True)
    return zip(labels, *(part for column in others for part in _split(*column)), strict=True)


def _split(heading: object, *cells: object) -> Iterator[Sequence[object]]:
    filled = ["" if cell in (None, "-") else str(cell) for cell in cells]
    found = [_FIGURE.fullmatch(cell) for cell in filled]
    if not any(found) or any(cell and not it for cell, it in zip(filled, found, strict=True)):
        yield heading or "Remark", *filled
        return
    name, _, error = str(heading).partition(" ± ")
    joint = next((it[3] for it in found if it and it[3]), None)
    unit = " (%)" if any(it and it[2] for it in found) else ""
    names = {None: [name], " ± ": [name, error or f"{name} ±"]}.get(joint)
    for title, group in zip(names or [f"{name} from", f"{name} to"], (1, 4), strict=False):
        digits = (it and it[group] for it in found)
        yield title + unit, *(it and it.replace(",", "").removeprefix("+") for it in digits)


def _inert(cell: object) -> object:
    if not isinstance(cell, str) or _NUMBER.fullmatch(cell):
        return cell
    return _FORMULA.sub(r"\1'", printable(cell))
