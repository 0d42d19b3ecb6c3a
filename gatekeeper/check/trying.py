"""One attempt: the gates that play on fresh seeds, under the ledger's count."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

from gatekeeper.arena import schedules
from gatekeeper.arena.arena import Arena, CandidateFaulted
from gatekeeper.arena.results import GateResult
from gatekeeper.change.plan import Bot, Switched, Terms
from gatekeeper.check.ledger import Attempt, Entry
from gatekeeper.check.lineup import Lineup
from gatekeeper.gates import sprt
from gatekeeper.gates.census import gate as census
from gatekeeper.gates.census.design import Design, design_for
from gatekeeper.jobs.steps import Steps
from gatekeeper.values import digest


@dataclass
class Trying:
    lineup: Lineup
    secret: str
    enter: Callable[[Entry], Attempt]
    shown: bool = False
    """Whether the report will show games on this attempt's seeds."""
    out_of_attempts: bool = False

    @cached_property
    def attempt(self) -> Attempt:
        lineup, plan = self.lineup, self.lineup.plan
        tested = plan.switched.on if isinstance(plan.switched, Switched) else plan.candidate
        assert isinstance(tested, Bot)
        claim = plan.claim.model_copy(update={"pattern": None})
        return self.enter(
            Entry(
                repository=plan.request.repository,
                name=plan.registration_name or f"{plan.request.change} on {self._baseline}",
                # A policy that moves with the base costs no attempt. One that is chosen does.
                claim=digest(claim, plan.terms_from_base or plan.terms.digest),
                baseline=self._baseline,
                candidate=lineup.on,
                candidate_code=tested.code,
                head_code=plan.head_code,
            )
        )

    def seeds(self, gate: str) -> schedules.Seeds:
        fresh = schedules.attempt_seeds(self.secret, self._baseline, self.attempt.number)
        return partial(fresh, gate)

    def held(self) -> str | None:
        """Why no game may be played on fresh seeds yet."""
        request, limit = self.lineup.plan.request, self.lineup.plan.terms.policy.attempts
        if request.draft:
            return "confirmation starts when the pull request is ready for review"
        number = self.attempt.number
        if request.extra_attempts is None or number <= limit + request.extra_attempts:
            return None
        self.out_of_attempts = True
        return f"attempt {number} is past the policy's limit of {limit}; a maintainer must allow it"

    def confirming(self, gate: str, steps: Steps[GateResult]) -> Steps[GateResult]:
        if reason := self.held():
            return GateResult(name=gate, verdict="inconclusive", summary=reason)
        try:
            result = yield from steps
        except CandidateFaulted:
            self.shown = True
            raise
        self.shown = True
        return result

    def screen(self) -> Steps[GateResult | None]:
        """The census's failure, if its screen finds one, before another gate spends the attempt."""
        screened = yield from self._screened()
        return screened if screened and screened.verdict == "fail" else None

    def census(self) -> Steps[GateResult | None]:
        lineup, terms, design = self.lineup, self._terms, self._design
        if not design.rules:
            summary = "none of the policy's rules applies to a change that claims no gain"
            unjudged = GateResult(name=census.NAME, verdict="inconclusive", summary=summary)
            return None if terms.policy.sprt else unjudged
        if screened := (yield from self._screened()):
            if screened.verdict == "fail":
                return screened
            if reason := self.held():
                return screened.model_copy(update={"summary": f"{screened.summary}; {reason}"})
        blocks = lineup.blocks(schedules.confirmation_slots(terms), self.seeds(census.NAME))
        steps = census.confirm(self._arena, design, blocks, self._baseline, self.attempt.candidate)
        return (yield from self.confirming(census.NAME, steps))

    def sprt(self) -> Steps[GateResult]:
        terms = self.lineup.plan.terms
        assert terms.policy.sprt
        test = terms.policy.sprt.pair_test(len(terms.maps))
        blocks = self.lineup.blocks(schedules.sprt_slots(terms), self.seeds(sprt.NAME))
        steps = sprt.sprt(self._arena, test, blocks, self.attempt.candidate)
        return self.confirming(sprt.NAME, steps)

    def _screened(self) -> Steps[GateResult | None]:
        slots = schedules.screen_slots(self.lineup.plan.terms)
        if not slots or not self._design.rules:
            return None
        blocks = self.lineup.blocks(slots, schedules.fixed_seeds)
        arms = self._baseline, self.attempt.candidate
        return (yield from census.screen(self._arena, self._design, blocks, *arms))

    @property
    def _terms(self) -> Terms:
        return self.lineup.plan.terms.testing(self.lineup.plan.claim)

    @property
    def _design(self) -> Design:
        lineup, plan, terms = self.lineup, self.lineup.plan, self._terms
        assert terms.policy.census
        looks, number = schedules.looks(terms), self.attempt.number
        return design_for(terms.policy.census, plan.claim, not lineup.dormant, looks, number)

    @property
    def _baseline(self) -> str:
        return self.lineup.arena.baseline or ""

    @property
    def _arena(self) -> Arena:
        """The ledger's artifact may be an earlier one that differs only in its comments."""
        arena, played = self.lineup.arena, self.attempt.candidate
        names = {played: arena.names[self.lineup.on], **arena.names}
        return replace(arena, candidates=arena.candidates | {played}, names=names)
