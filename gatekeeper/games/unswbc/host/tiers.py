"""Choosing the form in which each bot runs, so that a game is as quick as it can be and exact.

Every choice rests on the points that a bot has spent in this process, which stand for its time.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from unswbc import sandbox

from gatekeeper.errors import MISPLAYED, MachineFault
from gatekeeper.games.play import SIDES, Setup, Side, Turn
from gatekeeper.games.unswbc.host.match import Hosted, Inexact, play_on
from gatekeeper.games.unswbc.host.native import Compiled
from gatekeeper.games.unswbc.host.process import Tier, is_python
from gatekeeper.values import digest, sha256

MOST_WASTE = 0.05
"""The share of a bot's work that may go on games which must be played again."""
REPAID_WITHIN = 50
MOST_WAIT = 4
"""A bot is compiled to native code once it has run for as long as compiling would take.

If that took over REPAID_WITHIN games, it must first run for MOST_WAIT times as long.
"""
FEWEST_GAMES = 10
"""The first native game is also played in wasmtime, which costs about what this many games save.

So a bot with fewer, such as a heavy point of a tuning, is not compiled however long they take.
"""
COMPARE_ONE_IN = 100


@dataclass
class _Work:
    games: int = 0
    points: int = 0
    wasted: int = 0

    def repays(self, cost: int) -> bool:
        """Whether compiling is worth its cost. A single game or a short run never pays for it."""
        wait = 1 if self.games <= REPAID_WITHIN else MOST_WAIT
        return self.games >= FEWEST_GAMES and self.points >= wait * cost


_work: defaultdict[str, _Work] = defaultdict(_Work)


def play(setup: Setup, cache: Path) -> Hosted:
    """Plays a game. Raises MachineFault for whatever goes wrong that is not a bot's fault."""
    bots = dict(zip(SIDES, setup.artifacts, strict=True))
    hosted, tiers = exactly({side: _tier(bot, cache) for side, bot in bots.items()}, setup, cache)
    for side, bot in bots.items():
        work = _work[sha256(bot)]
        work.games, work.points = work.games + 1, work.points + _executed(hosted.turns, side)
    natives = {side: Compiled(bots[side], cache) for side in SIDES if tiers[side] is Tier.NATIVE}
    if not any(_is_compared(setup, it) for it in natives.values()):
        return hosted
    reference, _ = exactly(tiers | dict.fromkeys(natives, Tier.FULL), setup, cache)
    trusted = any(it.is_proved(whole=False) for it in natives.values())
    for compiled in natives.values():
        compiled.note(agrees=hosted == reference, whole=not setup.until)
    if trusted and hosted != reference:
        raise MachineFault(MISPLAYED)
    return reference


def exactly(
    tiers: Mapping[Side, Tier], setup: Setup, cache: Path
) -> tuple[Hosted, dict[Side, Tier]]:
    """The game, and the tiers that could play it to its end."""
    tiers = dict(tiers)
    while True:
        try:
            return play_on(tiers, setup, cache), tiers
        except Inexact as stop:
            tiers[stop.side] = Tier.FULL
            bot = setup.artifacts[SIDES.index(stop.side)]
            _work[sha256(bot)].wasted += sum(_executed(stop.turns, side) for side in SIDES)


def _tier(bot: bytes, cache: Path) -> Tier:
    work = _work[sha256(bot)]
    if work.wasted > MOST_WASTE * work.points:
        return Tier.FULL
    if is_python(bot):
        return Tier.LEAN
    compiled = Compiled(bot, cache)
    if not compiled.exists and work.repays(compiled.cost):
        compiled.make()
        work.games = work.points = work.wasted = 0  # If that failed, it must be earned again.
    return Tier.NATIVE if compiled.exists and not compiled.differs else Tier.LEAN


def _is_compared(setup: Setup, compiled: Compiled) -> bool:
    sampled = int(digest(setup.map_text, setup.seed), 16) % COMPARE_ONE_IN == 0
    return sampled or not compiled.is_proved(whole=not setup.until)


def _executed(turns: Iterable[Turn], side: Side) -> int:
    """The points that stand for a side's time. A turn's write costs points but almost no time."""
    return sum(max(0, it.points - sandbox.WRITE_SYSCALL_COST) for it in turns if it.side == side)
