"""A search within a budget of games, and the confirmation of where it ends."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from statistics import fmean

import numpy as np

from gatekeeper.arena.queue import GameQueue
from gatekeeper.arena.twins import Block, Twin
from gatekeeper.games.jobs import GameRecord, Job
from gatekeeper.games.play import SIDES
from gatekeeper.gates.census.sample import BlockResult, Sample
from gatekeeper.jobs.steps import Position, Steps
from gatekeeper.stats.paired import Floats
from gatekeeper.studies.lab import (
    Entrant,
    Finals,
    Lab,
    Variant,
    VariantFailed,
    build,
    builds,
    confirm,
    knocked_out,
    staged,
)
from gatekeeper.studies.results import Contender, Knob, Tuning, Values
from gatekeeper.studies.tune import space
from gatekeeper.studies.tune.optimisers import OPTIMISERS, Optimiser
from gatekeeper.wording import counted

MIN_BLOCKS = 2
"""The fewest blocks for a point. The first step plays this many, to time builds and games."""
MIN_STEPS = 10
AVERAGED = 0.3
"""The result is the mean of this last share of the path, which is less noisy than its end."""


@dataclass(frozen=True)
class Step:
    fitness: list[float]
    failures: list[tuple[Variant, VariantFailed]]
    build_seconds: list[float]
    game_seconds: list[float]


@dataclass(frozen=True)
class SearchPlan:
    knobs: tuple[Knob, ...]
    optimiser: str
    games: int
    """The games of the search, without those of the confirmation."""
    seed: int = 0
    games_per_point: int | None = None
    """By default, a point plays as many games as take the time of one build."""

    def start(self) -> Optimiser:
        knobs = self.knobs
        return OPTIMISERS[self.optimiser](space.start(knobs), space.grain(knobs), self.seed)

    @property
    def fewest_games(self) -> int:
        return MIN_STEPS * self.start().population * (self.games_per_point or 2 * MIN_BLOCKS)


@dataclass
class Search:
    lab: Lab
    plan: SearchPlan
    blocks: Callable[[int], list[Block]]
    """Gives the next so many blocks of the schedule."""

    path: list[Floats] = field(default_factory=list)
    size: int = MIN_BLOCKS
    failures: list[tuple[Variant, VariantFailed]] = field(default_factory=list)

    def steps(self) -> Steps[Values]:
        plan, optimiser = self.plan, self.plan.start()
        self.size = (plan.games_per_point or 2 * MIN_BLOCKS) // 2
        asked: deque[tuple[list[Floats], list[Variant]]] = deque()
        total, spent = MIN_STEPS, 0
        while len(self.path) < total:
            while len(asked) < min(1 + optimiser.lead, total - len(self.path)):
                points = optimiser.ask()
                variants = [self.lab.variant(space.values(plan.knobs, x)) for x in points]
                asked.append((points, variants))
            points, variants = asked.popleft()
            coming = builds([variant for _, later in asked for variant in later])
            at = Position("tune", spent, plan.games)
            step = yield from play_step(self.lab, variants, self.blocks(self.size), at, coming)
            spent += 2 * self.size * optimiser.population
            self.failures += step.failures
            if not self.path:
                left = (plan.games - spent) // (2 * optimiser.population)
                if not plan.games_per_point:
                    self.size = _balanced(step, left, optimiser.most_steps)
                total = 1 + left // self.size
            optimiser.tell(points, step.fitness, total)
            self.path.append(optimiser.centre)
        last = self.path[-math.ceil(AVERAGED * total) :]
        return space.values(plan.knobs, np.mean(last, axis=0))


def _balanced(step: Step, blocks: int, most_steps: int) -> int:
    """The blocks for each point that take as long as its build, within the limits on steps.

    The times are those of stored records, so a search that resumes makes the same choice.
    """
    even = 0
    if step.game_seconds and (each := fmean(step.game_seconds)):
        # The quickest build is used, since the first may include preparing the compiler.
        even = math.ceil(min(step.build_seconds) / (2 * each))
    return max(MIN_BLOCKS, min(max(even, blocks // most_steps), blocks // (MIN_STEPS - 1)))


def tune(
    lab: Lab, plan: SearchPlan, blocks: Callable[[int], list[Block]], finals: Finals
) -> Steps[Tuning]:
    search = Search(lab, plan, blocks)
    tuned = yield from _confirmed(lab, lab.variant((yield from search.steps())), finals)
    lead = "Better, on fresh seeds" if tuned.verdict == "pass" else "Not shown to be better"
    optimiser = plan.start()
    return Tuning(
        summary=f"{lead}: {tuned.outcome}.",
        verdict=tuned.verdict,
        target=lab.target,
        optimiser=optimiser.name,
        knobs=plan.knobs,
        path=tuple(space.values(plan.knobs, centre) for centre in search.path),
        points=len(search.path) * optimiser.population,
        games_per_point=2 * search.size,
        tuned=tuned,
        notes=tuple(_notes(search, tuned.values)),
    )


def _confirmed(lab: Lab, variant: Variant, finals: Finals) -> Steps[Contender]:
    try:
        artifact = (yield from build(variant, Position("confirm", 0, 1), ())).artifact
        if artifact == lab.baseline:
            raise VariantFailed("the search ended at the same build as the bot as it is")
    except VariantFailed as failure:
        return knocked_out(variant, failure)
    [tuned] = yield from confirm(lab, finals, [Entrant(variant, artifact)])
    return tuned


def _notes(search: Search, tuned: Values) -> Iterator[str]:
    if how := search.lab.how:
        yield f"The search's games {how}."
    if search.failures:
        point, failure = search.failures[0]
        failed = counted(len(search.failures), "point")
        yield f"{failed} failed, and counted as the worst. The first is {point.name}: {failure}."
    for knob in search.plan.knobs:
        if not knob.low <= knob.start <= knob.high:
            yield f"{knob.name} is outside its range now, so the search began at the nearer end."
        if tuned[knob.name] in (knob.low, knob.high):
            yield f"{knob.name} ended at an end of its range, and the best may lie beyond."


def play_step(
    lab: Lab, points: Sequence[Variant], blocks: Sequence[Block], at: Position, coming: list[Job]
) -> Steps[Step]:
    """Plays one step's points. Each point's games start while the others are still building."""
    step = Step([-math.inf] * len(points), [], [], [])
    queues: dict[int, GameQueue] = {}

    def waiting() -> list[Job]:
        return [*coming, *(job for queue in queues.values() for job in queue.jobs)]

    for place, point in enumerate(points):
        try:
            built = yield from build(point, at, builds(points[place + 1 :]) + waiting())
        except VariantFailed as failure:
            step.failures.append((point, failure))
            continue
        step.build_seconds.append(built.seconds)
        arena = lab.arena_for_target(point, built.artifact)
        matches = [arena.paced(it.match(built.artifact, side)) for it in blocks for side in SIDES]
        queues[place] = GameQueue(arena, at.stage, matches)

    reference: tuple[GameQueue, list[GameRecord]] | None = None
    for place in list(queues):
        queue = queues.pop(place)
        try:
            games = yield from staged(queue.take(len(queue.jobs)), at, waiting())
        except VariantFailed as failure:
            step.failures.append((points[place], failure))
            continue
        first, firsts = reference = reference or (queue, games)
        theirs = yield from staged(first.measured(first.jobs, firsts, games), at, waiting())
        ours = yield from staged(queue.measured(queue.jobs, games, firsts), at, waiting())
        step.fitness[place] = _gain(lab, blocks, theirs, ours)
        step.game_seconds.extend(game.seconds for game in games)
    return step


def _gain(
    lab: Lab, blocks: Sequence[Block], reference: list[GameRecord], games: list[GameRecord]
) -> float:
    """The gain in the target as a census would estimate it, since a census will confirm it."""
    pairs = zip(reference, games, strict=True)
    twins = [[Twin(block, side, *next(pairs)) for side in SIDES] for block in blocks]
    kpis = {lab.target: lab.arena.kpis[lab.target]}
    sample = Sample.of([BlockResult.of(it, kpis) for it in twins], kpis)
    gain = sample.gain(lab.target, sample.labels.everything)
    return gain.difference if gain else 0
