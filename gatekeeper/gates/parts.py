"""Does each of a change's several claims hold, beside the others?"""

from dataclasses import dataclass, replace

from gatekeeper.arena.building import broken_result, build
from gatekeeper.arena.pinned import Bot
from gatekeeper.arena.results import GateResult
from gatekeeper.games.jobs import Broken
from gatekeeper.gates.census.gate import Census
from gatekeeper.gates.gate import COMPARED, Batches, Builds, Case, Gate, Kind, Situation
from gatekeeper.gates.registration import GAINS, Registration
from gatekeeper.jobs.steps import Steps, T, edited
from gatekeeper.values import Value

OF_PART = " of "


class Part(Value):
    """One claim, with the two bots that differ by it alone."""

    name: str
    claim: Registration
    without: Bot | Broken
    having: Bot | Broken
    dormant: bool
    """Whether its switch is off in the commit."""
    in_whole: bool

    @property
    def situation(self) -> Situation:
        gain = Kind.DORMANT if self.dormant else Kind.FEATURE
        kind = gain if self.claim.kind in GAINS else Kind.FIX
        return Situation(kind, self.claim, ships=not self.dormant, edits_code=True)


@dataclass(frozen=True)
class PartCensus(Gate):
    """The census of one claim. It has the whole change's seeds and opponents, to share one arm."""

    census: Census
    part: Part

    rank = Census.rank - 1
    compares = True
    spends_attempt = True

    @property
    def name(self) -> str:  # type: ignore[override]
        return Census.name + OF_PART + self.part.name

    def applies(self, situation: Situation) -> bool:
        return situation.kind in COMPARED and self.census.applies(self.part.situation)

    def run(self, case: Case) -> Steps[GateResult]:
        part, bots = self.part, (self.part.without, self.part.having)
        built = yield from build(case.pinner.game, bots)
        for lead, artifact in zip(("without", "with"), built, strict=True):
            if isinstance(artifact, Broken):
                lead = f"{lead} {part.name}, the bot does not build"
                return broken_result(self.name, "fail", lead, artifact, case.folder)
        without, having = map(str, built)
        if part.claim.switch and not part.dormant and having != case.builds.on:
            summary = f"{part.name} is committed neither on nor off, so what ships is not tested"
            return GateResult(name=self.name, verdict="fail", summary=summary)
        case = replace(case, arena=case.arena.naming(built=zip(bots, built, strict=True)))
        result = yield from _as_stage(self.census.run(self._of(case, without, having)), self.name)
        return self._named(result)

    def batches(self, case: Case) -> Batches:
        without, having = self.part.without, self.part.having
        if not (isinstance(without, Bot) and isinstance(having, Bot)):
            return ()
        return self.census.batches(self._of(case, without.source, having.source))

    def _of(self, case: Case, without: str, having: str) -> Case:
        """Narrow the case to this claim. Faults are still compared with the change's baseline."""
        arena, kept = case.arena, case.draw.evidence.get(self.name)
        return replace(
            case,
            situation=replace(self.part.situation, one_of=len(case.situation.other_claims) or 1),
            builds=Builds(without, case.builds.committed, without, having),
            arena=replace(arena, candidates=arena.candidates | {having} - {arena.baseline}),
            drawn=replace(
                case.draw, candidate=having, evidence={Census.name: kept} if kept else {}
            ),
        )

    def _named(self, result: GateResult) -> GateResult:
        """Name the result for the claim. If it passes, fold its tables, which add little."""
        name, holds = self.part.name, result.verdict == "pass"
        tables = (
            it.model_copy(update={"title": f"{name}: {it.title}", "folded": it.folded or holds})
            for it in result.tables
        )
        return result.model_copy(
            update={
                "name": self.name,
                "summary": f"for {name}, {result.summary}",
                "notes": (self._arms(), *result.notes),
                "tables": tuple(tables),
            }
        )

    def _arms(self) -> str:
        if switches := " and ".join(self.part.claim.switch):
            return f"It compares {switches} on and off, with the rest of the change in place."
        return "It compares the baseline and the change with every registered switch off."


def _as_stage(steps: Steps[T], stage: str) -> Steps[T]:
    return edited(steps, lambda need: replace(need, position=replace(need.position, stage=stage)))
