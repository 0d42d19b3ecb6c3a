"""Each module is switched off in turn. What follows is a diagnosis, and never a verdict."""

from collections.abc import Sequence

from gatekeeper.arena.results import Table, plus_minus
from gatekeeper.arena.twins import Block, Twin, TwinQueue
from gatekeeper.games.jobs import Job
from gatekeeper.games.kpis import SCORE
from gatekeeper.games.play import other
from gatekeeper.gates.census.sample import BlockResult, Sample
from gatekeeper.gates.census.tables import tables
from gatekeeper.jobs.steps import Position, Steps
from gatekeeper.policy.model import Module
from gatekeeper.stats.paired import holm
from gatekeeper.stats.sequential import z_for
from gatekeeper.studies.lab import Lab, Variant, VariantFailed, build, builds, staged
from gatekeeper.studies.results import Ablation, Diagnosis, Example
from gatekeeper.wording import counted

ALPHA = 0.05
"""Two-sided, and shared by the whole and the classes of one switch."""
EXAMPLES = 5
SUMMARY = (
    "A diagnosis, not a verdict: a module that does not help may only be rough. Before you drop "
    "one, watch the games that it lost, fix those cases, and tune its knobs."
)


def ablate(
    lab: Lab, offs: Sequence[tuple[Module, Variant]], blocks: list[Block]
) -> Steps[Ablation]:
    """The arena must measure the timeline of each module's marker."""
    diagnoses = []
    for place, (module, variant) in enumerate(offs, 1):
        later = builds([variant for _, variant in offs[place:]])
        try:
            diagnoses.append((yield from _diagnose(lab, module, variant, blocks, later)))
        except VariantFailed as setback:
            summary = f"{module.switch}: not measured. Switched off, {setback}."
            diagnoses.append(
                Diagnosis(switch=module.switch, summary=summary, details=setback.details)
            )
    return Ablation(summary=SUMMARY, target=lab.target, diagnoses=tuple(diagnoses))


def _diagnose(
    lab: Lab, module: Module, variant: Variant, blocks: list[Block], later: list[Job]
) -> Steps[Diagnosis]:
    stage = f"{module.switch} off"
    artifact = (yield from build(variant, Position(stage, 0, 1), later)).artifact
    if artifact == lab.baseline:
        raise VariantFailed("it is the same build: the switch is off already, or nothing reads it")
    queue = TwinQueue(lab.arena_of(variant, artifact), stage, blocks, lab.baseline, artifact)
    played = []
    for _ in blocks:
        played.append((yield from staged(queue.next_block(), stage, later[:1])))
    sample = Sample.of([BlockResult.of(it, lab.arena.kpis) for it in played], lab.arena.kpis)
    twins = [twin for block in played for twin in block]
    differed = sum(twin.differs for twin in twins)
    reading = _reading(sample, lab.target) if differed else "no game changes without it"
    # Where games do not repeat, twins differ whether or not the module acts.
    traceable = module.marker or lab.arena.repeats
    fired, examples = _fired_and_lost(module, twins) if traceable else ("", ())
    changed = [f"{differed} of {len(twins)} twins differed at all."] * lab.arena.repeats
    return Diagnosis(
        switch=module.switch,
        summary=f"{module.switch}: {reading}.",
        tables=_tables(sample, lab, f"{stage}: {len(twins)} twins") if differed else (),
        fired=fired,
        examples=examples,
        notes=(*changed, *queue.games.watch.notes()),
    )


def _tables(sample: Sample, lab: Lab, title: str) -> tuple[Table, ...]:
    # The classes tell the story, and a table of maps for each switch would bury it.
    asked = lab.arena.measuring.request.names
    return tuple(tables(sample, title, [lab.target, SCORE], asked, by_map=False))


def _reading(sample: Sample, target: str) -> str:
    everything = sample.labels.everything
    if not (overall := sample.gain(target, everything)):
        return f"{target} has no value in one of the arms"
    classes = [(name, mask) for name, mask in sample.labels.groups("class", everything)]
    gains = {"overall": overall} | {
        f"in {name}": gain
        for name, mask in classes
        if not mask.all() and (gain := sample.gain(target, mask))
    }
    p_values = [2 * min(gain.p_below(), 1 - gain.p_below()) for gain in gains.values()]
    clear = [place for place, seen in zip(gains, holm(p_values, ALPHA), strict=True) if seen]
    # The gains are those of switching it off.
    helps = ", ".join(place for place in clear if gains[place].difference < 0)
    costs = ", ".join(place for place in clear if gains[place].difference > 0)
    signs = [f"it helps {helps}"] * bool(helps) + [f"as written, it costs {costs}"] * bool(costs)
    moved = plus_minus(sample.sign(target) * overall.difference, overall.se)
    hidden = abs(overall.difference) + overall.reach(z_for(ALPHA / 2))
    tests = f" after allowing for {len(gains)} tests" if len(gains) > 1 else ""
    unseen = f"no effect is clear{tests}, though one of up to {hidden:.2g} is not ruled out"
    return f"{'; '.join(signs) or unseen}. Without it, {target} moves by {moved}"


def _fired_and_lost(module: Module, twins: Sequence[Twin]) -> tuple[str, tuple[Example, ...]]:
    """Without a marker, a game that goes otherwise is the only sign that the module acted."""

    def fired(twin: Twin) -> bool:
        return (
            twin.baseline.readings[twin.side][module.kpi].value > 0
            if module.marker
            else twin.differs
        )

    def example(twin: Twin) -> Example:
        # A timeline ends with its last change, which is the module's last word before the loss.
        timeline = twin.baseline.readings[twin.side].get(module.kpi)
        slot = twin.block.slot
        return Example(
            game=f"{slot.map.name}, seed {twin.block.seed}, against {slot.opponent}",
            side=twin.side,
            round=len(timeline.by_round) - 1 if timeline else None,
            replay=twin.baseline.replay,
        )

    acted = list(filter(fired, twins))
    lost = [twin for twin in acted if twin.baseline.winner == other(twin.side)]
    lost.sort(key=lambda twin: twin.candidate.winner != twin.side)
    regrets = sum(twin.candidate.winner == twin.side for twin in lost)
    how = "fired in" if module.marker else "has no marker in the policy. It changed"
    sentence = (
        f"{module.switch} {how} {counted(len(acted), 'game')}, of which {len(lost)} were lost."
    )
    if regrets:
        sentence += f" {regrets} of those were won without it, and come first."
    return sentence, tuple(map(example, lost[:EXAMPLES]))
