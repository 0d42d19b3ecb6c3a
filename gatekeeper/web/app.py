"""The service's routes. Only health is open to everyone."""

import logging

import sqlalchemy as sa
from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from gatekeeper.errors import BadInput
from gatekeeper.fleet.wire import TurnedAway
from gatekeeper.service.coordinator import Coordinator
from gatekeeper.service.metrics import Metrics
from gatekeeper.web.fleet import FleetApi
from gatekeeper.web.guards import require_token
from gatekeeper.web.site.app import create_site
from gatekeeper.web.webhook import webhook_routes

log = logging.getLogger(__name__)


def create_app(service: Coordinator) -> FastAPI:
    app = FastAPI(openapi_url=None)
    for kind in HTTPException, BadInput, ClientDisconnect, OSError, sa.exc.DBAPIError:
        app.add_exception_handler(kind, _explain)

    async def token(request: Request) -> None:
        require_token(request, service.workspace.settings.worker_token)

    @app.get("/health")
    def health() -> Response:
        with service.workspace.store.db.connect() as connection:
            connection.execute(sa.select(1))
        return PlainTextResponse("ok")

    monitoring = APIRouter()

    @monitoring.get("/metrics")
    def metrics() -> Response:
        return Response(generate_latest(Metrics(service)), media_type=CONTENT_TYPE_LATEST)

    app.include_router(webhook_routes(service.webhook_secret, service.inbox))
    for guarded in FleetApi(service).routes, monitoring:
        app.include_router(guarded, dependencies=[Depends(token)])
    app.mount("/", create_site(service.workspace, service))
    return app


async def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return PlainTextResponse(error.detail, error.status_code, error.headers)
    if isinstance(error, BadInput | ClientDisconnect):
        return PlainTextResponse(str(error), 409 if isinstance(error, TurnedAway) else 400)
    cause = getattr(error, "orig", error)
    log.error("storage failed", extra={"path": request.url.path, "cause": str(cause)})
    return PlainTextResponse("The service cannot use its disk or database. See its log.", 503)
