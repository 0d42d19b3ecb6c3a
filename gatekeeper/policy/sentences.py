"""A policy in plain sentences."""

from collections import Counter
from collections.abc import Iterator, Sequence

from gatekeeper.arena import schedules
from gatekeeper.arena.results import counted
from gatekeeper.arena.twins import Slot
from gatekeeper.change.plan import Terms
from gatekeeper.gates.census.rules import (
    TARGET,
    Improves,
    NoHarm,
    NoWorse,
    Rule,
    SelfPlay,
    Threshold,
)
from gatekeeper.policy.model import Census, Sprt
from gatekeeper.policy.safety_sentences import safety_sentences
from gatekeeper.stats.sprt import Truncated


def sentences(terms: Terms) -> Iterator[str]:
    policy = terms.policy
    if game := policy.game:
        yield (
            f"Bots are built by `{' '.join(game.build)}` and play by `{' '.join(game.play)}`. "
            "That is native code, which the service refuses."
        )
    if policy.registration == "required":
        yield "A change to the bot needs a registration."
    else:
        yield "A change without a registration is taken as a fix, which claims no gain."
    proof = "With its switch off, a change must build to the baseline's SHA-256"
    twins = 2 * len(schedules.equivalence_slots(terms))
    by_replays = policy.equivalence.replays and terms.repeats is not False
    yield proof + (f", or play identical games in {twins} twins." if by_replays else ".")
    classes = Counter(pinned.map_class for pinned in terms.maps)
    by_class = listed([f"{count} {name}" for name, count in classes.most_common()])
    yield f"Games are played from both sides of {counted(len(terms.maps), 'map')}: {by_class}."
    if policy.census:
        yield from _census(terms, policy.census)
    if policy.sprt:
        yield _sprt(terms, policy.sprt)
    yield from safety_sentences(terms)
    tolerated = f", except {listed(policy.tolerate)}" if policy.tolerate else ""
    yield f"A fault of the candidate in any game fails the run{tolerated}."
    yield (
        f"A change gets {counted(policy.attempts, 'attempt')} before a maintainer must allow more."
    )
    trial = policy.trial
    yield (
        f"On the ladder, a release has {trial.battles} battles in which to fall clearly below its "
        f"predecessor, with {trial.alpha * 100:g}% false alarms. If it does, it is rolled back "
        + ("at once." if trial.rollback == "auto" else "only on request.")
    )


def listed(items: Sequence[object], last: str = "and") -> str:
    *most, final = map(str, items)
    return f"{', '.join(most)} {last} {final}" if most else final


def _against(slots: Sequence[Slot]) -> str:
    names = (
        "the baseline" if slot.opponent == schedules.BASELINE else slot.opponent for slot in slots
    )
    return listed(list(dict.fromkeys(names)))


def _census(terms: Terms, census: Census) -> Iterator[str]:
    if screen := schedules.screen_slots(terms):
        yield (
            f"A screen of {2 * len(screen)} twins against {_against(screen)}, on fixed seeds, "
            "stops what is clearly bad or inert."
        )
    sizes = [2 * blocks for blocks in schedules.looks(terms)]
    stops = "pass or stop as futile" if census.confirm.early_pass else "stop as futile"
    early = f" It may {stops} at {listed(sizes[:-1], 'or')} twins." if sizes[1:] else ""
    yield (
        f"Confirmation plays {sizes[-1]} twins against "
        f"{_against(schedules.confirmation_slots(terms))}, on fresh seeds.{early}"
    )
    yield from (rule_sentence(entry.rule) for entry in census.rules)
    yield (
        f"Tests are one-sided at {census.alpha * 100:g}%. From a second attempt on, "
        "what must be shown is tested at half of that."
    )


def rule_sentence(rule: Rule) -> str:
    if isinstance(rule, SelfPlay):
        return (
            f"Where the target is score, the gain must show against other opponents, or the "
            f"candidate must score over {rule.over:.0%} against the baseline."
        )
    metric = ("The registered KPI" if rule.metric == TARGET else f"Its {rule.metric}") + rule.scope
    match rule:
        case Improves():
            worth = f" It fails if the gain is shown to be under {rule.by}." * bool(rule.by.size)
            return f"{metric} must be shown to improve, where a gain is claimed.{worth}"
        case NoWorse():
            return f"{metric} must be shown to be less than {rule.by} worse than the baseline's."
        case NoHarm():
            groups = f" in any {listed(rule.per, 'or')}" if rule.per else ""
            return f"{metric} must not be shown to be worse{groups}."
        case Threshold():
            return f"{metric} must gain at least {rule.at_least}, whatever the estimate's error."


def _sprt(terms: Terms, rules: Sprt) -> str:
    test = rules.pair_test(len(terms.maps))
    lead = (
        f"A {rules.test} test of {rules.elo[0]:+g} against {rules.elo[1]:+g} Elo plays the "
        f"baseline for at most {rules.games} games"
    )
    if not isinstance(test, Truncated):
        return (
            f"{lead}, and may stop after any pair. It errs {rules.alpha:.0%} of the time at each."
        )
    games, rejecting, accepting = (
        "/".join(map(str, c)) for c in zip(*test.thresholds(), strict=True)
    )
    return f"{lead}. After {games} games it accepts at {accepting} wins and rejects at {rejecting}."
