"""The API for workers, and for local checks that borrow them."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Path, Request, Response
from fastapi.concurrency import run_in_threadpool

from gatekeeper.errors import MachineFault
from gatekeeper.fleet import wire
from gatekeeper.fleet.executor import FleetExecutor
from gatekeeper.releases import nominating
from gatekeeper.releases.trial import History
from gatekeeper.service.coordinator import Coordinator
from gatekeeper.store.repositories import key_of
from gatekeeper.values import Value
from gatekeeper.web.guards import MIB, parse, read_body

MAX_MESSAGE_BYTES = MIB
MAX_PARCEL_BYTES = 128 * MIB
SHIPPED_SENT = 2
"""The caller may be releasing the last one again, and then needs the one before."""

Key = Annotated[str, Path(pattern=r"^[0-9a-f]{32,64}$")]


class FleetApi:
    def __init__(self, service: Coordinator):
        self._service = service
        self.routes = APIRouter(prefix="/api")
        self.routes.get("/status")(self.status)
        self.routes.post("/workers")(self.greet)
        self.routes.post("/jobs/{key}/lease")(self.claim)
        self.routes.post("/jobs/{key}/reply")(self.deliver)
        self.routes.get("/blobs/{key}")(self.blob)
        self.routes.get("/shipped")(self.shipped)
        self.routes.put("/orders/{key}")(self.order)

    async def status(self) -> wire.Status:
        roster = self._service.roster
        broker = isinstance(self._service.executor, FleetExecutor)
        return wire.Status(broker=broker, workers=tuple(roster.alive()), banned=roster.banned)

    async def greet(self, request: Request) -> wire.Welcome:
        greeting = parse(wire.Greeting, await read_body(request, MAX_MESSAGE_BYTES))
        fleet, settings = self._fleet(), self._service.workspace.settings
        fleet.roster.greet(greeting)
        return wire.Welcome(lease_seconds=settings.lease_seconds, games=fleet.wanted_games())

    async def claim(self, key: Key, request: Request) -> Response:
        claim = parse(wire.Lease, await read_body(request, MAX_MESSAGE_BYTES))
        job = self._fleet().claim(key, claim)
        return _json(job) if job else Response(status_code=204)

    async def deliver(self, key: Key, request: Request) -> Response:
        body = await read_body(request, MAX_PARCEL_BYTES)
        await run_in_threadpool(lambda: self._fleet().deliver(key, parse(wire.Delivery, body)))
        return Response(status_code=204)

    def blob(self, key: Key) -> Response:
        try:
            packed = wire.checked(self._service.workspace.store.blobs, key)
        except MachineFault:
            lost = f"blob {key[:12]} is lost or damaged; run this again to replace it"
            raise HTTPException(404, lost) from None
        return Response(packed, media_type="application/zstd")

    async def order(self, key: Key, request: Request) -> Response:
        order = await run_in_threadpool(
            parse, wire.Order, await read_body(request, MAX_PARCEL_BYTES)
        )
        return _json(await run_in_threadpool(self._service.orders.serve, key, order))

    def shipped(self, repository: str) -> wire.Shipped:
        store = self._service.workspace.store
        key = key_of(store, repository)
        releases = nominating.shipped(History.read(store, key)) if key else []
        return wire.Shipped(releases=releases[-SHIPPED_SENT:])

    def _fleet(self) -> FleetExecutor:
        if not isinstance(self._service.executor, FleetExecutor):
            raise wire.TurnedAway(
                "The service plays its own games. Set GATEKEEPER_BROKER_URL there, and restart it."
            )
        return self._service.executor


def _json(value: Value) -> Response:
    return Response(value.model_dump_json(), media_type="application/json")
