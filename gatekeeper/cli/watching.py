"""`gatekeeper show` and `view`."""

import re
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gatekeeper.cli.output import JsonOption, answer, say
from gatekeeper.errors import BadInput

if TYPE_CHECKING:
    from gatekeeper.check.history import Run
    from gatekeeper.check.listing import ListedGame
    from gatekeeper.store.store import Store

_OF_A_RUN = re.compile("([0-9]{1,9})(?:/([0-9]{1,9}))?")
REPLAY_HELP = "a replay file, or the first 10 digits of a stored replay's hash"

RoundOption = Annotated[
    int | None,
    typer.Option(
        "--round",
        min=0,
        metavar="N",
        help="Show the start of this round.",
        show_default="where twins part, the first fault, or the last",
    ),
]
UnitOption = Annotated[
    int | None, typer.Option(min=0, metavar="ID", help="Mark this dragon, and show its turns.")
]


def show(
    game: Annotated[
        str,
        typer.Argument(
            metavar="REPLAY|RUN/GAME", help=f"A run's game such as 12/3, {REPLAY_HELP}."
        ),
    ],
    round_: RoundOption = None,
    unit: UnitOption = None,
    baseline: Annotated[
        bool, typer.Option("--baseline", help="Show the baseline's game of the twin.")
    ] = False,
    json: JsonOption = False,
) -> None:
    """Show a game's board at one round, with each dragon's moves, LOG lines, points and death."""
    from gatekeeper.change.plan import READER
    from gatekeeper.change.workspace import Workspace
    from gatekeeper.report import board
    from gatekeeper.report.inspection import Inspector
    from gatekeeper.report.watching import Reels, find_replay, no_board

    workspace = Workspace.open(host=READER)
    reels, (run, listed) = Reels(workspace.games, workspace.store), _find(workspace.store, game)
    title, parting, side = "", None, None
    if run and listed:
        version, side = run.plan.terms.game, listed.side
        if not (arm := listed.baseline if baseline else listed.candidate):
            raise BadInput(f"Game {game} has no twin. Leave --baseline out.")
        reel = reels.of_arm(version, arm)
        parting = Inspector(workspace.games, workspace.store).parting(version, listed)
        title = (
            f"{listed.map}, seed {listed.seed}: the {'baseline' if baseline else 'candidate'} is "
            f"{side}, against {listed.opponent}."
        )
        title += f" The twins part in round {parting.round}." if parting else ""
    elif run:
        raise BadInput(f"Name a game, as in {run.id}/1. See `gatekeeper runs games {run.id}`.")
    elif baseline:
        raise BadInput("Only a run's game has a baseline. Name it as RUN/GAME.")
    else:
        replay = find_replay(workspace.store, game)
        try:
            reel = reels.of_replay(replay)
        except BadInput:
            if (ours := Workspace.open().game).viewer:
                raise
            raise no_board(ours) from None
    scene = reel.scene(*reel.opening(round_, unit, parting, side))
    answer(board.as_json(reel, scene), board.render(reel, scene, title), json)


def view(
    what: Annotated[
        str | None,
        typer.Argument(
            metavar="[RUN|RUN/GAME|REPLAY]",
            help=f"A run such as 12, its game 12/3, {REPLAY_HELP}.",
            show_default="the list of runs",
        ),
    ] = None,
    round_: RoundOption = None,
    unit: UnitOption = None,
    port: Annotated[
        int,
        typer.Option(
            min=0, max=65535, metavar="N", help="The port to serve on.", show_default="any"
        ),
    ] = 0,
    browser: Annotated[
        bool, typer.Option(help="Open a browser, or only print the address.")
    ] = True,
    json: JsonOption = False,
) -> None:
    """Browse this machine's runs and games. Only you can read the pages."""
    import secrets
    import threading

    from gatekeeper.change.plan import READER
    from gatekeeper.change.workspace import Workspace
    from gatekeeper.report.html.rendering import Reader
    from gatekeeper.report.watching import Reels, find_replay
    from gatekeeper.values import sha256
    from gatekeeper.web.server import browsing, listen, serving
    from gatekeeper.web.site.app import create_site
    from gatekeeper.web.site.state import Owner

    workspace, files = Workspace.open(host=READER), {}
    run, listed = _find(workspace.store, what or "")
    page: list[object] = []
    replay_page = None
    if run:
        page = ["runs", run.id, *(["games", listed.number] if listed else [])]
    elif what:
        replay = find_replay(workspace.store, what)
        page, files = ["replays", sha256(replay)], {sha256(replay): replay}
        # A file that is no replay is refused here, and not in the browser.
        try:
            Reels(workspace.games, workspace.store).of_replay(replay)
        except BadInput:
            if not (make_page := Workspace.open().game.replay_page):
                raise
            page, replay_page = ["viewer"], make_page(replay)
    owner = Owner(secrets.token_urlsafe(24), files, replay_page)
    site = create_site(workspace, owner=owner)
    with suppress(KeyboardInterrupt), listen(port=port) as listener, serving(site, listener) as url:
        address = url + Reader(key=owner.key).url(*page, round=round_, unit=unit)
        answer({"url": address}, address, json)
        say("Whoever has this address can read the pages, until you press Ctrl-C.")
        with browsing(address) if browser else nullcontext():
            threading.Event().wait()


def _find(store: "Store", name: str) -> tuple["Run | None", "ListedGame | None"]:
    """Find the run and game that RUN or RUN/GAME names, unless a file has that name."""
    from gatekeeper.check import history, listing

    if not (numbers := _OF_A_RUN.fullmatch(name)) or Path(name).is_file():
        return None, None
    run = history.get(store, int(numbers[1]))
    if not numbers[2]:
        return run, None
    games = listing.load(store.blobs, run.report.listing if run.report else None).games
    if not 1 <= int(numbers[2]) <= len(games):
        has = f"games 1 to {len(games)}" if games else "no games"
        raise BadInput(f"There is no game {name}: run {run.id} has reported {has}.")
    return run, games[int(numbers[2]) - 1]
