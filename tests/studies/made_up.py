"""Made-up builds and games with a known truth, for driving the real studies."""

import random
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from gatekeeper.games.jobs import Broken, Build, Built, GameRecord
from gatekeeper.games.kpis import Reading
from gatekeeper.games.play import SIDES, Fault, other
from gatekeeper.jobs.loop import drive
from gatekeeper.studies import experiments
from gatekeeper.studies.lab import Lab, Variant
from gatekeeper.studies.results import Knob
from gatekeeper.studies.sweep import sweep
from gatekeeper.studies.tune.search import SearchPlan, tune
from gatekeeper.values import digest
from tests.simulated import BASELINE, MEASURING, PANEL, World, terms_of

# No margin on score, which would stop some false winners and so flatter the error rate.
POLICY = """
census:
  screen: {twins: 40}
  confirm: {twins: 80}
  rules: [improves: target]
"""
TERMS = terms_of(POLICY, maps=5)
AFRESH = 0.7
"""The chance that a variant's game does not repeat the baseline's result."""
RESULTS = Reading(value=0), Reading(value=1)
PLAIN = GameRecord(
    winner="A",
    rounds=500,
    replay=PANEL,
    course="usual",
    turns=PANEL,
    usage={},
    faults=(),
    measuring=MEASURING,
    readings={},
    seconds=0.1,
)


@dataclass
class Bench:
    """Pearls have a spread of 10 between seeds, and of 6 more between variants on one seed."""

    seed: int = 0
    pearls: Callable = lambda values: 0
    edge: Callable = lambda values: 0
    """The gain in score."""
    crashes: Callable = lambda values, match: False
    builds: Callable = lambda values: True
    build_seconds: float = 0.1
    until: int | None = None
    """The rounds that settle pearls."""
    variants: dict = field(default_factory=dict)
    needs: list = field(default_factory=list)

    def variant(self, values):
        name = ",".join(f"{key}={value}" for key, value in values.items())
        self.variants[digest(values)] = values
        return Variant(name, values, name, Build(toolchain="1", source=digest(values)))

    def lab(self, target, terms=TERMS):
        arena = World(until=self.until).arena(terms)
        arena = replace(arena, kpis={name: arena.kpis[name] for name in {"score", target}})
        return Lab(arena, BASELINE, target, self.variant)

    def record(self, job):
        if isinstance(job, Build):
            if not self.builds(self.variants[job.source]):
                return Broken(problem="main.c:1: no")
            return Built(artifact=job.source, seconds=self.build_seconds)
        match = job.match
        side = next((side for side in SIDES if match.artifact(side) in self.variants), None)
        arms = [BASELINE if bot in self.variants else bot for bot in (match.a, match.b)]
        dice = random.Random(hash((self.seed, match.seed, *(int(bot[:8], 16) for bot in arms))))
        winner, pearls = dice.choice(SIDES), {each: dice.gauss(50, 10) for each in SIDES}
        changes = {"course": str(match.seed)}
        if side:
            values = self.variants[match.artifact(side)]
            dice.seed(hash((dice.random(), int(match.artifact(side)[:12], 16), side == "A")))
            if dice.random() < AFRESH:
                winner = side if dice.random() < 0.5 + self.edge(values) / AFRESH else other(side)
            pearls[side] += self.pearls(values) + dice.gauss(0, 6)
            changes["course"] = f"other {match.seed}"
            if self.crashes(values, match):
                changes["faults"] = (Fault(kind="crash", side=side, round=3, unit=0, detail=""),)
        readings = {
            each: {
                "score": RESULTS[winner == each],
                "pearls": Reading(value=pearls[each]),
                "deaths": Reading(value=100 - pearls[each]),
            }
            for each in SIDES
        }
        return PLAIN.model_copy(update={"winner": winner, "readings": readings, **changes})

    def gather(self, need):
        self.needs.append(need)
        return [self.record(job) for job in need.jobs]

    def matches(self, stage=""):
        needs = (need for need in self.needs if need.position.stage.startswith(stage))
        return {job.match for need in needs for job in need.jobs if job.kind == "play"}

    def sweep(self, settings, target="score", places=3, terms=TERMS):
        screen = experiments.screen_slots(terms, None)
        finals = experiments.finals_of(terms, target, self.lab(target, terms).arena)
        return drive(sweep(self.lab(target, terms), settings, screen, finals, places), self.gather)

    def tune(self, knobs, optimiser, games, target="pearls", **more):
        plan = SearchPlan(tuple(knobs), optimiser, games, self.seed, **more)
        arena = self.lab(target).arena
        blocks = experiments.search_blocks(TERMS, arena, games, self.seed)
        finals = experiments.finals_of(TERMS, target, arena)
        return drive(tune(self.lab(target), plan, blocks, finals), self.gather)


def equal_sweep(seed):
    return Bench(seed).sweep([{"X": value} for value in range(8)])


class Bowl:
    """Knobs from 0 to 100, every other one whole, which lose 10 pearls where they start."""

    def __init__(self, size):
        self.best = np.resize([70, 30, 60, 25], size)
        self.start = np.resize([20, 75, 15, 80], size).tolist()
        self.knobs = [
            Knob(name=f"K{i}", low=0, high=100.0 if i % 2 else 100, start=start)
            for i, start in enumerate(self.start)
        ]
        self.scale = np.sum((self.start - self.best) ** 2)

    def regret(self, values):
        """The share of the start's loss that remains."""
        return float(np.sum((list(values.values()) - self.best) ** 2) / self.scale)

    def tuned(self, optimiser, games, seed):
        bench = Bench(seed, pearls=lambda values: 10 * (1 - self.regret(values)))
        return bench.tune(self.knobs, optimiser, games)
