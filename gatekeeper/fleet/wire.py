"""What the service and its workers say to each other."""

from collections.abc import Iterable
from typing import Annotated, Self

from pydantic import ConfigDict, Field

from gatekeeper.errors import BadInput
from gatekeeper.games.jobs import Hash, Job
from gatekeeper.games.protocol import Game
from gatekeeper.jobs.guarded import Reply
from gatekeeper.settings import Settings
from gatekeeper.store.blobs import Blobs, unpacked
from gatekeeper.values import Value

MAX_BLOB_BYTES = 256 * 2**20
"""Unpacked."""
MAX_SLOTS = 1024
WORKER_NAME = r"^[\w.-]{1,64}$"


class TurnedAway(BadInput):
    """The service gives this caller no jobs, and asking again will not change that."""


class Engine(Value):
    toolchain: str
    rules: str
    kpis: str

    @classmethod
    def of(cls, game: Game) -> Self:
        return cls(
            toolchain=game.toolchain_version(), rules=game.rules_version(), kpis=game.kpi_version()
        )

    def require(self, theirs: "Engine") -> None:
        for part, version in theirs:
            if version != getattr(self, part):
                raise TurnedAway(
                    f"This machine has the {part} {version}, and the service has "
                    f"{getattr(self, part)}. Install the service's version of Gatekeeper, "
                    "and of the game's toolkit."
                )


class Worker(Value):
    name: Annotated[str, Field(pattern=WORKER_NAME)]
    slots: Annotated[int, Field(ge=1, le=MAX_SLOTS)]
    engine: Engine
    processor: Annotated[str, Field(max_length=64)] = ""
    """Its architecture. Each has its own bits for a NaN, which a bot can read."""


class Welcome(Value):
    lease_seconds: float


class Lease(Value):
    """Takes a job's lease or, sent again, renews it."""

    worker: Worker
    lease: Annotated[str, Field(max_length=64)]


class Parcel(Value):
    """Blobs, compressed as they are on disk."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    blobs: dict[Hash, bytes] = Field(default_factory=dict)

    @classmethod
    def of(cls, blobs: Blobs, names: Iterable[str]) -> Self:
        return cls(blobs={name: blobs.path(name).read_bytes() for name in names})

    def unpack(self, into: Blobs) -> None:
        for name, packed in self.blobs.items():
            if unpacked(name, packed, MAX_BLOB_BYTES) is None:
                raise BadInput(f"The blob {name[:12]} is too large, or does not match its hash.")
            into.put_compressed(name, packed)


def checked(blobs: Blobs, name: str) -> bytes:
    """A blob that may be old. Only its owner's reading removes a damaged one, to be made again."""
    blobs.get(name)
    return blobs.path(name).read_bytes()


class Delivery(Value):
    claim: Lease
    reply: Reply
    outputs: Parcel = Parcel()


class Order(Value):
    """All the jobs that a local check wants now. Those it has left out are withdrawn."""

    engine: Engine
    jobs: tuple[Job, ...]
    inputs: Parcel = Parcel()


class OrderStatus(Value):
    replies: dict[Hash, Reply]
    missing: tuple[Hash, ...]
    """Inputs to send with the next order."""
    capacity: int


class Status(Value):
    broker: bool
    workers: tuple[Worker, ...]
    banned: dict[str, str]


def worker_token(settings: Settings) -> str:
    advice = "The service and its workers share it. Make one with `openssl rand -hex 32`."
    return settings.require("worker_token", advice)
