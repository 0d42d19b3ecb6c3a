"""The default branch's strength over time, and the alarm for a fall that no one change showed.

Each version plays an old anchor, head to head. The newest also plays the last release and the best
version since, because a bot that has gained much can lose much and still beat its anchor.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from gatekeeper.arena.arena import Arena
from gatekeeper.arena.building import build
from gatekeeper.arena.pinned import Bot
from gatekeeper.arena.results import Row
from gatekeeper.arena.schedules import MIRROR, fixed_seeds, lay_out, seeded
from gatekeeper.change.git import SHORT
from gatekeeper.games.kpis import SCORE
from gatekeeper.games.protocol import Game
from gatekeeper.gates.census.design import MIN_BLOCKS
from gatekeeper.gates.census.judge import Z_95
from gatekeeper.gates.census.sample import BlockResult, Sample
from gatekeeper.gates.census.tables import tables
from gatekeeper.jobs.steps import Steps
from gatekeeper.policy.terms import Terms
from gatekeeper.releases.release import Release
from gatekeeper.store.store import Store
from gatekeeper.store.tables import progress
from gatekeeper.studies import bisection
from gatekeeper.studies.comparison import blocks_for, elo_of, play
from gatekeeper.studies.ranges import MAX_VERSIONS, DistinctBuild
from gatekeeper.studies.results import Elo, Step
from gatekeeper.values import Value

STAGE = "progress"
ALPHA = 0.05 / 50 / 3
"""At this rate, fifty merges with three references each raise a false alarm once in twenty."""
OUTGROWN = 200
"""A version this many Elo from its anchor becomes the next, since lopsided games say little."""
SEARCH = 5
"""The search for a fall's step may take so many times the games of one duel."""
BACKLOG = 50
"""Versions that were skipped while the workers were busy are measured later, up to this many."""


class Standing(Value):
    anchor: int
    """The number of the point that it played. The first point is its own anchor."""
    elo: Elo | None = None
    """It is None if the two play alike, or too few games are distinct to bound it."""
    kpis: tuple[Row, ...] = ()


class Reference(Value):
    """A bot that the newest must not have fallen below."""

    name: str
    bot: Bot


class Duel(Value):
    reference: Reference
    elo: Elo | None
    fell: bool


class Assessment(Value):
    references: tuple[Reference, ...]
    duels: tuple[Duel, ...]
    """One duel with each reference that builds."""
    step: Step | None = None
    """After a fall, the step at which it most likely came."""
    proven: bool = False
    """Whether that step's own games bear it out."""

    @property
    def fall(self) -> Duel | None:
        """The duel with the deepest fall, if there was one."""
        fallen = (it for it in self.duels if it.fell)
        return min(fallen, key=lambda it: (it.elo and it.elo.estimate) or 0, default=None)


class Point(Value):
    """A version of the bot on the default branch."""

    repository: str
    number: int
    commit: str
    title: str
    home: str
    """Its repository's page on GitHub."""
    bot: Bot
    builds: bool = True
    standing: Standing | None = None
    assessment: Assessment | None = None
    """Only a point that was the newest when the workers were idle has one."""
    fell: bool = False
    """Whether it has ever been found clearly below a reference."""


@dataclass(frozen=True)
class Height:
    """A point against the very first, through the anchors between them."""

    value: float = 0
    below: float = 0
    above: float = 0
    """How far its 95% interval reaches below and above the value."""

    def plus(self, value: float, below: float, above: float) -> "Height":
        return Height(
            self.value + value, math.hypot(self.below, below), math.hypot(self.above, above)
        )


def points_of(store: Store, repository: str) -> list[Point]:
    """A repository's points, the oldest first."""
    return store.load(progress, repository, Point)


def save(store: Store, point: Point) -> None:
    key = {"repository": point.repository, "number": point.number}
    store.replace(progress, [key | {"body": point.model_dump_json()}])


def heights(points: Sequence[Point], kpi: str | None = None) -> dict[int, Height]:
    """The height of each measured point, by its number. It is in Elo unless a KPI is named."""
    found: dict[int, Height] = {}
    for point in points:
        if standing := point.standing:
            found[point.number] = found.get(standing.anchor, Height()).plus(*_rise(standing, kpi))
    return found


def _rise(standing: Standing, kpi: str | None) -> tuple[float, float, float]:
    elo, row = standing.elo, next((it for it in standing.kpis if it.label == kpi), None)
    if row and row.baseline is not None and row.candidate is not None:
        return row.candidate - row.baseline, Z_95 * (row.se or 0), Z_95 * (row.se or 0)
    if kpi or not elo or elo.estimate is None or elo.low is None or elo.high is None:
        return 0, 0, 0
    return elo.estimate, elo.estimate - elo.low, elo.high - elo.estimate


def due(points: Sequence[Point], releases: Sequence[Release]) -> Point | None:
    """The point that needs games next. The newest comes before the backlog.

    `releases` are those that a person chose, the oldest first.
    """
    if not (points := [it for it in points if it.builds]):
        return None
    first, newest = points[0], points[-1]
    if unmeasured := [it for it in (first, newest) if not it.standing]:
        return unmeasured[0]
    assessed = newest.assessment.references if newest.assessment else ()
    if {it.bot.code for it in _references(points, releases)} != {it.bot.code for it in assessed}:
        return newest
    return next((it for it in points[: -BACKLOG - 1 : -1] if not it.standing), None)


