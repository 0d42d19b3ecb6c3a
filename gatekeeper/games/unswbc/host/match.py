"""One game, with the cost of every turn and the faults that a replay cannot show."""

import re
from collections.abc import Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from unswbc.turn import BUFFER_LIMIT

from gatekeeper.errors import MachineFault
from gatekeeper.games.play import SIDES, Fault, FaultKind, Setup, Side, Turn
from gatekeeper.games.unswbc.host.dragon import Dragon
from gatekeeper.games.unswbc.host.inbox import FullInboxes
from gatekeeper.games.unswbc.host.process import Launcher, Process, Tier
from gatekeeper.games.unswbc.host.referee import referee
from gatekeeper.games.unswbc.host.syscalls import Stopped

_ACTION = re.compile(rb"^[ \t]*(?:MOVE|SPLIT)[ \t]+\S", re.MULTILINE)
_OVERFLOW = (
    f"its action was lost, as only the first {BUFFER_LIMIT:,} bytes of a turn's output are read. "
    "Log less, or print the action first"
)


@dataclass(frozen=True)
class Hosted:
    replay: bytes
    winner: Side | None
    rounds: int
    """The number of rounds that were played."""
    turns: list[Turn]
    faults: list[Fault]
    """Timeouts, crashes and lost actions. Other faults are found in the replay."""
    stderr: dict[int, str]


class Inexact(Exception):
    """One side's bot did what only its full module does exactly."""

    def __init__(self, side: Side, turns: list[Turn]):
        self.side, self.turns = side, turns


def play_on(tiers: Mapping[Side, Tier], setup: Setup, cache: Path) -> Hosted:
    """Plays a game on those tiers. Raises Inexact, or MachineFault for what is no bot's fault."""
    try:
        with ExitStack() as stack:
            launchers = {
                side: stack.enter_context(closing(Launcher(artifact, cache, tiers[side])))
                for side, artifact in zip(SIDES, setup.artifacts, strict=True)
            }
            match = stack.enter_context(closing(_Match(launchers, setup)))
            players = FullInboxes(match, setup.stressed, setup.seed) if setup.stressed else match
            outcome = referee(setup, players, cache)
        return Hosted(*outcome, match.turns, match.faults, match.stderr)
    except (Inexact, MachineFault):
        raise
    except Exception as error:
        raise MachineFault(f"The host failed: {type(error).__name__}: {error}") from error


class _Match:
    def __init__(self, launchers: dict[Side, Launcher], setup: Setup):
        self._launchers, self._setup = launchers, setup
        self._living: dict[int, tuple[Side, Dragon]] = {}
        self.turns: list[Turn] = []
        self.faults: list[Fault] = []
        self.stderr: dict[int, str] = {}

    def spawn(self, unit: int, init: bytes) -> None:
        side: Side = "B" if b"\nTEAM B\n" in init else "A"
        team_key = f"{self._setup.seed:016x}-{side.lower()}"
        process = Process(self._launchers[side])
        process.hurry(self._setup.clock)
        self._living[unit] = side, Dragon(process, init, team_key, unit)

    def reply(self, unit: int, block: bytes) -> bytes:
        side, dragon = self._living[unit]
        number = int(block[len(b"ROUND ") : block.index(b"\n")])
        try:
            reply = dragon.take_turn(block)
        except Stopped as stop:
            if not dragon.process.exact:
                raise Inexact(side, self.turns) from None
            # The toolkit would often try again in a new process, and so hide the fault.
            self.turns.append(Turn(side, number, unit, *dragon.process.last_usage()))
            self._blame(unit, number, stop.kind, str(stop))
            return b""  # The engine kills a dragon that gives no action.
        self.turns.append(Turn(side, number, unit, *dragon.process.usage()))
        if len(reply) >= BUFFER_LIMIT and not _ACTION.search(reply):
            self._blame(unit, number, "malformed", _OVERFLOW)
        return reply

    def _blame(self, unit: int, number: int, kind: FaultKind, detail: str) -> None:
        side, dragon = self._living[unit]
        self.faults.append(
            Fault(
                kind=kind, side=side, round=number, unit=unit, detail=detail, stderr=dragon.stderr
            )
        )

    def bury(self, unit: int) -> None:
        _, dragon = self._living.pop(unit)
        if dragon.stderr:
            self.stderr[unit] = dragon.stderr
        dragon.process.close()

    def close(self) -> None:
        for unit in list(self._living):
            self.bury(unit)
