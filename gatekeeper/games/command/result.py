"""What the play command writes, and the KPIs in it.

A result gives each seat's values in a list, in seat order. With two players it may name the seats
A and B instead, and give a `winner` in place of `ranks`.
"""

import json
import math
from collections.abc import Collection, Mapping, Sequence
from statistics import fmean
from typing import Annotated

from pydantic import BeforeValidator, Field, FiniteFloat, ValidationError

from gatekeeper.games.kpis import ROUNDS_SHARE, SCORE, UNREPORTED, Kpi, Reading, Readings
from gatekeeper.games.play import COMMON_FAULTS, SIDES, CommonFault, duel
from gatekeeper.values import Value

POINTS_SHARE = "points_share"
AS_REPORTED = "As the play command reports it"
STANDARD_KPIS = tuple(
    Kpi(
        name=name,
        unit="share",
        better="higher",
        description=description,
        early_end=AS_REPORTED,
        headline=True,
    )
    for name, description in [
        (SCORE, "The share of its rivals that a bot beat. A tie counts as half"),
        (POINTS_SHARE, "Its share of the points against each rival, or without points its score"),
        (ROUNDS_SHARE, "The share of rounds won. A game without `rounds_won` is one round"),
    ]
)


def _text(written: object) -> str:
    """A byte that is not UTF-8 is spelt out, because it could not be stored."""
    text = written if isinstance(written, str) else json.dumps(written)
    return text.encode(errors="backslashreplace").decode()


Text = Annotated[str, BeforeValidator(_text)]
Whole = Annotated[int, Field(ge=0, lt=2**31)]
# Larger numbers could overflow when they are squared and summed.
Number = Annotated[FiniteFloat, Field(ge=-1e100, le=1e100)]


class ReportedFault(Value):
    seat: Whole
    kind: Annotated[CommonFault, BeforeValidator(lambda written: str(written).strip().lower())]
    round: Whole = 0
    detail: Text = ""


class Result(Value):
    """Each dictionary is keyed by the seats' names, in seat order."""

    ranks: dict[str, Number]
    points: dict[str, Number | None] | None = None
    rounds: Whole | None = None
    lasted: dict[str, Whole] | None = None
    """The rounds that each seat played, where `rounds` gave them one by one."""
    rounds_won: dict[str, Whole] | None = None
    kpis: dict[str, dict[str, Number]]
    faults: tuple[ReportedFault, ...] = ()
    digest: Annotated[Text, Field(min_length=1)] | None = None

    @classmethod
    def parse(cls, contents: bytes, players: int, declared: Sequence[Kpi]) -> "Result":
        """Ignores everything that is not declared. Raises ValueError."""
        try:
            written = json.loads(contents.decode(json.detect_encoding(contents), "surrogateescape"))
        except (ValueError, RecursionError) as error:
            raise ValueError(f"it is not JSON ({error})") from None
        names = SIDES if players == len(SIDES) else tuple(map(str, range(players)))
        try:
            result = cls.model_validate(_fields(written, names, declared))
        except ValidationError as error:
            problem = error.errors()[0]
            where = ".".join(map(str, problem["loc"])).replace("lasted", "rounds")
            raise ValueError(f"{where}: {problem['msg']}") from None
        if (
            names == SIDES
            and "winner" in written
            and result.places != [*_by_winner(written).values()]
        ):
            raise ValueError("`winner` and `ranks` disagree. The lower rank is the better one")
        if result.rounds_won and max(result.rounds_won.values()) > result.length:
            raise ValueError("a bot cannot win more rounds than `rounds`")
        return result

    def dump(self) -> bytes:
        """The result as `parse` reads it."""
        fields = self.model_dump(exclude={"lasted"}) | {"rounds": self.lasted or self.rounds}
        return json.dumps(fields).encode()

    @property
    def length(self) -> int:
        if self.lasted:
            return max(self.lasted.values())
        if self.rounds is not None:
            return self.rounds
        return sum(self.rounds_won.values()) if self.rounds_won else 1

    @property
    def places(self) -> list[int]:
        """Each seat's place, from 1. Seats that tie share the better one."""
        ranks = self.ranks.values()
        return [1 + sum(other < rank for other in ranks) for rank in ranks]

    @property
    def winner(self) -> int | None:
        """The seat that came first, unless several did."""
        return self.places.index(1) if self.places.count(1) == 1 else None

    def rounds_of(self, seat: int) -> int:
        return [*self.lasted.values()][seat] if self.lasted else self.length

    def readings(self, seat: int, declared: Sequence[Kpi]) -> Readings:
        name = [*self.ranks][seat]
        rivals = [it for it in self.ranks if it != name]
        values = {
            SCORE: fmean(duel(self.ranks[name], self.ranks[it]) for it in rivals),
            POINTS_SHARE: fmean(self._points_share(name, it) for it in rivals),
            ROUNDS_SHARE: float(self.winner == seat),
        }
        if self.rounds_won and self.length:
            values[ROUNDS_SHARE] = self.rounds_won[name] / self.length
        readings = {key: Reading(value=it) for key, it in (values | self.kpis[name]).items()}
        return readings | {it.name: readings.get(it.name, UNREPORTED) for it in declared}

    def _points_share(self, name: str, rival: str) -> float:
        """Between two bots, a point that one of them is below zero counts for the other."""
        ours, theirs = (self.points[it] if self.points else None for it in (name, rival))
        if ours is None and theirs is not None:
            return 0
        if theirs is None and ours is not None:
            return 1
        if ours is None or theirs is None or ours == theirs == 0:
            return duel(self.ranks[name], self.ranks[rival])
        return (max(ours, 0) + max(-theirs, 0)) / (abs(ours) + abs(theirs))


