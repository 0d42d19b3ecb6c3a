"""Judging a gain on short games, when the first rounds settle its KPI.

This opening has its own sequential test, and the other rules then have theirs on whole games. Both
must pass, so neither needs a smaller alpha.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from gatekeeper.arena.arena import Arena
from gatekeeper.arena.results import GateResult
from gatekeeper.gates.census import findings, stages
from gatekeeper.gates.census.design import Design
from gatekeeper.gates.census.rules import Improves, NoWorse, SelfPlay, Threshold
from gatekeeper.gates.census.sample import OPENING, BlockResult
from gatekeeper.jobs.steps import Steps
from gatekeeper.stats.sequential import z_for

MOST_ROUNDS = 200
"""A longer opening saves too little to be played before whole games."""
PLAIN_Z = z_for(0.025)
_GAINS = Improves, Threshold


@dataclass(frozen=True)
class Opening:
    arena: Arena
    design: Design
    rest: Design | None
    """The rules that need whole games, if any do."""

    @classmethod
    def of(cls, arena: Arena, design: Design) -> Self | None:
        gains = [it for it in design.rules if isinstance(it, _GAINS)]
        settled = tuple(it for it in gains if arena.kpis[it.metric].until)
        others = tuple(it for it in design.rules if it not in settled)
        # A change fails if it leaves the short games as they were, which is fair only if they
        # settle its target.
        if design.target not in {it.metric for it in settled}:
            return None
        if all(isinstance(it, SelfPlay) for it in others):
            others = ()  # An opening has no winner that its KPI could restate.
        short = arena.settling(it.metric for it in settled)
        if others and (short.until or 0) > MOST_ROUNDS:
            return None
        # Only a proof can stop a census early.
        early_pass = design.early_pass and any(isinstance(it, Improves | NoWorse) for it in others)
        rest = replace(design, rules=others, early_pass=early_pass) if others else None
        return cls(short, replace(design, rules=settled), rest)


def shows_clear_gain(stage: stages.Stage) -> Steps[bool]:
    """Whether the first short games show the gain so well that more of them would save nothing.

    Whole games then test it on the same seeds and against the same bounds, so this adds no error.
    """
    sample = yield from stages.peek(stage)
    gains = (findings.excess(it, sample) for it in stage.design.rules if isinstance(it, _GAINS))
    return all(it and it.difference > it.reach(PLAIN_Z) for it in gains)


def confirm(stage: stages.Stage) -> Steps[GateResult]:
    """Confirm a study's finalist, and play no whole game unless the opening shows its gain."""
    opening = Opening.of(stage.arena, stage.design)
    if not (opening and opening.rest):
        return (yield from stages.confirm(stage))
    short = stage.afresh(opening.arena, opening.design)
    if (yield from shows_clear_gain(short)):
        return (yield from stages.confirm(stage))
    opened = yield from stages.confirm(short)
    if opened.verdict != "pass":
        return opened
    return joined(opened, (yield from stages.confirm(stage.afresh(stage.arena, opening.rest))))


def joined(opening: GateResult, rest: GateResult) -> GateResult:
    """Join the result of an opening that passed with that of the whole games that followed."""
    both = {
        "summary": opening.summary if rest.verdict == "pass" else rest.summary,
        "rules": opening.rules + rest.rules,
        "paths": opening.paths + rest.paths,
        "tables": rest.tables + opening.tables[:1],
    }
    return rest.model_copy(update=both)


def as_opening(blocks: Sequence[BlockResult]) -> list[BlockResult]:
    """Mark an opening's blocks, so that an attempt can keep them beside those of whole games."""
    return [it._replace(guard=OPENING) for it in blocks]


def split_opening(kept: Sequence[BlockResult]) -> tuple[list[BlockResult], list[BlockResult]]:
    """Separate the opening's blocks from those of whole games."""
    short = [it._replace(guard="") for it in kept if it.guard == OPENING]
    return short, [it for it in kept if it.guard != OPENING]