def _anchor(points: Sequence[Point], point: Point, releases: Sequence[Release]) -> Point:
    """The point to measure against: the first, or the latest that outgrew its own anchor.

    A bot that fell and was then released is an anchor too, since its release accepted the fall.
    """
    released = {it.bot.code for it in releases}
    line = [it for it in points if it.builds and it.number <= point.number]

    def takes_over(it: Point) -> bool:
        far = it.standing and abs(_rise(it.standing, None)[0]) > OUTGROWN
        return bool(far and it != point) or (it.fell and it.bot.code in released)

    return next(filter(takes_over, line[::-1]), line[0])


def _references(points: Sequence[Point], releases: Sequence[Release]) -> tuple[Reference, ...]:
    *earlier, newest = [it for it in points if it.builds]
    release = releases[-1] if releases else None
    levels = heights(earlier)
    start = _place([*earlier, newest], release.bot) if release else 0
    since = [it for it in earlier[start:] if it.standing]
    best = max(since, key=lambda it: levels[it.number].value, default=None)

    def named() -> Iterator[tuple[str, Bot]]:
        if release:
            yield f"the last release, {release.name}", release.bot
        anchor = _anchor(points, newest, releases)
        yield f"the anchor, {anchor.commit[:SHORT]}", anchor.bot
        if best:
            yield f"the best so far, {best.commit[:SHORT]}", best.bot

    found: dict[str, Reference] = {}
    for name, bot in named():
        found.setdefault(bot.code, Reference(name=name, bot=bot))
    return tuple(it for code, it in found.items() if code != newest.bot.code)


def _place(points: Sequence[Point], bot: Bot) -> int:
    """The index of the latest point with that bot, or 0 if there is none."""
    return max((n for n, it in enumerate(points) if it.bot.code == bot.code), default=0)


def _fell(arena: Arena, results: Sequence[BlockResult]) -> bool:
    sample = Sample.of(results, {SCORE: arena.kpis[SCORE]})
    gain = sample.gain(SCORE, sample.labels.everything)
    return bool(gain and gain.blocks >= MIN_BLOCKS and gain.p_below() < ALPHA)


@dataclass(frozen=True)
class Tracker:
    game: Game
    terms: Terms
    """The terms have no opponents, since a lopsided one would only dilute the games."""
    twins: int
    line_up: Callable[[Sequence[tuple[Bot, str]]], Steps[Arena]]

    def advance(
        self, point: Point, points: Sequence[Point], releases: Sequence[Release]
    ) -> Steps[Point]:
        """Plays what the point that is `due` lacks, and returns the point with the results."""
        if not (yield from self._built([point.bot])):
            return point.model_copy(update={"builds": False})
        if not point.standing:
            return (yield from self._measured(point, _anchor(points, point, releases)))
        assessment = yield from self._assess([it for it in points if it.builds], releases)
        fell = point.fell or bool(assessment.fall)
        return point.model_copy(update={"assessment": assessment, "fell": fell})

    def _measured(self, point: Point, anchor: Point) -> Steps[Point]:
        if not (played := (yield from self._play(anchor.bot, point.bot))):
            return point.model_copy(update={"standing": Standing(anchor=anchor.number)})
        arena, results = played
        rows = tables(Sample.of(results, arena.kpis), "", [], [])[0].rows
        standing = Standing(anchor=anchor.number, elo=elo_of(results, arena), kpis=rows)
        return point.model_copy(update={"standing": standing, "fell": _fell(arena, results)})

    def _assess(self, points: Sequence[Point], releases: Sequence[Release]) -> Steps[Assessment]:
        references, duels = _references(points, releases), []
        for reference in references:
            if played := (yield from self._play(reference.bot, points[-1].bot)):
                arena, results = played
                elo, fell = elo_of(results, arena), _fell(arena, results)
                duels.append(Duel(reference=reference, elo=elo, fell=fell))
        assessment = Assessment(references=references, duels=duels)
        if not (fall := assessment.fall):
            return assessment
        since = points[_place(points, fall.reference.bot) :][-MAX_VERSIONS:]
        artifacts = yield from self._built([it.bot for it in since])
        builds = [
            DistinctBuild(it.commit, it.title, it.bot, artifacts[it.bot])
            for it in since
            if it.bot in artifacts
        ]
        arena = yield from self.line_up([(it.bot, it.artifact) for it in builds])
        games = max(SEARCH * self.twins, bisection.least_games(len(builds)))
        found = yield from bisection.bisect(arena, self.terms, builds, SCORE, games, falling=True)
        return assessment.model_copy(
            update={"step": found.likeliest_step, "proven": bool(found.largest_step)}
        )

    def _play(self, old: Bot, new: Bot) -> Steps[tuple[Arena, list[BlockResult]] | None]:
        """Plays a duel. Gives None if both are the same build, or the old one no longer builds."""
        artifacts = yield from self._built([old, new])
        if len({*artifacts.values()}) < 2:
            return None
        arena = yield from self.line_up([*artifacts.items()])
        slots = lay_out(self.terms, [MIRROR], blocks_for(self.terms, self.twins))
        blocks = seeded(slots, arena.opponents, fixed_seeds)
        results, _ = yield from play(
            arena, STAGE, [(it, artifacts[old], artifacts[new]) for it in blocks]
        )
        return arena, results

    def _built(self, bots: Sequence[Bot]) -> Steps[Mapping[Bot, str]]:
        built = zip(bots, (yield from build(self.game, bots)), strict=True)
        return {bot: artifact for bot, artifact in built if isinstance(artifact, str)}
