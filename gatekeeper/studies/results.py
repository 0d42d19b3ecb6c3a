"""What each study concludes, and how it is stored. All text is plain, and may be a user's."""

import time
from typing import Annotated, Literal

import sqlalchemy as sa
from pydantic import Field

from gatekeeper.arena.pinned import Bot
from gatekeeper.arena.results import Detail, Example, GateResult, Row, Table, Verdict, plus_minus
from gatekeeper.errors import BadInput
from gatekeeper.games.bots import SwitchValue
from gatekeeper.games.jobs import Hash
from gatekeeper.games.kpis import SCORE
from gatekeeper.games.protocol import Game
from gatekeeper.gates.census.judge import elo_text
from gatekeeper.jobs.loop import GameCount
from gatekeeper.stats.shares import Share
from gatekeeper.store.store import Store
from gatekeeper.store.tables import studies
from gatekeeper.values import Value, added, digest

Values = dict[str, SwitchValue]
Remedy = Literal[
    "new component", "fix the implementation", "knob or trigger", "direction change", "none yet"
]


class ModuleAnswers(Value):
    """How a module that covers a pattern fared. The shares are known only if it has a marker."""

    switch: str
    marker: str | None
    executed: Share | None = None
    """The pattern's losses in which it fired in time."""
    still_lost: Share | None = None
    """The games in which it fired that were lost to the pattern."""


class Advice(Value):
    modules: tuple[ModuleAnswers, ...]
    fixes: tuple[str, ...]
    """The merged registrations that name the pattern."""
    remedy: Remedy
    reason: str


class Finding(Value):
    pattern: str
    description: str
    target: str | None
    """The KPI that a fix should move."""
    losses: Share
    examples: tuple[Example, ...]
    apart: tuple[Row, ...]
    """The KPIs that set these games (`candidate`) apart from all the others (`baseline`)."""
    advice: Advice | None
    """It is None for the losses that fit no pattern."""


class Review(Value):
    kind: Literal["review"] = "review"
    summary: str
    games: int
    losses: int
    findings: tuple[Finding, ...]
    """The patterns found, the commonest first. A loss may fit several."""
    unexplained: Finding | None
    absent: tuple[str, ...]
    """The patterns that no loss fits."""
    notes: tuple[str, ...]
    run: int | None = added(None)
    """The run whose games were reviewed."""


class Diagnosis(Value):
    switch: str
    summary: str
    tables: tuple[Table, ...] = ()
    """`baseline` is the bot as it is, and `candidate` has the switch off."""
    fired: str = ""
    """How often the module fired and the game was lost, as a sentence."""
    examples: tuple[Example, ...] = ()
    notes: tuple[str, ...] = ()
    details: tuple[Detail, ...] = ()


class Ablation(Value):
    kind: Literal["ablation"] = "ablation"
    summary: str
    target: str
    diagnoses: tuple[Diagnosis, ...]


class Contender(Value):
    name: str
    values: Values
    outcome: str
    """How far it came, and why no further."""
    screen: Row | None = None
    """The target's values in the screen."""
    confirmed: Row | None = None
    """The target's values on fresh seeds."""
    confirmation: GateResult | None = None
    """The result of its census on fresh seeds, which only a finalist has."""
    details: tuple[Detail, ...] = ()
    """Its fault, or the compiler's errors."""

    @property
    def verdict(self) -> Verdict:
        return self.confirmation.verdict if self.confirmation else "inconclusive"


class Proposal(Value):
    """Confirmed values, ready for `git apply`."""

    patch: str
    """The patch sets the values and adds the registration."""
    file: Hash
    """The patch's exact bytes, which need not be UTF-8."""
    registration: str


class Sweep(Value):
    kind: Literal["sweep"] = "sweep"
    summary: str
    verdict: Verdict
    target: str
    screen_twins: int
    how: str = added("")
    """What set the screen's games apart from the contest's."""
    alpha: float
    """Each finalist's part of the policy's alpha."""
    contenders: tuple[Contender, ...]
    """The variants, with the best in the screen first."""
    winner: Values | None
    proposal: Proposal | None = None


class Knob(Value):
    name: str
    low: int | float
    high: int | float
    start: int | float

    @property
    def whole(self) -> bool:
        return isinstance(self.low, int) and isinstance(self.high, int)


