"""Refusing, before any game, what names nothing or can never pass."""

from collections.abc import Iterable, Iterator

from gatekeeper.arena.schedules import confirmation_slots
from gatekeeper.change.plan import Terms
from gatekeeper.errors import BadInput
from gatekeeper.games.kpis import SCORE, KpiRequest
from gatekeeper.games.protocol import Game
from gatekeeper.gates.census.design import MIN_BLOCKS
from gatekeeper.gates.census.judge import small_groups
from gatekeeper.gates.census.rules import TARGET, Improves, NoHarm, NoWorse, Scoped
from gatekeeper.gates.census.sample import Labels
from gatekeeper.gates.registration import Registration
from gatekeeper.policy.model import MIRROR, Policy
from gatekeeper.reading.document import Document, InvalidFile, Where, unknown
from gatekeeper.reading.fields import Amount

Problems = Iterator[tuple[Where, str]]


def validate_terms(terms: Terms, document: Document, game: Game) -> None:
    _refuse(document, _unknown_names(terms, game))
    _refuse(document, _unfit_patterns(terms.policy, game))
    _refuse(document, _unfit_safety(terms, game))
    _refuse(document, _hopeless_rules(terms))


def validate_registration(
    claim: Registration, terms: Terms, document: Document, game: Game
) -> None:
    _refuse(document, _unfit_claim(claim, terms.testing(claim), game))


def _refuse(document: Document, problems: Problems) -> None:
    if diagnostics := [document.diagnostic(*problem) for problem in problems]:
        raise InvalidFile(*diagnostics)


def _unknown(where: Where, what: str, names: Iterable[str], known: list[str]) -> Problems:
    for index, name in enumerate(names):
        if name not in known:
            yield (*where, index), unknown(what, name, dict.fromkeys(known))


def _kpi_problems(where: Where, name: str, policy: Policy, game: Game, gates: bool) -> Problems:
    if name in policy.markers:
        if gates:
            yield where, f"'{name}' counts the bot's own log lines, so it cannot decide a verdict"
        return
    try:
        kpi = game.kpis(KpiRequest(names=(name,)))[name]
    except BadInput as error:
        yield where, str(error)
        return
    if gates and kpi.can_be_missing:
        yield where, f"'{name}' is missing in some games, so it cannot decide a verdict"
    elif gates and not kpi.better:
        yield where, f"'{name}' has no better direction, so it cannot decide a verdict"


def _unit_problems(where: Where, metric: str, amount: object) -> Problems:
    if not isinstance(amount, Amount):
        return
    if amount.unit and metric != SCORE:
        yield where, f"'{amount}' is for score; give a plain number in the unit of {metric}"
    elif metric == SCORE and abs(amount.size) >= 0.5:
        # That is every game against an equal. As a margin, it would let any change through.
        mend = "write a difference such as 50 elo, 5% or 0.05"
        yield where, f"score is from 0 to 1, so '{amount}' is too large; {mend}"


def _unknown_names(terms: Terms, game: Game) -> Problems:
    policy = terms.policy
    try:
        game.kpis(KpiRequest(markers=policy.kpi_request().markers))
    except BadInput as error:
        yield ("markers",), str(error)
    for index, name in enumerate(policy.show):
        yield from _kpi_problems(("show", index), name, policy, game, gates=False)
    if not (census := policy.census):
        return
    sets = [MIRROR, *(opponent.set for opponent in terms.opponents)]
    for stage_name, stage in (("screen", census.screen), ("confirm", census.confirm)):
        against = stage.against if stage else ()
        yield from _unknown(("census", stage_name, "against"), "opponent set", against, sets)
    classes = [pinned.map_class for pinned in terms.maps]
    maps = [pinned.name.lower() for pinned in terms.maps]
    for where, rule in _scoped_rules(policy):
        unfit = list(_kpi_problems((*where, "metric"), rule.metric, policy, game, gates=True))
        if unfit and rule.metric != TARGET:
            yield from unfit
            continue
        for key, value in rule:
            yield from _unit_problems((*where, key), rule.metric, value)
        yield from _unknown((*where, "against"), "opponent set", rule.against, sets)
        yield from _unknown((*where, "classes"), "class", rule.classes, classes)
        yield from _unknown((*where, "maps"), "map", rule.maps, maps)


