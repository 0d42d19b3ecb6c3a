"""The first commands that a team runs: `gatekeeper demo`, `init` and `register`."""

import sys
import time
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from gatekeeper.cli.output import JobsOption, JsonOption, answer, print_json, say
from gatekeeper.errors import BadInput

OPENING = (
    "This starts the real service and a local stand-in for GitHub, makes a repository of the "
    "example bots, and opens three pull requests. Every game is played now, which takes a few "
    "minutes. The first build on a machine also prepares the compiler."
)
NEXT = """
Next:
  1. Commit it, with the bot, to the default branch.
  2. Change the bot, or add a new version that the policy names.
  3. gatekeeper check

To prove a gain, first name the change's switch and the KPI that should move:
  gatekeeper register NAME --switch SWITCH --kpi KPI"""


def demo(jobs: JobsOption = None, json: JsonOption = False) -> None:
    """Watch three example pull requests get their verdicts. No account is needed."""
    from gatekeeper.cli.progress import ProgressBar
    from gatekeeper.demo.show import ACTS, stage
    from gatekeeper.report import screen, terminal
    from gatekeeper.report.phrases import span

    tell = partial(print, file=sys.stderr if json else sys.stdout, flush=True)
    tell(terminal.wrapped(OPENING))
    reports = []
    started, rule, endings, surprises = time.monotonic(), "━" * terminal.WIDTH, [], []
    with stage(jobs) as here:
        for number, act in enumerate(ACTS, 1):
            name = f"#{number} {act.change.title}"
            tell(f"\n{rule}\n{name}\n({act.story})\n{rule}")
            with ProgressBar() as bar:
                posted, report = here.propose(act.change, bar.show)
            life = " → ".join(dict.fromkeys(posted["statuses"]))
            tell(f"\nCheck '{posted['name']}': {life}, with {posted['conclusion']}\n")
            tell(screen.render(report) if report else posted["output"]["summary"])
            reports.append({"change": act.change.title, "report": report})
            endings.append(terminal.wrapped(posted["output"]["title"], f"#{number} "))
            if not act.went_as_expected(report):
                surprises.append(name)
    tell("", rule, *endings, rule, sep="\n")
    if json:
        print_json(reports)
    if surprises:
        say(terminal.wrapped(f"Not the expected verdict: {'; '.join(surprises)}."))
        raise typer.Exit(1)
    tell(f"All three verdicts are the expected ones. It took {span(time.monotonic() - started)}.")
    tell("The demo's repository and runs are gone. Next, in your own: gatekeeper init")


def init(
    bot: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The bot to gate, if there are several.")
    ] = None,
    preset: Annotated[
        str | None, typer.Option(metavar="NAME", help="The preset to extend.", show_default="quick")
    ] = None,
    game: Annotated[
        str | None,
        typer.Option(
            metavar="kaggle:NAME",
            help="One of Kaggle's simulations, such as kaggle:connectx.",
            show_default="UNSW Battlecode",
        ),
    ] = None,
    workflow: Annotated[
        str | None,
        typer.Option(metavar="OWNER/REPO@REF", help="Also write a workflow that uses this Action."),
    ] = None,
    json: JsonOption = False,
) -> None:
    """Find the bot and write a policy for it."""
    from gatekeeper.change.kaggle import write_kaggle_policy
    from gatekeeper.change.scaffold import write_policy
    from gatekeeper.change.workspace import Checkout, Workspace
    from gatekeeper.check.action import write_workflow
    from gatekeeper.policy.loading import POLICY_PATH
    from gatekeeper.report.terminal import wrapped

    if game and preset:
        raise BadInput("The presets are for UNSW Battlecode. Leave --preset out with --game.")
    wrote, preset = {}, preset or "quick"
    with Checkout(Workspace.open()) as here:
        root, branch = here.repository.root, here.repository.main_line()
        is_new = not (workflow and (root / POLICY_PATH).exists())
        if is_new and game:
            for path, what in write_kaggle_policy(here, game, bot).items():
                wrote[str(path)] = wrapped(f"Wrote {path}: {what}.")
        elif is_new:
            path, gated = write_policy(here, preset.lower(), bot)
            wrote[str(path)] = wrapped(f"Wrote {path}: the preset {preset}, for {gated}.")
    if workflow:
        file = write_workflow(root, workflow, branch)
        wrote[str(file)] = f"Wrote {file}. Make `gatekeeper` a required check."
    answer({"wrote": [*wrote]}, "\n".join([*wrote.values(), NEXT]), json)


def register(
    name: Annotated[str, typer.Argument(help="A short name for the change.")],
    switch: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME[=ON]", help="The switch that turns the change on. Repeatable."),
    ] = None,
    kpi: Annotated[
        str | None, typer.Option(metavar="NAME", help="The KPI that must improve.")
    ] = None,
    kind: Annotated[
        str | None,
        typer.Option(
            metavar="WORD", help="One of feature, retune, fix, speed-up, revert and refactor."
        ),
    ] = None,
    pattern: Annotated[
        str | None, typer.Option(metavar="TEXT", help="The way of losing that the change answers.")
    ] = None,
    classes: Annotated[
        list[str] | None,
        typer.Option(
            "--class", metavar="NAME", help="A class of maps on which the KPI must improve."
        ),
    ] = None,
    json: JsonOption = False,
) -> None:
    """Write down what a change is for, before any game is played."""
    from gatekeeper.change.scaffold import write_registration
    from gatekeeper.change.workspace import Checkout, Workspace

    with Checkout(Workspace.open()) as here:
        path, warning = write_registration(
            here, name, switch or (), kpi, kind, pattern, classes or ()
        )
    text = f"Wrote {path}.\nCommit it with the change, and run: gatekeeper check"
    answer({"wrote": [path], "still_to_do": warning or None}, text, json)
    if warning:
        say(f"Still to do: {warning}")
