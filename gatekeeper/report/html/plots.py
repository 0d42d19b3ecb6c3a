"""The plot of each kind of result. The figures all come from the results themselves."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from gatekeeper.arena.results import Path, Row, Table
from gatekeeper.policy.explanation import Explanation
from gatekeeper.releases.trial import Trial
from gatekeeper.report.html.geometry import Axis, Chart, Forest, Interval, Line, Point
from gatekeeper.report.inspection import Costs, Course
from gatekeeper.report.phrases import CLEAR, lean
from gatekeeper.report.studies import Part
from gatekeeper.stats.bradley_terry import Contrast
from gatekeeper.studies.results import Knob, Tuning

MAX_MARKS = 12
LEAST_EVIDENCE = 1e-12
MAX_CHANGE = 100
"""An axis ends at this percentage, so that one rare event cannot flatten the other rows."""


def forest(table: Table) -> Forest | None:
    """A table's intervals. KPIs differ in their units, so they are in percent of the baseline."""
    relative = table.of_kpis
    intervals = [_interval(row, relative) for row in table.rows]
    if not any(intervals):
        return None
    return Forest(intervals, "%", MAX_CHANGE) if relative else Forest(intervals)


def differences(rows: Sequence[Row]) -> Forest:
    return Forest([_interval(row, relative=False) for row in rows])


def _interval(row: Row, relative: bool) -> Interval | None:
    if not row.se or row.baseline is None or row.candidate is None:
        return None
    if not (size := abs(row.baseline or row.candidate) if relative else 100):
        return None
    scale = 100 / size
    return Interval.around(
        (row.candidate - row.baseline) * scale, CLEAR * row.se * scale, lean(row)
    )


def ratings(contrasts: Sequence[Contrast]) -> Forest:
    def clear(it: Contrast) -> str:
        return "" if abs(it.elo) <= it.reach else "better" if it.elo > 0 else "worse"

    return Forest([Interval.around(it.elo, it.reach, clear(it)) for it in contrasts])


def of_part(part: Part) -> Forest | None:
    if isinstance(part.estimates, Table):
        return forest(part.estimates)
    shares = [Interval(100 * it.low, 100 * it.value, 100 * it.high) for it in part.estimates]
    return Forest(shares, "%") if shares else None


def path(it: Path) -> Chart:
    def few(points: list[Point]) -> list[Point]:
        return points if len(points) <= MAX_MARKS else points[-1:]

    walked = [(p.at, p.value) for p in it.points if p.value is not None]
    high = [(float(p.at), p.high) for p in it.points if p.high is not None]
    low = [(float(p.at), p.low) for p in it.points if p.low is not None]
    lines = [
        Line("passes above", "good", high, few(high)),
        Line("gives up below", "bad", low, few(low)),
        Line("evidence", "candidate", walked, walked[-1:]),
    ]
    return Chart(it.title, it.x, it.y, lines)


def course(it: Course) -> Chart:
    edges = list(zip(it.rounds, it.candidate, it.reach, strict=False))
    band = [(x, y + reach) for x, y, reach in edges]
    band += [(x, max(0, y - reach)) for x, y, reach in edges[::-1]]
    return Chart(it.name, "round", "", _arms(it.rounds, it.baseline, it.candidate), band)


def costs(it: Costs, line: int | None) -> Chart:
    """The cost of a turn by percentile. Each step to the right goes further into the tail."""
    places = range(len(it.percentiles))
    names: dict[float, str] = {50: "median", 90: "90%", 99: "99%", 100: "most"}
    ticks = [(at, names[p]) for at, p in enumerate(it.percentiles) if p in names]
    baseline, candidate = ([points / 1e6 for points in arm] for arm in (it.baseline, it.candidate))
    lines = _arms(places, baseline, candidate)
    if line:
        lines.append(Line("the line", "bad", [(x, line / 1e6) for x in places]))
    title = f"{it.stage.removeprefix('cpu ')}, at most {max(candidate):.1f}M"
    return Chart(
        title, f"{it.turns:,} turns, by cost", "", lines, x_axis=Axis(ticks, 0, places[-1])
    )


def _arms(xs: Sequence[float], baseline: Sequence[float], candidate: Sequence[float]) -> list[Line]:
    return [
        Line("baseline", "baseline", list(zip(xs, baseline, strict=False))),
        Line("candidate", "candidate", list(zip(xs, candidate, strict=True))),
    ]


def policy(it: Explanation) -> Iterator[Chart]:
    claims = (
        (Line("a fix, or another target", "candidate", []), it.points),
        (Line("score as the target", "baseline", []), it.score_points),
    )
    for title, unit in ("Chance of a pass", "%"), ("Games on average", ""):
        lines = []
        for line, found in claims:
            points = [
                (p.elo, 100 * p.pass_probability if unit else p.expected_games) for p in found
            ]
            lines.append(replace(line, points=points, marked=points))
        yield Chart(title, "the change's true Elo", unit, lines)


def evidence(it: Trial) -> Chart:
    """A trial's evidence, in powers of ten, since evidence multiplies."""
    rule = it.candidate.release.rule
    walked = [
        (float(n), math.log10(max(value, LEAST_EVIDENCE)))
        for n, value in enumerate([1, *it.evidence])
    ]
    clear = [(float(n), -math.log10(rule.alpha)) for n in (0, rule.battles)]
    lines = [
        Line("clearly below", "bad", clear),
        Line("evidence", "candidate", walked, walked[-1:]),
    ]
    return Chart("Evidence of a drop", "battles", "", lines, in_powers=True)


def knob(it: Knob, tuning: Tuning) -> Chart:
    values = [it.start, *(float(centre[it.name]) for centre in tuning.path)]
    steps = range(len(values))
    now, search = (
        [(float(n), v) for n, v in zip(steps, arm, strict=True)]
        for arm in ([it.start] * len(values), values)
    )
    lines = [Line("now", "baseline", now), Line("search", "candidate", search, search[-1:])]
    return Chart(it.name, "step", "", lines)