def _unfit_patterns(policy: Policy, game: Game) -> Problems:
    for name, pattern in policy.patterns.items():
        where = "patterns", name
        for kpi in pattern.when:
            yield from _kpi_problems((*where, "when", kpi), kpi, policy, game, gates=False)
        if isinstance(pattern.round, str):
            yield from _kpi_problems((*where, "round"), pattern.round, policy, game, gates=False)
        if pattern.target:
            yield from _kpi_problems((*where, "target"), pattern.target, policy, game, gates=True)
    known = [*game.losses.patterns, *policy.patterns]
    for index, module in enumerate(policy.modules):
        yield from _unknown(("modules", index, "covers"), "pattern", module.covers, known)


def _unfit_safety(terms: Terms, game: Game) -> Problems:
    policy = terms.policy
    if not game.safety:
        for gate in (gate for gate in ("generality", "cpu", "unseen") if getattr(policy, gate)):
            yield (gate,), f"this game cannot run the {gate} gate; write `{gate}: off`"
        return
    if policy.cpu:
        scenarios = [scenario.name for scenario in game.safety.scenarios]
        yield from _unknown(("cpu", "scenarios"), "scenario", policy.cpu.scenarios, scenarios)
    if policy.unseen:
        families = list(game.map_families())
        yield from _unknown(("unseen", "families"), "family", policy.unseen.families, families)
    if policy.generality:
        names = [*game.bundled_maps(), *(m.name for m in (*terms.maps, *terms.held_out))]
        known = [name.lower() for name in names]
        yield from _unknown(("generality", "allow"), "map", policy.generality.allow, known)


def _scoped_rules(policy: Policy) -> Iterator[tuple[Where, Scoped]]:
    for index, entry in enumerate(policy.census.rules if policy.census else ()):
        for kind, rule in entry:
            if isinstance(rule, Scoped):
                yield ("census", "rules", index, kind), rule


def _too_small(rule: Scoped, terms: Terms) -> str | None:
    labels = Labels.of(confirmation_slots(terms))
    if isinstance(rule, NoHarm):
        shortfalls = small_groups(rule, labels)
    else:
        blocks = labels.within(rule).sum()
        shortfalls = [f"it covers {blocks} blocks, and needs {MIN_BLOCKS}"] * int(
            blocks < MIN_BLOCKS
        )
    return (
        f"this can never pass: {shortfalls[0]}. Raise `twins`, or widen it" if shortfalls else None
    )


def _hopeless_rules(terms: Terms) -> Problems:
    for where, rule in _scoped_rules(terms.policy):
        if problem := _too_small(rule, terms):
            yield where, problem
    if census := terms.policy.census:
        sets = census.confirm.against
        wanted = {rival.name for rival in terms.opponents if not sets or rival.set in sets}
        if left_out := sorted(wanted - {slot.opponent for slot in confirmation_slots(terms)}):
            mend = "Raise `twins`, or list fewer opponents"
            yield ("census", "confirm"), f"{left_out[0]} would never be played. {mend}"
    if sprt := terms.policy.sprt:
        test = sprt.pair_test(len(terms.maps))
        if test.most_pairs < len(terms.maps):
            yield ("sprt",), f"{sprt.games} games do not reach both sides of {len(terms.maps)} maps"


def _unfit_claim(claim: Registration, terms: Terms, game: Game) -> Problems:
    if not claim.target:
        return
    yield from _kpi_problems(("target",), claim.target, terms.policy, game, gates=True)
    yield from _unit_problems(("by",), claim.target, claim.by)
    for _, rule in _scoped_rules(terms.policy):
        if rule.metric == TARGET and isinstance(rule, NoWorse):
            for where, misfit in _unit_problems(("target",), claim.target, rule.by):
                yield where, f"the policy's margin for the target does not fit it: {misfit}"
    classes = [pinned.map_class for pinned in terms.maps]
    if strangers := list(_unknown(("classes",), "class", claim.classes, classes)):
        yield from strangers
    elif problem := _too_small(Improves(metric=TARGET, classes=claim.classes), terms):
        yield ("classes",), problem
