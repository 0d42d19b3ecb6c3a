"""The contest's HTTP API. Nothing is retried here, and no page with the join code is asked for."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypeVar

import httpx
from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, TypeAdapter, ValidationError
from pydantic.alias_generators import to_camel

from gatekeeper import clock
from gatekeeper.errors import BadInput, MachineFault
from gatekeeper.games.play import Side
from gatekeeper.settings import Settings

ACTIVE, IDLE, PROCESSING = "active", "idle", "processing"
T = TypeVar("T")

WINDOW = 200
"""The server lists no more battles than this, and has no second page."""
MINUTE = 60
TIMEOUT_SECONDS = 30
UPLOAD_SECONDS = 120
"""An upload waits as long for its answer as the toolkit's does."""
MAX_ANSWER_MEBIBYTES = 256
_LOOPBACK = "127.0.0.1", "::1", "localhost"


class Payload(BaseModel):
    model_config = ConfigDict(frozen=True, alias_generator=to_camel)


class Team(Payload):
    id: int


class Me(Payload):
    team: Team


class ListedSubmission(Payload):
    id: int
    version: int
    status: str


class Series(Payload):
    id: int
    """A series has the id of its first game."""
    ranked: bool
    opponent: str
    opponent_elo: FiniteFloat | None = None
    results: list[str]
    outcome: str

    @property
    def over(self) -> bool:
        return self.outcome in ("win", "loss", "draw") and "pending" not in self.results


class SeriesGame(Payload):
    id: int
    status: str
    winner: str | None = None
    has_replay: bool = False
    map_name: str | None = None

    def score(self, side: Side) -> float | None:
        """That side's score, or None if the game has not been played to its end."""
        if self.status == "draw":
            return 0.5
        if self.status == "completed" and self.winner:
            return float(self.winner.upper() == side)
        return None


class Match(Payload):
    team_a_id: int
    requested_at: datetime | None = None
    log: str | None = None
    submission_a_id: int | None = None
    submission_b_id: int | None = None
    """The server has stopped sending the submissions' ids, and may start again."""


class GameDetail(Payload):
    match: Match
    games: list[SeriesGame] = Field(min_length=1)

    def side_of(self, team: int | None) -> Side:
        return "A" if self.match.team_a_id == team else "B"

    def submission(self, side: Side) -> int | None:
        return self.match.submission_a_id if side == "A" else self.match.submission_b_id


class LadderTrouble(MachineFault):
    """The server did not do what was asked, or did not confirm it."""


class Missing(LadderTrouble):
    """The server answered 404."""


class Throttled(MachineFault):
    """Nothing more may be sent for now."""


@dataclass
class Allowance:
    """The server takes 120 requests a minute from all the users of a key together."""

    a_minute: int
    sent: list[float]
    held_until: float

    def spend(self) -> None:
        now = clock.now()
        self.sent = [at for at in self.sent if now - MINUTE < at <= now + MINUTE]
        full_until = self.sent[-self.a_minute] + MINUTE if len(self.sent) >= self.a_minute else 0
        if (wait := max(full_until, self.held_until) - now) > 0:
            raise Throttled(f"The ladder's rate limit allows more in {wait + 0.5:.0f} s.")
        self.sent.append(now)


