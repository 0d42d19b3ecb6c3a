"""A census's KPI tables, the paths of its proofs, and the alarm for a map that averages hide."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from gatekeeper.arena.results import ALARM, Path, Row, Table, Waypoint, plus_minus
from gatekeeper.games.kpis import SCORE
from gatekeeper.gates.census.design import MIN_BLOCKS, Design
from gatekeeper.gates.census.findings import excess
from gatekeeper.gates.census.rules import Grouping, Improves, NoWorse
from gatekeeper.gates.census.sample import Mask, Sample

COLLAPSE = 1 / 3
"""The share of its value that a KPI must lose on one map to raise the alarm. The alarm is raised
only if the average over all maps loses under half as much.
"""
ALARM_P = 0.01
POINTS = 8
"""About how many points a path has between the looks."""


def tables(
    sample: Sample, stage: str, leading: Sequence[str], asked: Sequence[str], by_map: bool = True
) -> list[Table]:
    """Tabulate the KPIs. The first table has the `leading`, the `asked` and the headline ones.

    Only the breakdowns of `leading` KPIs are unfolded, and those by map only with `by_map`.
    """
    headline = [name for name, kpi in sample.kpis.items() if kpi.headline]
    shown = [it for it in dict.fromkeys([*leading, *asked, *headline]) if it in sample.kpis]
    others = [name for name in sample.kpis if name not in shown]
    everything = sample.labels.everything

    def overall(title: str, names: list[str], folded: bool) -> Table:
        rows = tuple(_row(sample, it, it, sample.reported(it)) for it in names)
        return Table(title=title, heading="KPI", of_kpis=True, rows=rows, folded=folded)

    def by(name: str, groupings: Sequence[Grouping]) -> Table:
        groups = [
            (grouping, label, mask)
            for grouping in groupings
            for label, mask in sample.labels.groups(grouping, everything)
            if not mask.all()
        ]
        kinds = list(dict.fromkeys(grouping for grouping, _, _ in groups))
        rows = (
            _row(sample, name, f"{grouping} {label}" if kinds[1:] else label, mask)
            for grouping, label, mask in groups
        )
        return Table(
            title=f"{name} by {' and '.join(kinds)}",
            heading="".join(kinds).capitalize() if len(kinds) == 1 else "Group",
            rows=tuple(rows),
            folded=name not in leading
            or groupings == ["opponent"]
            or (groupings == ["map"] and not by_map),
        )

    found = [overall(stage, shown, folded=False)]
    for name in shown:
        found += [by(name, ["set", "class"]), by(name, ["map"])]
    found += [by(SCORE, ["opponent"])] if SCORE in sample.kpis else []
    found.append(overall("Other KPIs", others, folded=True))
    return [table for table in found if table.rows]


def _row(sample: Sample, metric: str, label: str, mask: Mask) -> Row:
    kpi, found = sample.kpis[metric], sample.estimate(metric, mask)
    totals, counts = sample.sums[metric][mask].sum(axis=0).T
    remark = ""
    if kpi.can_be_missing and (counts < 2 * mask.sum()).any():
        remark = f"in {counts[0]:.0f} and {counts[1]:.0f} of {2 * mask.sum()} games"
    if found is None:
        baseline, candidate = (t / c if c else None for t, c in zip(totals, counts, strict=True))
        return Row(label=label, baseline=baseline, candidate=candidate, remark=remark)
    return Row(
        label=label,
        baseline=found.baseline,
        candidate=found.candidate,
        # Games that have a value are not the same games in both arms, so they are not paired.
        se=found.se if math.isfinite(found.se) and not remark else None,
        better=kpi.better,
        remark=remark,
    )


def alarms(sample: Sample) -> Iterator[str]:
    for name, kpi in sample.kpis.items():
        if not kpi.headline or kpi.better != "higher" or kpi.can_be_missing:
            continue
        overall = sample.estimate(name, sample.labels.everything)
        if overall is None or overall.difference < -COLLAPSE / 2 * abs(overall.baseline):
            continue
        places = []
        for map_name, mask in sample.labels.groups("map", sample.labels.everything):
            found = sample.estimate(name, mask)
            collapsed = found and found.difference < -COLLAPSE * abs(found.baseline)
            if found and collapsed and found.p_below() < ALARM_P:
                places.append(f"{map_name} ({found.baseline:.3g} to {found.candidate:.3g})")
        if places:
            yield (
                f"{ALARM} {name} collapses on {', '.join(places)}, while overall it moves by "
                f"{plus_minus(overall.difference, overall.se)}."
            )


def paths(design: Design, samples: Sequence[Sample]) -> tuple[Path, ...]:
    """Trace each proof through `samples`, which holds one sample for each look that was taken."""
    return tuple(
        Path(title=str(rule), x="twins", y="standard errors", points=points)
        for rule in design.rules
        if isinstance(rule, Improves | NoWorse) and (points := (*_points(rule, design, samples),))
    )


def _points(
    rule: Improves | NoWorse, design: Design, samples: Sequence[Sample]
) -> Iterator[Waypoint]:
    between = range(MIN_BLOCKS, design.sizes[-1], math.ceil(design.sizes[-1] / POINTS))
    previous = 0
    for look, (size, limits) in enumerate(zip(design.sizes, design.bounds, strict=True)):
        value, high = None, limits.pass_z
        if look < len(samples):
            sample = samples[look]
            for blocks in [*(each for each in between if previous < each < size), size]:
                gain = excess(rule, sample, among=np.arange(size) < blocks)
                if not gain or gain.blocks < MIN_BLOCKS:
                    continue
                statistic = gain.difference / gain.se
                if blocks < size:
                    yield Waypoint(at=2 * blocks, value=statistic)
                else:
                    value, high = statistic, gain.reach(limits.pass_z) / gain.se
        low, top = (each if math.isfinite(each) else None for each in (limits.futility_z, high))
        yield Waypoint(at=2 * size, value=value, low=low, high=top)
        previous = size
