"""Faults are a ratchet: a change may keep those of its baseline, and may add none.

This module counts them over a whole run. A sequential sign test on blocks decides whether a
candidate makes more of a fault. Its likelihood ratio may be read after every block without adding
to its error rate (Ville's inequality).
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from gatekeeper.games.jobs import GameRecord, Match
from gatekeeper.games.play import Fault, Side
from gatekeeper.wording import counted

ALPHA = 0.01
WORSE = 0.75
"""For a bot that doubles a fault, the share of the unequal blocks in which it has more."""
DOUBT_Z = 0.84
"""The candidate's lead in faults is in doubt while its p-value is under 0.2."""

_NUMBER = re.compile(r"-?\b(0x[0-9a-f]+|\d+(\.\d+)?)")
_LAST_WORDS = re.compile(r"\w+(Error|Exception)\b|Assertion failed: .*(?= \()")


class Seen(NamedTuple):
    """One side of a game, with the faults that count against it."""

    match: Match
    side: Side
    game: GameRecord
    faults: Sequence[Fault]

    def in_time(self, faults: Sequence[Fault], twin: "Seen") -> int:
        """Count those up to the twin's end, since a bot that lives longer has more time for one.

        An engine may date a fault after the bot's last round, and it then counts as in that round.
        """
        own_end, end = self.game.lasted(self.side), twin.game.lasted(twin.side)
        return sum(min(it.round, own_end) <= end for it in faults)


def cause_of(fault: Fault) -> str:
    """Name a fault so that two of one bug match. A crash's name has its exception or assertion."""
    last_line = fault.stderr.rstrip().rpartition("\n")[2] if fault.kind == "crash" else ""
    said = _LAST_WORDS.match(last_line)
    detail = _NUMBER.sub("N", fault.detail) + (f", {said[0]}" if said else "")
    return fault.kind.replace("_", " ") + (f" ({detail})" if detail else "")


@dataclass
class Tally:
    """One cause of fault, in the twins of one candidate."""

    cause: str
    example: tuple[Seen, Fault] | None = None
    """The candidate's first such fault. Until there is one, only the baseline has made it."""
    ours: set[Match] = field(default_factory=set)
    theirs: set[Match] = field(default_factory=set)
    """The twins in which each arm made it, by the candidate's game. A game counts only once."""
    _leads: Counter[object] = field(default_factory=Counter)
    _signs: Counter[int] = field(default_factory=Counter)

    def add(self, block: object, ours: Seen, theirs: Seen) -> None:
        made, known = ([f for f in it.faults if cause_of(f) == self.cause] for it in (ours, theirs))
        self.example = self.example or ((ours, made[0]) if made else None)
        self.ours |= {ours.match} if made else set()
        self.theirs |= {ours.match} if known else set()
        self._signs[_sign(self._leads[block])] -= 1
        self._leads[block] += ours.in_time(made, theirs) - theirs.in_time(known, ours)
        self._signs[_sign(self._leads[block])] += 1

    @property
    def evidence(self) -> float:
        """The log-likelihood ratio for a candidate that makes more."""
        return self._signs[1] * math.log(2 * WORSE) + self._signs[-1] * math.log(2 - 2 * WORSE)

    @property
    def in_doubt(self) -> bool:
        more, fewer = self._signs[1], self._signs[-1]
        return more - fewer > DOUBT_Z * math.sqrt(more + fewer)


@dataclass
class Record:
    """One candidate's faults, beside the baseline's in the same games."""

    compared: set[Match] = field(default_factory=set)
    tallies: dict[str, Tally] = field(default_factory=dict)
    most_rounds: int = 0
    """The longest that the candidate has lasted in a game."""
    _causes: dict[Match, set[str]] = field(default_factory=dict)
    """The causes of each game's faults, on either side."""

    def add(self, block: object, ours: Seen, theirs: Seen) -> None:
        self.compared.add(ours.match)
        self.most_rounds = max(self.most_rounds, ours.game.lasted(ours.side))
        self._causes[ours.match] = {*map(cause_of, ours.game.faults)}
        for cause in dict.fromkeys(map(cause_of, [*ours.faults, *theirs.faults])):
            self.tallies.setdefault(cause, Tally(cause)).add(block, ours, theirs)

    @property
    def made(self) -> list[Tally]:
        return [it for it in self.tallies.values() if it.example]

    @property
    def worse(self) -> Tally | None:
        """A fault that the candidate is shown to make more of. The causes share one alpha."""
        made = self.made
        return next((it for it in made if it.evidence > math.log(len(made) / ALPHA)), None)

    @property
    def in_every_game(self) -> bool:
        """A rival's fault of the same cause counts, since it can end a game before our turn."""
        own = {it.cause for it in self.made}
        return bool(own) and all(own & causes for causes in self._causes.values())

    def counts(self, tally: Tally) -> str:
        games = counted(len(self.compared), "game")
        return f"{len(tally.ours)} of {games}, and the baseline in {len(tally.theirs)}"


@dataclass
class Ratchet:
    old_causes: set[str] = field(default_factory=set)
    """The causes that the baseline has shown in any game of the run."""
    records: defaultdict[str, Record] = field(default_factory=lambda: defaultdict(Record))
    """Each candidate's faults, by its artifact."""

    def new(self, artifact: str) -> list[Tally]:
        return [it for it in self.records[artifact].made if it.cause not in self.old_causes]

    def shared(self) -> Iterator[str]:
        """Describe each old fault that a candidate keeps."""
        for record in self.records.values():
            for tally in record.made:
                if tally.cause in self.old_causes and tally is not record.worse:
                    yield (
                        f"The bot has an old fault: {tally.cause}. "
                        f"The candidate makes it in {record.counts(tally)}."
                    )


def _sign(number: int) -> int:
    return (number > 0) - (number < 0)
