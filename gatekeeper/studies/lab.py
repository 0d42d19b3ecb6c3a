"""Variants of one bot: building them, playing them, and confirming a study's favourites."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from gatekeeper.arena.arena import Arena
from gatekeeper.arena.faults import CandidateFaulted
from gatekeeper.arena.results import Detail, GateResult, Row
from gatekeeper.arena.schedules import Seeds
from gatekeeper.arena.twins import Slot
from gatekeeper.games.jobs import Broken, Build, Built, Job
from gatekeeper.gates.census import opening
from gatekeeper.gates.census import stages as census
from gatekeeper.gates.census.design import Design
from gatekeeper.jobs.steps import Need, Position, Steps, T, edited
from gatekeeper.studies.results import Contender, Values


@dataclass(frozen=True)
class Variant:
    name: str
    values: Values
    spec: str
    """How `gatekeeper play` names it."""
    job: Build | Broken
    """It is Broken if the variant's switches cannot be set."""


class VariantFailed(Exception):
    """A variant cannot be measured, through its own fault. The message says why."""

    def __init__(self, reason: str, *details: Detail):
        super().__init__(reason)
        self.details = details


@dataclass(frozen=True)
class Lab:
    arena: Arena
    baseline: str
    """The artifact of the bot as it is."""
    target: str
    variant: Callable[[Values], Variant]
    clock: int = 1
    """How much faster the clock runs in a search or a screen. A confirmation uses the real one."""

    def arena_of(self, variant: Variant, artifact: str) -> Arena:
        names = {artifact: variant.spec, **self.arena.names}
        return replace(self.arena, candidates=frozenset([artifact]), names=names)

    @property
    def how(self) -> str:
        """What sets the games of a search or a screen apart from the contest's, if anything."""
        until = self.arena.kpis[self.target].until
        ways = [f"stopped after {until} rounds"] * bool(until)
        return " and ".join(ways + [f"had a clock {self.clock} times as fast"] * (self.clock > 1))

    def arena_for_target(self, variant: Variant, artifact: str) -> Arena:
        """The arena for games that need only measure the target, and so may stop early."""
        return replace(self.arena_of(variant, artifact).settling([self.target]), clock=self.clock)


def builds(variants: Sequence[Variant]) -> list[Job]:
    return [variant.job for variant in variants if isinstance(variant.job, Build)]


def build(variant: Variant, position: Position, later: Sequence[Job]) -> Steps[Built]:
    """Builds a variant, or raises VariantFailed."""
    if isinstance(variant.job, Broken):
        raise VariantFailed(f"it cannot be set: {variant.job.problem.removesuffix('.')}")
    record: Built | Broken = (yield Need([variant.job], position, later))[0]
    if isinstance(record, Broken):
        errors = [Detail(title="The errors", text=record.log)] if record.log else []
        raise VariantFailed(f"it does not build: {record.problem.removesuffix('.')}", *errors)
    return record


def staged(steps: Steps[T], stage: str | Position, later: Sequence[Job] = ()) -> Steps[T]:
    """One variant's games as a stage of a study, beside other work. Raises VariantFailed."""

    def beside(need: Need) -> Need:
        position = replace(need.position, stage=stage) if isinstance(stage, str) else stage
        return Need(need.jobs, position, [*later, *need.later], need.ripe)

    try:
        return (yield from edited(steps, beside))
    except CandidateFaulted as fault:
        raise VariantFailed(f"it faults: {fault.what}", fault.detail) from None


@dataclass(frozen=True)
class Finals:
    design: Design
    slots: Sequence[Slot]
    seeds: Callable[[Sequence[str]], Seeds]
    """Makes the seeds from the finalists' artifacts, so that none was chosen on these seeds."""
    opens: bool = True
    """Whether a target that short games can measure is tested on those first."""


@dataclass(frozen=True)
class Entrant:
    variant: Variant
    artifact: str
    screen: Row | None = None

    def contender(self, outcome: str) -> Contender:
        variant = self.variant
        return Contender(
            name=variant.name, values=variant.values, outcome=outcome, screen=self.screen
        )


def knocked_out(variant: Variant, failure: VariantFailed) -> Contender:
    return Contender(
        name=variant.name, values=variant.values, outcome=str(failure), details=failure.details
    )


def target_row(lab: Lab, result: GateResult) -> Row | None:
    return next((row for row in result.kpis if row.label == lab.target), None)


def confirm(lab: Lab, finals: Finals, finalists: Sequence[Entrant]) -> Steps[list[Contender]]:
    """Gives each finalist a census on fresh seeds, with an equal part of alpha (Bonferroni).

    The guards against harm keep their own error rate, since a smaller one would make them laxer.
    """
    seeds = finals.seeds([finalist.artifact for finalist in finalists])
    contenders = []
    for place, finalist in enumerate(finalists, 1):
        design = replace(finals.design, alpha=finals.design.alpha / len(finalists))
        arena = lab.arena_of(finalist.variant, finalist.artifact)
        stage = f"confirm {place} of {len(finalists)}" if finalists[1:] else "confirm"
        steps = (opening.confirm if finals.opens else census.confirm)(
            census.Stage(census.NAME, arena, design, finals.slots, seeds, finalist.artifact)
        )
        details: tuple[Detail, ...] = ()
        try:
            result = yield from staged(steps, stage)
        except VariantFailed as failure:
            result = GateResult(name=census.NAME, verdict="fail", summary=str(failure))
            details = failure.details
        found = {"confirmation": result, "confirmed": target_row(lab, result), "details": details}
        contenders.append(finalist.contender(result.summary).model_copy(update=found))
    return contenders
