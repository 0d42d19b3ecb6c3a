"""What a pull request's pass in the Action hands to its runs in the merge queue and on its merge.

GitHub gives each of those runs its own cache. Without a handover, they would judge a change that
has already passed as a new one, on other seeds.
"""

from importlib import metadata
from typing import Any, Self

from pydantic import ValidationError

from gatekeeper.change.plan import Plan
from gatekeeper.change.workspace import Workspace
from gatekeeper.check import attempts
from gatekeeper.check.action import Runner
from gatekeeper.check.history import Report
from gatekeeper.errors import BadInput
from gatekeeper.fleet.wire import Engine, Parcel
from gatekeeper.github import artifacts
from gatekeeper.github.app import GitHubError
from gatekeeper.report.markdown import fenced
from gatekeeper.service import merge_queue
from gatekeeper.service.changes import inputs_digest
from gatekeeper.values import Value, digest

ARTIFACT = "gatekeeper-pass"
"""action.yml names the artifact with this prefix and the commit."""


class Handover(Value):
    inputs: str
    report: Report
    ledger: tuple[dict[str, Any], ...]
    evidence: Parcel

    @classmethod
    def of(cls, workspace: Workspace, plan: Plan, report: Report) -> Self:
        store = workspace.store
        rows, evidence = attempts.export(store, report.attempt.row) if report.attempt else ([], [])
        parcel = Parcel.of(store.blobs, filter(store.blobs.is_whole, evidence))
        return cls(inputs=_inputs(workspace, plan), report=report, ledger=rows, evidence=parcel)


def take_over(workspace: Workspace, plan: Plan, runner: Runner) -> tuple[Report | None, str]:
    """Returns the pull request's pass if this run has the same inputs, and a note for the summary.

    With other inputs, the attempt goes on here and asks only whether the change has become harmful.
    """
    try:
        if not (number := _pull_of(runner)):
            return None, ""
        handover = _fetch(runner, number)
        handover.evidence.unpack(workspace.store.blobs)
    except (GitHubError, BadInput) as error:
        lead = "A pass of its pull request cannot be read, so the change is judged afresh."
        return None, f"{lead}\n\n{fenced(str(error))}"
    if handover.report.verdict == "pass" and handover.inputs == _inputs(workspace, plan):
        note = f"This is the pass of pull request {number}. Its inputs are the same here."
        return handover.report, note
    attempts.adopt(workspace.store, plan.request.repository, handover.ledger)
    return None, ""


def _pull_of(runner: Runner) -> int | None:
    if runner.event_name == "push" and runner.token:
        return artifacts.merged_as(runner.repository_url, runner.token, str(runner.options().head))
    return merge_queue.pull_of(runner.queue_ref)


def _fetch(runner: Runner, number: int) -> Handover:
    url = runner.repository_url
    if not (runner.token and (found := artifacts.of_pull(url, runner.token, number, ARTIFACT))):
        raise BadInput("The pull request's run saved no pass, or the saved pass has expired.")
    try:
        return Handover.model_validate_json(found)
    except ValidationError:
        raise BadInput("Another version of Gatekeeper has written it.") from None


def _inputs(workspace: Workspace, plan: Plan) -> str:
    game = workspace.games.named(plan.terms.game)
    return digest(inputs_digest(plan), Engine.of(game), metadata.version("gatekeeper"))
