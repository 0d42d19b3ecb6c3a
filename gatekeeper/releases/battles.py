"""What is stored of a ladder: our battles, and the state of our submissions."""

import time
from collections.abc import Iterable, Sequence
from typing import Literal

from gatekeeper.arena.pinned import Bot
from gatekeeper.change.plan import Plan
from gatekeeper.games.jobs import Hash
from gatekeeper.games.play import Side
from gatekeeper.releases.release import Release
from gatekeeper.store.store import Store
from gatekeeper.store.tables import battles, ladders
from gatekeeper.values import Value

NoticeKind = Literal["gap", "switch"]


class LadderGame(Value):
    id: int | None = None
    """The server's id for the game. An imported game has none."""
    map: str
    score: float | None
    """Our score, which is None until the game is over."""
    inspected: bool = False
    """Whether its log and replay have been read, or given up."""
    troubles: int = 0
    """How often the server has failed to send its log or replay."""
    log: str = ""
    """The server's account of a crash or timeout."""
    kpis: dict[str, tuple[float, float]] = {}  # noqa: RUF012 (pydantic copies defaults)
    """Our value and its denominator, by each KPI's key."""
    unmeasured: dict[str, str] = {}  # noqa: RUF012 (pydantic copies defaults)
    """Why a KPI has no value, by its key."""
    replay: Hash | None = None
    side: Side | None = None
    """The side that we played in the replay."""


class Battle(Value):
    id: int
    """Ids rise with the time at which a battle was requested."""
    ranked: bool
    opponent: str
    opponent_rating: float | None
    state: Literal["open", "closed", "void"]
    """A battle is open while it is played or read. If that takes too long, it is void and ignored.
    """
    over: bool = False
    """Whether the server has listed it as finished."""
    tried_at: float | None = None
    games: tuple[LadderGame, ...] = ()
    requested_at: float | None = None
    submission: int | None = None
    """The submission that played it, according to the server."""
    release: int | None = None
    """The release that played it, according to an imported file."""

    @property
    def scores(self) -> list[float]:
        return [game.score for game in self.games if game.score is not None]


class Submission(Value):
    id: int
    version: int
    status: str
    fetched: bool = False
    code: Hash | None = None
    """The hash of its files without their comments. It is None if its zip holds no readable bot."""


class Notice(Value):
    kind: NoticeKind
    release: int | None
    """The release whose trial the notice concerns."""
    text: str


class Ladder(Value):
    team: int | None = None
    polled_at: float | None = None
    submissions: tuple[Submission, ...] = ()
    active: int | None = None
    expected: Hash | None = None
    """The code that we have asked to become active."""
    newest_battle: int | None = None
    notices: tuple[Notice, ...] = ()
    requests: tuple[float, ...] = ()
    """When the latest requests were sent. All our processes share one allowance through this."""
    held_until: float = 0

    def submission(self, id: int | None) -> Submission | None:
        return next((found for found in self.submissions if found.id == id), None)

    def submission_of(self, release: Release) -> Submission | None:
        """The submission with a release's files. Of several, the active or the newest idle one."""
        same = [found for found in self.submissions if found.code == release.bot.code]
        return max(
            same, key=lambda s: (s.id == self.active, s.status == "idle", s.id), default=None
        )

    def release_of(
        self, submission: int | None, releases: Sequence[Release], at: float | None = None
    ) -> Release | None:
        """The release with a submission's files.

        If several have them, as after a revert, it is the latest that existed at the time `at`.
        """
        found = self.submission(submission)
        same = [release for release in releases if found and release.bot.code == found.code]
        earlier = [release for release in same if at is None or release.created_at <= at]
        return earlier[-1] if earlier else next(iter(same), None)

    def credit(self, battle: Battle, releases: Sequence[Release]) -> int | None:
        release = self.release_of(battle.submission, releases, battle.requested_at)
        return release.number if release else battle.release


def minute(at: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(at))


def battles_of(store: Store, repository: str) -> list[Battle]:
    """The stored battles, in the order in which they were requested."""
    return store.load(battles, repository, Battle)


def save_battles(store: Store, repository: str, saved: Iterable[Battle]) -> None:
    store.replace(
        battles,
        [{"repository": repository, "id": b.id, "body": b.model_dump_json()} for b in saved],
    )


def ladder_of(store: Store, repository: str) -> Ladder:
    return next(iter(store.load(ladders, repository, Ladder)), Ladder())


def save_ladder(store: Store, repository: str, ladder: Ladder) -> None:
    store.replace(ladders, [{"repository": repository, "body": ladder.model_dump_json()}])


def ladder_warnings(store: Store, plan: Plan) -> tuple[str, ...]:
    """Warns a check if its baseline is not the bot that is playing on the ladder."""
    ladder = ladder_of(store, plan.request.repository)
    active = ladder.submission(ladder.active)
    if not (ladder.polled_at and isinstance(plan.baseline, Bot)):
        return ()
    if active and active.code == plan.baseline.code:
        return ()
    playing = f"v{active.version} is active" if active else "none is active"
    seen = f"{playing}, as of {minute(ladder.polled_at)}"
    return (f"The baseline is not the ladder's active submission: {seen}.",)
