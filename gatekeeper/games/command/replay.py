"""A stored game: a zip of the play command's result and, if it wrote one, its replay."""

import zipfile
from dataclasses import dataclass
from itertools import zip_longest

from gatekeeper import values
from gatekeeper.games.bots import pack, unpack
from gatekeeper.games.command.result import Result
from gatekeeper.games.play import Difference

RESULT, EVENTS = "result.json", "replay"
SHOWN_BYTES = 200


@dataclass(frozen=True)
class Replay:
    result: Result
    events: bytes

    @classmethod
    def of(cls, result: bytes, events: bytes) -> "Replay":
        """Raises ValueError."""
        replay = cls(Result.parse(result), events)
        if not (replay.result.digest or events):
            raise ValueError("there is no `digest`, and nothing in {replay}; give one of them")
        return replay

    @classmethod
    def unpack(cls, packed: bytes) -> "Replay":
        """Raises ValueError."""
        try:
            files = unpack(packed)
            return cls.of(files[RESULT], files[EVENTS])
        except (zipfile.BadZipFile, KeyError) as error:
            raise ValueError("it was not saved by `gatekeeper play`") from error

    def pack(self) -> bytes:
        return pack({RESULT: self.result.model_dump_json().encode(), EVENTS: self.events})

    @property
    def course(self) -> str:
        """With the outcome, so that a careless digest cannot make a win equal to a loss."""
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
    def _events_digest(self) -> str:
        """The command's own comes first, as a replay may hold names and times."""
        return self.result.digest or values.sha256(self.events)

    @property
    def _outcome(self) -> str:
        """KPIs are left out: one may be a time."""
        result = self.result
        points, won = (by and dict(sorted(by.items())) for by in (result.points, result.rounds_won))
        return f"winner {result.winner}, points {points}, rounds won {won} of {result.length}"


def _shown(line: bytes | None) -> str:
    return "the replay has ended" if line is None else line[:SHOWN_BYTES].decode(errors="replace")
