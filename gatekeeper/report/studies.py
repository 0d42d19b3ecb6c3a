"""A study as a list of parts, which any format can lay out, and those parts for a terminal."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gatekeeper.arena.results import REPLAY_DIGITS, Detail, Example, GateResult, Row, Table
from gatekeeper.change.git import SHORT
from gatekeeper.report.phrases import cells, difference
from gatekeeper.report.templating import printable
from gatekeeper.report.terminal import columns, fact, wrapped
from gatekeeper.stats.shares import Share
from gatekeeper.studies.results import (
    Ablation,
    Advice,
    Bisection,
    Comparison,
    Contender,
    Finding,
    Proposal,
    Review,
    Study,
    Sweep,
    Tuning,
)
from gatekeeper.wording import counted, shortened

EXPLAINED = 3
"""The evidence of this many patterns is shown by default."""
CAUTION = (
    "A diagnosis, not a verdict: a module that does not help may only be rough. Before you drop "
    "one, watch the games that it lost, fix those cases, and tune its knobs."
)
TITLE_WIDTH = 30
EFFECTS = {"better": "helps", "worse": "costs"}


@dataclass(frozen=True)
class Part:
    """A piece of a study's report. Its fields are plain text, and are shown in this order."""

    title: str = ""
    points: Sequence[str] = ()
    cells: Sequence[list[str]] = ()
    """A table, with its heading first."""
    examples: Sequence[Example] = ()
    code: str = ""
    folded: bool = False
    estimates: Table | Sequence[Share] = ()
    """The estimates behind the cells, for a format that can draw them."""


def parts(study: Study) -> list[Part]:
    """All that follows the result's summary."""
    match result := study.result:
        case Review():
            return list(_review(result))
        case Ablation():
            return list(_ablation(result))
        case Sweep():
            return [*_sweep(result), *_proposal(result.proposal)]
        case Tuning():
            return [*_tuning(result), *_proposal(result.proposal)]
        case Comparison():
            return list(_comparison(result))
        case Bisection():
            return list(_bisection(result))


def render(study: Study, unfolded: bool = False) -> str:
    shown = [part for part in parts(study) if unfolded or not part.folded]
    facts = [fact("Subject", study.subject)]
    if study.games.played or study.games.reused:
        facts.append(f"Games      {study.games.played:,} played, {study.games.reused:,} reused")
    facts += [f"Study      {study.id}", f"Reproduce  {study.command}"]
    texts = (_text(part, study) for part in shown)
    blocks = [wrapped(study.result.summary), *texts, "\n".join(facts)]
    return printable("\n\n".join(filter(None, blocks)))


def replay_name(example: Example) -> str:
    return f"{example.replay[:REPLAY_DIGITS]}.replay"


def _text(part: Part, study: Study) -> str:
    lines = [wrapped(part.title), *(wrapped(point, "  - ") for point in part.points)]
    if part.cells:
        lines.append(columns(list(part.cells)))
    for example in part.examples:
        when = "" if example.round is None else f", round {example.round}"
        where = f"{example.position}{when}: {example.game}"
        lines.append(wrapped(where, f"  {replay_name(example)}  "))
        if study.boards:
            lines.append(f"    {example.show}")
        elif study.viewer:
            lines.append(f"    gatekeeper view {example.replay[:REPLAY_DIGITS]}")
    lines.append(textwrap.indent(part.code.rstrip(), "  "))
    return "\n".join(filter(None, lines))


def _table(table: Table, first: str, second: str) -> list[list[str]]:
    heading, *rows = cells(table)
    return [[heading[0], first, second, *heading[3:]], *rows]


def _detail(lead: str, detail: Detail) -> Part:
    code = "\n".join(filter(None, [detail.text.strip(), detail.command, detail.show]))
    return Part(f"{lead}: {detail.title.lower()}", code=code)


def _interval(share: Share) -> str:
    return f"{share.low:.0%} to {share.high:.0%}"


def _out_of(share: Share, what: str) -> str:
    return f"{share.count:,} of {share.of:,} {what} ({share.value:.0%}; {_interval(share)})"


def _review(review: Review) -> Iterator[Part]:
    found = [*review.findings, *filter(None, [review.unexplained])]
    rows = [
        [each.pattern, f"{each.losses.count:,}", f"{each.losses.value:.0%}", _interval(each.losses)]
        for each in found
    ]
    if rows:
        heading = ["Pattern", "Losses", "Share", "95% interval"]
        yield Part(
            "A loss can fit several patterns.",
            cells=[heading, *rows],
            estimates=[each.losses for each in found],
        )
    absent = [f"No loss fits: {', '.join(review.absent)}."] if review.absent and rows else []
    if notes := [*review.notes, *absent]:
        yield Part(points=notes)
    largest = sorted(found, key=lambda each: -each.losses.count)[:EXPLAINED]
    for finding in found:
        yield _finding(finding, folded=finding not in largest)


def _finding(finding: Finding, folded: bool) -> Part:
    apart = Table(title="", heading="What sets them apart", rows=finding.apart)
    return Part(
        f"{finding.pattern}: {finding.description}",
        list(_advice(finding.advice, finding.target)) if finding.advice else (),
        _table(apart, "Other games", "These") if apart.rows else (),
        finding.examples,
        folded=folded,
    )


