"""Turning what was typed into an ablation, a sweep or a tuning. Bad input is refused here."""

import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from typing import TypeVar

from gatekeeper.arena import repetition
from gatekeeper.arena.arena import Arena
from gatekeeper.arena.schedules import Seeds, fixed_seeds, lay_out, seeded, twin_games, whole_laps
from gatekeeper.arena.twins import Block, Slot
from gatekeeper.errors import BadInput
from gatekeeper.gates.census.gate import Census, Screen
from gatekeeper.gates.census.rules import Improves
from gatekeeper.gates.registration import Registration
from gatekeeper.jobs.steps import Steps
from gatekeeper.policy.terms import Terms
from gatekeeper.studies import arguments
from gatekeeper.studies.ablation import ablate
from gatekeeper.studies.lab import Finals
from gatekeeper.studies.results import Ablation, Result, Sweep, Tuning
from gatekeeper.studies.subject import Subject, propose
from gatekeeper.studies.sweep import sweep
from gatekeeper.studies.tune.optimisers import OPTIMISERS
from gatekeeper.studies.tune.search import SearchPlan, tune
from gatekeeper.values import digest
from gatekeeper.wording import counted, unknown

SEARCH_GAMES = 2000
"""The games of a tuning's search if no budget is given."""

Competition = TypeVar("Competition", Sweep, Tuning)
FIRST_STUDY_SEED = 2**49
"""This is above every fixed seed and every attempt's, so a study cannot use or reveal those."""


@dataclass(frozen=True)
class Experiment:
    repository: str
    subject: str
    cost: str
    """A sentence to show before it starts."""
    steps: Steps[Result]
    pinned: Mapping[str, str] = field(default_factory=dict)
    """For each argument that can move, such as a branch, a name that always means the same bot."""
    bot: str | None = None
    """The lasting name of the bot that the option `--bot` chooses."""

    def command(self, arguments: Sequence[str]) -> str:
        """The command that was typed, made to play the same bots whenever it is run."""
        words = [self.pinned.get(it, it) for it in arguments]
        if self.bot:
            at = words.index("--bot") if "--bot" in words else len(words)
            words[at : at + 2] = "--bot", self.bot
        return shlex.join(["gatekeeper", *words])


def ablation(subject: Subject, switches: Sequence[str], twins: int) -> Experiment:
    offs = arguments.switched_off(switches, subject.terms.policy.modules)
    for _, values in offs:
        subject.require_any([values])
    slots = lay_out(subject.terms, (), whole_laps(subject.terms, twins))

    def steps() -> Steps[Ablation]:
        lab = yield from subject.lab([module for module, _ in offs])
        variants = [(module, lab.variant(values)) for module, values in offs]
        return (yield from ablate(lab, variants, seeded(slots, lab.arena.opponents, fixed_seeds)))

    return _experiment(subject, most_games(subject.terms, (slots, len(offs))), steps())


def sweeping(
    subject: Subject,
    grid: Sequence[str],
    listed: Sequence[str],
    twins: int | None,
    places: int,
    clock: int = 1,
) -> Experiment:
    terms, settings = subject.terms, arguments.variants(grid, listed)
    subject.require_any(settings)
    slots = screen_slots(terms, twins)
    _require_clock(subject, clock)

    def steps() -> Steps[Sweep]:
        lab = replace((yield from subject.lab()), clock=clock)
        finals = finals_of(terms, subject.target, lab.arena)
        return _proposed(subject, (yield from sweep(lab, settings, slots, finals, places)))

    confirmation = census_of(terms).slots(terms), min(places, len(settings))
    opening = [confirmation] if subject.is_settled_early else []
    games = most_games(terms, (slots, len(settings)), confirmation, *opening)
    return _experiment(subject, games, steps())


@dataclass(frozen=True)
class TuneOptions:
    knobs: Sequence[str]
    optimiser: str
    games: int | None
    games_per_point: int | None
    seed: int
    clock: int = 1


