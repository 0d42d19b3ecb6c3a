"""The words and numbers that every rendering of a report shares."""

from collections.abc import Iterator

from gatekeeper.arena.results import GateResult, Row, Table, Verdict, decimals, plus_minus
from gatekeeper.check.history import Report
from gatekeeper.gates.registration import Registration
from gatekeeper.jobs.loop import Outlook, Progress
from gatekeeper.wording import counted

CLEAR = 2
"""A row is called better or worse when its difference is this many standard errors."""
VERY_CLEAR = 3
"""A report leads with KPIs that are this much worse. Among a dozen, 2 would often be chance."""


def headline(report: Report) -> str:
    verdict = report.verdict.capitalize() + (" (partial run)" if report.partial else "")
    return f"{verdict}: {report.reason}"


def setbacks(report: Report) -> str:
    """A sentence on the KPIs that are clearly worse, other than any that the headline names."""
    rules = (rule for gate in report.gates for rule in gate.rules)
    named = {it.metric for it in rules if it.verdict == "fail" and it.summary in report.reason}
    rows = (it for gate in report.gates for it in gate.kpis if it.label not in named)
    worse = sorted((it for it in rows if errors_better(it) <= -VERY_CLEAR), key=errors_better)
    listed = ", ".join(f"{row.label} {difference(row)}" for row in worse)
    return f"Clearly worse: {listed}." if worse else ""


def finding(gate: GateResult, report: Report) -> str:
    """A gate's summary, or its bare verdict where a rule or a bad headline has the same words."""
    said = [rule.summary for rule in gate.rules] + [report.reason] * (gate.verdict != "pass")
    return gate.verdict if gate.summary in said else gate.summary


def cells(table: Table) -> list[list[str]]:
    """The heading and the rows, without the columns that are empty."""
    rows = [[row.label, *_numbers(row), row.remark or lean(row)] for row in table.rows]
    heading = [table.heading, "Baseline", "Candidate", "Difference", ""]
    if any(row.se for row in table.rows):
        heading[3] += " ± SE"
    width = 5 if any(row[4] for row in rows) else 4
    return [row[:width] for row in (heading, *rows)]


def _numbers(row: Row) -> list[str]:
    values = [value for value in (row.baseline, row.candidate) if value is not None]
    places = decimals(row.se, *values)
    arms = ["-" if v is None else f"{v:z,.{places}f}" for v in (row.baseline, row.candidate)]
    if row.baseline is None or row.candidate is None:
        return [*arms, "-"]
    return [*arms, plus_minus(row.candidate - row.baseline, row.se, places)]


def difference(row: Row | None) -> str:
    if not row or row.baseline is None or row.candidate is None:
        return "-"
    return plus_minus(row.candidate - row.baseline, row.se)


def errors_better(row: Row) -> float:
    """By how many standard errors the candidate is better. It is 0 where that has no meaning."""
    if not (row.se and row.better) or row.baseline is None or row.candidate is None:
        return 0
    return (row.candidate - row.baseline) / row.se * (1 if row.better == "higher" else -1)


def lean(row: Row) -> str:
    gain = errors_better(row)
    return "" if abs(gain) < CLEAR else "better" if gain > 0 else "worse"


def facts(report: Report) -> Iterator[tuple[str, str]]:
    """What was tested, under which rules."""
    yield "Baseline", report.request.base
    yield "Candidate", report.request.head
    if report.releasing:
        yield "Claim", "that the bot is fit to release"
    else:
        for name, claim in report.parts.items() or [
            (report.registration_name, report.registration)
        ]:
            yield "Claim", _claim(name, claim)
    yield "Policy", f"{report.policy} (digest {report.policy_digest[:12]})"
    if attempt := report.attempt:
        more = f", after {counted(attempt.extensions, 'request')} for more games"
        yield "Attempt", f"{attempt.number}{more if attempt.extensions else ''}"
        for it in attempt.earlier:
            base = f" on the baseline {it.baseline[:12]}" if it.baseline else ""
            yield (
                "Earlier",
                f"attempt {it.number}{base} was {past(it.verdict)}{it.reason and ': '}{it.reason}",
            )
    yield "Games", f"{report.games.played:,} played, {report.games.reused:,} reused"
    yield "Run", str(report.run)


def past(verdict: Verdict) -> str:
    return {"pass": "a pass", "fail": "a fail", "error": "an error"}.get(verdict, verdict)


def _claim(name: str | None, claim: Registration | None) -> str:
    if not claim:
        return "none registered, so no gain is claimed"
    parts = [claim.kind + (f" behind {', '.join(claim.switch)}" if claim.switch else "")]
    if claim.target:
        parts.append(f"to move {claim.target}" + "".join(f" in {c}" for c in claim.classes[:1]))
        parts += claim.classes[1:]
    named = f"{name}: " if name else ""
    return named + ", ".join(parts) + (f" ({claim.pattern})" if claim.pattern else "")


def advance(progress: Progress) -> str:
    position = progress.position
    said = f"{position.stage}: {position.done:,} of {position.total:,}"
    if progress.seconds_left is not None:
        said += f", at most {span(progress.seconds_left)} left in this stage"
    if (outlook := progress.outlook) and outlook.seconds:
        said += f", {_about(outlook)} {span(outlook.seconds)} left if no look ends the run"
    return said


def cost(outlook: Outlook) -> str:
    said = f"Up to {counted(outlook.games, 'game')} to play"
    if not outlook.seconds:
        return f"{said}. Their time is estimated once a few maps have had a game."
    said += f", in {_about(outlook)} {span(outlook.seconds)}"
    if outlook.least_seconds and span(outlook.least_seconds) != span(outlook.seconds):
        said += f", or {span(outlook.least_seconds)} if the next look decides"
    if outlook.untimed_maps:
        said += f". This bot has no timed game on {counted(outlook.untimed_maps, 'map')} yet"
    return f"{said}. Doubts may add games."


def _about(outlook: Outlook) -> str:
    return "very roughly" if outlook.untimed_maps else "about"


def span(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return (
        counted(round(seconds / 60), "minute") if seconds < 5400 else f"{seconds / 3600:.1f} hours"
    )
