"""One run and its games: all that a signed link opens."""

import math
from typing import Annotated, Literal

from fastapi import Depends, HTTPException, Path, Query, Response
from pydantic import Field

from gatekeeper.check import listing
from gatekeeper.check.history import Run
from gatekeeper.check.listing import Arm, ListedGame, Listing
from gatekeeper.games.play import Difference
from gatekeeper.report.games import Filter, choices
from gatekeeper.report.html import run as run_page
from gatekeeper.report.html.playback import Playback, playback
from gatekeeper.report.html.rendering import Reader
from gatekeeper.report.html.run import ProfileView, RunSummary, RunView
from gatekeeper.report.html.spreadsheet import as_csv
from gatekeeper.report.inspection import Closeup
from gatekeeper.report.watching import REMOVED, Reel
from gatekeeper.values import Value
from gatekeeper.web.site.access import team_or_link
from gatekeeper.web.site.publishing import Views, attachment, replay_file
from gatekeeper.web.site.state import MAX_NUMBER, Here
from gatekeeper.web.site.watching import Round, UnitId, framed, publish_reels

PAGE_SIZE = 50
ARM_COLUMNS = "outcome", "rounds", "target", "max_points", "command"

views = Views(team_or_link)


def _run(site: Here, run: Annotated[int, Path(ge=1, le=MAX_NUMBER)]) -> Run:
    return site.run(run)


ThisRun = Annotated[Run, Depends(_run)]


def _listing(site: Here, stored: ThisRun) -> Listing:
    return listing.load(site.store.blobs, stored.report.listing if stored.report else None)


ItsGames = Annotated[Listing, Depends(_listing)]


def _game(listed: ItsGames, number: int) -> ListedGame:
    if not 1 <= number <= len(listed.games):
        raise HTTPException(404, f"This run has no game {number}.")
    return listed.games[number - 1]


ThisGame = Annotated[ListedGame, Depends(_game)]


class PagedFilter(Filter, extra="ignore", defer_build=False):
    page: int = Field(1, ge=1)


class GamesView(Value):
    run: RunSummary
    target: str | None
    choices: dict[str, list[str]]
    """For each field of the filter, the values that some game has."""
    chosen: PagedFilter
    matching: int
    pages: int
    games: list[ListedGame]


class GameView(Value):
    run: RunSummary
    game: ListedGame
    closeup: Closeup


class TwinsView(Value):
    run: RunSummary
    game: ListedGame
    removed: bool
    """Whether `gatekeeper gc` has removed its replays."""
    parting: Difference | None
    has_page: bool
    """Whether the game's own viewer can play the replays."""
    playback: Playback | None
    """This is None where there is no board to show."""


@views.page("/runs/{run}", "run.html")
def run(site: Here, stored: ThisRun) -> RunView:
    """A run's report or, until it has one, its progress and its figures so far."""
    return run_page.view(stored, site.store, site.progress())


@views.page("/runs/{run}/profile", "profile.html")
def profile(site: Here, stored: ThisRun) -> ProfileView:
    """Both arms over the rounds, and the points of their turns."""
    return run_page.profile_view(stored, site.inspector)


@views.page("/runs/{run}/games", "games.html")
def games(
    site: Here, stored: ThisRun, listed: ItsGames, chosen: Annotated[PagedFilter, Query()]
) -> GamesView:
    """The games that a run has reported: faults first, then the twins that differ most."""
    matching = chosen.apply(listed)
    return GamesView(
        run=RunSummary.of(stored, site.progress()),
        target=listed.target,
        choices=choices(listed),
        chosen=chosen,
        matching=len(matching),
        pages=math.ceil(len(matching) / PAGE_SIZE),
        games=matching[(chosen.page - 1) * PAGE_SIZE : chosen.page * PAGE_SIZE],
    )


@views.file("/runs/{run}/games.csv")
def games_as_csv(
    stored: ThisRun, listed: ItsGames, chosen: Annotated[PagedFilter, Query()]
) -> Response:
    """Every game that fits the filter, as a spreadsheet."""
    own = "number", "stage", "map", "map_class", "opponent", "seed", "side", "differs"
    arms = [
        f"{arm}_{name}" for arm in ("baseline", "candidate") for name in (*ARM_COLUMNS, "faults")
    ]
    fair = [f"{arm}_{name}" for arm in ("baseline", "candidate") for name in ("compared", "per")]

    def cells(game: ListedGame, arm: Arm | None) -> list[object]:
        faults = arm and " ".join(fault.kind for fault in arm.faults if fault.side == game.side)
        return [*(getattr(arm, name, None) for name in ARM_COLUMNS), faults]

    rows = (
        [
            *(getattr(game, name) for name in own),
            *cells(game, game.baseline),
            *cells(game, game.candidate),
            *(game.compared or [None] * len(fair)),
        ]
        for game in chosen.apply(listed)
    )
    return attachment(
        as_csv([[*own, *arms, *fair], *rows]), f"run-{stored.id}-games.csv", "text/csv"
    )


