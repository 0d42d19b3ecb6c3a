"""An ablation switches each module off in turn. It gives a diagnosis, and never a verdict."""

from collections.abc import Sequence

from gatekeeper.arena.results import Example, Table, plus_minus
from gatekeeper.arena.twins import Block, Twin, TwinQueue
from gatekeeper.games.jobs import Compare, Job
from gatekeeper.games.kpis import SCORE
from gatekeeper.gates.census.sample import BlockResult, Sample
from gatekeeper.gates.census.tables import tables
from gatekeeper.jobs.steps import Need, Position, Steps
from gatekeeper.policy.model import Module
from gatekeeper.stats.paired import holm
from gatekeeper.stats.sequential import z_for
from gatekeeper.studies.lab import Lab, Variant, VariantFailed, build, builds, staged
from gatekeeper.studies.results import Ablation, Diagnosis
from gatekeeper.wording import counted, listed

ALPHA = 0.05
"""The two-sided error rate, which one switch's overall test shares with those of its classes."""
EXAMPLES = 5


def ablate(
    lab: Lab, offs: Sequence[tuple[Module, Variant]], blocks: list[Block]
) -> Steps[Ablation]:
    """Diagnoses each module. The lab's arena must measure the timeline of each module's marker."""
    diagnoses = []
    effects: dict[str, list[str]] = {}
    for place, (module, variant) in enumerate(offs, 1):
        later = builds([variant for _, variant in offs[place:]])
        try:
            diagnosis, effect = yield from _diagnose(lab, module, variant, blocks, later)
        except VariantFailed as failure:
            summary = f"{module.switch}: not measured. Switched off, {failure}."
            diagnosis = Diagnosis(switch=module.switch, summary=summary, details=failure.details)
            effect = "not measured"
        diagnoses.append(diagnosis)
        effects.setdefault(effect, []).append(module.switch)
    found = (f"{effect.capitalize()}: {listed(names)}." for effect, names in effects.items())
    how = f", in games that {lab.how}" if lab.how else ""
    summary = f"The effect on {lab.target}{how}. {' '.join(found)}"
    return Ablation(summary=summary, target=lab.target, diagnoses=tuple(diagnoses))


def _diagnose(
    lab: Lab, module: Module, variant: Variant, blocks: list[Block], later: list[Job]
) -> Steps[tuple[Diagnosis, str]]:
    """The module's diagnosis, and its effect in a word or two."""
    stage = f"{module.switch} off"
    artifact = (yield from build(variant, Position(stage, 0, 1), later)).artifact
    if artifact == lab.baseline:
        raise VariantFailed("it is the same build: the switch is off already, or nothing reads it")
    arena = lab.arena_for_target(variant, artifact)
    queue = TwinQueue(arena, stage, blocks, lab.baseline, artifact)
    played = []
    for _ in blocks:
        played.append((yield from staged(queue.next_block(), stage, later[:1])))
    sample = Sample.of([BlockResult.of(it, arena.kpis) for it in played], arena.kpis)
    twins = [twin for block in played for twin in block]
    differed = sum(twin.differs for twin in twins)
    early = f" in the first {arena.until} rounds" if arena.until else ""
    effect, reading = (
        _reading(sample, lab.target) if differed else ("none", f"no game changes without it{early}")
    )
    # Where games do not repeat, twins differ whether or not the module acts.
    traceable = module.marker or lab.arena.repeats
    fired, examples = (yield from _fired_and_lost(lab, module, twins)) if traceable else ("", ())
    changed = [f"{differed} of {len(twins)} twins differed at all."] * lab.arena.repeats
    diagnosis = Diagnosis(
        switch=module.switch,
        summary=f"{module.switch}: {reading}.",
        tables=_tables(sample, lab, f"{stage}: {len(twins)} twins") if differed else (),
        fired=fired,
        examples=examples,
        notes=(*changed, *queue.games.watch.notes()),
    )
    return diagnosis, effect


def _tables(sample: Sample, lab: Lab, title: str) -> tuple[Table, ...]:
    # There is no table of maps, since one for each switch would bury the table of classes.
    asked = lab.arena.measuring.request.names
    return tuple(tables(sample, title, [lab.target, SCORE], asked, by_map=False))


def _reading(sample: Sample, target: str) -> tuple[str, str]:
    everything = sample.labels.everything
    if not (overall := sample.gain(target, sample.reported(target))):
        return "not measured", f"{target} has no value in one of the arms"
    classes = sample.labels.groups("class", everything)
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
    effect = " and ".join(["helps"] * bool(helps) + ["costs"] * bool(costs)) or "not clear"
    return effect, f"{'; '.join(signs) or unseen}. Without it, {target} moves by {moved}"


def _fired_and_lost(
    lab: Lab, module: Module, twins: Sequence[Twin]
) -> Steps[tuple[str, tuple[Example, ...]]]:
    """A sentence on the games in which the module acted and that were lost, and examples.

    Without a marker, the only sign that the module acted is that the twins differ.
    """

    def fired(twin: Twin) -> bool:
        return (
            twin.baseline.readings[twin.side][module.kpi].value > 0
            if module.marker
            else twin.differs
        )

    acted = list(filter(fired, twins))
    how = "fired in" if module.marker else "has no marker in the policy. It changed"
    sentence = f"{module.switch} {how} {counted(len(acted), 'game')}"
    if lab.arena.kpis[lab.target].until:
        # Nobody loses a short game.
        shown, sentence = acted, f"{sentence}."
    else:
        shown = [twin for twin in acted if twin.baseline.readings[twin.side][SCORE].value < 0.5]
        shown.sort(key=lambda twin: twin.candidate.winner != twin.side)
        sentence += f", of which {len(shown)} were lost."
        if regrets := sum(twin.candidate.winner == twin.side for twin in shown):
            sentence += f" {regrets} of those were won without it, and come first."
    examples = []
    for twin in shown[:EXAMPLES]:
        examples.append((yield from _example(lab, module, twin)))
    return sentence, tuple(examples)


def _example(lab: Lab, module: Module, twin: Twin) -> Steps[Example]:
    """Shows the module's last marker in a game or, if it has none, the turn where twins part."""
    replays, slot = (twin.baseline.replay, twin.candidate.replay), twin.block.slot
    if timeline := twin.baseline.readings[twin.side].get(module.kpi):
        # A timeline ends with its last change.
        when, unit = len(timeline.by_round) - 1, None
    else:
        job = Compare(game=lab.arena.rules, replays=replays)
        [compared] = yield Need([job], Position(f"{module.switch} off", 0, 1))
        when, unit = compared.difference.round, compared.difference.unit
    return Example(
        game=f"{slot.map.name}, seed {twin.block.seed}, against {slot.opponent}",
        side=twin.side,
        seat=twin.block.seat(twin.side) if twin.block.seating else None,
        round=when,
        unit=unit,
        replay=replays[0],
        twin=replays[1],
    )
