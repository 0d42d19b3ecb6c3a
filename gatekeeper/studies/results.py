"""What each study concludes. All text here is plain, and may hold a user's words."""

from typing import Annotated, Literal

from pydantic import Field

from gatekeeper.arena.results import Detail, GateResult, Row, Table, Verdict
from gatekeeper.games.bots import SwitchValue
from gatekeeper.games.jobs import Hash
from gatekeeper.games.play import Side
from gatekeeper.stats.shares import Share
from gatekeeper.values import Value

Values = dict[str, SwitchValue]
Remedy = Literal[
    "new component", "fix the implementation", "knob or trigger", "direction change", "none yet"
]


class Example(Value):
    """A game to watch."""

    game: str
    side: Side
    round: int | None
    replay: Hash


class ModuleAnswers(Value):
    """Of a module that covers a pattern. Without a marker, nothing more is known."""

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
    """None for the losses that fit no pattern."""


class Review(Value):
    kind: Literal["review"] = "review"
    summary: str
    games: int
    losses: int
    findings: tuple[Finding, ...]
    """The largest share first. A loss may fit several."""
    unexplained: Finding | None
    absent: tuple[str, ...]
    """The patterns that no loss fits."""
    notes: tuple[str, ...]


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
    """Of the target."""
    confirmed: Row | None = None
    """Of the target, on fresh seeds."""
    confirmation: GateResult | None = None
    """Only a finalist has one."""
    details: tuple[Detail, ...] = ()
    """Its fault, or the compiler's errors."""

    @property
    def verdict(self) -> Verdict:
        return self.confirmation.verdict if self.confirmation else "inconclusive"


class Proposal(Value):
    """Confirmed values, ready for `git apply`."""

    patch: str
    """It sets the values and adds the registration."""
    file: Hash
    """The patch's exact bytes, which need not be UTF-8."""
    registration: str


class Sweep(Value):
    kind: Literal["sweep"] = "sweep"
    summary: str
    verdict: Verdict
    target: str
    screen_twins: int
    alpha: float
    """Each finalist's part of the policy's."""
    contenders: tuple[Contender, ...]
    """The best of the screen first."""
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


Result = Annotated[Review | Ablation | Sweep | Tuning, Field(discriminator="kind")]
