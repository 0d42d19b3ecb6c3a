"""`gatekeeper policy`."""

from typing import TYPE_CHECKING, Annotated

import typer

from gatekeeper.cli.output import JsonOption, answer, print_json
from gatekeeper.errors import BadInput

if TYPE_CHECKING:
    from gatekeeper.change.workspace import Workspace
    from gatekeeper.policy.terms import Terms

MAX_ELO = 1000
MAX_POINTS = 50

app = typer.Typer(help="Check a policy, and see what it would do.", no_args_is_help=True)

PolicyArgument = Annotated[
    str | None,
    typer.Argument(help="A policy file, or the name of a preset.", show_default="the repository's"),
]


def _open(policy: str | None) -> tuple["Workspace", "Terms", str]:
    from gatekeeper.change.workspace import Checkout, Workspace

    workspace = Workspace.open(policy=policy)
    with Checkout(workspace) as here:
        return workspace, here.terms(policy), here.identity


@app.command()
def validate(policy: PolicyArgument = None, json: JsonOption = False) -> None:
    """Check that all that a policy names exists, and that each of its rules can pass."""
    _, terms, _ = _open(policy)
    value = {"policy": terms.origin, "digest": terms.digest, "rules": terms.policy}
    answer(value, f"Valid: {terms.origin} (digest {terms.digest[:12]}).", json)


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def explain(
    context: typer.Context,
    policy: PolicyArgument = None,
    elo: Annotated[
        list[str] | None,
        typer.Option(metavar="X...", help="The true strengths of the changes to simulate."),
    ] = None,
    json: JsonOption = False,
) -> None:
    """Describe a policy, its cost, and how often it passes a change of each strength."""
    from gatekeeper.check import history
    from gatekeeper.policy import explanation
    from gatekeeper.report import terminal

    typed = [*(elo or []), *context.args]
    # Typer gives an option one value, so it takes the second number for the policy's name.
    if elo and policy and _is_elo(policy):
        typed, policy = [*elo, policy, *context.args], None
    for text in typed:
        if not _is_elo(text) or len(typed) > MAX_POINTS:
            raise BadInput(f"'{text}': --elo takes up to {MAX_POINTS} numbers within ±{MAX_ELO}.")
    workspace, terms, repository = _open(policy)
    pace = history.seconds_a_game(workspace.store, repository)
    scores = history.baseline_scores(workspace.store, repository)
    explained = explanation.explain(terms, [float(text) for text in typed], pace, scores)
    answer(explained, terminal.render_explanation(explained), json)


def _is_elo(text: str) -> bool:
    try:
        return abs(float(text)) <= MAX_ELO
    except ValueError:
        return False


@app.command()
def what_if(policy: PolicyArgument = None, json: JsonOption = False) -> None:
    """Show which of this repository's stored verdicts a policy would have changed."""
    from gatekeeper.check import policy_edit
    from gatekeeper.report.templating import printable
    from gatekeeper.report.terminal import wrapped

    workspace, terms, repository = _open(policy)
    with workspace.local_executor(None) as executor:
        rejudged = policy_edit.what_if(terms, repository, workspace, executor)
    lines = "\n".join(wrapped(printable(run), "- ") for run in rejudged)
    answer(rejudged, lines or "No stored run of this repository has played games.", json)


@app.command()
def schema(json: JsonOption = True) -> None:
    """Print a JSON Schema of the policy file, for editors."""
    from gatekeeper.policy.loading import json_schema

    print_json(json_schema())
