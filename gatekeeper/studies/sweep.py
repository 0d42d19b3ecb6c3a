"""Several variants compete: a screen on fixed seeds picks finalists, and fresh seeds judge them."""

import math
from collections.abc import Sequence
from dataclasses import replace

from gatekeeper.arena.results import Row, Verdict
from gatekeeper.arena.schedules import fixed_seeds
from gatekeeper.arena.twins import Slot
from gatekeeper.gates.census import stages as census
from gatekeeper.gates.census.design import Design
from gatekeeper.jobs.steps import Position, Steps
from gatekeeper.studies.lab import (
    Entrant,
    Finals,
    Lab,
    Variant,
    VariantFailed,
    build,
    builds,
    confirm,
    knocked_out,
    staged,
    target_row,
)
from gatekeeper.studies.results import Contender, Sweep, Values
from gatekeeper.wording import counted

BEST_FIRST: tuple[Verdict, ...] = ("pass", "inconclusive", "fail")


def sweep(
    lab: Lab, settings: Sequence[Values], screen: list[Slot], finals: Finals, places: int
) -> Steps[Sweep]:
    """Screens the variants, and confirms the best `places` of them."""
    ahead, out = yield from _screen(lab, [*map(lab.variant, settings)], screen, finals.design)
    ahead.sort(key=lambda entrant: -_gain(lab, entrant.screen))
    finalists = yield from confirm(lab, finals, ahead[:places])
    missed = f"it is not among the screen's best {places}"
    out += [entrant.contender(missed) for entrant in ahead[places:]]
    passed = [finalist for finalist in finalists if finalist.verdict == "pass"]
    winner = max(passed, key=lambda finalist: _gain(lab, finalist.confirmed), default=None)
    verdicts = (finalist.verdict for finalist in finalists)
    return Sweep(
        summary=_summary(lab, winner, len(passed), len(finalists), len(settings)),
        verdict=min(verdicts, key=BEST_FIRST.index, default="inconclusive"),
        target=lab.target,
        screen_twins=2 * len(screen),
        how=lab.how,
        alpha=finals.design.alpha / max(1, len(finalists)),
        contenders=tuple(sorted([*finalists, *out], key=lambda each: -_gain(lab, each.screen))),
        winner=winner.values if winner else None,
    )


def _screen(
    lab: Lab, variants: Sequence[Variant], slots: list[Slot], design: Design
) -> Steps[tuple[list[Entrant], list[Contender]]]:
    """The variants that are ahead of the baseline, and those that are out."""
    # The seeds are those of a check's screen, whose baseline games may be stored already.
    ahead, out = [], []
    known = {lab.baseline: "the bot as it is"}
    for place, variant in enumerate(variants, 1):
        stage, later = f"screen {place} of {len(variants)}", builds(variants[place:])
        try:
            artifact = (yield from build(variant, Position(stage, 0, 1), later)).artifact
            if artifact in known:
                raise VariantFailed(f"it is the same build as {known[artifact]}")
            known[artifact] = variant.name
            arena = lab.arena_for_target(variant, artifact)
            readable = replace(design, rules=design.rules_on(arena.kpis))
            steps = census.screen(
                census.Stage(census.SCREEN, arena, readable, slots, fixed_seeds, artifact)
            )
            result = yield from staged(steps, stage, later[:1])
        except VariantFailed as failure:
            out.append(knocked_out(variant, failure))
            continue
        entrant = Entrant(variant, artifact, target_row(lab, result))
        if result.verdict == "fail":
            out.append(entrant.contender(result.summary))
        elif _gain(lab, entrant.screen) <= 0:
            out.append(entrant.contender("it is not ahead in the screen"))
        else:
            ahead.append(entrant)
    return ahead, out


def _gain(lab: Lab, row: Row | None) -> float:
    if not row or row.baseline is None or row.candidate is None:
        return -math.inf
    sign = -1 if lab.arena.kpis[lab.target].better == "lower" else 1
    return round(sign * (row.candidate - row.baseline), 9)


def _summary(lab: Lab, winner: Contender | None, passed: int, finalists: int, total: int) -> str:
    if winner:
        rivals = f" It is ahead of {counted(passed - 1, 'other')} that passed, perhaps by chance."
        return f"Winner: {winner.name}. On fresh seeds, {winner.outcome}.{rivals * (passed > 1)}"
    if finalists:
        return f"No winner: of {counted(finalists, 'finalist')}, none is confirmed on fresh seeds."
    return f"No winner: of {counted(total, 'variant')}, none came through the screen."
