"""Blocks and twins: the same games, played by the baseline and by the candidate."""

from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

from gatekeeper.arena.arena import Arena
from gatekeeper.arena.pinned import PinnedMap
from gatekeeper.arena.queue import GameQueue
from gatekeeper.games.jobs import GameRecord, Match, Seating
from gatekeeper.games.play import SIDES, Side
from gatekeeper.jobs.steps import Steps
from gatekeeper.values import digest


@dataclass(frozen=True)
class Rota:
    """Whose turn it is for which seats, in a game of more than two players."""

    players: int
    number: int
    """The number of this turn. Each turn gives the bot under test the next two seats."""
    company: tuple[str, ...]
    """The opponents from which the other seats are filled."""

    @property
    def seats(self) -> tuple[int, int]:
        return 2 * self.number % self.players, (2 * self.number + 1) % self.players


@dataclass(frozen=True)
class Slot:
    """A place in a schedule, before it has a seed."""

    map: PinnedMap
    opponent: str
    opponent_set: str
    lap: int
    """How many times the schedule has been over all the maps."""
    rota: Rota | None = None


@dataclass(frozen=True)
class Block:
    """One map, seed and opponent, from both sides. Any other players keep their seats."""

    slot: Slot
    opponent: str
    seed: int
    seating: Seating | None = None
    others: tuple[str, ...] = ()
    """The names of the seating's other players."""

    def match(self, artifact: str, side: Side, take: str = "") -> Match:
        a, b = (artifact, self.opponent) if side == "A" else (self.opponent, artifact)
        text = self.slot.map.text
        return Match(map=text, a=a, b=b, seed=self.seed, take=take, seating=self.seating)

    def seat(self, side: Side) -> int:
        return self.match(self.opponent, side).seat(side)

    def rivals(self, side: Side) -> dict[int, str]:
        """Name the bot's rivals by seat, when it plays that side."""
        both = self.slot.opponent, self.slot.opponent
        names = self.seating.arrange(*both, self.others) if self.seating else both
        return {seat: name for seat, name in enumerate(names) if seat != self.seat(side)}


@dataclass(frozen=True)
class Twin:
    block: Block
    side: Side
    baseline: GameRecord
    candidate: GameRecord

    @property
    def differs(self) -> bool:
        return self.baseline.course != self.candidate.course


def twin_matches(
    arena: Arena, blocks: Sequence[Block], baseline: str, candidate: str
) -> list[Match]:
    arms = baseline, candidate
    # Where games do not repeat, one lucky baseline game must not count for many changes, nor
    # for both sides of a mirror block. The same comparison still finds its own games again.
    takes = {side: "" if arena.repeats else digest(arms, side) for side in SIDES}
    games = (b.match(arm, side, takes[side]) for b in blocks for side in SIDES for arm in arms)
    return [*map(arena.paced, games)]


def self_plays(arena: Arena, block: Block, baseline: str, candidate: str) -> list[Match]:
    """Each arm's game against itself, if those two can show that a block's twins are the same.

    A candidate that repeats the baseline's self-play from both sides at once has seen what the
    baseline saw. So it also repeats that game from either side alone.
    """
    if not (arena.complete_course and block.opponent == baseline):
        return []
    games = (replace(block, opponent=arm).match(arm, "A") for arm in (baseline, candidate))
    return [*map(arena.paced, games)]


class TwinQueue:
    """Blocks in schedule order.

    Where the candidate mostly repeats the baseline, it first plays itself. If that game is the
    baseline's own, and has no faults, it stands in for both of the candidate's games.
    """

    def __init__(
        self, arena: Arena, stage: str, blocks: Sequence[Block], baseline: str, candidate: str
    ):
        self._arena, self._arms, self._blocks = arena, (baseline, candidate), deque(blocks)
        self.games = GameQueue(arena, stage, self._usual(blocks))
        self._alike = Counter[bool]()
        """The blocks that a self-play could have stood in for, by whether their games agreed."""

    def next_block(self) -> Steps[list[Twin]]:
        block, tries = self._blocks.popleft(), self._tries_self_play
        eligible = bool(self_plays(self._arena, block, *self._arms))
        if tries and eligible and not _alike((yield from self.games.preview(2))):
            self.games.substitute(self._usual([block]))
        games = yield from self.games.take(4, twinned=True)
        self._alike[_alike(games)] += eligible
        if tries != self._tries_self_play:
            self.games.substitute((self._usual if tries else self._with_self_plays)(self._blocks))
        return [Twin(block, "A", *games[:2]), Twin(block, "B", *games[2:])]

    @property
    def _tries_self_play(self) -> bool:
        """A try saves one game or wastes one, so most blocks must have been alike."""
        return self._alike[True] >= 2 * (self._alike[False] + 1)

    def _usual(self, blocks: Sequence[Block]) -> list[Match]:
        return twin_matches(self._arena, blocks, *self._arms)

    def _with_self_plays(self, blocks: Sequence[Block]) -> list[Match]:
        each = (2 * self_plays(self._arena, it, *self._arms) or self._usual([it]) for it in blocks)
        return [*chain(*each)]


def _alike(games: Sequence[GameRecord]) -> bool:
    return all(it.course == games[0].course and not it.faults for it in games)
