"""Variants of one bot, and what can put one out of a study without ending it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from gatekeeper.arena.arena import Arena, CandidateFaulted
from gatekeeper.arena.results import Detail
from gatekeeper.games.jobs import Broken, Build, Built, Job
from gatekeeper.jobs.steps import Need, Position, Steps, T
from gatekeeper.studies.results import Values


@dataclass(frozen=True)
class Variant:
    name: str
    values: Values
    spec: str
    """How `gatekeeper play` names it."""
    job: Build | Broken
    """Broken where its switches cannot be set."""


class VariantFailed(Exception):
    """A variant cannot be measured, by its own doing. The message says why."""

    def __init__(self, reason: str, *details: Detail):
        super().__init__(reason)
        self.details = details


@dataclass(frozen=True)
class Lab:
    arena: Arena
    baseline: str
    """The bot as it is."""
    target: str
    variant: Callable[[Values], Variant]

    def arena_of(self, variant: Variant, artifact: str) -> Arena:
        names = {artifact: variant.spec, **self.arena.names}
        return replace(self.arena, candidates=frozenset([artifact]), names=names)


def builds(variants: Sequence[Variant]) -> list[Job]:
    return [variant.job for variant in variants if isinstance(variant.job, Build)]


def build(variant: Variant, position: Position, later: Sequence[Job]) -> Steps[Built]:
    """Raises VariantFailed."""
    if isinstance(variant.job, Broken):
        raise VariantFailed(f"it cannot be set: {variant.job.problem.removesuffix('.')}")
    record: Built | Broken = (yield Need([variant.job], position, later))[0]
    if isinstance(record, Broken):
        errors = [Detail(title="The errors", text=record.log)] if record.log else []
        raise VariantFailed(f"it does not build: {record.problem.removesuffix('.')}", *errors)
    return record


def staged(steps: Steps[T], stage: str | Position, later: Sequence[Job] = ()) -> Steps[T]:
    """One variant's games as a stage of a study, beside other work. Raises VariantFailed."""
    records: Any = None
    try:
        while True:
            need = steps.send(records)
            position = replace(need.position, stage=stage) if isinstance(stage, str) else stage
            records = yield Need(need.jobs, position, [*later, *need.later])
    except StopIteration as stop:
        result: T = stop.value
        return result
    except CandidateFaulted as fault:
        raise VariantFailed(f"it faults: {fault.what}", fault.detail) from None