@views.page("/runs/{run}/games/{number}", "game.html", "/runs/{run}/games/{number}/playback")
def twins(
    site: Here, stored: ThisRun, listed: ThisGame, round_: Round = None, unit: UnitId = None
) -> TwinsView:
    """A game and its twin on one slider, and where they part."""
    version, address = stored.plan.terms.game, f"runs/{stored.id}/games/{listed.number}"
    named = ("baseline", listed.baseline), ("candidate", listed.candidate)
    arms = {name: arm for name, arm in named if arm}
    removed = any(arm.replay not in site.store.blobs for arm in arms.values())
    shown = None
    if not removed and site.games.named(version).viewer:
        opened = [
            (name.capitalize(), f"{address}/{name}", site.reels.of_arm(version, arm))
            for name, arm in arms.items()
        ]
        shown = playback(opened, listed.side, round_, unit)
    parting = shown.parting if shown else site.inspector.parting(version, listed)
    run = RunSummary.of(stored, {})
    has_page = not removed and bool(site.games.named(version).replay_page)
    return TwinsView(
        run=run, game=listed, removed=removed, has_page=has_page, parting=parting, playback=shown
    )


@views.page("/runs/{run}/games/{number}/closeup", "closeup.html", "/runs/{run}/games/{number}")
def game(site: Here, stored: ThisRun, listed: ThisGame) -> GameView:
    """A game and its twin: their courses, where they part, and their KPIs."""
    closeup = site.inspector.closeup(stored.plan, listed)
    return GameView(run=RunSummary.of(stored, {}), game=listed, closeup=closeup)


def _arm(listed: ThisGame, arm: Literal["baseline", "candidate"]) -> Arm:
    if not (played := listed.baseline if arm == "baseline" else listed.candidate):
        raise HTTPException(404, f"Game {listed.number} has no twin.")
    return played


ThisArm = Annotated[Arm, Depends(_arm)]


@views.routes.get("/runs/{run}/games/{number}/{arm}/page", include_in_schema=False)
def replay_page(
    site: Here,
    stored: ThisRun,
    listed: ThisGame,
    played: ThisArm,
    arm: str,
    reader: Annotated[Reader, Depends(team_or_link)],
) -> Response:
    if not (make_page := site.games.named(stored.plan.terms.game).replay_page):
        raise HTTPException(404, "This run's game names no `viewer`.")
    if played.replay not in site.store.blobs:
        raise HTTPException(410, REMOVED)
    title = f"Game {stored.id}/{listed.number}: the {arm} has {listed.position}"
    return framed(make_page(site.store.blobs.get(played.replay)), title, reader)


def _reel(site: Here, stored: ThisRun, played: ThisArm) -> Reel:
    return site.reels.of_arm(stored.plan.terms.game, played)


publish_reels(views, "/runs/{run}/games/{number}/{arm}", _reel)


@views.page("/runs/{run}/games/{number}/parting", "parting.html")
def parting(site: Here, stored: ThisRun, listed: ThisGame) -> Difference | None:
    """The first event at which the twins differ."""
    return site.inspector.parting(stored.plan.terms.game, listed)


@views.file("/runs/{run}/replays/{replay}")
def replay(site: Here, stored: ThisRun, listed: ItsGames, replay: str) -> Response:
    """A replay that the run's report or its list of games names, as the engine wrote it."""
    gates = stored.report.gates if stored.report else ()
    names = {detail.replay: gate.name for gate in gates for detail in gate.details if detail.replay}
    for each in listed.games:
        for role, arm in ("baseline", each.baseline), ("candidate", each.candidate):
            if arm and arm.replay == replay:
                names[replay] = f"game-{each.number}-{role}"
    files = {blob: f"run-{stored.id}-{name}.replay" for blob, name in names.items()}
    return replay_file(site.store.blobs, replay, files)
