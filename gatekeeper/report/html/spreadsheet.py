"""Tables as CSV, in which no text can become a formula."""

import base64
import csv
import io
import re
from collections.abc import Iterable, Sequence

from gatekeeper.arena.results import Table
from gatekeeper.report.templating import printable

Rows = Iterable[Sequence[object]]

# A spreadsheet that expects semicolons or tabs starts a cell after each, whatever the quotes.
_FORMULA = re.compile(r"""(^|[;\t\n])(?=[\s"]*[-=+@＝＋－＠])""")
_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?%?|-")


def as_csv(rows: Rows) -> bytes:
    """With a byte order mark, without which Excel does not read UTF-8."""
    text = io.StringIO()
    csv.writer(text).writerows(map(_inert, row) for row in rows)
    return text.getvalue().encode("utf-8-sig")


def download(rows: Rows) -> str:
    """An address that holds the file, so that it works in a saved page too."""
    return "data:text/csv;base64," + base64.b64encode(as_csv(rows)).decode()


def figures(table: Table) -> Rows:
    """Unrounded."""
    yield table.heading, "Baseline", "Candidate", "SE of the difference", "Remark"
    yield from ((row.label, row.baseline, row.candidate, row.se, row.remark) for row in table.rows)


def _inert(cell: object) -> object:
    if not isinstance(cell, str) or _NUMBER.fullmatch(cell):
        return cell
    return _FORMULA.sub(r"\1'", printable(cell))
