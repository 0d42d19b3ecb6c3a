"""One step of a search: several points are built, and all play the same blocks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from gatekeeper.arena.arena import GameQueue
from gatekeeper.arena.twins import Block, Twin
from gatekeeper.games.jobs import GameRecord, Job
from gatekeeper.games.play import SIDES
from gatekeeper.gates.census.sample import Sample
from gatekeeper.jobs.steps import Position, Steps
from gatekeeper.studies.lab import Lab, Variant, VariantFailed, build, builds, staged


@dataclass(frozen=True)
class Step:
    fitness: list[float]
    setbacks: list[tuple[Variant, VariantFailed]]
    build_seconds: list[float]
    game_seconds: list[float]


def play_step(
    lab: Lab, points: Sequence[Variant], blocks: Sequence[Block], at: Position, coming: list[Job]
) -> Steps[Step]:
    """A point's games are offered as soon as it is built, beside the builds that remain."""
    step = Step([-math.inf] * len(points), [], [], [])
    queues: dict[int, GameQueue] = {}

    def waiting() -> list[Job]:
        return [*coming, *(job for queue in queues.values() for job in queue.jobs)]

    for place, point in enumerate(points):
        try:
            built = yield from build(point, at, builds(points[place + 1 :]) + waiting())
        except VariantFailed as setback:
            step.setbacks.append((point, setback))
            continue
        step.build_seconds.append(built.seconds)
        # Without a baseline, a fault costs no extra game to see whether it is shared.
        arena = replace(lab.arena_of(point, built.artifact), baseline=None)
        matches = [block.match(built.artifact, side) for block in blocks for side in SIDES]
        queues[place] = GameQueue(arena, at.stage, matches)

    reference = None
    for place in list(queues):
        queue = queues.pop(place)
        try:
            games = yield from staged(queue.take(len(queue.jobs)), at, waiting())
        except VariantFailed as setback:
            step.setbacks.append((points[place], setback))
            continue
        reference = reference or games
        step.fitness[place] = _gain(lab, blocks, reference, games)
        step.game_seconds.extend(game.seconds for game in games)
    return step


def _gain(
    lab: Lab, blocks: Sequence[Block], reference: list[GameRecord], games: list[GameRecord]
) -> float:
    """As a census would estimate it, so that the search aims at what will be confirmed."""
    pairs = zip(reference, games, strict=True)
    twins = [[Twin(block, side, *next(pairs)) for side in SIDES] for block in blocks]
    sample = Sample.of(twins, {lab.target: lab.arena.kpis[lab.target]})
    gain = sample.gain(lab.target, sample.labels.everything)
    return gain.difference if gain else 0
