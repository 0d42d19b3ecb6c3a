"""`gatekeeper league`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gatekeeper.cli.output import (
    JobsOption,
    JsonOption,
    ServerOption,
    answer,
    number_option,
    say,
    text_option,
)
from gatekeeper.cli.studies import play_out
from gatekeeper.errors import BadInput

if TYPE_CHECKING:
    from gatekeeper.studies.league.scoring import League

app = typer.Typer(help="Play and score a round robin of versions.", no_args_is_help=True)


@app.command()
def run(
    bots: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="BOT...", help="The bots to add: releases, refs, folders or a range OLD..NEW."
        ),
    ] = None,
    releases: Annotated[bool, typer.Option("--releases", help="Add every release.")] = False,
    drop: Annotated[
        list[str] | None, text_option("BOT", "Take this bot out of the league. Repeatable.")
    ] = None,
    laps: Annotated[
        int | None, number_option("How many battles each pair plays on each map.", 1, 1000, "2")
    ] = None,
    policy: Annotated[
        str | None, text_option("FILE|PRESET", "Take the maps from this policy.")
    ] = None,
    server: ServerOption = None,
    jobs: JobsOption = None,
    json: JsonOption = False,
) -> None:
    """Add bots to this repository's league, and play the games that it lacks."""
    from gatekeeper.change.workspace import Workspace
    from gatekeeper.releases.naming import repository_here
    from gatekeeper.releases.trial import History
    from gatekeeper.report.league import render
    from gatekeeper.studies.league import season
    from gatekeeper.studies.league.season import LeagueOptions, enter

    workspace = Workspace.open(policy=policy)
    repository = repository_here(workspace)
    options = LeagueOptions(bots or (), releases, drop or (), laps, policy)
    entry, _ = play_out(workspace, enter(workspace, repository, options), server, jobs)
    say(f"The league has {len(entry.entrants)} bots, and needs up to {entry.games:,} games.")
    played, games = play_out(workspace, season.play(workspace.game, entry), server, jobs)
    season.save(workspace.store, repository, played)
    league = season.standings(played, History.read(workspace.store, repository))
    tally = f"Games: {games.played:,} played, {games.reused:,} reused"
    answer({**dict(league), "games": games}, f"{render(league, None)}\n\n{tally}", json)


@app.command()
def score(
    file: Annotated[
        Path | None,
        typer.Argument(
            help="A CSV or JSON file of battles.", show_default="this repository's league"
        ),
    ] = None,
    bot: Annotated[
        str | None, typer.Option(metavar="NAME", help="Show this bot's pairings too.")
    ] = None,
    anchor: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="The bot to measure drift from.", show_default="the oldest"
        ),
    ] = None,
    json: JsonOption = False,
) -> None:
    """Rank bots by LiteRumble's scores, and rate them.

    A file has the columns a, b, a_points and b_points, and may have a_rounds_won, b_rounds_won
    and rounds.
    """
    from gatekeeper.report.league import render
    from gatekeeper.studies.league.importing import score_file

    if file and anchor:
        raise BadInput(
            "--anchor is for the stored league: a file does not say which bot is newest."
        )
    league = score_file(file, bot) if file else _stored(bot, anchor)
    answer(league, render(league, bot), json)


def _stored(bot: str | None, anchor: str | None) -> "League":
    from gatekeeper.change.workspace import Workspace
    from gatekeeper.releases.naming import repository_here
    from gatekeeper.releases.trial import History
    from gatekeeper.studies.league.season import season_of, standings

    workspace = Workspace.open()
    repository = repository_here(workspace)
    if not (season := season_of(workspace.store, repository)):
        raise BadInput(
            "There is no league here. Name a file, or start with `gatekeeper league run`."
        )
    return standings(season, History.read(workspace.store, repository), bot, anchor)
