"""A trial, for the terminal and for GitHub."""

from collections.abc import Iterator

from gatekeeper.arena.pinned import describe_switches
from gatekeeper.arena.results import Row, Table, plus_minus
from gatekeeper.change.git import SHORT
from gatekeeper.games.registry import definition_of
from gatekeeper.releases.release import Release, release_name
from gatekeeper.releases.trial import Arm, Trial
from gatekeeper.report import markdown, phrases
from gatekeeper.report.markdown import CheckOutput
from gatekeeper.report.templating import printable, template
from gatekeeper.report.terminal import columns, fact, wrapped
from gatekeeper.wording import counted

MAX_ROWS = 40
"""The most rows of a table, which keeps the Markdown within GitHub's limit."""

Cells = list[list[str]]


def render_text(trial: Trial) -> str:
    page = template("trial.txt", printable, wrapped=wrapped, columns=columns)
    return page.render(parts(trial), fact=fact).strip()


def render_markdown(trial: Trial, link: str | None = None) -> CheckOutput:
    page = template("trial.md", markdown.escape, markup=markdown.Markup)
    title = " ".join([*(["Alert."] if trial.alerts else []), headline(trial)])
    summary = page.render(parts(trial), link=link).strip()
    return CheckOutput(markdown.plain_title(title), summary, "")


def render_release(release: Release) -> str:
    facts = [fact(name, value) for name, value in _release_facts(release)]
    doubts = [wrapped(it, "! ") for it in (release.doubt, release.caveat) if it]
    return printable("\n".join([*facts, *doubts]))


def headline(trial: Trial) -> str:
    return f"{trial.state.capitalize()}: {trial.reason}"


def _release_facts(release: Release) -> Iterator[tuple[str, str]]:
    origin = [f"commit {release.commit[:SHORT]}" if release.commit else release.bot.spec]
    origin += [f"pull request {release.pull}"] if release.pull else []
    yield "Release", f"{release.name}, from {' of '.join(origin)}"
    if release.run:
        yield "Check", f"{release.verdict} in run {release.run}"
    if release.gates:
        yield "Passed", ", ".join(release.gates)
    if release.switches:
        yield "Switches", describe_switches(release.switches)[1:].replace(",", ", ")
    by_commands = definition_of(release.toolkit)
    builder = "the policy's command" if by_commands else f"the compiler of {release.toolkit}"
    yield "Artifact", f"{release.artifact[:12]}, built with {builder}"


def parts(trial: Trial) -> dict[str, object]:
    doubt = trial.candidate.release.doubt
    return {
        "headline": headline(trial),
        "alerts": [*filter(None, [_advice(trial), doubt]), *trial.alerts],
        "findings": [*_findings(trial), *trial.notes],
        "examples": trial.examples,
        "tables": list(_tables(trial)),
        "facts": [*_release_facts(trial.candidate.release), *_facts(trial)],
    }


def _advice(trial: Trial) -> str | None:
    release = trial.candidate.release
    if release.rolled_back_to:
        return f"{release.name} was rolled back to {release_name(release.rolled_back_to)}."
    if not (trial.wants_rollback and trial.predecessor):
        return None
    command = f"gatekeeper trial rollback {release.name}"
    if trial.candidate.submission:
        return f"Roll it back: {command}"
    before = trial.predecessor.release.name
    return f"Put {before} back on the ladder yourself, and record that: {command} --by-hand"


def _findings(trial: Trial) -> Iterator[str]:
    rule = trial.candidate.release.rule
    arms = [arm for arm in (trial.candidate, trial.predecessor) if arm and arm.battles]
    yield from map(_performance, arms)
    if trial.evidence:
        yield f"The evidence of a drop is {trial.evidence[-1]:.3g}; {1 / rule.alpha:.3g} is clear."
    if trial.evidence and trial.state != "clearly below":
        yield _sight(trial)
    if (aps := trial.aps) and aps.baseline is not None and aps.candidate is not None:
        yield (
            f"APS over {counted(trial.shared_opponents, 'shared opponent')} goes from "
            f"{aps.baseline:.1f} to {aps.candidate:.1f}: "
            f"{plus_minus(aps.candidate - aps.baseline, aps.se, 1)}."
        )
    if trial.superseded and not trial.concluded:
        yield "A later release has taken its place."
    elif trial.over and not trial.concluded:
        yield "The trial has ended without an answer."


def _performance(arm: Arm) -> str:
    found = arm.performance
    rated = f"performs at {found.rating:.0f} ± {found.se:.0f}" if found else "cannot be rated"
    games = f"games: {arm.wins} won, {arm.draws} drawn, {arm.losses} lost"
    return f"{arm.release.name} {rated} over {counted(arm.battles, 'battle')} ({games})."


def _sight(trial: Trial) -> str:
    now, end = (
        f"a drop of about {round(drop, -1):.0f} Elo" if drop else "no drop"
        for drop in (trial.visible_drop, trial.visible_drop_at_end)
    )
    said = f"These battles would have caught {now} four times in five"
    return f"{said}." if trial.over else f"{said}; the whole trial, {end}."


def _tables(trial: Trial) -> Iterator[tuple[str, Cells]]:
    if trial.maps:
        yield "Score by map", _cells(trial, "Map", trial.maps)
    if trial.kpis:
        cells = _cells(trial, "KPI", tuple(kpi.ladder for kpi in trial.kpis))
        predicted = ["Census", *(phrases.difference(kpi.census) for kpi in trial.kpis)]
        if any(kpi.census for kpi in trial.kpis):
            cells = [[*row, cell] for row, cell in zip(cells, predicted, strict=False)]
        yield "KPIs in the server's replays", cells


def _cells(trial: Trial, heading: str, rows: tuple[Row, ...]) -> Cells:
    cells = phrases.cells(Table(title="", heading=heading, rows=rows[:MAX_ROWS]))
    before = trial.predecessor.release.name if trial.predecessor else "Before"
    cells[0][1:3] = before, trial.candidate.release.name
    return cells


def _facts(trial: Trial) -> Iterator[tuple[str, str]]:
    rule = trial.candidate.release.rule
    if submission := trial.candidate.submission:
        yield "Submission", f"v{submission.version}, {submission.status}"
    yield (
        "Rule",
        f"{rule.alpha * 100:g}% false alarms, up to {rule.battles} battles, {rule.rollback} "
        "rollback; ± is one standard error",
    )
