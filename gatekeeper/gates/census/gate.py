"""The census as a gate: its section of the policy, its schedule, and what it refuses."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Annotated, ClassVar, Self

from pydantic import Field, model_validator

from gatekeeper.arena.pinned import PinnedMap, Setting
from gatekeeper.arena.results import GateResult, Numbers, RuleResult, deciding
from gatekeeper.arena.schedules import (
    BASELINE,
    everyone,
    fixed_seeds,
    lay_out,
    twin_games,
    whole_laps,
)
from gatekeeper.arena.twins import Slot, twin_matches
from gatekeeper.games.jobs import Match
from gatekeeper.games.kpis import SCORE
from gatekeeper.games.protocol import Game
from gatekeeper.gates.census import simulation, stages, validation
from gatekeeper.gates.census.design import MIN_BLOCKS, RESERVE, Design, rules_for_claim
from gatekeeper.gates.census.opening import (
    Opening,
    as_opening,
    joined,
    shows_clear_gain,
    split_opening,
)
from gatekeeper.gates.census.rules import (
    TARGET,
    Improves,
    NoHarm,
    NoWorse,
    RuleEntry,
    Scoped,
    Threshold,
    rule_edits,
    rule_sentence,
)
from gatekeeper.gates.census.sample import BlockResult, relabelled
from gatekeeper.gates.census.stages import NAME, SCREEN, Stage
from gatekeeper.gates.elsewhere import judged_on, look_elsewhere, only_elsewhere, same_everywhere
from gatekeeper.gates.gate import (
    COMPARED,
    Assumptions,
    Batches,
    Case,
    Edit,
    Gate,
    Kind,
    Odds,
    Situation,
    list_edits,
)
from gatekeeper.gates.registration import Registration
from gatekeeper.jobs.steps import Steps
from gatekeeper.reading.document import Problems, unknown_names
from gatekeeper.reading.fields import ErrorRate, Name, Section, Several, Switchable, Twins
from gatekeeper.wording import listed

MIN_TWINS = 80
MAX_LOOKS = 20
RECHECK = "recheck"
RECHECK_TWINS = 40
RECHECK_ALPHA = 0.007
"""A pass is checked again whenever the base moves, so false alarms must be rare."""
_CARRIED = "These figures include the games that this attempt played on an earlier base."
_NO_FRESH_DRAW = (
    "A new base does not bring new seeds. To start the next attempt, edit the bot's code or change "
    "the claim."
)
_UNSCREENED = GateResult(name=NAME, verdict="inconclusive", summary="")


class Screen(Section):
    against: Several[Name] = ()
    """The sets of opponents to play. The default is every set."""
    twins: Twins = 88
    """How many twins to play."""


class Confirm(Section):
    against: Several[Name] = ()
    """The sets of opponents to play. The default is every set."""
    twins: Twins = 480
    """How many twins to plan for. They are rounded up to whole laps of the maps."""
    look_every: Twins | None = None
    """How many twins to play between looks, where it may stop. The default is a single look."""
    early_pass: bool = True
    """Whether a change may pass before the last look."""

    @model_validator(mode="after")
    def _can_pass(self) -> "Confirm":
        if self.twins < MIN_TWINS:
            raise ValueError(f"a verdict needs at least {MIN_TWINS} twins, not {self.twins}")
        if self.look_every and self.twins > MAX_LOOKS * self.look_every:
            raise ValueError(f"this makes more than {MAX_LOOKS} looks; raise `look_every`")
        return self


class Census(Section, Gate):
    screen: Switchable[Screen] = None
    """Games on fixed seeds that stop a clearly bad or inert change without spending an attempt."""
    confirm: Confirm = Confirm()
    """The games on fresh seeds that decide the verdict."""
    alpha: ErrorRate = 0.05
    """The one-sided error rate of each rule."""
    rules: Annotated[tuple[RuleEntry, ...], Field(min_length=1, max_length=50)]
    """The rules that a change must all pass."""

    name: ClassVar = NAME
    rank: ClassVar = 70
    compares: ClassVar = True
    spends_attempt: ClassVar = True
    looser_when_higher: ClassVar = {
        **dict.fromkeys(["alpha", "confirm.early_pass"], True),
        "confirm.twins": False,  # Guards then see less harm.
        **dict.fromkeys(["rules", "confirm.against"]),
    }

    def looks(self, setting: Setting) -> tuple[int, ...]:
        """The number of blocks at each look of the confirmation."""
        most, every = self.confirm.twins, self.confirm.look_every or self.confirm.twins
        sizes = {whole_laps(setting, twins) for twins in (*range(every, most, every), most)}
        return tuple(sorted(size for size in sizes if 2 * size >= MIN_TWINS))

    def screen_slots(self, setting: Setting) -> list[Slot]:
        it = self.screen
        return lay_out(setting, it.against, whole_laps(setting, it.twins)) if it else []

    def slots(self, setting: Setting) -> list[Slot]:
        return lay_out(setting, self.confirm.against, self.looks(setting)[-1])

    def design(
        self, setting: Setting, claim: Registration, dormant: bool = False, attempt: int = 1
    ) -> Design:
        rules = rules_for_claim(self.rules, claim, dormant)
        # Only a rule that proves something can end a census early. A threshold makes no allowance
        # for error, so it needs the full size.
        early_pass = (
            self.confirm.early_pass
            and any(isinstance(rule, Improves | NoWorse) for rule in rules)
            and not any(isinstance(rule, Threshold) for rule in rules)
        )
        alpha = self.alpha if attempt == 1 else self.alpha / 2
        looks, switched = self.looks(setting), bool(claim.switch)
        return Design(rules, looks, alpha, self.alpha, early_pass, claim.target, switched, RESERVE)

    def applies(self, situation: Situation) -> bool:
        kind = situation.kind
        return kind in COMPARED and bool(
            rules_for_claim(self.rules, situation.claim, kind is Kind.DORMANT)
        )

    def rehearse(self, case: Case) -> Steps[GateResult]:
        """Play the screen and the opening, each only if the cheaper games have found nothing."""
        opening, result = self._opening(case), _UNSCREENED
        screens = self.screen and not case.earlier_evidence(NAME, list[BlockResult])
        if opening and screens:
            result = yield from self._screen(replace(case, arena=opening.arena), opening.design)
        if result.verdict == "fail" or (opening and not opening.rest):
            return result
        if opening and not case.draw.held:
            opened, played = yield from self._open(case, opening)
            if opened and opened.verdict != "pass":
                return (yield from self._with_evidence(case, opened, played))
        return (yield from self._screen(case, self._design_for(case))) if screens else result

    @property
    def _may_skip_the_screen(self) -> bool:
        return bool(self.screen and {*self.screen.against} == {*self.confirm.against})

    def _screen(self, case: Case, design: Design) -> Steps[GateResult]:
        if self._may_skip_the_screen and not case.draw.held:
            first = self._stage(case, NAME, design, MIN_BLOCKS, case.setting.maps)
            if not (yield from stages.may_need_a_screen(first)):
                return _UNSCREENED
        slots = self.screen_slots(case.setting)
        stage = Stage(SCREEN, case.arena, design, slots, fixed_seeds, case.draw.candidate)
        result = yield from stages.screen(stage)
        if not (stage.inert and result.verdict == "fail"):
            return result
        tried, differing = yield from look_elsewhere(case)
        if not differing:
            return same_everywhere(case, result, tried)
        fires = "the change fires only on maps that the policy does not play"
        return GateResult(name=NAME, verdict="inconclusive", summary=fires)

    def run(self, case: Case) -> Steps[GateResult]:
        design, opened, played = self._design_for(case), None, list[BlockResult]()
        if opening := self._opening(case):
            opened, played = yield from self._open(case, opening)
        if opening and opened:
            if opened.verdict != "pass" or not opening.rest:
                return (yield from self._with_evidence(case, opened, played))
            design = opening.rest
        _, earlier = split_opening(case.earlier_evidence(NAME, list[BlockResult]))
        result, stage = yield from self._confirm(case, NAME, design, design.sizes[-1], earlier)
        result = joined(opened, result) if opened else result
        return (
            yield from self._with_evidence(case, result, played + stage.results[len(earlier) :])
        )

    def _with_evidence(
        self, case: Case, result: GateResult, played: list[BlockResult]
    ) -> Steps[GateResult]:
        """Attach the attempt's evidence: the blocks of earlier bases, and those of this one."""
        earlier = case.earlier_evidence(NAME, list[BlockResult])
        if not any(it.differing for it in earlier + played):
            # Identical games prove nothing about a later base, on which the change may fire.
            return result
        if earlier:
            result = yield from self.after_a_base_move(case, result)
        return case.with_evidence(result, earlier + played)

    def _opening(self, case: Case) -> Opening | None:
        short, whole = split_opening(case.earlier_evidence(NAME, list[BlockResult]))
        # An attempt that began on whole games would get a fresh draw from short ones.
        opening = None if whole and not short else Opening.of(case.arena, self._design_for(case))
        # A change that ships must play whole games, since only those show all of its faults.
        dormant = case.situation.kind is Kind.DORMANT
        return opening if opening and (opening.rest or dormant) else None

    def _open(
        self, case: Case, opening: Opening
    ) -> Steps[tuple[GateResult | None, list[BlockResult]]]:
        """Return the opening's result and new blocks, or neither if whole games must judge too."""
        earlier, _ = split_opening(case.earlier_evidence(NAME, list[BlockResult]))
        design, short = opening.design, replace(case, arena=opening.arena)
        first = self._stage(short, NAME, design, MIN_BLOCKS, case.setting.maps)
        if opening.rest and not earlier and (yield from shows_clear_gain(first)):
            return None, []
        result, stage = yield from self._confirm(short, NAME, design, design.sizes[-1], earlier)
        # A gain on other maps than the policy's must be weighed against the score on the same ones.
        if opening.rest and stage.slots[0].map not in case.setting.maps:
            return None, []
        return result, as_opening(stage.results[len(earlier) :])

    def after_a_base_move(self, case: Case, result: GateResult) -> Steps[GateResult]:
        """Note that the result rests on an earlier base. If it passed, look for harm on this."""
        carried = _CARRIED if result.verdict == "pass" else f"{_CARRIED} {_NO_FRESH_DRAW}"
        result = result.model_copy(update={"notes": (carried, *result.notes)})
        if result.verdict != "pass" or case.situation.kind is Kind.DORMANT:
            return result
        scoped = [it for it in self._design_for(case).rules if isinstance(it, NoWorse | NoHarm)]
        scopes = [NoHarm(**{key: getattr(it, key) for key in Scoped.model_fields}) for it in scoped]
        rules = tuple(dict.fromkeys([NoHarm(metric=SCORE), *scopes]))
        first, most = whole_laps(case.setting, RECHECK_TWINS), self.looks(case.setting)[-1]
        design = Design(rules, (first,), RECHECK_ALPHA, RECHECK_ALPHA, early_pass=False)
        again, _ = yield from self._confirm(case, RECHECK, design, max(first, most))
        numbers = deciding(again.rules) if again.rules else Numbers()
        line = RuleResult.of(again.verdict, f"on this base, {again.summary}", numbers)
        if again.verdict != "pass":
            notes = (f"On an earlier base it passed: {result.summary}.", *again.notes)
            found = {"name": result.name, "summary": line.summary, "notes": notes}
            return again.model_copy(update=found)
        return result.model_copy(update={"rules": (*result.rules, line)})

    def _confirm(
        self,
        case: Case,
        name: str,
        design: Design,
        blocks: int,
        earlier: Sequence[BlockResult] = (),
    ) -> Steps[tuple[GateResult, Stage]]:
        """Confirm on the policy's maps or, if the change does nothing there, where it does."""
        stage_on = partial(self._stage, case, name, design, blocks, earlier=earlier)
        elsewhere = only_elsewhere(case, {it.labels[0] for it in earlier})
        result = yield from stages.confirm(stage := stage_on(elsewhere or case.setting.maps))
        if stage.inert:
            tried, elsewhere = yield from look_elsewhere(case)
            if not elsewhere:
                return same_everywhere(case, result, tried), stage
            result = yield from stages.confirm(stage := stage_on(elsewhere))
        return (judged_on(result, elsewhere) if elsewhere else result), stage

    def _stage(
        self,
        case: Case,
        name: str,
        design: Design,
        blocks: int,
        maps: Sequence[PinnedMap],
        earlier: Sequence[BlockResult] = (),
    ) -> Stage:
        slots = lay_out(case.setting, self.confirm.against, blocks, maps)
        seeds, arena = partial(case.draw.seeds, name), case.arena.naming(maps)
        stage = Stage(name, arena, design, slots, seeds, case.draw.candidate, case.context)
        return replace(stage, results=relabelled(earlier, slots), reference=case.builds.baseline)

    def rehearsal_batches(self, case: Case) -> Batches:
        earlier, opening = case.earlier_evidence(NAME, list[BlockResult]), self._opening(case)
        short = replace(case, arena=opening.arena) if opening else case
        screened = case if opening and opening.rest else short
        screens = not earlier and (case.draw.held or not self._may_skip_the_screen)
        screen = [_twins(screened, self.screen_slots(case.setting))] if screens else []
        if not opening or case.draw.held:
            return screen
        if opening.rest and not earlier:  # More short games follow only if the gain is in doubt.
            return [_twins(short, self.slots(case.setting)[:MIN_BLOCKS], NAME), *screen]
        return [*self._looks(short, split_opening(earlier)[0]), *screen]

    def batches(self, case: Case) -> Batches:
        opening, (_, earlier) = (
            self._opening(case),
            split_opening(case.earlier_evidence(NAME, list[BlockResult])),
        )
        if opening and not opening.rest:
            return []
        if earlier and not case.draw.extensions:
            return [self.recheck_games(case)]
        return self._looks(case, earlier)

    def _looks(self, case: Case, earlier: Sequence[BlockResult]) -> Batches:
        sizes = self._design_for(case).sizes
        slots = lay_out(case.setting, self.confirm.against, sizes[-1])
        done = sum(not it.guard for it in earlier)
        ends = [done, *(size for size in sizes if size > done)]
        return [_twins(case, slots[start:end], NAME) for start, end in pairwise(ends)]

    def recheck_games(self, case: Case) -> list[Match]:
        slots = self.slots(case.setting)[: whole_laps(case.setting, RECHECK_TWINS)]
        return _twins(case, slots, RECHECK)

    def _design_for(self, case: Case) -> Design:
        claim, dormant = case.situation.claim, case.situation.kind is Kind.DORMANT
        design = self.design(case.setting, claim, dormant, case.draw.number)
        others = (it for it in case.situation.other_claims if it.target)
        more = (rule for it in others for rule in rules_for_claim(self.rules, it, dormant))
        rules = tuple(dict.fromkeys([*design.rules, *more]))
        # Any part can fail the change, so the parts share one chance of a false alarm.
        alarms = design.guard_alpha / case.situation.one_of
        return replace(design, rules=rules, guard_alpha=alarms, extensions=case.draw.extensions)

    def sentences(self, setting: Setting) -> Iterator[str]:
        if screen := self.screen_slots(setting):
            yield (
                f"A screen of {2 * len(screen)} twins against {listed(_opponents(screen))}, on "
                "fixed seeds, stops what is clearly bad or inert."
            ) + " It is skipped where the confirmation starts well." * self._may_skip_the_screen
        sizes = [2 * blocks for blocks in self.looks(setting)]
        stops = "pass or stop as futile" if self.confirm.early_pass else "stop as futile"
        early = f" It may {stops} at {listed(sizes[:-1], 'or')} twins." if sizes[1:] else ""
        against = listed(_opponents(self.slots(setting)))
        yield f"Confirmation plays {sizes[-1]} twins against {against}, on fresh seeds.{early}"
        yield from (rule_sentence(entry.rule) for entry in self.rules)
        if any(entry.no_harm for entry in self.rules):
            yield "Before a pass, a group that is small or may be harmed gets more games."
        yield (
            f"Tests are one-sided at {self.alpha * 100:g}%. From a second attempt on, what must "
            f"be shown is tested at half of that. {RESERVE:.0%} of it is kept for `check --more`."
        )

    def most_games(self, setting: Setting) -> int:
        return twin_games([*self.screen_slots(setting), *self.slots(setting)], setting.repeats)

    def odds(self, setting: Setting, assumed: Assumptions) -> list[Odds]:
        design = self.design(setting, assumed.claim)
        schedules = self.screen_slots(setting), self.slots(setting)
        return simulation.odds(design, *schedules, assumed, self._may_skip_the_screen)

    def edits(self, old: Self, before: Setting, after: Setting) -> Iterator[Edit]:
        yield from rule_edits(*([entry.rule for entry in it.rules] for it in (old, self)))
        if old.confirm.against != self.confirm.against:
            was, now = _opponents(old.slots(before)), _opponents(self.slots(after))
            yield from list_edits("the confirmation's opponents", was, now, None)

    def problems(self, setting: Setting, game: Game) -> Problems:
        # A misspelt name leaves its rule without blocks, which need not be said as well.
        yield from [*self._unknown_names(setting, game)] or self._hopeless_rules(setting)

    def claim_problems(self, claim: Registration, setting: Setting, game: Game) -> Problems:
        return validation.claim_problems(claim, self.rules, self.slots(setting), setting, game)

    def _unknown_names(self, setting: Setting, game: Game) -> Problems:
        sets = [name for _, name in everyone(setting)]
        for key, stage in ("screen", self.screen), ("confirm", self.confirm):
            against = stage.against if stage else ()
            yield from unknown_names((key, "against"), "opponent set", against, sets)
        yield from validation.misnamed(self.rules, setting, game)

    def _hopeless_rules(self, setting: Setting) -> Problems:
        yield from validation.hopeless(self.rules, self.slots(setting))
        sets = self.confirm.against
        wanted = {rival.name for rival in setting.opponents if not sets or rival.set in sets}
        if left_out := sorted(wanted - {slot.opponent for slot in self.slots(setting)}):
            mend = "Raise `twins`, or list fewer opponents"
            yield ("confirm",), f"{left_out[0]} would never be played. {mend}"


CLAIM_CENSUS = Census.model_validate(
    {"confirm": {"twins": 240, "look_every": 80}, "rules": [{"improves": TARGET}]}
)
"""The census that tests a registered target when the policy has none of its own."""


def _twins(case: Case, slots: Sequence[Slot], fresh_for: str | None = None) -> list[Match]:
    blocks = case.blocks(slots, fresh_for)
    return twin_matches(case.arena, blocks, case.builds.baseline, case.draw.candidate)


def _opponents(slots: Sequence[Slot]) -> list[str]:
    names = dict.fromkeys(slot.opponent for slot in slots)
    return ["the baseline" if name == BASELINE else name for name in names]