class LadderClient:
    def __init__(self, settings: Settings, user_agent: str, allowance: Allowance):
        url = settings.require("ladder_url", "It is the contest site's address, with https://.")
        self._key = settings.require("ladder_key", "Make one on the site's team page.").strip()
        if not re.fullmatch(r"[\w-]+", self._key, re.ASCII):
            raise BadInput("GATEKEEPER_LADDER_KEY is not a key such as bc_... Copy it again.")
        self._origin = url.removesuffix("/api/v1")
        try:
            self._local = httpx.URL(url).host in _LOOPBACK
        except httpx.InvalidURL as error:
            raise BadInput(f"GATEKEEPER_LADDER_URL: {error}.") from None
        if not self._is_private(httpx.URL(url)):
            raise BadInput(
                "GATEKEEPER_LADDER_URL must start with https://, to keep the key secret."
            )
        self._allowance = allowance
        # The key is added request by request, so that it cannot follow a redirect.
        self._http = httpx.Client(headers={"User-Agent": user_agent}, timeout=TIMEOUT_SECONDS)

    def close(self) -> None:
        self._http.close()

    def team(self) -> int:
        return self._get("me", Me).team.id

    def submissions(self) -> list[ListedSubmission]:
        return self._get("submissions", list[ListedSubmission])

    def battles(self) -> list[Series]:
        return self._get(f"battles?limit={WINDOW}", list[Series])

    def game(self, id: int) -> GameDetail:
        return self._get(f"battles/{id}", GameDetail)

    def replay(self, game: int) -> bytes:
        return self._call("GET", f"battles/{game}/replay")

    def files(self, submission: int) -> bytes:
        return self._call("GET", f"submissions/{submission}/download")

    def upload(self, name: str, description: str, language: str, archive: bytes) -> None:
        fields = {"name": name, "description": description, "language": language}
        file = f"{name}.zip", archive, "application/zip"
        self._call("POST", "submissions", data=fields, files={"zip": file}, timeout=UPLOAD_SECONDS)

    def activate(self, submission: int) -> None:
        self._call("POST", f"submissions/{submission}/activate")

    def _get(self, path: str, shape: type[T]) -> T:
        try:
            return TypeAdapter(shape).validate_json(self._call("GET", path))
        except ValidationError as error:
            problem = error.errors()[0]
            where = ".".join(map(str, problem["loc"])) or "the whole"
            raise LadderTrouble(
                f"The ladder's answer to /{path} is not as expected, at {where}: {problem['msg']}."
            ) from None

    def _call(self, method: str, path: str, **body: Any) -> bytes:
        self._allowance.spend()
        headers = {"Authorization": f"Bearer {self._key}", "Origin": self._origin}
        with self._answer(method, f"{self._origin}/api/v1/{path}", headers=headers, **body) as ours:
            if not (ours.next_request and method == "GET"):
                return self._contents(ours, path, keyed=True)
            link = ours.next_request.url
        if not self._is_private(link):
            raise LadderTrouble(f"The ladder sends /{path} to an address without https.")
        with self._answer("GET", link) as theirs:
            return self._contents(theirs, path, keyed=False)

    def _is_private(self, url: httpx.URL) -> bool:
        return url.scheme == "https" or (self._local and url.host in _LOOPBACK)

    @contextmanager
    def _answer(self, method: str, url: str | httpx.URL, **more: Any) -> Iterator[httpx.Response]:
        try:
            with self._http.stream(method, url, **more) as answer:
                yield answer
        except httpx.HTTPError as error:
            raise LadderTrouble(
                f"The ladder at {self._origin} cannot be reached: {error}"
            ) from None

    def _contents(self, answer: httpx.Response, path: str, keyed: bool) -> bytes:
        contents = bytearray()
        for chunk in answer.iter_bytes():
            contents += chunk
            if len(contents) > MAX_ANSWER_MEBIBYTES << 20:
                raise LadderTrouble(f"The ladder's /{path} is over {MAX_ANSWER_MEBIBYTES} MiB.")
        if answer.is_success:
            return bytes(contents)
        status = answer.status_code
        said = f"The ladder answered /{path} with {status}: {self._reason(answer, contents)}."
        if keyed and status == httpx.codes.TOO_MANY_REQUESTS:
            asked = answer.headers.get("retry-after", "")
            wait = int(asked) if asked.isdecimal() else MINUTE
            # Uploads have a limit of their own, which must not hold up a rollback.
            if answer.request.method == "GET":
                self._allowance.held_until = clock.now() + wait
            raise Throttled(f"{said} Try again in {wait} s.")
        if keyed and status in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
            raise BadInput(f"{said} Check GATEKEEPER_LADDER_KEY: a new key revokes the old one.")
        raise (Missing if status == httpx.codes.NOT_FOUND else LadderTrouble)(said)

    def _reason(self, answer: httpx.Response, contents: bytearray) -> str:
        try:
            said = str(TypeAdapter(dict[str, object]).validate_json(contents)["error"])
        except (ValidationError, KeyError):
            return answer.reason_phrase
        return "".join(filter(str.isprintable, said.replace(self._key, "***")[:300])).rstrip(".")
