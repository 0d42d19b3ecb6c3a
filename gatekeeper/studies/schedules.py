"""A study's games and rules, from the policy's."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

from gatekeeper.arena import schedules
from gatekeeper.arena.twins import Block, Slot
from gatekeeper.change.plan import Terms
from gatekeeper.errors import BadInput
from gatekeeper.gates.census.design import design_for
from gatekeeper.gates.census.rules import Improves
from gatekeeper.gates.registration import Registration
from gatekeeper.policy.model import Census, Screen
from gatekeeper.studies.finals import Finals
from gatekeeper.values import digest

FIRST_STUDY_SEED = 2**49
"""Above every fixed seed and every attempt's, so a study can neither spend nor reveal those."""

Opponents = Mapping[str, str]


def census_of(terms: Terms) -> Census:
    if not terms.policy.census:
        raise BadInput(
            "This study confirms by the policy's `census`, and the policy has none. "
            "Add one, or pass --policy quick."
        )
    return terms.policy.census


def screen_slots(terms: Terms, twins: int | None) -> list[Slot]:
    screen = census_of(terms).screen or Screen()
    blocks = schedules.whole_laps(terms, twins or screen.twins)
    return schedules.lay_out(terms, screen.against, blocks)


def ablation_slots(terms: Terms, twins: int) -> list[Slot]:
    return schedules.lay_out(terms, (), schedules.whole_laps(terms, twins))


def fixed(slots: Sequence[Slot], opponents: Opponents) -> list[Block]:
    """On the seeds of a check's screen, whose baseline games may be stored already."""
    return schedules.seeded(slots, opponents, schedules.fixed_seeds)


def search_blocks(
    terms: Terms, opponents: Opponents, games: int, seed: int
) -> Callable[[int], list[Block]]:
    """Each call goes on through one schedule, against those that the confirmation will meet."""
    slots = iter(schedules.lay_out(terms, census_of(terms).confirm.against, games))
    seeds = partial(schedules.fixed_seeds, "tune", seed)
    return lambda count: schedules.seeded([*islice(slots, count)], opponents, seeds)


def confirmation_slots(terms: Terms) -> list[Slot]:
    return schedules.lay_out(terms, census_of(terms).confirm.against, schedules.looks(terms)[-1])


def most_games(terms: Terms, *stages: tuple[Sequence[Slot], int]) -> int:
    """Of stages of so many variants. They share the baseline's games, if those repeat."""
    if terms.repeats:
        return sum(schedules.census_games(slots) + 2 * len(slots) * (n - 1) for slots, n in stages)
    sample = 6 * len(schedules.repetition_slots(terms))
    return sample + sum(4 * len(slots) * n for slots, n in stages)


def finals(terms: Terms, target: str, opponents: Opponents) -> Finals:
    """The rules of a retuning, and a gain in the target even where the policy asks for none."""
    claim = Registration(kind="retune", target=target)
    design = design_for(census_of(terms), claim, True, schedules.looks(terms), attempt=1)
    if not any(isinstance(rule, Improves) and rule.metric == target for rule in design.rules):
        design = replace(design, rules=(Improves(metric=target), *design.rules))

    def blocks(finalists: Sequence[str]) -> list[Block]:
        def seeds(*parts: object) -> int:
            choice = opponents[schedules.BASELINE], sorted(finalists)
            return FIRST_STUDY_SEED + int(digest("study", choice, *parts)[:12], 16)

        return schedules.seeded(confirmation_slots(terms), opponents, seeds)

    return Finals(design, blocks)
