"""The service's routes. Only health is open to everyone, and webhooks must be signed."""

import logging
import uuid

import sqlalchemy as sa
from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from gatekeeper.errors import BadInput
from gatekeeper.fleet.wire import TurnedAway
from gatekeeper.github import events
from gatekeeper.service.coordinator import Coordinator
from gatekeeper.service.inbox import Inbox
from gatekeeper.service.metrics import Metrics
from gatekeeper.web.fleet import FleetApi
from gatekeeper.web.guards import MIB, read_body, require_token, same_secret
from gatekeeper.web.site.app import create_site

log = logging.getLogger(__name__)
MAX_WEBHOOK_BYTES = 25 * MIB
"""GitHub sends nothing larger."""

_ADVICE = "Give the App's webhook the secret that is in GATEKEEPER_WEBHOOK_SECRET."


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


def webhook_routes(secret: str, inbox: Inbox) -> APIRouter:
    routes = APIRouter()

    def accept(request: Request, signature: str, body: bytes) -> Response:
        if not same_secret(signature, events.signature(secret, body)):
            raise HTTPException(401, f"The signature is wrong. {_ADVICE}")
        header = request.headers.get
        event = events.parse(header("x-github-event", ""), header("content-type", ""), body)
        if not event:
            return PlainTextResponse("Ignored: this event changes no check.")
        inbox.receive(event, header("x-github-delivery", "")[:100] or str(uuid.uuid4()))
        return PlainTextResponse("Stored.", 202)

    @routes.post("/webhook")
    async def webhook(request: Request) -> Response:
        if not (signature := request.headers.get("x-hub-signature-256")):
            raise HTTPException(401, f"There is no X-Hub-Signature-256 header. {_ADVICE}")
        body = await read_body(request, MAX_WEBHOOK_BYTES)
        return await run_in_threadpool(accept, request, signature, body)

    return routes
