"""A stage's games, played in schedule order and watched for the candidate's faults."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

from gatekeeper.arena.arena import Arena
from gatekeeper.arena.faults import Watch
from gatekeeper.arena.measuring import jobs_for, joined
from gatekeeper.games.jobs import GameRecord, Job, Match, Play, Record
from gatekeeper.jobs.steps import LOOK_AHEAD, Known, Need, Position, Steps

PlayedGame = tuple[Match, GameRecord]


def games_in(need: Need, records: Sequence[Record]) -> list[PlayedGame]:
    """Pick out the games among the records that answer a need."""
    return [
        (job.match, record)
        for job, record in zip(need.jobs, records, strict=True)
        if isinstance(job, Play) and isinstance(record, GameRecord)
    ]


@dataclass(frozen=True, kw_only=True)
class StageGames(Need):
    """A need for a stage's own games, with the facts that a listing of them requires."""

    arena: Arena
    twinned: bool
    """Whether they are a block: the baseline's game and the candidate's, for each side."""
    scheduled: Sequence[Match]
    """The schedule's game for each job. It is the job's own, unless that stands in for it."""


class GameQueue:
    """A stage's games. A gate takes them from the front, so it only ever sees a prefix."""

    def __init__(self, arena: Arena, stage: str, matches: Sequence[Match]):
        self.arena = arena
        self.stage = stage
        self.schedule = matches
        self.jobs = [arena.job(match) for match in matches]
        self.taken = 0
        self.unplayed = set(matches)
        self.total = len(self.unplayed)
        self.watch = Watch(arena, matches)
        self._twinned = False
        self._measuring: dict[int, list[Job]] = {}

    def take(self, count: int, twinned: bool = False) -> Steps[list[GameRecord]]:
        """Play the next games. Twins are adjacent. Raises CandidateFaulted or KpiFailed."""
        start, self.taken, self._twinned = self.taken, self.taken + count, twinned
        jobs, scheduled = self.jobs[start : self.taken], self.schedule[start : self.taken]
        asked = vars(self.need(jobs))
        need = StageGames(**asked, arena=self.arena, twinned=twinned, scheduled=scheduled)
        position, games = need.position, (yield from self.arena.playing(need))
        played = dict(zip((job.match for job in jobs), games, strict=True))
        self.unplayed.difference_update(scheduled)
        yield from self.watch.see(played.items(), position)
        twins = [games[index ^ 1] if twinned else None for index in range(len(games))]
        return (yield from self.measured(jobs, games, twins))

    def preview(self, count: int) -> Steps[list[GameRecord]]:
        """Play the next games, but leave them in the queue."""
        return self.arena.playing(self.need(self.jobs[self.taken : self.taken + count]))

    def substitute(self, matches: Sequence[Match]) -> None:
        """Play these in place of the next games."""
        self.jobs[self.taken : self.taken + len(matches)] = map(self.arena.job, matches)
        self._measuring.clear()

    def measured(
        self, jobs: Sequence[Play], games: Sequence[GameRecord], twins: Sequence[GameRecord | None]
    ) -> Steps[list[GameRecord]]:
        """Add the arena's KPIs to the games of those jobs. Raises KpiFailed."""
        arena, found = self.arena, [*games]
        wanted = [jobs_for(arena, *pair) for pair in zip(games, twins, strict=True)]
        if not any(wanted):
            return found
        records = iter((yield self.need([*chain(*wanted)])))
        for index, (job, game) in enumerate(zip(jobs, games, strict=True)):
            own = [game, *islice(records, len(wanted[index]))]
            readings = joined(own, arena.place(job.match), arena.command(job.match))
            update = {"readings": readings, "measuring": arena.measuring}
            found[index] = game.model_copy(update=update)
        return found

    def need(self, jobs: Sequence[Job]) -> Need:
        """Ask for some jobs, and offer the queue's next games to any idle cores."""
        position = Position(self.stage, self.total - len(self.unplayed), self.total)
        return Need(jobs, position, self.jobs[self.taken : self.taken + LOOK_AHEAD], self._ripe)

    def _ripe(self, known: Known) -> Iterator[Job]:
        """Offer the jobs that measure the queue's next games, as far as those are played."""
        for index in range(self.taken, len(self.jobs))[:LOOK_AHEAD]:
            if index not in self._measuring:
                game, twin = (known(self.jobs[it]) for it in (index, index ^ self._twinned))
                if not (isinstance(game, GameRecord) and isinstance(twin, GameRecord)):
                    return
                self._measuring[index] = jobs_for(self.arena, game, twin if self._twinned else None)
            yield from self._measuring[index]

    def settle_faults(self) -> Steps[None]:
        """Settle any doubt about old faults before a gate passes. Raises CandidateFaulted."""
        return self.watch.settle(self.need([]).position)
