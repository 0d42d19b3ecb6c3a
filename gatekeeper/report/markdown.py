"""A report as the output of a GitHub check."""

import html
import re
from dataclasses import dataclass

from gatekeeper.check.history import Report
from gatekeeper.errors import BadInput
from gatekeeper.report.phrases import headline
from gatekeeper.report.templating import printable, template
from gatekeeper.wording import shortened

MAX_BYTES = 65_535
"""GitHub's limit for a check's summary, and for its text, in bytes of UTF-8."""
MAX_TITLE = 250
MAX_LINE = 1_000
MAX_BLOCK = 12_000
MARKS = {"pass": "✅", "fail": "❌", "inconclusive": "❔", "error": "⚠️"}
BREAK = "<!-- part -->"
"""The template has this on a line of its own wherever its output may be cut."""

# An underscore between letters or digits has no meaning, and most KPI names hold one.
_MARKUP = re.compile(r"[\\`*\[\]<>|~&$!]|(?<![^\W_])_|_(?![^\W_])")
# GitHub links mentions, issue numbers, addresses and emoji codes even when they are escaped.
_LINKED = r"\S*(?:@\S|#\d|://|www\.|:\w+:)\S*"
_QUOTED = r"(?<!\S)`[^` ][^`]*`(?=[.,;:]?(?!\S))"
_AS_CODE = re.compile(f"({_QUOTED}|{_LINKED})")
CAVEAT = (
    "This ran as an Action, whose cache can be lost, so attempts are not enforced. "
    "Review any change to the workflow yourself."
)
UNAPPROVED = (
    "🔒 **This changes how later pull requests are judged, and nobody has approved that.** "
    "The Action cannot wait for approval, so review what is marked 🔒 before you merge."
)


class Markup(str):
    """Text that is already safe Markdown, and is not escaped again."""


@dataclass(frozen=True)
class CheckOutput:
    title: str
    summary: str
    text: str


def render(report: Report, reserve: int = 0) -> CheckOutput:
    """`reserve` is a number of bytes to leave free, for what the caller adds."""
    page = template("check.md", escape, fenced=fenced, markup=Markup, html=_html)
    parts = [
        page.render(report=report, marks=MARKS, folded=folded).split(f"\n{BREAK}\n")
        for folded in (False, True)
    ]
    more = f"The rest is too long to show here: `gatekeeper runs show {report.run}`."
    return CheckOutput(
        plain_title(headline(report)), *(_fit(pieces, more, reserve) for pieces in parts)
    )


def plain_title(text: str) -> str:
    return shortened(" ".join(printable(text).split()), MAX_TITLE)


def escape(value: object) -> str:
    """One line of text that stays text, in a paragraph, a list or a table."""
    if isinstance(value, Markup):
        return value
    pieces = _AS_CODE.split(shortened(" ".join(printable(value).split()), MAX_LINE))
    pieces[::2] = [_MARKUP.sub(r"\\\g<0>", piece) for piece in pieces[::2]]
    pieces[1::2] = map(_code, pieces[1::2])
    return re.sub(r"^(\d*)([-+#.)])(?=[-+#]*(?: |$))", r"\1\\\2", "".join(pieces))


def _code(text: str) -> str:
    return "`" + text.strip("`").replace("`", "'").replace("|", "¦") + "`"


def fenced(text: str) -> Markup:
    text = shortened(printable(text).strip("\n"), MAX_BLOCK).replace(BREAK, f" {BREAK}")
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return Markup(f"{fence}\n{text}\n{fence}")


def _html(text: str) -> Markup:
    return Markup(html.escape(plain_title(text)))


def _fit(parts: list[str], more: str, reserve: int) -> str:
    """Joins the parts that there is room for.

    The first holds the verdict and the last says what was tested, so those two are placed first.
    """
    room = MAX_BYTES - reserve - len(more.encode()) - 2
    fitting = set()
    for index in dict.fromkeys([0, len(parts) - 1, *range(len(parts))]):
        if (size := len(parts[index].encode()) + 1) <= room:
            fitting.add(index)
            room -= size
    kept = [parts[index] for index in sorted(fitting)]
    return "\n".join(kept if len(kept) == len(parts) else [*kept, "", more]).strip()


def step_summary(outcome: Report | BadInput) -> str:
    """What the Action shows."""
    if isinstance(outcome, BadInput):
        return f"❌ **Cannot run**\n\n{fenced(str(outcome))}"
    output, lead = render(outcome), [UNAPPROVED] if outcome.needs_approval else []
    return "\n\n".join([*lead, output.summary, output.text, CAVEAT])
