"""Where GitHub's events arrive. They are stored, and handled later."""

import uuid

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import PlainTextResponse

from gatekeeper.github import events
from gatekeeper.service.inbox import Inbox
from gatekeeper.web.guards import MIB, read_body, same_secret

MAX_BYTES = 25 * MIB
"""GitHub sends nothing larger."""

_ADVICE = "Give the App's webhook the secret that is in GATEKEEPER_WEBHOOK_SECRET."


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
        body = await read_body(request, MAX_BYTES)
        return await run_in_threadpool(accept, request, signature, body)

    return routes
