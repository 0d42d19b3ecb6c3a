"""`gatekeeper trial`."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gatekeeper.cli.output import JsonOption, answer, say

if TYPE_CHECKING:
    from gatekeeper.change.workspace import Workspace

app = typer.Typer(help="Follow releases on the ladder.", no_args_is_help=True)

EXIT_CODES = {"no drop detected": 0, "clearly below": 1}
NOT_KNOWN = 3
ReleaseArgument = Annotated[
    str | None, typer.Argument(help="A release, such as r3.", show_default="the latest")
]


def _here(builds: bool = False) -> tuple["Workspace", str]:
    """Open the workspace. Only builds read the policy, so a broken one cannot block a rollback."""
    from gatekeeper.change.plan import LOCAL, READER
    from gatekeeper.change.workspace import Workspace
    from gatekeeper.releases.naming import repository_here

    workspace = Workspace.open(host=LOCAL if builds else READER)
    return workspace, repository_here(workspace)


@app.command()
def record(
    version: Annotated[str, typer.Argument(help="The version: a ref, or a bot's folder.")] = "HEAD",
    pull: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="The pull request that it came from.")
    ] = None,
    json: JsonOption = False,
) -> None:
    """Record a merged version as a release, without judging it."""
    from gatekeeper.jobs.loop import Loop
    from gatekeeper.releases.recording import record_here
    from gatekeeper.report.trial import render_release

    workspace, repository = _here(builds=True)
    with workspace.local_executor(1) as executor:
        release = record_here(workspace, repository, Loop(executor), version, pull)
    text = render_release(release) if release else "That bot is the latest release already."
    answer(release, text, json)


@app.command()
def status(
    release: ReleaseArgument = None,
    follow: Annotated[
        bool,
        typer.Option(
            "--follow", help="Wait for the trial to end, and roll back if the policy says so."
        ),
    ] = False,
    json: JsonOption = False,
) -> None:
    """Compare a release's ladder results with those of the release before it.

    If a ladder key is set, new battles are fetched first. The exit code is 0 if no drop is
    detected, 1 if the release is clearly below, and 3 if that is not known.
    """
    from gatekeeper.releases.ladder.control import look
    from gatekeeper.releases.release import choose, releases_of
    from gatekeeper.releases.trial import History
    from gatekeeper.report.templating import printable
    from gatekeeper.report.terminal import wrapped
    from gatekeeper.report.trial import headline, render_text

    workspace, repository = _here()
    name, told = choose(releases_of(workspace.store, repository), release).name, set[str]()
    while True:
        if follow or workspace.settings.ladder_key:
            for news in look(workspace, repository, act=follow):
                say(wrapped(news))
        history = History.read(workspace.store, repository)
        trial = history.trial(choose(history.releases, name))
        if not follow or trial.over:
            break
        for line in (line for line in (*trial.alerts, headline(trial)) if line not in told):
            told.add(line)
            say(wrapped(printable(line)))
        time.sleep(workspace.settings.ladder_seconds)
    answer(trial, render_text(trial), json)
    raise typer.Exit(EXIT_CODES.get(trial.state, NOT_KNOWN))


@app.command("import")
def import_(
    file: Annotated[Path, typer.Argument(help="A CSV or JSON file of battles.")],
    replace: Annotated[
        bool, typer.Option("--replace", help="Overwrite battles that an earlier import stored.")
    ] = False,
    json: JsonOption = False,
) -> None:
    """Add ladder results from a file.

    It has the columns battle (a number that rises with time), release, opponent_rating, wins and
    losses, and may have draws, opponent, map and ranked.
    """
    from gatekeeper.releases.importing import import_battles
    from gatekeeper.wording import counted

    workspace, repository = _here()
    imported = import_battles(workspace.store, repository, file, replace)
    text = f"Added {counted(imported.added, 'battle')}; {imported.known:,} already stored."
    answer(imported, text, json)


@app.command()
def upload(
    release: ReleaseArgument = None,
    force: Annotated[
        bool, typer.Option("--force", help="Send it even if it did not pass.")
    ] = False,
    json: JsonOption = False,
) -> None:
    """Send a release to the ladder, or activate it if it is there."""
    from gatekeeper.releases.ladder import control
    from gatekeeper.releases.release import choose, releases_of

    workspace, repository = _here()
    chosen = choose(releases_of(workspace.store, repository), release)
    said = control.upload(workspace, chosen, force)
    answer({"done": said}, said, json)


@app.command()
def rollback(
    release: ReleaseArgument = None,
    by_hand: Annotated[
        bool, typer.Option("--by-hand", help="Only record a rollback that you made yourself.")
    ] = False,
    json: JsonOption = False,
) -> None:
    """Replace the active release on the ladder with the one before it."""
    from gatekeeper.releases.ladder import control

    workspace, repository = _here()
    if not by_hand:
        advice = "Without one, change the bot on the ladder yourself, and add --by-hand."
        workspace.settings.require("ladder_key", advice)
    roll_back = control.record_rollback if by_hand else control.roll_back
    said = roll_back(workspace, repository, release)
    answer({"done": said}, said, json)
