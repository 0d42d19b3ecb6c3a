"""Finding the rules and claims that have an unknown name, or that a census could never pass."""

from collections.abc import Iterator, Sequence

from gatekeeper.arena.pinned import Setting
from gatekeeper.arena.schedules import everyone
from gatekeeper.arena.twins import Slot
from gatekeeper.errors import BadInput
from gatekeeper.games.kpis import SCORE, KpiRequest
from gatekeeper.games.protocol import Game
from gatekeeper.gates.census.design import MIN_BLOCKS
from gatekeeper.gates.census.rules import (
    TARGET,
    Improves,
    NoHarm,
    NoWorse,
    RuleEntry,
    Scoped,
)
from gatekeeper.gates.census.sample import Labels
from gatekeeper.gates.registration import Registration
from gatekeeper.reading.document import Problems, Where, unknown_names
from gatekeeper.reading.fields import Amount


def misnamed(rules: Sequence[RuleEntry], setting: Setting, game: Game) -> Problems:
    sets = [name for _, name in everyone(setting)]
    classes = [pinned.map_class for pinned in setting.maps]
    maps = [pinned.name.lower() for pinned in setting.maps]
    for where, rule in _scoped(rules):
        unfit = [*kpi_problems((*where, "metric"), rule.metric, setting, game, decides=True)]
        if unfit and rule.metric != TARGET:
            yield from unfit
            continue
        for key, value in rule:
            yield from _unit_problems((*where, key), rule.metric, value)
        yield from unknown_names((*where, "against"), "opponent set", rule.against, sets)
        yield from unknown_names((*where, "classes"), "class", rule.classes, classes)
        yield from unknown_names((*where, "maps"), "map", rule.maps, maps)


def hopeless(rules: Sequence[RuleEntry], slots: Sequence[Slot]) -> Problems:
    for where, rule in _scoped(rules):
        yield from _too_small(where, rule, slots)


def claim_problems(
    claim: Registration,
    rules: Sequence[RuleEntry],
    slots: Sequence[Slot],
    setting: Setting,
    game: Game,
) -> Problems:
    """Find the claim's problems, each with its place in the registration."""
    if not claim.target:
        return
    yield from kpi_problems(("target",), claim.target, setting, game, decides=True)
    yield from _unit_problems(("by",), claim.target, claim.by)
    for _, rule in _scoped(rules):
        if rule.metric == TARGET and isinstance(rule, NoWorse):
            for where, misfit in _unit_problems(("target",), claim.target, rule.by):
                yield where, f"the policy's margin for the target does not fit it: {misfit}"
    classes = [pinned.map_class for pinned in setting.maps]
    rule = Improves(metric=TARGET, classes=claim.classes)
    strangers = [*unknown_names(("classes",), "class", claim.classes, classes)]
    yield from strangers or _too_small(("classes",), rule, slots)


def _scoped(rules: Sequence[RuleEntry]) -> Iterator[tuple[Where, Scoped]]:
    for index, entry in enumerate(rules):
        yield from ((("rules", index, k), it) for k, it in entry if isinstance(it, Scoped))


def _too_small(where: Where, rule: Scoped, slots: Sequence[Slot]) -> Problems:
    # A guard's group is given the games that it lacks, if it has any.
    blocks = Labels.of(slots).within(rule).sum()
    if blocks < (needed := 1 if isinstance(rule, NoHarm) else MIN_BLOCKS):
        shortfall = f"it covers {blocks} blocks, and needs {needed}"
        yield where, f"this can never pass: {shortfall}. Raise `twins`, or widen it"


def kpi_problems(where: Where, name: str, setting: Setting, game: Game, decides: bool) -> Problems:
    if name in setting.markers:
        if decides:
            yield where, f"'{name}' counts the bot's own log lines, so it cannot decide a verdict"
        return
    try:
        request = KpiRequest(names=(name,)).among(setting.kpis)
        # Pass all of the team's own KPIs, so that one can be suggested for a misspelt name.
        kpi = game.kpis(request.model_copy(update={"own": setting.kpis}))[name]
    except BadInput as error:
        yield where, str(error)
        return
    if decides and kpi.can_be_missing:
        yield where, f"'{name}' is missing in some games, so it cannot decide a verdict"
    elif decides and not kpi.better:
        yield where, f"'{name}' has no better direction, so it cannot decide a verdict"


def _unit_problems(where: Where, metric: str, amount: object) -> Problems:
    if not isinstance(amount, Amount):
        return
    if amount.unit and metric != SCORE:
        yield where, f"'{amount}' is for score; give a plain number in the unit of {metric}"
    elif metric == SCORE and abs(amount.size) >= 0.5:
        # A difference of 0.5 is every game against an equal, so as a margin it lets anything pass.
        mend = "write a difference such as 50 elo, 5% or 0.05"
        yield where, f"score is from 0 to 1, so '{amount}' is too large; {mend}"
