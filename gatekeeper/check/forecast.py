"""How long the rest of a run will take, from its bots' games on each map.

One map's games can take a hundred times as long as another's, so an average over whatever was
played last says little. Each game that is left is priced by the most alike games that were timed.
"""

import time
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from gatekeeper.arena.queue import StageGames, games_in
from gatekeeper.check import history
from gatekeeper.games.jobs import Build, Built, Match, Record
from gatekeeper.gates.gate import Batches, Case
from gatekeeper.jobs.loop import Outlook
from gatekeeper.jobs.steps import Need
from gatekeeper.store.store import Store

LEAST_MAPS = 3
"""If fewer of the policy's maps are timed, no time is guessed for the others."""
LEAST_ELSEWHERE = 12
"""This many games on maps outside the policy, such as generated ones, price all such maps."""
PACE_GAMES = 8
"""A stage's own pace is used once it has played this many games for each job slot."""
PACE_SECONDS = 5

_ELSEWHERE = "any other map"


@dataclass
class _Batch:
    left: set[Match]
    certain: bool
    """Whether it will be played even if its gate stops at the next look."""


@dataclass
class _Stint:
    """The games that one stage has played, and when."""

    stage: str = ""
    began: float = 0
    ended: float = 0
    played: list[Match] = field(default_factory=list)


class Timings:
    """The times of past games, grouped by what they have in common with games to come."""

    def __init__(self, case: Case):
        builds, setting = case.builds, case.setting
        self.arms = {builds.baseline, builds.committed, builds.off, builds.on} - {""}
        self._players = self.arms | {*case.arena.opponents.values()}
        self._maps = {it.text for it in setting.maps}
        self._seconds: dict[Hashable, list[float]] = defaultdict(list)

    def add(self, match: Match, seconds: float) -> None:
        for likeness in self._likenesses(match):
            self._seconds[likeness].append(seconds)

    def prices(self, matches: Sequence[Match]) -> dict[Match, float]:
        """Estimate the seconds of each game that is like a timed one."""
        means = {likeness: fmean(seconds) for likeness, seconds in self._seconds.items()}
        if len(self._seconds.get(_ELSEWHERE, ())) < LEAST_ELSEWHERE:
            means.pop(_ELSEWHERE, None)
        known = {it: [means[k] for k in self._likenesses(it) if k in means] for it in matches}
        return {match: seconds[0] for match, seconds in known.items() if seconds}

    def usual(self) -> float | None:
        """The mean over the policy's maps, which stands in for a map that was never timed."""
        timed = [fmean(self._seconds[it]) for it in self._maps if it in self._seconds]
        return fmean(timed) if len(timed) >= min(LEAST_MAPS, len(self._maps)) else None

    def _likenesses(self, match: Match) -> Iterator[Hashable]:
        """Yield the groups that a game belongs to, from the most alike to the least."""
        bots = frozenset([match.a, match.b])
        how = match.stressed, match.until, match.clock
        yield match.map, bots, how
        yield match.map, bots - self.arms, how, "either arm"
        # Staged, short or hurried games say nothing about ordinary ones.
        if bots <= self._players and how == (None, None, 1):
            yield match.map if match.map in self._maps else _ELSEWHERE


class Forecast:
    """The games that a run has left. `gates` holds the batches of each gate, in order."""

    def __init__(self, store: Store, case: Case, gates: Sequence[Batches]):
        self._store, self._case = store, case
        self._timings = Timings(case)
        for match, seconds in history.timed_games(store, self._timings.arms):
            self._timings.add(match, seconds)
        self._stint = _Stint()
        self._pace_a_slot = 1.0
        self._batches: list[_Batch] = []
        counted: set[Match] = set()
        for batches in gates:
            for index, batch in enumerate(batches):
                new = {*map(self._as_built, batch)} - counted
                counted |= new
                left = {it for it in new if not store.find(case.arena.job(it))}
                self._batches.append(_Batch(left, certain=not index))

    def note(self, need: Need, records: list[Record]) -> None:
        now, stage = time.monotonic(), need.position.stage
        games = games_in(need, records)
        scheduled = need.scheduled if isinstance(need, StageGames) else [it for it, _ in games]
        for match, (_, record) in zip(scheduled, games, strict=True):
            if not self._cross_off(match):
                continue
            self._timings.add(match, record.seconds)
            if stage != self._stint.stage:
                self._stint = _Stint(stage, began=now)
            elif now > self._stint.began:
                self._stint.played.append(match)
            self._stint.ended = now

    def outlook(self, slots: int) -> Outlook:
        """Estimate the time that is left, if `slots` games are played at once."""
        left, stint = [match for it in self._batches for match in it.left], self._stint
        prices = self._timings.prices([*left, *stint.played])
        guessed = [match for match in left if match not in prices]
        untimed, usual = len({match.map for match in guessed}), self._timings.usual()
        if usual:
            prices |= dict.fromkeys(guessed, usual)
        elif guessed:
            return Outlook(len(left), untimed)
        # A measured pace also knows the machine's load, and the work between games.
        elapsed = stint.ended - stint.began
        if len(stint.played) >= PACE_GAMES * slots and elapsed >= PACE_SECONDS:
            self._pace_a_slot = sum(prices[match] for match in stint.played) / elapsed / slots
        pace = self._pace_a_slot * slots
        certain = (match for it in self._batches if it.certain for match in it.left)
        least, most = (sum(prices[match] for match in games) / pace for games in (certain, left))
        return Outlook(len(left), untimed, most, least)

    def _cross_off(self, match: Match) -> bool:
        """Cross off a game and the batches before it. Return False if it was not expected."""
        for index, batch in enumerate(self._batches):
            if match in batch.left:
                batch.left.remove(match)
                batch.certain = True
                del self._batches[:index]
                return True
        return False

    def _as_built(self, match: Match) -> Match:
        """Replace a bot's source by its artifact, if a gate has built it since it was listed."""

        def artifact(name: str) -> str:
            if name in self._case.arena.names:
                return name
            toolchain = self._case.pinner.game.toolchain_version()
            built = self._store.find(Build(toolchain=toolchain, source=name))
            return built.artifact if isinstance(built, Built) else name

        return match.model_copy(update={"a": artifact(match.a), "b": artifact(match.b)})
