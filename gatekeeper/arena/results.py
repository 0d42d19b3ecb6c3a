"""What a gate concludes. All text here is plain, and may hold a user's words."""

import math
from collections.abc import Iterable
from typing import Literal, Protocol, TypeVar

from gatekeeper.games.bots import Diagnostic
from gatekeeper.games.jobs import Hash
from gatekeeper.games.play import Side
from gatekeeper.values import Value, added

Verdict = Literal["pass", "fail", "inconclusive", "error"]
ALARM = "Alarm:"
"""A note that begins with this word is never folded away."""
WORST_FIRST: tuple[Verdict, ...] = ("fail", "error", "inconclusive", "pass")
REPLAY_DIGITS = 10
"""How many digits of its hash name a replay in a command."""


class Numbers(Value):
    """What a rule found, for programs. Each is None where it does not apply."""

    metric: str | None = None
    estimate: float | None = None
    """The candidate's value minus the baseline's or, for a limit, the candidate's own value."""
    se: float | None = None
    bound: float | None = None
    """The worst true value that the rule's test leaves possible."""
    more_twins: int | None = None
    """How many more twins would likely settle the rule, if the estimate is right."""
    group: str | None = None
    """The part of the games that a guard's numbers are about."""


class RuleResult(Numbers):
    verdict: Verdict
    summary: str

    @classmethod
    def of(cls, verdict: Verdict, summary: str, numbers: Numbers) -> "RuleResult":
        found = {name: getattr(numbers, name) for name in Numbers.model_fields}
        return cls(verdict=verdict, summary=summary, **found)


class Row(Value):
    label: str
    baseline: float | None
    candidate: float | None
    se: float | None = None
    """The standard error of the difference."""
    better: Literal["higher", "lower"] | None = None
    remark: str = ""


class Table(Value):
    title: str
    heading: str
    """What the rows' labels are."""
    rows: tuple[Row, ...]
    folded: bool = False
    of_kpis: bool = False
    """Whether each row is another KPI, with a unit of its own."""


class Detail(Value):
    """Evidence: lines of fixed-width text, and a command that shows it again."""

    title: str
    text: str
    command: str | None = None
    replay: str | None = None
    """The blob of the game that it is about."""
    round: int | None = added(None)
    unit: int | None = added(None)
    """The round and the unit to look at in that game."""

    @property
    def show(self) -> str | None:
        """The command that shows the turn. A game without units has no board, and so no command."""
        if self.replay is None or self.unit is None:
            return None
        return show_command(self.replay[:REPLAY_DIGITS], self.round, self.unit)


class Example(Value):
    """A game to watch."""

    game: str
    side: Side
    round: int | None
    replay: Hash
    unit: int | None = added(None)
    twin: Hash | None = added(None)
    """The same game with a module switched off."""
    seat: int | None = added(None)
    """Our bot's seat, in a game of more than two players."""
    number: int | None = added(None)
    """The game's number in the listing of the run that it comes from."""
    name: str | None = added(None)
    """Its name for `gatekeeper show`, since two games can share a replay but not points."""

    @property
    def position(self) -> str:
        return f"side {self.side}" if self.seat is None else f"seat {self.seat}"

    @property
    def show(self) -> str:
        return show_command(self.name or self.replay[:REPLAY_DIGITS], self.round, self.unit)


def show_command(game: str, round: int | None, unit: int | None) -> str:
    options = {"round": round, "unit": unit}
    given = "".join(f" --{name} {value}" for name, value in options.items() if value is not None)
    return f"gatekeeper show {game}{given}"


class Waypoint(Value):
    """A sequential test's statistic. It has bounds only where the test may stop."""

    at: int
    value: float | None
    """The statistic, or None at a look that was never reached."""
    low: float | None = None
    high: float | None = None


class Path(Value):
    """The course of a sequential test, which passes above `high` and gives up below `low`."""

    title: str
    x: str
    y: str
    points: tuple[Waypoint, ...]


class GateResult(Value):
    name: str
    verdict: Verdict
    summary: str
    """The deciding reason, with its number."""
    rules: tuple[RuleResult, ...] = ()
    notes: tuple[str, ...] = ()
    tables: tuple[Table, ...] = ()
    details: tuple[Detail, ...] = ()
    annotations: tuple[Diagnostic, ...] = ()
    paths: tuple[Path, ...] = ()
    evidence: str | None = added(None)
    """The blob of all that its attempt has played, which later runs add to."""

    @property
    def kpis(self) -> tuple[Row, ...]:
        """The rows of its first unfolded table of KPIs."""
        return next((t.rows for t in self.tables if t.of_kpis and not t.folded), ())


class _HasVerdict(Protocol):
    @property
    def verdict(self) -> Verdict: ...


_WithVerdict = TypeVar("_WithVerdict", bound=_HasVerdict)


def deciding(results: Iterable[_WithVerdict]) -> _WithVerdict:
    """Pick the first of the results that have the worst verdict."""
    return min(results, key=lambda result: WORST_FIRST.index(result.verdict))


def decimals(se: float | None, *values: float) -> int:
    """Choose enough decimals for two digits of the error or, without one, three of the values."""
    scale = se if se and math.isfinite(se) else max(map(abs, values), default=0) / 10
    places = max(0, 1 - math.floor(math.log10(scale))) if scale else 0
    # Past three places, a second digit only makes a column harder to read.
    return min(6, places - (places > 3))


def plus_minus(difference: float, se: float | None, places: int | None = None) -> str:
    places = decimals(se, difference) if places is None else places
    error = f" ± {se:,.{places}f}" if se and math.isfinite(se) else ""
    return f"{difference:+z,.{places}f}{error}"
