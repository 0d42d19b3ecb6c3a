"""A report on one screen: what decided, what must not be missed, and as much more as fits."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

from gatekeeper.arena.results import ALARM, Detail, GateResult, deciding
from gatekeeper.check.history import Report
from gatekeeper.games.kpis import SCORE
from gatekeeper.report import phrases
from gatekeeper.report.templating import printable
from gatekeeper.report.terminal import MARKS, fact, table_lines, wrapped

HEIGHT = 24
FIRST_ROWS, FIRST_LINES = 5, 6
"""So many rows of a table, and lines of a detail, go before the notes of a gate that passed."""


class _Rank(IntEnum):
    """The order in which parts are given room on the screen."""

    ALWAYS = 0
    OBJECTION = 1
    FIGURES = 2
    CONTEXT = 3
    REST = 4


@dataclass(frozen=True, eq=False)
class _Part:
    text: str
    rank: _Rank = _Rank.ALWAYS
    needs: "_Part | None" = None
    """It is shown only if this earlier part is."""
    if_last: str = ""
    """This is added to its text if no part that needs it is shown."""

    @property
    def height(self) -> int:
        return self.text.count("\n") + 1


def render(report: Report) -> str:
    """Warnings are never left out, so a report with very many of them is longer."""
    parts = [*_lead(report), *_gates(report), *_evidence(report), *_footer(report)]
    shown, room = set[_Part | None]([None]), HEIGHT
    for part in sorted(parts, key=lambda it: it.rank):
        if part.rank is _Rank.ALWAYS or (part.needs in shown and part.height <= room):
            shown.add(part)
            room -= part.height
    continued = {part.needs for part in shown if part}
    texts = (it.text + it.if_last * (it not in continued) for it in parts if it in shown)
    return printable("\n".join(texts))


def _lead(report: Report) -> Iterator[_Part]:
    yield _Part(wrapped(phrases.headline(report)))
    if worse := phrases.setbacks(report):
        yield _Part(wrapped(worse))
    alarms = (it for gate in report.gates for it in gate.notes if it.startswith(ALARM))
    for warning in *alarms, *report.warnings:
        yield _Part(wrapped(warning, "! "))
    for reason in report.needs_approval:
        yield _Part(wrapped(f"{reason} On GitHub, a maintainer must approve this.", "! "))
    yield _Part("")


def _gates(report: Report) -> Iterator[_Part]:
    """The gates. Those that passed share one line, except the one that gives the headline."""
    told = [it for it in report.gates if it.verdict != "pass" or it.summary == report.reason]
    if passed := [it.name for it in report.gates if it not in told]:
        yield _Part(wrapped(", ".join(passed), f"{MARKS['pass']} "))
    for gate in told:
        said = gate.verdict if gate.summary == report.reason else phrases.finding(gate, report)
        yield _Part(wrapped(f"{gate.name}: {said}", f"{MARKS[gate.verdict]} "))
        for rule in (it for it in gate.rules if it.summary not in report.reason):
            rank = _Rank.FIGURES if rule.verdict == "pass" else _Rank.OBJECTION
            yield _Part(wrapped(rule.summary, f"  {MARKS[rule.verdict]} "), rank)
        for note in (it for it in gate.notes if not it.startswith(ALARM)):
            # What to do about an inconclusive rule comes last.
            advises = gate.verdict != "pass" and note is gate.notes[-1]
            yield _Part(wrapped(note, "  - "), _Rank.OBJECTION if advises else _Rank.CONTEXT)
    for gate in (it for it in report.gates if it not in told):
        yield from (_Part(wrapped(f"{gate.name}: {it}", "- "), _Rank.REST) for it in gate.notes)
    if report.not_run:
        yield _Part(wrapped(f"not run: {', '.join(report.not_run)}", "- "))


def _evidence(report: Report) -> Iterator[_Part]:
    # Where a gate has figures, they are its evidence.
    objections = [it for it in report.gates if it.verdict != "pass" and not it.kpis]
    for detail in deciding(objections).details[:1] if objections else ():
        yield from _detail(detail)
    if measured := [it for it in report.gates if it.kpis]:
        decider = (it for it in measured if it.summary == report.reason)
        yield from _kpis(next(decider, measured[-1]), report)


def _detail(detail: Detail) -> Iterator[_Part]:
    yield (last := (title := _Part(f"\n{wrapped(detail.title)}", _Rank.OBJECTION)))
    lines = detail.text.strip().split("\n")
    for number, line in enumerate(lines, 1):
        rank = _Rank.OBJECTION if number <= FIRST_LINES else _Rank.REST
        yield (last := _Part(f"  {line}".rstrip(), rank, last, " […]" * (number < len(lines))))
    for command in filter(None, [detail.command, detail.show]):
        yield _Part("\n".join(f"  {it}" for it in command.split("\n")), _Rank.OBJECTION, title)


def _kpis(gate: GateResult, report: Report) -> Iterator[_Part]:
    """A gate's KPIs: the target and the score, and then those that moved most."""
    leading = report.registration and report.registration.target, SCORE
    table = next(it for it in gate.tables if it.rows == gate.kpis)
    others = (it for it in table.rows if it.label not in leading and (it.baseline or it.candidate))
    rows = [it for it in table.rows if it.label in leading]
    rows += sorted(others, key=lambda it: -abs(phrases.errors_better(it)))
    heading, *lines = table_lines(phrases.cells(table.model_copy(update={"rows": rows})))
    last = None
    for number, line in enumerate(lines):
        text = line if last else f"\n{wrapped(table.title)}\n{heading}\n{line}"
        yield (last := _Part(text, _Rank.FIGURES if number < FIRST_ROWS else _Rank.REST, last))


def _footer(report: Report) -> Iterator[_Part]:
    yield _Part("")
    attempt, games = report.attempt, report.games
    run = f"{report.run}, attempt {attempt.number}" if attempt else str(report.run)
    yield _fact("Run", f"{run}: {games.played:,} games played, {games.reused:,} reused")
    if attempt and attempt.earlier:
        told = (f"attempt {it.number} was {phrases.past(it.verdict)}" for it in attempt.earlier)
        yield _fact("Earlier", "; ".join(dict.fromkeys(told)))
    yield _fact("Judged", f"{report.request.head} against {report.request.base}", _Rank.CONTEXT)
    yield _fact("Policy", report.policy, _Rank.CONTEXT)
    yield _fact("More", f"gatekeeper runs show {report.run}")
    if report.can_go_on:
        yield _fact("Go on", "the same command with --more, which keeps these games")
    yield _Part(f"Reproduce  {report.request.command}")


def _fact(name: str, text: str, rank: _Rank = _Rank.ALWAYS) -> _Part:
    return _Part(fact(name, text), rank)
