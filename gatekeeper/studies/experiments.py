"""From what was typed to the steps of an ablation, a sweep or a tuning. Bad input stops here."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from gatekeeper.arena.results import counted
from gatekeeper.errors import BadInput
from gatekeeper.jobs.steps import Steps
from gatekeeper.reading.document import unknown
from gatekeeper.studies import arguments, schedules
from gatekeeper.studies.ablation import ablate
from gatekeeper.studies.proposal import propose
from gatekeeper.studies.results import Ablation, Result, Sweep, Tuning
from gatekeeper.studies.subject import Subject
from gatekeeper.studies.sweep import sweep
from gatekeeper.studies.tune.optimisers import OPTIMISERS
from gatekeeper.studies.tune.search import Brief, tune

SEARCH_GAMES = 2000
"""Of a tuning that is given no budget."""

Contest = TypeVar("Contest", Sweep, Tuning)


@dataclass(frozen=True)
class Experiment:
    repository: str
    subject: str
    cost: str
    """A sentence to show before it starts."""
    steps: Steps[Result]


def ablation(subject: Subject, switches: Sequence[str], twins: int) -> Experiment:
    offs = arguments.switched_off(switches, subject.terms.policy.modules)
    for _, values in offs:
        subject.require_any([values])
    slots = schedules.ablation_slots(subject.terms, twins)

    def steps() -> Steps[Ablation]:
        lab, opponents = yield from subject.lab([module for module, _ in offs])
        variants = [(module, lab.variant(values)) for module, values in offs]
        return (yield from ablate(lab, variants, schedules.fixed(slots, opponents)))

    return _experiment(subject, schedules.most_games(subject.terms, (slots, len(offs))), steps())


def sweeping(
    subject: Subject, grid: Sequence[str], listed: Sequence[str], twins: int | None, places: int
) -> Experiment:
    terms, settings = subject.terms, arguments.variants(grid, listed)
    subject.require_any(settings)
    slots = schedules.screen_slots(terms, twins)

    def steps() -> Steps[Sweep]:
        lab, opponents = yield from subject.lab()
        finals = schedules.finals(terms, subject.target, opponents)
        screen = schedules.fixed(slots, opponents)
        return _proposed(subject, (yield from sweep(lab, settings, screen, finals, places)))

    confirmation = schedules.confirmation_slots(terms), min(places, len(settings))
    games = schedules.most_games(terms, (slots, len(settings)), confirmation)
    return _experiment(subject, games, steps())


@dataclass(frozen=True)
class TuneOptions:
    knobs: Sequence[str]
    optimiser: str
    games: int | None
    games_per_point: int | None
    seed: int


def tuning(subject: Subject, options: TuneOptions) -> Experiment:
    terms, optimiser = subject.terms, options.optimiser.lower()
    if optimiser not in OPTIMISERS:
        raise BadInput(f"--optimiser: {unknown('optimiser', optimiser, OPTIMISERS)}")
    if (options.games_per_point or 0) % 2:
        raise BadInput("--games-per-point must be even, as each seed is played from both sides.")
    reserve = schedules.most_games(terms, (schedules.confirmation_slots(terms), 1))
    budget = options.games or reserve + SEARCH_GAMES
    knobs = arguments.knobs(options.knobs, subject)
    brief = Brief(knobs, optimiser, budget - reserve, options.seed, options.games_per_point)
    if brief.games < brief.fewest_games:
        raise BadInput(
            f"A budget of {counted(budget, 'game')} is too small: the confirmation may take "
            f"{reserve:,}, and the search needs {brief.fewest_games:,}. "
            f"Give --games {reserve + brief.fewest_games} or more."
        )

    def steps() -> Steps[Tuning]:
        lab, opponents = yield from subject.lab()
        blocks = schedules.search_blocks(terms, opponents, brief.games, brief.seed)
        finals = schedules.finals(terms, subject.target, opponents)
        return _proposed(subject, (yield from tune(lab, brief, blocks, finals)))

    return _experiment(subject, budget, steps())


def _proposed(subject: Subject, result: Contest) -> Contest:
    proposal = propose(subject, result.winner) if result.winner else None
    return result.model_copy(update={"proposal": proposal})


def _experiment(subject: Subject, games: int, steps: Steps[Result]) -> Experiment:
    cost = f"Policy: {subject.terms.origin}.\nUp to {games:,} games."
    return Experiment(subject.repository, subject.spec, cost, steps)
