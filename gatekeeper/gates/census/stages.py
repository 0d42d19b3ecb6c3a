"""A census's stages: a screen that can only stop a change, and the confirmation."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import compress, cycle, islice

from gatekeeper.arena.arena import Arena
from gatekeeper.arena.results import GateResult, deciding, plus_minus
from gatekeeper.arena.schedules import Seeds, seeded
from gatekeeper.arena.twins import Slot, TwinQueue
from gatekeeper.games.kpis import SCORE
from gatekeeper.gates.census import findings, guards, judge
from gatekeeper.gates.census.design import MIN_BLOCKS, Design
from gatekeeper.gates.census.gaps import gap_notes
from gatekeeper.gates.census.guards import Group
from gatekeeper.gates.census.judge import Ruling, without_a_difference
from gatekeeper.gates.census.rules import Improves, NoHarm, SelfPlay
from gatekeeper.gates.census.sample import BlockResult, Labels, Sample
from gatekeeper.gates.census.tables import alarms, paths, tables
from gatekeeper.jobs.steps import Need, Steps, edited
from gatekeeper.stats.paired import Estimate
from gatekeeper.stats.sequential import z_for
from gatekeeper.wording import counted

NAME, SCREEN = "census", "screen"


@dataclass
class Stage:
    """The blocks of one stage, played as far as they are asked for."""

    name: str
    arena: Arena
    design: Design
    slots: Sequence[Slot]
    seeds: Seeds
    candidate: str
    context: str = ""
    results: list[BlockResult] = field(default_factory=list)
    """The blocks so far. Those that the attempt played on earlier bases fill the first slots."""
    reference: str | None = None
    """The arm that the candidate is compared with, if that is not the arena's baseline."""
    _queues: dict[str, TwinQueue] = field(default_factory=dict)

    def afresh(self, arena: Arena, design: Design) -> "Stage":
        """A stage on the same schedule and seeds, with nothing played."""
        return replace(self, arena=arena, design=design, results=[], _queues={})

    def play_up_to(self, blocks: int) -> Steps[Sample]:
        yield from self._play("", self.slots, self.seeds, blocks)
        return Sample.of(self.played()[:blocks], self.arena.kpis)

    def played(self, guard: str = "") -> list[BlockResult]:
        return [it for it in self.results if it.guard == guard]

    @property
    def inert(self) -> bool:
        return not any(it.differing for it in self.results)

    def guard(self, blocks: int, may_grow: bool) -> Steps[dict[Group, Estimate | None]]:
        """Estimate each group's gain in the first blocks, and play more while it is in doubt."""
        first, alpha = self.played()[:blocks], self.design.guard_alpha
        labels, schedule = Labels.of(first), self.slots[: max(blocks, self.design.looks[-1])]
        # The groups come from the schedule, since an earlier base's games may lack a class or set.
        groups = guards.groups(self.design.rules, Labels.of(schedule))
        shared = {it: [*compress(first, it.mask(labels))] for it in groups}

        def gain(group: Group) -> Estimate | None:
            own, metric = shared[group] + self.played(group.key), group.rule.metric
            sample = Sample.of(own, {metric: self.arena.kpis[metric]}) if own else None
            return sample.gain(metric, sample.labels.everything) if sample else None

        gains = {group: gain(group) for group in groups}
        for group in groups if may_grow else ():
            slots = [*compress(schedule, group.mask(Labels.of(schedule)))]
            size = len(shared[group]) + len(self.played(group.key))
            while guards.in_doubt(guards.p_value(gains[group]), size):
                p_values = [*map(guards.p_value, gains.values())]
                harmed = guards.clearly_harmed(p_values, alpha, len(groups)).any()
                if harmed or (grown := guards.next_size(group, size, len(slots))) == size:
                    break
                more = grown - len(shared[group])
                own = [replace(it, lap=n) for n, it in enumerate(islice(cycle(slots), more))]
                self._queues.pop(group.key, None)
                yield from self._play(group.key, own, partial(self.seeds, group.key), more)
                gains[group], size = gain(group), grown
        return gains

    def with_guards(self, sample: Sample, groups: Iterable[Group]) -> Sample:
        """Add to the sample the extra games that those groups were given."""
        more = [block for group in groups for block in self.played(group.key)]
        first = self.played()[: len(sample.scores)]
        return Sample.of(first + more, self.arena.kpis) if more else sample

    def settle_faults(self) -> Steps[None]:
        for queue in islice(self._queues.values(), 1):
            yield from queue.games.settle_faults()

    def _play(self, guard: str, slots: Sequence[Slot], seeds: Seeds, blocks: int) -> Steps[None]:
        arena, done = self.arena, len(self.played(guard))
        if done < blocks and guard not in self._queues:
            rest = seeded(slots[done:], arena.opponents, seeds)
            self._queues[guard] = TwinQueue(
                arena, self.name, rest, str(self.reference or arena.baseline), self.candidate
            )
        for _ in range(done, blocks):
            twins = yield from self._queues[guard].next_block()
            self.results.append(BlockResult.of(twins, arena.kpis, self.context, guard))

    def result(
        self, title: str, sample: Sample, outcome: Ruling, rulings: Sequence[Ruling] = ()
    ) -> GateResult:
        request = self.arena.measuring.request
        leading = [name for name in (self.design.target, SCORE) if name]
        size = f"{2 * len(sample.scores)} twins on {counted(_maps(sample), 'map')}"
        size += f", stopped after {self.arena.until} rounds" if self.arena.until else ""
        size += f", with the clock {self.arena.clock} times as fast" * (self.arena.clock > 1)
        advice = (it.advice for it in rulings if it.advice and outcome.verdict != "fail")
        return GateResult(
            name=NAME,
            verdict=outcome.verdict,
            summary=outcome.summary,
            rules=tuple(it.result for it in rulings),
            notes=(*self._notes(sample, described=bool(rulings)), *advice),
            tables=tables(sample, f"{title}: {size}", leading, [*request.names, *request.markers]),
        )

    def _notes(self, sample: Sample, described: bool) -> Iterator[str]:
        blocks = len(sample.scores)
        differed = sample.differing
        changed = sample.scores[:, :, 0] != sample.scores[:, :, 1]
        winners = int(changed.reshape(2 * blocks, -1).any(axis=1).sum())
        what = "whom the bot beat" if sample.duels.in_a_game > 1 else "who won"
        if until := self.arena.until:
            yield (
                f"{differed} of {2 * blocks} twins differed in the first {until} rounds. "
                "Games this short say nothing of score or safety."
            )
        elif self.arena.repeats:
            yield f"{differed} of {2 * blocks} twins differed at all, and {winners} in {what}."
        else:
            yield "The game is not known to repeat, so twins may differ without the change."
        if described and not until:
            yield from judge.elo_note(sample)
        if copies := blocks - int(sample.distinct.sum()):
            yield f"{copies} of {blocks} blocks are copies of others, and add no certainty."
        if more := sum(bool(it.guard) for it in self.results):
            yield f"Guards that were in doubt got {2 * more} more twins."
        yield from alarms(sample)
        yield from gap_notes(sample.gaps)
        for name, why in sample.idle_opponents().items():
            yield f"{name} {why}, so it proves nothing about score."
        yield from dict.fromkeys(n for it in self._queues.values() for n in it.games.watch.notes())


