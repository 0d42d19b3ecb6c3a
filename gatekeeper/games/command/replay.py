"""A stored game: a zip of the play command's result and, if it wrote one, its replay."""

import json
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import zip_longest

from gatekeeper import values
from gatekeeper.games.bots import pack, unpack
from gatekeeper.games.command.definition import Rules
from gatekeeper.games.command.result import Result
from gatekeeper.games.jobs import MAX_FAULTS_OF_A_KIND
from gatekeeper.games.kpis import Readings
from gatekeeper.games.play import SIDES, Difference, Fault, Place, Played, SeatFault, Side

RESULT, EVENTS, SEATS = "result.json", "replay", "seats.json"
FIRST_SEATS = 0, 1
MAX_DETAIL = 500
SHOWN_BYTES = 200


@dataclass(frozen=True)
class Replay:
    result: Result
    events: bytes
    rules: Rules
    seats: tuple[int, ...]
    """The seats of sides A and B."""

    @classmethod
    def of(cls, result: bytes, events: bytes, rules: Rules, seats: tuple[int, ...]) -> "Replay":
        """Raises ValueError."""
        replay = cls(Result.parse(result, rules.players, rules.kpis), events, rules, seats)
        if not (replay.result.digest or events):
            raise ValueError("there is no `digest`, and nothing in {replay}; give one of them")
        return replay

    @classmethod
    def unpack(cls, packed: bytes, rules: Rules) -> "Replay":
        """Raises ValueError."""
        try:
            files = unpack(packed)
            a, b = json.loads(files[SEATS]) if SEATS in files else FIRST_SEATS
            seats = range(rules.players)
            return cls.of(files[RESULT], files[EVENTS], rules, (seats[a], seats[b]))
        except (zipfile.BadZipFile, LookupError, TypeError) as error:
            raise ValueError("it was not saved by `gatekeeper play`") from error

    def pack(self) -> bytes:
        seats = {} if self.seats == FIRST_SEATS else {SEATS: json.dumps(self.seats).encode()}
        return pack({RESULT: self.result.dump(), EVENTS: self.events, **seats})

    @property
    def played(self) -> Played:
        result, sides = self.result, self._sides
        return Played(
            winner=None if result.winner is None else sides.get(result.winner),
            rounds=result.length,
            replay=self.pack(),
            course=self.course,
            turns=[],
            faults=[
                Fault(side=side, unit=0, **dict(fault))
                for seat, side in sides.items()
                for fault in self._faults(seat)
            ],
            readings=self.readings,
            stderr={},
            places=self.places,
        )

    @property
    def readings(self) -> dict[Side, Readings]:
        kpis = self.rules.kpis
        return {side: self.result.readings(seat, kpis) for seat, side in self._sides.items()}

    @property
    def places(self) -> tuple[Place, ...]:
        """With two players the sides say everything, so there are none."""
        result, kpis = self.result, self.rules.kpis
        return tuple(
            Place(
                side=self._sides.get(seat),
                rank=rank,
                rounds=result.rounds_of(seat),
                faults=self._faults(seat)[:MAX_FAULTS_OF_A_KIND],
                kpis={name: it.number for name, it in result.readings(seat, kpis).items()},
            )
            for seat, rank in enumerate(result.places)
            if self.rules.players > len(SIDES)
        )

    @property
    def course(self) -> str:
        """It covers the outcome, so that a careless digest cannot make a win equal to a loss."""
        return values.digest(self._events_digest, self._outcome)

    def first_difference(self, other: "Replay") -> Difference | None:
        if self.course == other.course:
            return None
        if self._events_digest == other._events_digest:
            return Difference(round=None, unit=None, first=self._outcome, second=other._outcome)
        lines = zip_longest(self.events.split(b"\n"), other.events.split(b"\n"))
        for number, pair in enumerate(lines, 1):
            if pair[0] != pair[1]:
                first, second = (f"line {number}: {_shown(line)}" for line in pair)
                break
        else:
            first, second = (
                f"digest {game._events_digest[:SHOWN_BYTES]}" for game in (self, other)
            )
        return Difference(round=None, unit=None, first=first, second=second)

    @property
    def _sides(self) -> Mapping[int, Side]:
        return dict(zip(self.seats, SIDES, strict=True))

    def _faults(self, seat: int) -> tuple[SeatFault, ...]:
        return tuple(
            SeatFault(kind=it.kind, round=it.round, detail=it.detail[:MAX_DETAIL])
            for it in self.result.faults
            if it.seat == seat
        )

    @property
    def _events_digest(self) -> str:
        """The command's own digest comes first, because a replay may hold names and times."""
        return self.result.digest or values.sha256(self.events)

    @property
    def _outcome(self) -> str:
        """KPIs are left out, because one may be a time."""
        result = self.result
        who = f"ranks {result.places}"
        if self.rules.players == len(SIDES):
            who = f"winner {None if result.winner is None else SIDES[result.winner]}"
        return f"{who}, points {result.points}, rounds won {result.rounds_won} of {result.length}"


def _shown(line: bytes | None) -> str:
    return "the replay has ended" if line is None else line[:SHOWN_BYTES].decode(errors="replace")
