"""`gatekeeper league`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gatekeeper.cli.output import JobsOption, JsonOption, print_json, say
from gatekeeper.cli.studies import ServerOption, play_out
from gatekeeper.errors import BadInput

if TYPE_CHECKING:
    from gatekeeper.studies.league.scoring import League

app = typer.Typer(help="Play and score a round robin of versions.", no_args_is_help=True)


@app.command()
def run(
    bots: Annotated[
        list[str] | None,
        typer.Argument(metavar="BOT...", help="Who joins: a release, ref, folder or OLD..NEW."),
    ] = None,
    releases: Annotated[bool, typer.Option("--releases", help="All releases join.")] = False,
    drop: Annotated[
        list[str] | None, typer.Option(metavar="BOT", help="Who leaves. Repeatable.")
    ] = None,
    laps: Annotated[
        int | None,
        typer.Option(min=1, max=1000, help="Battles of each pair on each map.", show_default="2"),
    ] = None,
    policy: Annotated[
        str | None, typer.Option(metavar="FILE|PRESET", help="Take the maps from this policy.")
    ] = None,
    server: ServerOption = None,
    jobs: JobsOption = None,
    json: JsonOption = False,
) -> None:
    """Add bots to this repository's league, and play the games that it lacks."""
    from gatekeeper.change.workspace import Workspace
    from gatekeeper.releases.recording import repository_here
    from gatekeeper.releases.trial import History
    from gatekeeper.studies.league import season
    from gatekeeper.studies.league.season import LeagueOptions, enter

    workspace = Workspace.open(policy=policy)
    repository = repository_here(workspace)
    options = LeagueOptions(bots or (), releases, drop or (), laps, policy)
    entry, _ = play_out(workspace, enter(workspace, repository, options), server, jobs)
    say(f"{len(entry.entrants)} bots, and {entry.games:,} games if none is stored.")
    played, games = play_out(workspace, season.play(workspace.game, entry), server, jobs)
    season.save(workspace.store, repository, played)
    league = season.standings(played, History.read(workspace.store, repository))
    if json:
        print_json({**dict(league), "games": games})
    else:
        _print(league, None)
        print(f"\nGames: {games.played:,} played, {games.reused:,} reused")


@app.command()
def score(
    file: Annotated[
        Path | None,
        typer.Argument(help="Battles in CSV or JSON.", show_default="this repository's league"),
    ] = None,
    bot: Annotated[
        str | None, typer.Option(metavar="NAME", help="Show this bot's pairings too.")
    ] = None,
    anchor: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Measure drift from here.", show_default="the oldest"),
    ] = None,
    json: JsonOption = False,
) -> None:
    """Rank bots by LiteRumble's scores, and rate them.

    A file has the columns a, b, a_points and b_points, and may have a_rounds_won, b_rounds_won
    and rounds.
    """
    from gatekeeper.studies.league.importing import score_file

    if file and anchor:
        raise BadInput(
            "--anchor is for the stored league: a file does not say which bot is newest."
        )
    league = score_file(file, bot) if file else _stored(bot, anchor)
    if json:
        print_json(league)
    else:
        _print(league, bot)


def _stored(bot: str | None, anchor: str | None) -> "League":
    from gatekeeper.change.workspace import Workspace
    from gatekeeper.releases.recording import repository_here
    from gatekeeper.releases.trial import History
    from gatekeeper.studies.league.season import season_of, standings

    workspace = Workspace.open()
    repository = repository_here(workspace)
    if not (season := season_of(workspace.store, repository)):
        raise BadInput(
            "There is no league here. Name a file, or start with `gatekeeper league run`."
        )
    return standings(season, History.read(workspace.store, repository), bot, anchor)


def _print(league: "League", bot: str | None) -> None:
    from gatekeeper.report.league import render

    print(render(league, bot))