def tuning(subject: Subject, options: TuneOptions) -> Experiment:
    terms, optimiser = subject.terms, options.optimiser.lower()
    if optimiser not in OPTIMISERS:
        raise BadInput(f"--optimiser: {unknown('optimiser', optimiser, OPTIMISERS)}")
    if (options.games_per_point or 0) % 2:
        raise BadInput("--games-per-point must be even, as each seed is played from both sides.")
    _require_clock(subject, options.clock)
    reserve = most_games(terms, (census_of(terms).slots(terms), 1))
    opening = reserve if subject.is_settled_early else 0
    budget = options.games or reserve + opening + SEARCH_GAMES
    knobs = arguments.knobs(options.knobs, subject)
    plan = SearchPlan(knobs, optimiser, budget - reserve, options.seed, options.games_per_point)
    if plan.games < plan.fewest_games:
        raise BadInput(
            f"A budget of {counted(budget, 'game')} is too small: the confirmation may take "
            f"{reserve:,}, and the search needs {plan.fewest_games:,}. "
            f"Give --games {reserve + plan.fewest_games} or more."
        )
    # The confirmation's short games save time, but a tight budget is better spent on the search.
    opens = plan.games - opening >= max(plan.fewest_games, opening)
    if opens:
        plan = replace(plan, games=plan.games - opening)

    def steps() -> Steps[Tuning]:
        lab = replace((yield from subject.lab()), clock=options.clock)
        blocks = search_blocks(terms, lab.arena, plan.games, plan.seed)
        finals = replace(finals_of(terms, subject.target, lab.arena), opens=opens)
        return _proposed(subject, (yield from tune(lab, plan, blocks, finals)))

    return _experiment(subject, budget, steps())


def _require_clock(subject: Subject, clock: int) -> None:
    if clock > 1 and not subject.pinner.game.safety:
        raise BadInput("Gatekeeper does not run this game's clock. Leave --fast-clock out.")


def _proposed(subject: Subject, result: Competition) -> Competition:
    proposal = propose(subject, result.winner) if result.winner else None
    return result.model_copy(update={"proposal": proposal})


def _experiment(subject: Subject, games: int, steps: Steps[Result]) -> Experiment:
    cost = f"Policy: {subject.terms.origin}.\nUp to {games:,} games."
    return Experiment(subject.repository, subject.label, cost, steps, bot=subject.bot.spec)


def census_of(terms: Terms) -> Census:
    if not terms.policy.census:
        raise BadInput(
            "This study confirms by the policy's `census`, and the policy has none. "
            "Add one, or pass --policy quick."
        )
    return terms.policy.census


def screen_slots(terms: Terms, twins: int | None) -> list[Slot]:
    screen = census_of(terms).screen or Screen()
    blocks = whole_laps(terms, twins or screen.twins)
    return lay_out(terms, screen.against, blocks)


def search_blocks(
    terms: Terms, arena: Arena, games: int, seed: int
) -> Callable[[int], list[Block]]:
    """A function that gives the next blocks of one schedule, against the confirmation's rivals."""
    slots = iter(lay_out(terms, census_of(terms).confirm.against, games))
    seeds = partial(fixed_seeds, "tune", seed)
    return lambda count: seeded([*islice(slots, count)], arena.opponents, seeds)


def most_games(terms: Terms, *stages: tuple[Sequence[Slot], int]) -> int:
    """The most games that stages can take, each given as its slots and its number of variants.

    The variants of a stage share the baseline's games, if games repeat.
    """
    if terms.repeats:
        return sum(twin_games(slots) + 2 * len(slots) * (n - 1) for slots, n in stages)
    return repetition.most_games(terms) + sum(4 * len(slots) * n for slots, n in stages)


def finals_of(terms: Terms, target: str, arena: Arena) -> Finals:
    """How finalists are confirmed: by the rules of a retuning, and by a gain in the target."""
    design = census_of(terms).design(terms, Registration(kind="retune", target=target))
    if not any(isinstance(rule, Improves) and rule.metric == target for rule in design.rules):
        design = replace(design, rules=(Improves(metric=target), *design.rules))

    def seeds_of(finalists: Sequence[str]) -> Seeds:
        choice = arena.baseline, sorted(finalists)
        return lambda *parts: FIRST_STUDY_SEED + int(digest("study", choice, *parts)[:12], 16)

    # A study cannot ask for more games later, so it keeps no alpha back.
    return Finals(replace(design, reserve=0), census_of(terms).slots(terms), seeds_of)
