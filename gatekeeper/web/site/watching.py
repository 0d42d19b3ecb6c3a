"""The player's files, for a run's games and for any replay that the team has."""

import mimetypes
from collections.abc import Callable
from typing import Annotated

from fastapi import Depends, HTTPException, Path, Query, Response
from fastapi.responses import HTMLResponse

from gatekeeper.arena.results import REPLAY_DIGITS
from gatekeeper.games.play import Side
from gatekeeper.report.html.playback import Moment, Playback, moment, playback
from gatekeeper.report.html.rendering import Reader, render
from gatekeeper.report.watching import REMOVED, Reel
from gatekeeper.values import sha256
from gatekeeper.web.site.access import team
from gatekeeper.web.site.publishing import Views, attachment
from gatekeeper.web.site.state import MAX_NUMBER, Here, Site

VIEWER_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
REPLAY_PAGE_POLICY = (
    "default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval' data: blob:; "
    "style-src 'unsafe-inline'; img-src data: blob:; font-src data:; media-src data:; "
    "form-action 'none'; frame-ancestors 'none'"
)
"""The frame inherits it, so the game's page can load nothing and go nowhere."""
_HASH = "^[0-9a-f]{64}$"

Round = Annotated[int | None, Query(alias="round", ge=0, le=MAX_NUMBER)]
UnitId = Annotated[int | None, Query(ge=0, le=MAX_NUMBER)]

views = Views(team)


def publish_reels(area: Views, path: str, find: Callable[..., Reel]) -> None:
    """Serves all that a player asks for below the address of a game, which `find` opens."""

    @area.file(f"{path}/film")
    def film(reel: Annotated[Reel, Depends(find)]) -> Response:
        """Every round's board, in columns."""
        return Response(reel.recording.film().model_dump_json(), media_type="application/json")

    @area.page(f"{path}/moment", "moment.html")
    def one_round(
        reel: Annotated[Reel, Depends(find)], round_: Round = None, unit: UnitId = None
    ) -> Moment:
        """One round's deaths and faults, and one unit's last turns."""
        return moment(reel, round_ or 0, unit)

    @area.file(f"{path}/replay")
    def replay(reel: Annotated[Reel, Depends(find)]) -> Response:
        """The replay, as the contest's viewer takes it."""
        name = f"{sha256(reel.replay)[:REPLAY_DIGITS]}.replay"
        return attachment(reel.viewer.plain(reel.replay), name, "application/octet-stream")

    @area.routes.get(f"{path}/viewer", include_in_schema=False)
    def viewer(
        reel: Annotated[Reel, Depends(find)], reader: Annotated[Reader, Depends(area.guard)]
    ) -> Response:
        name = sha256(reel.replay)[:REPLAY_DIGITS]
        page = render("viewer.html", reader, name=name, files=reel.viewer.own_files())
        return HTMLResponse(page, headers={"Content-Security-Policy": VIEWER_POLICY})

    @area.routes.get(f"{path}/viewer/{{name}}", include_in_schema=False)
    def viewer_file(reel: Annotated[Reel, Depends(find)], name: str) -> Response:
        if name not in (files := reel.viewer.own_files()):
            raise HTTPException(404)
        return Response(files[name], media_type=mimetypes.guess_type(name)[0])


def framed(page: str, title: str, reader: Reader) -> Response:
    """Serves a game's `replay_page`, in which a pull request may have put scripts."""
    html = render("replay_page.html", reader, page=page, title=title)
    return HTMLResponse(html, headers={"Content-Security-Policy": REPLAY_PAGE_POLICY})


@views.routes.get("/viewer", include_in_schema=False)
def opened_page(site: Here, reader: Annotated[Reader, Depends(team)]) -> Response:
    if not (site.owner and site.owner.replay_page):
        raise HTTPException(404)
    return framed(site.owner.replay_page, "The replay, in the game's own viewer", reader)


def _open(site: Site, replay: str) -> Reel:
    if site.owner and replay in site.owner.replays:
        return site.reels.of_replay(site.owner.replays[replay])
    if replay not in site.store.blobs:
        raise HTTPException(410, REMOVED)
    return site.reels.of_replay(site.store.blobs.get(replay))


def _reel(site: Here, replay: Annotated[str, Path(pattern=_HASH)]) -> Reel:
    return _open(site, replay)


@views.page("/replays/{replay}", "replay.html")
def watch(
    site: Here,
    reel: Annotated[Reel, Depends(_reel)],
    side: Side | None = None,
    twin: Annotated[str | None, Query(pattern=_HASH)] = None,
    round_: Round = None,
    unit: UnitId = None,
) -> Playback:
    """A stored replay and, from an ablation, its twin without the module."""
    address = f"replays/{sha256(reel.replay)}"
    if not twin or twin not in site.store.blobs:
        return playback([("The game", address, reel)], side, round_, unit)
    other = _open(site, twin)
    reels = [("Module off", f"replays/{twin}", other), ("Module on", address, reel)]
    return playback(reels, side, round_, unit)


publish_reels(views, "/replays/{replay}", _reel)
