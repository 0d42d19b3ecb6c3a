"""`gatekeeper init` and `gatekeeper register`."""

from pathlib import Path
from typing import Annotated

import typer

from gatekeeper.cli.output import say

NEXT = """
Next:
  1. Commit it, with the bot, to the default branch.
  2. Change the bot, or add a new version and name it as the policy's `bot`.
  3. gatekeeper check

To prove a gain, first name the change's switch and the KPI that should move:
  gatekeeper register NAME --switch SWITCH --kpi KPI"""


def init(
    bot: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The bot to gate, if there are several.")
    ] = None,
    preset: Annotated[str, typer.Option(metavar="NAME", help="The preset to extend.")] = "quick",
    workflow: Annotated[
        str | None,
        typer.Option(metavar="OWNER/REPO@REF", help="Also write a workflow that uses this Action."),
    ] = None,
) -> None:
    """Find the bot and write a policy for it."""
    from gatekeeper.change.scaffold import write_policy
    from gatekeeper.change.workspace import Checkout, Workspace
    from gatekeeper.check.action import write_workflow
    from gatekeeper.policy.loading import POLICY_PATH
    from gatekeeper.report.terminal import wrapped

    with Checkout(Workspace.open()) as here:
        root = here.repository.root
        if not (workflow and (root / POLICY_PATH).exists()):
            path, folder = write_policy(here, preset.lower(), bot)
            place = "the top folder" if folder == "." else f"{folder}/"
            print(wrapped(f"Wrote {path}: the preset {preset}, for the bot in {place}."))
    if workflow:
        print(f"Wrote {write_workflow(root, workflow)}. Make `gatekeeper` a required check.")
    print(NEXT)


def register(
    name: Annotated[str, typer.Argument(help="A short name for the change.")],
    switch: Annotated[
        list[str] | None, typer.Option(metavar="NAME[=ON]", help="The switch that turns it on.")
    ] = None,
    kpi: Annotated[str | None, typer.Option(metavar="NAME", help="The KPI that must move.")] = None,
    kind: Annotated[
        str | None,
        typer.Option(metavar="WORD", help="feature, retune, fix, speed-up, revert or refactor."),
    ] = None,
    pattern: Annotated[
        str | None, typer.Option(metavar="TEXT", help="The loss pattern that it answers.")
    ] = None,
    classes: Annotated[
        list[str] | None,
        typer.Option("--class", metavar="NAME", help="A map class where the KPI must move."),
    ] = None,
) -> None:
    """Write down what a change is for, before any game is played."""
    from gatekeeper.change.scaffold import write_registration
    from gatekeeper.change.workspace import Checkout, Workspace

    with Checkout(Workspace.open()) as here:
        path, warning = write_registration(
            here, name, switch or (), kpi, kind, pattern, classes or ()
        )
    print(f"Wrote {path}.")
    if warning:
        say(f"Still to do: {warning}")
    print("Commit it with the change, and run: gatekeeper check")