def screen(stage: Stage) -> Steps[GateResult]:
    """Fail a change that is clearly bad or inert. Any other result is inconclusive."""
    sample = yield from stage.play_up_to(len(stage.slots))
    bad = judge.clearly_bad(stage.design, sample)
    if stage.design.target and stage.inert:
        bad = without_a_difference(stage.design.target, False, _maps(sample), stage.arena.until)
    outcome = Ruling("inconclusive", "the screen found nothing clearly wrong")
    if bad:
        outcome = replace(bad, summary=f"in the screen, {bad.summary}")
    result = stage.result("Screen, not an estimate of the effect", sample, outcome)
    return result.model_copy(update={"rules": (outcome.result,) if outcome.numbers.metric else ()})


def peek(stage: Stage) -> Steps[Sample]:
    """Play the first blocks of a confirmation, to choose what else to play.

    The confirmation reuses them. They are not listed, since a change that the screen then stops has
    spent no attempt and must not learn its seeds.
    """
    return edited(stage.play_up_to(MIN_BLOCKS), _unlisted)


def may_need_a_screen(stage: Stage) -> Steps[bool]:
    sample = yield from peek(stage)
    return bool((stage.design.target and stage.inert) or findings.in_doubt(stage.design, sample))


def _unlisted(need: Need) -> Need:
    return Need(need.jobs, replace(need.position, stage=SCREEN), need.later, need.ripe)


