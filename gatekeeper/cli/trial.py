"""`gatekeeper trial`."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gatekeeper.cli.output import JsonOption, answer, print_json, say

if TYPE_CHECKING:
    from gatekeeper.change.workspace import Workspace

app = typer.Typer(help="Follow releases on the ladder.", no_args_is_help=True)

EXIT_CODES = {"no drop detected": 0, "clearly below": 1}
NOT_KNOWN = 3
ReleaseArgument = Annotated[str | None, typer.Argument(help="As r3.", show_default="the latest")]


def _here(builds: bool = False) -> tuple["Workspace", str]:
    """A broken policy in the working tree must not stand in the way of a rollback."""
    from gatekeeper.change.plan import LOCAL, READER
    from gatekeeper.change.workspace import Workspace
    from gatekeeper.releases.recording import repository_here

    workspace = Workspace.open(host=LOCAL if builds else READER)
    return workspace, repository_here(workspace)


@app.command()
def record(
    version: Annotated[str, typer.Argument(help="A ref, or a bot's folder.")] = "HEAD",
    pull: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="The pull request that it came from.")
    ] = None,
    json: JsonOption = False,
) -> None:
    """Make a release of a merged version."""
    from gatekeeper.jobs.loop import Loop
    from gatekeeper.releases.recording import record_here
    from gatekeeper.report.trial import render_release

    workspace, repository = _here(builds=True)
    with workspace.local_executor(1) as executor:
        release = record_here(workspace, repository, Loop(executor), version, pull)
    if json:
        print_json(release)
    else:
        print(render_release(release) if release else "That bot is the latest release already.")


@app.command()
def status(
    release: ReleaseArgument = None,
    follow: Annotated[
        bool,
        typer.Option("--follow", help="Wait for the end, and roll back if the policy says so."),
    ] = False,
    json: JsonOption = False,
) -> None:
    """A release against its predecessor. With a key set, new battles are fetched first.

    Exit codes: 0 no drop detected, 1 clearly below, 3 not known.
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
    if json:
        print_json(trial)
    else:
        print(render_text(trial))
    raise typer.Exit(EXIT_CODES.get(trial.state, NOT_KNOWN))


@app.command("import")
def import_(
    file: Annotated[Path, typer.Argument(help="Battles in CSV or JSON.")],
    replace: Annotated[bool, typer.Option("--replace", help="Correct an earlier import.")] = False,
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
    if json:
        print_json(imported)
    else:
        print(f"Added {counted(imported.added, 'battle')}; {imported.known:,} already stored.")


@app.command()
def upload(
    release: ReleaseArgument = None,
    force: Annotated[bool, typer.Option("--force", help="Even if it did not pass.")] = False,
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
        bool, typer.Option("--by-hand", help="Only record that you have. Needs no key.")
    ] = False,
    json: JsonOption = False,
) -> None:
    """Put a release's predecessor back. The release must be the active one."""
    from gatekeeper.releases.ladder import control

    workspace, repository = _here()
    if not by_hand:
        advice = "Without one, change the bot on the ladder yourself, and add --by-hand."
        workspace.settings.require("ladder_key", advice)
    roll_back = control.record_rollback if by_hand else control.roll_back
    said = roll_back(workspace, repository, release)
    answer({"done": said}, said, json)
