"""A report for an 80-column terminal."""

import re
import textwrap

from gatekeeper.check.figures import Figures
from gatekeeper.check.history import Report, Run
from gatekeeper.policy.explanation import Explanation
from gatekeeper.report.phrases import advance
from gatekeeper.report.templating import printable, template
from gatekeeper.wording import aligned

WIDTH = 80
MARKS = {"pass": "✓", "fail": "✗", "inconclusive": "?", "error": "!"}

# A number stays with its error, and what is to be typed can be copied as one line.
_UNBROKEN = re.compile(r" ± |`[^`\n]*`|(?<=: )gatekeeper .*?(?=\. |$)", re.MULTILINE)


def render(report: Report) -> str:
    """The whole report. `screen.render` gives the part that fits one screen."""
    page = template("terminal.txt", printable, wrapped=wrapped, columns=columns)
    return page.render(report=report, marks=MARKS, fact=fact).strip()


def render_figures(run: Run, figures: Figures) -> str:
    page = template("figures.txt", printable, wrapped=wrapped, columns=columns)
    return page.render(run=run, it=figures, position=advance(figures.progress), marks=MARKS).strip()


def render_explanation(explanation: Explanation) -> str:
    return template("explanation.txt", printable, wrapped=wrapped).render(it=explanation)


def wrapped(text: str, lead: str = "") -> str:
    lines = textwrap.fill(
        _UNBROKEN.sub(lambda match: match[0].replace(" ", "\0"), text),
        WIDTH,
        initial_indent=lead,
        subsequent_indent=" " * len(lead),
        break_on_hyphens=False,
        break_long_words=False,
    )
    return lines.replace("\0", " ")


def fact(name: str, text: str) -> str:
    return wrapped(text, name.ljust(11))


def columns(rows: list[list[str]], numbers: int = 3) -> str:
    return "\n".join(table_lines(rows, numbers))


def table_lines(rows: list[list[str]], numbers: int = 3) -> list[str]:
    """A table of labels and then so many columns of numbers.

    A label that would make the table too wide stands above the rest of its row.
    """
    labels = [row[0] for row in rows]
    rests = aligned([row[1:] for row in rows], right=range(numbers))
    room = WIDTH - 4 - max(map(len, rests))
    width = max(12, min(max(map(len, labels)), room))
    firsts = (it.ljust(width) if len(it) <= width else f"{it}\n  {'':{width}}" for it in labels)
    return [f"  {first}  {rest}".rstrip() for first, rest in zip(firsts, rests, strict=True)]
