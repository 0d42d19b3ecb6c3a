"""The service's HTTP API, as a worker or a local check calls it."""

from collections.abc import Iterable
from http import HTTPStatus
from urllib.parse import urlencode

import urllib3
from pydantic_core import to_json

from gatekeeper.errors import BadInput, MachineFault
from gatekeeper.fleet import wire
from gatekeeper.games.jobs import JOB, Job
from gatekeeper.releases.release import Release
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
        if not token.isprintable():
            raise BadInput("GATEKEEPER_WORKER_TOKEN holds a control character. Copy it again.")
        self._url = url.rstrip("/")
        # Each game takes two requests, and httpx spends 70% more time on one.
        self._http = urllib3.PoolManager(
            headers={"Authorization": f"Bearer {token}".encode().decode("latin-1")},
            timeout=TIMEOUT_SECONDS,
            retries=False,
            maxsize=wire.MAX_SLOTS,
        )

    def close(self) -> None:
        self._http.clear()

    def status(self) -> wire.Status:
        return wire.Status.model_validate_json(self._call("GET", "/api/status"))

    def greet(self, greeting: wire.Greeting) -> wire.Welcome:
        return wire.Welcome.model_validate_json(self._call("POST", "/api/workers", greeting))

    def claim(self, key: str, claim: wire.Lease) -> Job | None:
        answer = self._call("POST", f"/api/jobs/{key}/lease", claim)
        return JOB.validate_json(answer) if answer else None

    def deliver(self, key: str, delivery: wire.Delivery) -> None:
        self._call("POST", f"/api/jobs/{key}/reply", delivery)

    def order(self, caller: str, order: wire.Order) -> wire.OrderStatus:
        return wire.OrderStatus.model_validate_json(
            self._call("PUT", f"/api/orders/{caller}", order)
        )

    def shipped(self, repository: str) -> tuple[Release, ...]:
        query = urlencode({"repository": repository})
        return wire.Shipped.model_validate_json(self._call("GET", f"/api/shipped?{query}")).releases

    def download(self, names: Iterable[str], into: Blobs) -> None:
        """Fetches the blobs that are missing, and checks each against its hash."""
        for name in names:
            if name not in into:
                wire.Parcel(blobs={name: self._call("GET", f"/api/blobs/{name}")}).unpack(into)

    def _call(self, method: str, path: str, body: Value | None = None) -> bytes:
        content = to_json(body) if body else None
        try:
            answer = self._http.request(method, self._url + path, body=content, redirect=False)
        except urllib3.exceptions.HTTPError as error:
            raise Unreachable(f"The service at {self._url} cannot be reached: {error}") from error
        if answer.status < HTTPStatus.MULTIPLE_CHOICES:
            return answer.data
        said = answer.data[:500].decode(errors="replace")
        if answer.status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.CONFLICT):
            raise wire.TurnedAway(said)
        kind = Unreachable if answer.status >= HTTPStatus.INTERNAL_SERVER_ERROR else BadInput
        raise kind(f"{self._url} answered {answer.status}: {said}")
