"""Who may read: the team, once signed in, or the holder of one run's link."""

import hmac
import re
from typing import Annotated
from urllib.parse import parse_qsl

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.responses import RedirectResponse
from fastapi.security import APIKeyQuery, HTTPAuthorizationCredentials, HTTPBearer

from gatekeeper.report.html.rendering import Reader
from gatekeeper.service.links import SESSION_SECONDS
from gatekeeper.web.guards import MIB, read_body
from gatekeeper.web.site.state import WINDOW_SECONDS, Here, Site

LOOPBACK_NAMES = "127.0.0.1", "localhost", "::1"
_OWN_PAGE = re.compile(r"/(\w[!-~]*|\?[!-~]*)?")

_Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]
_Key = Annotated[str | None, Depends(APIKeyQuery(name="key", auto_error=False))]

routes = APIRouter(include_in_schema=False)


class Locked(HTTPException):
    def __init__(self, site: Site, message: str, after: str | None = None):
        closed = "The pages are closed until the service is given a GATEKEEPER_ACCESS_TOKEN."
        if site.owner:
            closed = (
                "Open the address that `gatekeeper view` has printed. Each start has a new one."
            )
        super().__init__(401, message if site.signer else closed, {"WWW-Authenticate": "Bearer"})
        self.after = after


def has_session(request: Request, site: Site) -> bool:
    signer = site.signer
    return bool(signer and signer.is_session(request.cookies.get(signer.cookie, "")))


def known_reader(request: Request, site: Site) -> Reader:
    """The reader is signed in if the request has a session, or the key of `gatekeeper view`."""
    if site.owner and _same(request.query_params.get("key", ""), site.owner.key):
        return Reader(signed_in=True, key=site.owner.key, owner=True)
    return Reader(signed_in=has_session(request, site))


async def team(request: Request, site: Here, bearer: _Bearer) -> Reader:
    if (reader := known_reader(request, site)).signed_in:
        return reader
    if site.signer and bearer and _is_access_token(request, site, bearer.credentials):
        return Reader(signed_in=True)
    raise Locked(
        site, "These results are private, and a check's link expires. Give the team's access token."
    )


async def team_or_link(request: Request, site: Here, bearer: _Bearer, key: _Key) -> Reader:
    run = request.path_params["run"]
    if key and site.signer and re.fullmatch("[0-9]{1,10}", run):  # noqa: SIM102
        if site.signer.opens(int(run), key):
            return Reader(signed_in=has_session(request, site), key=key)
    return await team(request, site, bearer)


@routes.get("/sign-in")
@routes.get("/sign-out")
@routes.get("/runs")
async def to_the_start(request: Request, site: Here) -> Response:
    """People reach these addresses by shortening another, or by going back, so they lead home."""
    return RedirectResponse(known_reader(request, site).url(), 303)


@routes.post("/sign-in")
async def sign_in(request: Request, site: Here) -> Response:
    form = dict(parse_qsl((await read_body(request, MIB)).decode("latin-1")))
    after = form["after"] if _OWN_PAGE.fullmatch(form.get("after", "")) else "/"
    if not (site.signer and _is_access_token(request, site, form.get("token", "").strip())):
        raise Locked(
            site, "That is not the token. It is the service's GATEKEEPER_ACCESS_TOKEN.", after
        )
    # Only a browser on the service's own machine may send the cookie without TLS.
    behind_tls = (site.settings.public_url or "").startswith("https:")
    secure = behind_tls or request.url.hostname not in LOOPBACK_NAMES
    response = RedirectResponse(after, 303)
    response.set_cookie(
        site.signer.cookie, site.signer.session(), SESSION_SECONDS, secure=secure, httponly=True
    )
    return response


@routes.post("/sign-out")
def sign_out(request: Request, site: Here) -> Response:
    response = RedirectResponse("/", 303)
    if signer := site.signer:
        signer.end_session(request.cookies.get(signer.cookie, ""))
        response.delete_cookie(signer.cookie)
    return response


def _is_access_token(request: Request, site: Site, given: str) -> bool:
    token = site.settings.access_token
    address = request.client.host if request.client else ""
    # The right token is refused too, or guessing could simply go on.
    if site.guesses.spent(address):
        advice = "Too many wrong tokens have come from this address. Try again in a minute."
        raise HTTPException(429, advice, {"Retry-After": str(WINDOW_SECONDS)})
    if token and _same(given, token.get_secret_value()):
        return True
    site.guesses.add(address, given)
    return False


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(), expected.encode())
