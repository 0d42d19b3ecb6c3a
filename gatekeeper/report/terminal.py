"""A report for an 80-column terminal."""

import re
import textwrap

from gatekeeper.check.figures import Figures
from gatekeeper.check.history import Report, Run
from gatekeeper.policy.explanation import Explanation
from gatekeeper.report.phrases import advance
from gatekeeper.report.templating import printable, template

WIDTH = 80
MARKS = {"pass": "✓", "fail": "✗", "inconclusive": "?", "error": "!"}

# A number stays with its error, and what is to be typed can be copied as one line.
_UNBROKEN = re.compile(r" ± |`[^`\n]*`|(?<=: )gatekeeper .*?(?=\. |$)", re.MULTILINE)


def render(report: Report) -> str:
    """All of it. `screen.render` gives what fits one screen."""
    page = template("terminal.txt", printable, wrapped=wrapped, columns=columns)
    return page.render(report=report, marks=MARKS).strip()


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


def columns(rows: list[list[str]], numbers: int = 3) -> str:
    return "\n".join(aligned(rows, numbers))


def aligned(rows: list[list[str]], numbers: int = 3) -> list[str]:
    """Words to the left and numbers to the right, the first column giving way if it must."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    widths[0] = max(12, min(widths[0], WIDTH - sum(width + 2 for width in widths[1:]) - 2))
    lines = []
    for label, *values in rows:
        first = (
            label.ljust(widths[0]) if len(label) <= widths[0] else f"{label}\n  {'':{widths[0]}}"
        )
        figures = map(str.rjust, values[:numbers], widths[1:])
        lines.append("  ".join(["", first, *figures, *values[numbers:]]).rstrip())
    return lines
