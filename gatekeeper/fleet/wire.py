"""What the service and its workers say to each other."""

from collections.abc import Iterable
from typing import Annotated, Self

from pydantic import ConfigDict, Field

from gatekeeper.errors import BadInput
from gatekeeper.games.jobs import Hash, Job
from gatekeeper.games.protocol import Game
from gatekeeper.jobs.guarded import Reply
from gatekeeper.releases.release import Release
from gatekeeper.settings import Settings
from gatekeeper.store.blobs import Blobs, unpacked
from gatekeeper.values import Value

MAX_BLOB_BYTES = 256 * 2**20
"""The limit applies to a blob once it is unpacked."""
MAX_SLOTS = 1024
MAX_LACK = 1000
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
    """Its architecture. Architectures differ in the bits of a NaN, which a bot can read."""
    runs_commands: bool = False
    """Whether its operator lets it play games that are described by commands."""


class Greeting(Worker):
    """A worker's regular sign of life."""

    lacks: dict[str, Annotated[str, Field(max_length=MAX_LACK)]] = Field(default_factory=dict)
    """What it lacks for each game that it has tested. It can play those where that is empty."""


class Welcome(Value):
    lease_seconds: float
    games: tuple[str, ...] = ()
    """The games described by commands that the service wants played. The worker tests each."""


class Lease(Value):
    """A request for a job's lease. Sending it again renews the lease."""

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
    """A blob as it is on disk. It is read first, so that a damaged one is removed and not sent."""
    blobs.get(name)
    return blobs.path(name).read_bytes()


class Delivery(Value):
    claim: Lease
    reply: Reply
    outputs: Parcel = Parcel()


class Order(Value):
    """All the jobs that a local check wants now. Any that it no longer lists are withdrawn."""

    engine: Engine
    repository: str = ""
    """The caller's OWNER/NAME, which matters only for a game that is described by commands."""
    jobs: tuple[Job, ...]
    inputs: Parcel = Parcel()


class OrderStatus(Value):
    replies: dict[Hash, Reply]
    missing: tuple[Hash, ...]
    """Inputs to send with the next order."""
    capacity: int


class Shipped(Value):
    releases: tuple[Release, ...]
    """The latest releases of a repository that a person chose, oldest first."""


class Status(Value):
    broker: bool
    workers: tuple[Worker, ...]
    banned: dict[str, str]


def worker_token(settings: Settings) -> str:
    advice = "The service and its workers share it. Make one with `openssl rand -hex 32`."
    return settings.require("worker_token", advice)