def _fields(written: object, names: Sequence[str], declared: Sequence[Kpi]) -> dict[str, object]:
    """The fields of a Result, from any of the forms in which a command may write them."""
    if not isinstance(written, dict):
        raise ValueError("it is not a JSON object")
    given = {key: value for key, value in written.items() if value is not None}
    if not isinstance(listed := given.get("faults", []), list):
        raise ValueError("`faults` must be a list")
    for key in (it for it in given if "faults" not in given and _holds_faults(it, given[it])):
        raise ValueError(f"faults go under `faults`, and not `{key:.40}`. With none, write []")
    faults = [_fault(it, names) for it in listed]
    faulted = {names[int(str(it["seat"]))] for it in faults}
    fields = {"ranks": _ranks(written, names), "faults": faults, "digest": given.get("digest")}
    if isinstance(rounds := given.get("rounds"), list | dict):
        fields["lasted"] = _by_seat("rounds", rounds, names)
    else:
        fields["rounds"] = rounds
    if "rounds_won" in given:
        fields["rounds_won"] = _by_seat("rounds_won", given["rounds_won"], names)
    if "points" in given:
        points = _by_seat("points", given["points"], names, faulted)
        fields["points"] = {n: None if n in faulted and _blank(p) else p for n, p in points.items()}
    kpis = _by_seat("kpis", given.get("kpis", {}) if declared else {}, names, names)
    return fields | {"kpis": {n: _kpis(n, kpis[n], declared, n in faulted) for n in names}}


def _holds_faults(key: str, value: object) -> bool:
    """An undeclared key is ignored, but a misspelt `faults` must not hide a crash."""
    entries = value if isinstance(value, list) else [value]
    kinds = (str(it.get("kind")).lower() for it in entries if isinstance(it, dict))
    named = key.strip().lower() in ("fault", "faults") and any(entries)
    return named or any(kind in COMMON_FAULTS for kind in kinds)


def _ranks(written: Mapping[str, object], names: Sequence[str]) -> Mapping[str, object]:
    if written.get("ranks") is not None:
        return _by_seat("ranks", written["ranks"], names)
    if names == SIDES and "winner" in written:
        return _by_winner(written)
    raise ValueError(f"it gives no {'`winner` or ' * (names == SIDES)}`ranks`")


def _by_winner(written: Mapping[str, object]) -> dict[str, int]:
    winner = str(written["winner"]).upper()
    if winner not in SIDES and written["winner"] is not None:
        raise ValueError("`winner` must be A, B or null")
    return {side: 1 + (winner in SIDES and winner != side) for side in SIDES}


def _by_seat(
    key: str, written: object, names: Sequence[str], optional: Collection[str] = ()
) -> dict[str, object]:
    if isinstance(written, list) and len(written) == len(names):
        written = dict(zip(names, written, strict=True))
    if not isinstance(written, dict):
        raise ValueError(f"`{key}` must be a list with an entry for each of {len(names)} seats")
    found = {name.upper(): value for name, value in written.items()}
    for name in (it for it in names if found.get(it) is None and it not in optional):
        raise ValueError(f"`{key}` has no value for seat {name}")
    return {name: found.get(name) for name in names}


def _fault(written: object, names: Sequence[str]) -> dict[str, object]:
    given = written if isinstance(written, dict) else {}
    seats = {key: seat for seat, name in enumerate(names) for key in (name, str(seat), f"{seat}.0")}
    keys = ("side", "seat") if names == SIDES else ("seat",)
    named = (seats.get(str(given.get(key)).upper()) for key in keys)
    if (seat := next((it for it in named if it is not None), None)) is None:
        by_side = "a `side`, A or B, or " * (names == SIDES)
        raise ValueError(f"each fault needs {by_side}a `seat` from 0 to {len(names) - 1}")
    known = {key: given[key] for key in ReportedFault.model_fields if given.get(key) is not None}
    return known | {"seat": seat}


def _kpis(seat: str, written: object, declared: Sequence[Kpi], faulted: bool) -> dict[str, object]:
    given = {name.lower(): it for name, it in written.items()} if isinstance(written, dict) else {}
    found = {it.name: given[it.name] for it in declared if not _blank(given.get(it.name))}
    for kpi in (it for it in declared if it.name not in found and not faulted):
        raise ValueError(
            f"kpis.{seat} lacks '{kpi.name}', which the policy declares. "
            "Only a bot with a fault may lack a KPI"
        )
    return found


def _blank(value: object) -> bool:
    return value is None or (isinstance(value, float) and not math.isfinite(value))
