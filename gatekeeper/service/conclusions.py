"""What a check says at each point of its life. Nothing here has an effect."""

from dataclasses import dataclass, field

from gatekeeper.arena.results import GateResult, Verdict
from gatekeeper.check.history import Report, Run
from gatekeeper.github.check_runs import Button, CheckState, Conclusion
from gatekeeper.jobs.loop import Progress
from gatekeeper.report import markdown
from gatekeeper.report.phrases import advance
from gatekeeper.service.changes import CHECK_NAME, Check, Grant, Obstacle
from gatekeeper.values import digest

RUN = Button(identifier="run", label="Run the games", description="Build and play this commit")
APPROVE = Button(identifier="approve", label="Approve", description="Accept what the report lists")
ATTEMPT = Button(
    identifier="attempt", label="Allow an attempt", description="Allow one more, on fresh seeds"
)
MORE = Button(identifier="more", label="Play more games", description="Add to the games so far")
OVERRIDE = Button(
    identifier="override", label="Override", description="Force a pass, under your name"
)

CONCLUSIONS: dict[Verdict, Conclusion] = {
    "pass": "success",
    "fail": "failure",
    "error": "failure",
    "inconclusive": "action_required",
}
_LEADS = {"outsider": "Waiting for a maintainer", "bad input": "Cannot run", "error": "Error"}
_NOTE_BYTES = 2_000
"""A summary leaves this much room for the note that says who approved or overrode."""

QUEUED = CheckState(status="queued", title="Queued", summary="The commits are pinned.")
GATE_OUTDATED = CheckState(
    conclusion="cancelled",
    title="Outdated",
    summary=f"The earlier result no longer counts. See the check named `{CHECK_NAME}`.",
)


@dataclass(frozen=True)
class Ending:
    state: CheckState
    offers: dict[str, str] = field(default_factory=dict)
    """For each button that it shows, the scope of the grant that pressing it makes."""


def running(run: Run, progress: Progress | None, staffed: bool) -> CheckState:
    title = advance(progress) if progress else "Starting"
    if not staffed:
        title = "Waiting for a worker, as none is connected"
    summary = f"Run {run.id}: {run.plan.request.head}, against {run.plan.request.base}."
    return CheckState(status="in_progress", title=title, summary=markdown.escape(summary))


def outdated(reason: str) -> CheckState:
    summary = "The earlier check no longer counts. The games that still apply are kept."
    return CheckState(status="queued", title=f"Queued again: {reason}", summary=summary)


def cancelled(reason: str) -> CheckState:
    summary = "The games that had finished are kept, and will not be played again."
    return CheckState(conclusion="cancelled", title=f"Cancelled: {reason}", summary=summary)


def ending(check: Check, outcome: Report | Obstacle) -> Ending:
    author_sha = check.change.author_sha
    if isinstance(outcome, Obstacle):
        state = _obstructed(outcome)
        if outcome.kind == "outsider":
            return _offering(state, {RUN: author_sha})
    else:
        state = _reported(outcome)
        if outcome.verdict == "pass":
            return _passed(check, state, outcome.needs_approval)
    if check.change.draft:
        return Ending(state)
    offers = {OVERRIDE: digest(author_sha, check.inputs)}
    if forced := granted(check.grants, OVERRIDE, offers[OVERRIDE]):
        note = f"Overridden by {forced.login}"
        return Ending(_noted(state, "success", note, f"{note}, in spite of this:"))
    if isinstance(outcome, Report) and outcome.out_of_attempts:
        offers = {ATTEMPT: check.key, **offers}
    if isinstance(outcome, Report) and outcome.can_go_on:
        offers = {MORE: check.key, **offers}
    return _offering(state, offers)


def landed(outcome: Report | Obstacle) -> CheckState:
    """The check of a push has no buttons, since no merge waits for it."""
    return _obstructed(outcome) if isinstance(outcome, Obstacle) else _reported(outcome)


def granted(grants: tuple[Grant, ...], button: Button, scope: str) -> Grant | None:
    return next((g for g in grants if (g.button, g.scope) == (button.identifier, scope)), None)


def gate_states(outcome: Report | Obstacle, earlier: set[str]) -> dict[str, CheckState]:
    """A check for each gate. One that this run lacks must not keep an earlier run's pass."""
    unused, states = {*filter(is_gate_check, earlier)}, {}
    if isinstance(outcome, Report):
        unused |= {_gate_check(name) for name in outcome.not_run}
        states = {_gate_check(gate.name): _gate_state(outcome, gate) for gate in outcome.gates}
    skipped = CheckState(
        conclusion="cancelled", title="Not run", summary=f"See the check named `{CHECK_NAME}`."
    )
    return states | dict.fromkeys(sorted(unused - states.keys()), skipped)


def is_gate_check(name: str) -> bool:
    return name.startswith(_gate_check(""))


def _gate_check(gate: str) -> str:
    return f"{CHECK_NAME} / {gate}"


def _gate_state(report: Report, gate: GateResult) -> CheckState:
    alone = {"verdict": gate.verdict, "reason": gate.summary, "gates": (gate,)}
    state = _reported(report.model_copy(update={**alone, "not_run": (), "needs_approval": ()}))
    # The main check has the annotations, and the diff would otherwise show each twice.
    return state.model_copy(update={"annotations": ()})


def _reported(report: Report) -> CheckState:
    output = markdown.render(report, reserve=_NOTE_BYTES)
    return CheckState(
        conclusion=CONCLUSIONS[report.verdict],
        title=output.title,
        summary=output.summary,
        text=output.text,
        annotations=tuple(found for gate in report.gates for found in gate.annotations),
    )


def _obstructed(obstacle: Obstacle) -> CheckState:
    lead = _LEADS[obstacle.kind]
    waiting = obstacle.kind == "outsider"
    said = markdown.escape(obstacle.message) if waiting else markdown.fenced(obstacle.message)
    return CheckState(
        conclusion="action_required" if waiting else "failure",
        title=markdown.plain_title(f"{lead}: {obstacle.message}"),
        summary=f"**{lead}**\n\n{said}",
        annotations=obstacle.diagnostics,
    )


def _passed(check: Check, state: CheckState, reasons: tuple[str, ...]) -> Ending:
    if not reasons:
        return Ending(state)
    scope = digest(check.change.author_sha, reasons)
    if approval := granted(check.grants, APPROVE, scope):
        note = f"Approved by {approval.login}"
        return Ending(_noted(state, "success", note, f"{note}."))
    advice = "Someone with write access must press Approve, for the reasons marked 🔒."
    return _offering(_noted(state, "action_required", "Needs approval", advice), {APPROVE: scope})


def _noted(state: CheckState, conclusion: Conclusion, lead: str, note: str) -> CheckState:
    title = markdown.plain_title(f"{lead}. {state.title}")
    summary = f"**{markdown.escape(note)}**\n\n{state.summary}"
    return state.model_copy(update={"conclusion": conclusion, "title": title, "summary": summary})


def _offering(state: CheckState, offers: dict[Button, str]) -> Ending:
    scopes = {button.identifier: scope for button, scope in offers.items()}
    return Ending(state.model_copy(update={"buttons": tuple(offers)}), scopes)
