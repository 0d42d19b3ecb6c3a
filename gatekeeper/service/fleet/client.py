"""The service's HTTP API, as a worker or a local check calls it."""

from collections.abc import Iterable

import httpx

from gatekeeper.errors import BadInput, MachineFault
from gatekeeper.games.jobs import JOB, Job
from gatekeeper.service.fleet import wire
from gatekeeper.store.blobs import Blobs
from gatekeeper.values import Value

TIMEOUT_SECONDS = 20


class Unreachable(MachineFault):
    """The service is down or cannot store anything just now."""


class ServiceClient:
    def __init__(self, url: str, token: str):
        if not url.startswith(("http://", "https://")):
            raise BadInput(
                f"The service's address starts with https:// or http://, unlike '{url}'."
            )
        self._url = url
        headers = {b"Authorization": f"Bearer {token}".encode()}
        self._http = httpx.Client(base_url=url, headers=headers, timeout=TIMEOUT_SECONDS)

    def close(self) -> None:
        self._http.close()

    def status(self) -> wire.Status:
        return wire.Status.model_validate_json(self._call("GET", "/api/status"))

    def greet(self, worker: wire.Worker) -> wire.Welcome:
        return wire.Welcome.model_validate_json(self._call("POST", "/api/workers", worker))

    def claim(self, key: str, claim: wire.Claim) -> Job | None:
        answer = self._call("POST", f"/api/jobs/{key}/lease", claim)
        return JOB.validate_json(answer) if answer else None

    def deliver(self, key: str, delivery: wire.Delivery) -> None:
        self._call("POST", f"/api/jobs/{key}/reply", delivery)

    def order(self, caller: str, order: wire.Order) -> wire.OrderStatus:
        return wire.OrderStatus.model_validate_json(
            self._call("PUT", f"/api/orders/{caller}", order)
        )

    def download(self, names: Iterable[str], into: Blobs) -> None:
        """Each is checked against its hash."""
        for name in names:
            if name not in into:
                wire.Parcel(blobs={name: self._call("GET", f"/api/blobs/{name}")}).unpack(into)

    def _call(self, method: str, path: str, body: Value | None = None) -> bytes:
        content = body.model_dump_json() if body else None
        try:
            answer = self._http.request(method, path, content=content)
        except httpx.TransportError as error:
            raise Unreachable(f"The service at {self._url} cannot be reached: {error}") from error
        if answer.is_success:
            return answer.content
        if answer.status_code in (httpx.codes.UNAUTHORIZED, httpx.codes.CONFLICT):
            raise wire.TurnedAway(answer.text[:500])
        kind = Unreachable if answer.is_server_error else BadInput
        raise kind(f"{self._url} answered {answer.status_code}: {answer.text[:500]}")