def _advice(advice: Advice, target: str | None) -> Iterator[str]:
    yield f"Coverage: {', '.join(m.switch for m in advice.modules) or 'no module in the policy'}."
    for module in advice.modules:
        if module.executed:
            yield f"Execution: {module.switch} fired in {_out_of(module.executed, 'such losses')}."
        if module.still_lost:
            lost = _out_of(module.still_lost, f"games in which {module.switch} fired")
            yield f"Effect: {lost} were still lost this way."
    if advice.fixes:
        yield f"Merged fixes: {', '.join(advice.fixes)}."
    aim = f" It should move {target}." if target and advice.remedy != "none yet" else ""
    yield f"Change: {advice.remedy}, as {advice.reason}.{aim}"


def _ablation(ablation: Ablation) -> Iterator[Part]:
    for diagnosis in ablation.diagnoses:
        yield Part(diagnosis.summary, diagnosis.notes)
        yield from (_detail(f"{diagnosis.switch} off", detail) for detail in diagnosis.details)
        yield from map(_effects, diagnosis.tables)
        if diagnosis.fired:
            yield Part(diagnosis.fired, examples=diagnosis.examples)
    # Older ablations stored the caution as their summary.
    if ablation.summary != CAUTION:
        yield Part(points=[CAUTION])


def _effects(table: Table) -> Part:
    """A table of the bot without a module. The module helps where those figures are worse."""
    opposite = {"higher": "lower", "lower": "higher", None: None}
    rows = tuple(row.model_copy(update={"better": opposite[row.better]}) for row in table.rows)
    turned = table.model_copy(update={"rows": rows})
    worded = [
        [*row[:4], *(EFFECTS.get(it, it) for it in row[4:])] for row in _table(turned, "On", "Off")
    ]
    return Part(table.title, cells=worded, folded=table.folded, estimates=turned)


def _sweep(sweep: Sweep) -> Iterator[Part]:
    rows = [
        [each.name, difference(each.screen), difference(each.confirmed), _stage(each)]
        for each in sweep.contenders
    ]
    title = (
        f"The difference in {sweep.target} from the bot as it is, ± SE. The screen "
        f"({sweep.screen_twins} twins) flatters its best; only the confirmation is evidence."
    ) + f" The screen's games {sweep.how}." * bool(sweep.how)
    yield Part(title, cells=[["Variant", "Screen", "Confirmation", "Verdict"], *rows])
    yield Part(points=[f"{each.name}: {each.outcome}." for each in sweep.contenders])
    for contender in sweep.contenders:
        yield from _contender(contender, folded=contender.values != sweep.winner)


def _stage(contender: Contender) -> str:
    return contender.verdict if contender.confirmation else "out"


def _contender(contender: Contender, folded: bool) -> Iterator[Part]:
    yield from (_detail(contender.name, detail) for detail in contender.details)
    if contender.confirmation and contender.confirmation.rules:
        yield from _confirmation(contender.name, contender.confirmation, folded)


def _confirmation(name: str, result: GateResult, folded: bool) -> Iterator[Part]:
    rules = [f"{rule.verdict.capitalize()}: {rule.summary}." for rule in result.rules]
    yield Part(f"The rules for {name}", [*rules, *result.notes], folded=folded)
    for place, table in enumerate(result.tables):
        yield Part(table.title, cells=cells(table), estimates=table, folded=folded or place > 0)


def _tuning(tuning: Tuning) -> Iterator[Part]:
    rows = [
        [
            knob.name,
            f"{knob.low}..{knob.high}",
            str(knob.start),
            str(tuning.tuned.values[knob.name]),
        ]
        for knob in tuning.knobs
    ]
    effort = (
        f"{tuning.optimiser} took {counted(len(tuning.path), 'step')}: "
        f"{counted(tuning.points, 'point')} of {tuning.games_per_point} games each."
    )
    yield Part(effort, tuning.notes, [["Knob", "Range", "Now", "Tuned"], *rows])
    yield from _contender(tuning.tuned.model_copy(update={"name": "the tuned bot"}), folded=False)


def _proposal(proposal: Proposal | None) -> Iterator[Part]:
    if proposal:
        title = "The change and its registration. `--patch FILE` saves them for `git apply`."
        yield Part(title, code=proposal.patch)


def _comparison(comparison: Comparison) -> Iterator[Part]:
    if comparison.notes:
        yield Part(points=comparison.notes)
    for table in comparison.tables:
        shown = _table(table, "Old", "New")
        yield Part(table.title, cells=shown, estimates=table, folded=table.folded)


def _bisection(history: Bisection) -> Iterator[Part]:
    points, step = [], history.likeliest_step
    if step and history.largest_step:
        points.append(f"Over the whole range, {history.kpi} {history.overall}.")
        points.append(
            f"The search gave that commit a chance of {min(step.chance, 0.99):.0%}. To see what "
            f"else it moved: gatekeeper compare {step.before[:SHORT]} {step.commit[:SHORT]}"
        )
    elif step:
        points.append(
            f"The likeliest was {step.commit[:SHORT]} ({step.title}), but on fresh seeds "
            f"{history.kpi} {step}."
        )
    skipped = (f"Skipped {it.commit[:SHORT]} ({it.title}): {it.problem}" for it in history.skipped)
    if points := [*points, *skipped, *history.notes]:
        yield Part(points=points)
    rows = [["Commit", "Twins", "Difference ± SE", ""]]
    for it in history.versions:
        name = shortened(f"{it.commit[:SHORT]} {it.title}", SHORT + TITLE_WIDTH)
        named = history.largest_step and history.largest_step.commit == it.commit
        rows.append([name, f"{it.twins:,}", difference(it.row), "the step" if named else ""])
    blank = Row(label="", baseline=None, candidate=None)
    title = f"Each build's {history.kpi}, less the oldest's on the same games"
    drawn = Table(title=title, heading="", rows=[it.row or blank for it in history.versions])
    yield Part(title, cells=rows, estimates=drawn)
