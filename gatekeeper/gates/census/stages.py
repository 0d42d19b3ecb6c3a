"""The census's two stages: a screen that can only stop a change, and the confirmation."""

from collections.abc import Sequence

from gatekeeper.arena.arena import Arena
from gatekeeper.arena.results import GateResult, RuleResult, deciding, plus_minus
from gatekeeper.arena.twins import Block, Twin, TwinQueue
from gatekeeper.games.kpis import SCORE
from gatekeeper.gates.census.design import Design
from gatekeeper.gates.census.judge import Ruling, clearly_bad, judge
from gatekeeper.gates.census.rules import Improves
from gatekeeper.gates.census.sample import Sample
from gatekeeper.gates.census.tables import alarms, paths, tables
from gatekeeper.jobs.steps import Steps
from gatekeeper.stats.sequential import z_for
from gatekeeper.wording import counted

NAME = "census"


class _Stage:
    def __init__(self, arena: Arena, design: Design, queue: TwinQueue):
        self.arena = arena
        self.design = design
        self.queue = queue
        self.blocks: list[list[Twin]] = []

    def play_up_to(self, blocks: int) -> Steps[Sample]:
        while len(self.blocks) < blocks:
            self.blocks.append((yield from self.queue.next_block()))
        return Sample.of(self.blocks, self.arena.kpis)

    @property
    def twins(self) -> int:
        return 2 * len(self.blocks)

    @property
    def differed(self) -> int:
        return sum(twin.differs for twins in self.blocks for twin in twins)

    @property
    def never_fired(self) -> str:
        return f"the change never fired: all {self.twins} twins played the very same game"

    def result(
        self, title: str, sample: Sample, outcome: Ruling, rulings: Sequence[Ruling] = ()
    ) -> GateResult:
        outcomes = sum(t.baseline.winner != t.candidate.winner for ts in self.blocks for t in ts)
        differed = (
            f"{self.differed} of {self.twins} twins differed at all, and {outcomes} in who won."
        )
        notes = [
            differed
            if self.arena.repeats
            else "The game is not known to repeat, so twins may differ without the change.",
            *alarms(sample),
            *(ruling.advice for ruling in rulings if ruling.advice and outcome.verdict != "fail"),
            *(
                f"{name} {why}, so it proves nothing about score."
                for name, why in sample.idle_opponents().items()
            ),
            *self.queue.games.fault_notes(),
        ]
        request = self.arena.measuring.request
        leading = [name for name in (self.design.target, SCORE) if name]
        size = f"{self.twins} twins on {counted(len(set(sample.labels.by['map'])), 'map')}"
        return GateResult(
            name=NAME,
            verdict=outcome.verdict,
            summary=outcome.summary,
            rules=tuple(RuleResult(verdict=r.verdict, summary=r.summary) for r in rulings),
            notes=tuple(notes),
            tables=tuple(
                tables(sample, f"{title}: {size}", leading, [*request.names, *request.markers])
            ),
        )


def screen(
    arena: Arena, design: Design, blocks: list[Block], baseline: str, candidate: str
) -> Steps[GateResult]:
    """Fails what is clearly bad or inert. Anything else is inconclusive."""
    stage = _Stage(arena, design, TwinQueue(arena, "screen", blocks, baseline, candidate))
    sample = yield from stage.play_up_to(len(blocks))
    inert = stage.never_fired if design.target and not stage.differed else None
    if reason := inert or clearly_bad(design, sample):
        outcome = Ruling("fail", f"in the screen, {reason}")
    else:
        outcome = Ruling("inconclusive", "the screen found nothing clearly wrong")
    return stage.result("Screen, not an estimate of the effect", sample, outcome)


def confirm(
    arena: Arena, design: Design, blocks: list[Block], baseline: str, candidate: str
) -> Steps[GateResult]:
    stage = _Stage(arena, design, TwinQueue(arena, NAME, blocks, baseline, candidate))
    samples = []
    for look, size in enumerate(design.looks):
        sample = yield from stage.play_up_to(size)
        samples.append(sample)
        if rulings := judge(design, sample, look):
            break
    assert rulings, "the last look always stops"
    outcome = deciding(rulings)
    if not stage.differed and design.target:
        outcome = Ruling("fail", stage.never_fired)
    elif not stage.differed and design.switched:
        outcome = Ruling("inconclusive", f"{stage.never_fired}, so the switch is untested")
    elif suspicion := _suspicious(design, sample, rulings):
        outcome = Ruling(outcome.verdict, f"{outcome.summary}. {suspicion}")
    looks = f", look {look + 1} of {len(design.looks)}" if design.looks[1:] else ""
    result = stage.result(f"Confirmation{looks}", sample, outcome, rulings)
    return result.model_copy(update={"paths": paths(design, samples)})


def _suspicious(design: Design, sample: Sample, rulings: list[Ruling]) -> str | None:
    unmoved = any(
        isinstance(rule, Improves) and rule.metric != SCORE and ruling.verdict != "pass"
        for rule, ruling in zip(design.rules, rulings, strict=True)
    )
    score = sample.estimate(SCORE, sample.labels.everything)
    if unmoved and score and score.difference > score.reach(z_for(design.guard_alpha)):
        return f"Winning more without it ({plus_minus(score.difference, score.se)}) is suspicious"
    return None
