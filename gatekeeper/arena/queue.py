"""A stage's games, played in schedule order and watched for the candidate's faults."""

from collections.abc import Sequence
from dataclasses import dataclass

from gatekeeper.arena.arena import Arena
from gatekeeper.arena.faults import Watch
from gatekeeper.games.jobs import GameRecord, Job, Match, Measure
from gatekeeper.jobs.steps import Need, Position, Steps

LOOK_AHEAD = 512
"""Games offered to idle cores. Only as many as there are cores are ever under way."""


@dataclass(frozen=True, kw_only=True)
class StageGames(Need):
    """A stage's own games, with what it takes to list them."""

    arena: Arena
    twinned: bool
    """Whether they are a block: the baseline's game and the candidate's, for each side."""


class GameQueue:
    """A stage's games. A gate takes them from the front, so it only ever sees a prefix."""

    def __init__(self, arena: Arena, stage: str, matches: Sequence[Match]):
        self.arena = arena
        self.stage = stage
        self.jobs = [arena.job(match) for match in matches]
        self.taken = 0
        self.unplayed = set(matches)
        self.total = len(self.unplayed)
        self.watch = Watch(arena, matches)

    def take(self, count: int, twinned: bool = False) -> Steps[list[GameRecord]]:
        """Raises CandidateFaulted."""
        start, self.taken = self.taken, self.taken + count
        jobs = self.jobs[start : self.taken]
        need = StageGames(**vars(self.meanwhile(jobs)), arena=self.arena, twinned=twinned)
        position, games = need.position, (yield need)
        played = dict(zip((job.match for job in jobs), games, strict=True))
        self.unplayed.difference_update(played)
        yield from self.watch.see(played.items(), position)
        measuring = self.arena.measuring
        for index, game in enumerate(games):
            if game.measuring != measuring:
                [measured] = yield self.meanwhile(
                    [Measure(replay=game.replay, measuring=measuring)]
                )
                games[index] = game.model_copy(update={"readings": measured.readings})
        return games

    def meanwhile(self, jobs: Sequence[Job]) -> Need:
        """Other jobs, asked for so that the games to come go on."""
        position = Position(self.stage, self.total - len(self.unplayed), self.total)
        return Need(jobs, position, self.jobs[self.taken : self.taken + LOOK_AHEAD])

    def settle_faults(self) -> Steps[None]:
        """A gate calls it before it passes. Raises CandidateFaulted."""
        return self.watch.settle(self.meanwhile([]).position)