class Tuning(Value):
    kind: Literal["tuning"] = "tuning"
    summary: str
    verdict: Verdict
    target: str
    optimiser: str
    knobs: tuple[Knob, ...]
    path: tuple[Values, ...]
    """The optimiser's centre after each step."""
    points: int
    games_per_point: int
    tuned: Contender
    notes: tuple[str, ...]
    proposal: Proposal | None = None

    @property
    def winner(self) -> Values | None:
        return self.tuned.values if self.verdict == "pass" else None


class Elo(Value):
    """The new bot's Elo minus the old one's. Winning or losing every game gives ±MOST_ELO."""

    estimate: float | None
    low: float | None
    high: float | None
    """The ends of the 95% interval. They are None if too few games are distinct to bound it."""

    def __str__(self) -> str:
        if self.estimate is None or self.low is None or self.high is None:
            return "no Elo"
        low, estimate, high = map(elo_text, (self.low, self.estimate, self.high))
        return f"{estimate} Elo (95%: {low} to {high})"


class Comparison(Value):
    kind: Literal["comparison"] = "comparison"
    summary: str
    old: Bot
    new: Bot
    elo: Elo
    tables: tuple[Table, ...] = ()
    """`baseline` is the old bot, and `candidate` the new."""
    notes: tuple[str, ...] = ()


class Level(Value):
    """One build of a history."""

    commit: str
    title: str
    twins: int
    row: Row | None
    """Its KPI beside the oldest build's, on the same games. The oldest build has none."""


class Skipped(Value):
    commit: str
    title: str
    problem: str


class Change(Value):
    """The change in a KPI from one build to a later one."""

    twins: int
    row: Row | None
    elo: Elo | None

    def __str__(self) -> str:
        row = self.row
        if not row or row.baseline is None or row.candidate is None:
            return "has no value"
        moved = f"moves by {plus_minus(row.candidate - row.baseline, row.se)}"
        rated = f", which is {self.elo}" if self.elo and row.label == SCORE else ""
        return f"{moved} in {self.twins:,} twins{rated}"


class Step(Change):
    """The change from one build to the next, measured on seeds that did not choose it."""

    commit: str
    title: str
    before: str
    """The commit of the build before."""
    chance: float
    """The chance, by the search's model, that the KPI changed most here, if it changed at all."""


class Bisection(Value):
    kind: Literal["history"] = "history"
    summary: str
    kpi: str
    versions: tuple[Level, ...]
    """The builds, the oldest first."""
    skipped: tuple[Skipped, ...]
    overall: Change | None = None
    likeliest_step: Step | None = None
    largest_step: Step | None = None
    """The likeliest step, if its own games confirm it."""
    notes: tuple[str, ...] = ()


Result = Annotated[
    Review | Ablation | Sweep | Tuning | Comparison | Bisection, Field(discriminator="kind")
]


class Study(Value):
    id: int
    repository: str
    subject: str
    """The bot, or where a review's games come from."""
    command: str
    created_at: float
    games: GameCount
    result: Result
    boards: bool = added(True)
    """Whether `gatekeeper show` can draw its games."""
    viewer: bool = added(False)
    """Whether the game has a viewer of its own, in which `gatekeeper view` opens them."""


def save(
    store: Store,
    repository: str,
    subject: str,
    command: str,
    games: GameCount,
    result: Result,
    game: Game,
) -> Study:
    """Stores a study. One that is repeated with the same result keeps its first number."""
    key = digest(repository, subject, result)
    study = Study(
        id=0,
        repository=repository,
        subject=subject,
        command=command,
        created_at=time.time(),
        games=games,
        result=result,
        boards=bool(game.viewer),
        viewer=bool(game.replay_page),
    )
    store.insert_once(studies, key=key, repository=repository, body=study.model_dump_json())
    with store.db.connect() as connection:
        number = connection.scalar(sa.select(studies.c.id).filter_by(key=key))
    return study.model_copy(update={"id": number})


def get(store: Store, number: int) -> Study:
    for study in _select(store, studies.select().filter_by(id=number)):
        return study
    raise BadInput(f"There is no study {number}.")


def latest(store: Store, limit: int) -> list[Study]:
    return _select(store, studies.select().order_by(studies.c.id.desc()).limit(limit))


def reviews_of(store: Store, run: int) -> list[Study]:
    named = studies.select().where(studies.c.body.contains(f'"run":{run}')).order_by(studies.c.id)
    found = _select(store, named)
    return [it for it in found if isinstance(it.result, Review) and it.result.run == run]


def _select(store: Store, query: sa.Executable) -> list[Study]:
    with store.db.connect() as connection:
        return [
            Study.model_validate_json(row.body).model_copy(update={"id": row.id})
            for row in connection.execute(query)
        ]
