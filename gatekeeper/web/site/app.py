"""The views as one application, with the headers and refusals that they share."""

import logging
from collections.abc import Awaitable, Callable
from http import HTTPStatus
from importlib.metadata import version

import sqlalchemy as sa
from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from starlette.exceptions import HTTPException

from gatekeeper.change.workspace import Workspace
from gatekeeper.errors import BadInput, MachineFault
from gatekeeper.report.html.rendering import CONTENT_POLICY, render
from gatekeeper.service.coordinator import Coordinator
from gatekeeper.web.site import access, home, repository, runs, studies, watching
from gatekeeper.web.site.publishing import API
from gatekeeper.web.site.state import Owner, Site

HEADERS = {
    "Content-Security-Policy": f"{CONTENT_POLICY}; frame-ancestors 'none'",
    # The address of a page can hold its key.
    "Referrer-Policy": "no-referrer",
    # The contest's viewer believes any window's messages.
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex",
}
_TROUBLE = MachineFault, OSError, sa.exc.DBAPIError

log = logging.getLogger(__name__)


def create_site(
    workspace: Workspace, service: Coordinator | None = None, owner: Owner | None = None
) -> FastAPI:
    app = FastAPI(title="Gatekeeper", version=version("gatekeeper"), openapi_url=None)
    app.state.site = Site(workspace, service, owner)
    for kind in HTTPException, RequestValidationError, BadInput, *_TROUBLE:
        app.add_exception_handler(kind, _refuse)
    app.include_router(access.routes)
    for area in home, runs, repository, studies, watching:
        app.include_router(area.views.routes)

    @app.get(f"{API}/openapi.json", dependencies=[Depends(access.team)], include_in_schema=False)
    def description() -> Response:
        return JSONResponse(app.openapi())

    @app.middleware("http")
    async def protect(
        request: Request, answer: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        response = await answer(request)
        for name, value in HEADERS.items():
            response.headers.setdefault(name, value)
        if location := response.headers.get("location"):
            # Behind a proxy, the host that a request names may be one that only the proxy reaches.
            response.headers["location"] = location.removeprefix(str(request.base_url)[:-1])
        return response

    return app


def _refuse(request: Request, error: Exception) -> Response:
    status, message, headers = 400, str(error), None
    if isinstance(error, HTTPException):
        status, message, headers = error.status_code, error.detail, error.headers
        if message == HTTPStatus(status).phrase:
            message = "There is no page at this address."
    elif isinstance(error, RequestValidationError):
        problem = error.errors()[0]
        message = f"{problem['loc'][-1]}: {problem['msg']}."
    elif isinstance(error, _TROUBLE):
        log.error("a page failed", extra={"path": request.url.path, "cause": message})
        status, message = 503, "The service cannot read what it has stored. See its log."
    if request.url.path.startswith("/api/"):
        return JSONResponse({"detail": message}, status, headers)
    site: Site = request.app.state.site
    title, after = HTTPStatus(status).phrase, None
    if isinstance(error, access.Locked) and site.signer:
        title, after = (
            "Sign in",
            error.after or f"{request.url.path}?{request.url.query}".rstrip("?"),
        )
    reader = access.known_reader(request, site)
    page = render("refusal.html", reader, title=title, message=message, after=after)
    return HTMLResponse(page, status, headers)
