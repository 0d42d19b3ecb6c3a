"""The confirmation that stands between a study's favourite and the word "better"."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from gatekeeper.arena.results import Detail, GateResult, Row
from gatekeeper.arena.twins import Block
from gatekeeper.gates.census import stages as census
from gatekeeper.gates.census.design import Design
from gatekeeper.jobs.steps import Steps
from gatekeeper.studies.lab import Lab, Variant, VariantFailed, staged
from gatekeeper.studies.results import Contender


@dataclass(frozen=True)
class Finals:
    design: Design
    blocks: Callable[[Sequence[str]], list[Block]]
    """From the finalists' artifacts, so that no choice among them has seen these seeds."""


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


def knocked_out(variant: Variant, setback: VariantFailed) -> Contender:
    return Contender(
        name=variant.name, values=variant.values, outcome=str(setback), details=setback.details
    )


def target_row(lab: Lab, result: GateResult) -> Row | None:
    return next((row for row in result.kpis if row.label == lab.target), None)


def confirm(lab: Lab, finals: Finals, finalists: Sequence[Entrant]) -> Steps[list[Contender]]:
    """Each has an equal part of alpha (Bonferroni). Harm guards keep theirs, to stay as strict."""
    blocks = finals.blocks([finalist.artifact for finalist in finalists])
    contenders = []
    for place, finalist in enumerate(finalists, 1):
        design = replace(finals.design, alpha=finals.design.alpha / len(finalists))
        arena = lab.arena_of(finalist.variant, finalist.artifact)
        stage = f"confirm {place} of {len(finalists)}" if finalists[1:] else "confirm"
        steps = census.confirm(arena, design, blocks, lab.baseline, finalist.artifact)
        details: tuple[Detail, ...] = ()
        try:
            result = yield from staged(steps, stage)
        except VariantFailed as setback:
            result = GateResult(name=census.NAME, verdict="fail", summary=str(setback))
            details = setback.details
        found = {"confirmation": result, "confirmed": target_row(lab, result), "details": details}
        contenders.append(finalist.contender(result.summary).model_copy(update=found))
    return contenders