def first_glance(design: Design, slots: Sequence[Slot]) -> int | None:
    """The blocks after which clear harm ends a confirmation, if that is before its first look.

    They are whole laps, so that no map is left out.
    """
    laps = (n for n in range(MIN_BLOCKS, design.sizes[0]) if slots[n].lap != slots[n - 1].lap)
    return next(laps, None)


def confirm(stage: Stage) -> Steps[GateResult]:
    if blocks := first_glance(stage.design, stage.slots):
        sample = yield from stage.play_up_to(blocks)
        if bad := judge.clearly_bad(stage.design, sample):
            return stage.result("Confirmation, stopped before its first look", sample, bad, [bad])
    return (yield from _look_by_look(stage))


def _look_by_look(stage: Stage) -> Steps[GateResult]:
    design, samples = stage.design, []
    for look, size in enumerate(design.sizes):
        sample = yield from stage.play_up_to(size)
        if stage.inert:
            same = without_a_difference(
                design.target, design.switched, _maps(sample), stage.arena.until
            )
            return stage.result("Confirmation", sample, same)
        samples.append(sample)
        stops, proofs = findings.find(design, sample, look)
        if stops:
            break
    proven = bool(findings.every([it.passes for it in proofs.values()]))
    gains = yield from stage.guard(size, may_grow=proven and sample.seed_matters)
    p_values = {group: guards.p_value(gain) for group, gain in gains.items()}
    guarded = guards.decide(p_values, stage.with_guards(sample, gains), design.guard_alpha)
    if not proofs:
        sample = stage.with_guards(sample, [it for it in gains if it.name == guards.WHOLE][:1])
    if not findings.claims_score(design, sample):
        design = replace(design, rules=tuple(it for it in design.rules if type(it) is not SelfPlay))
    measured = {group: gain for group, gain in gains.items() if gain}
    rulings = [
        judge.guard_ruling(rule, guarded[rule], measured, sample, design.guard_alpha)
        if isinstance(rule, NoHarm)
        else judge.proof_ruling(rule, proofs[rule], design, sample, look)
        for rule in design.rules
    ]
    outcome = deciding(rulings)
    if outcome.verdict == "pass":
        yield from stage.settle_faults()
    if suspicion := _suspicious(design, sample, rulings):
        outcome = Ruling(outcome.verdict, f"{outcome.summary}. {suspicion}")
    looks = f", look {look + 1} of {len(design.sizes)}" if design.sizes[1:] else ""
    result = stage.result(f"Confirmation{looks}", sample, outcome, rulings)
    return result.model_copy(update={"paths": paths(design, samples)})


def _maps(sample: Sample) -> int:
    return len(set(sample.labels.by["map"]))


def _suspicious(design: Design, sample: Sample, rulings: list[Ruling]) -> str | None:
    unmoved = any(
        isinstance(rule, Improves) and rule.metric != SCORE and ruling.verdict != "pass"
        for rule, ruling in zip(design.rules, rulings, strict=True)
    )
    score = sample.estimate(SCORE, sample.labels.everything) if SCORE in sample.kpis else None
    if unmoved and score and score.difference > score.reach(z_for(design.guard_alpha)):
        return f"Winning more without it ({plus_minus(score.difference, score.se)}) is suspicious"
    return None
