"""What an edit to a policy loosens, and what it tightens."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from pydantic import BaseModel

from gatekeeper.change.plan import Terms
from gatekeeper.gates.census.rules import NoHarm, NoWorse, Rule, Scoped, SelfPlay, Threshold
from gatekeeper.policy.model import Policy
from gatekeeper.policy.safety_sentences import SAFETY_LISTS, safety_lists
from gatekeeper.policy.sentences import rule_sentence

Effect = Literal["Loosened", "Tightened", "Changed"]

LOOSER_WHEN_HIGHER = {
    "attempts": True,
    "registration": False,  # "optional" sorts before "required"
    "equivalence.replays": True,
    "equivalence.twins": False,
    "census.alpha": True,
    "census.confirm.early_pass": True,
    "sprt.alpha": True,
    "sprt.elo": False,
    "cpu.max_points": True,
    "cpu.max_memory": True,
    "cpu.rounds": False,
    "cpu.never_splits": True,
    "cpu.require_fallback": False,
    "unseen.maps": False,
    "trial.alpha": False,
    "trial.battles": False,
}
"""Any other setting can cut both ways, and is only said to have changed."""
GATES = ("census", "sprt", "cpu", "cpu.fallback", "unseen", "generality", "frozen")
COMPARED_APART = ("extends", "maps", "opponents", "tolerate", "census.rules", *SAFETY_LISTS)


def differences(before: Terms, after: Terms) -> list[str]:
    found = [
        *_settings(before.policy, after.policy),
        *_rules(_rules_of(before.policy), _rules_of(after.policy)),
        *_members("tolerated faults", before.policy.tolerate, after.policy.tolerate, "Loosened"),
        *_members("maps", _maps(before), _maps(after), "Changed"),
        *_replaced_maps(before, after),
        *_members("opponents", _opponents(before), _opponents(after), "Changed"),
        *_safety(before, after),
    ]
    found.sort(key=lambda item: item[0] != "Loosened")
    return [f"{effect}: {text}" for effect, text in found]


def _safety(before: Terms, after: Terms) -> Iterator[tuple[Effect, str]]:
    old, new = safety_lists(before), safety_lists(after)
    for what, loosens in (key for key in new if key in old):
        yield from _members(what, old[what, loosens], new[what, loosens], _effect(loosens))
    if (was := before.policy.unseen) and (now := after.policy.unseen):
        caps = [unseen.silent_deaths.cap for unseen in (was, now)]
        if caps[0] != caps[1]:
            change = f"from {was.silent_deaths.per_game} to {now.silent_deaths.per_game}"
            yield _effect(caps[1] > caps[0]), f"silent deaths in a game go {change}."


def _maps(terms: Terms) -> list[str]:
    return [pinned.name for pinned in terms.maps]


def _replaced_maps(before: Terms, after: Terms) -> Iterator[tuple[Effect, str]]:
    texts = {pinned.name: pinned.text for pinned in before.maps}
    if names := [m.name for m in after.maps if texts.get(m.name, m.text) != m.text]:
        yield "Changed", f"other maps take the names {', '.join(names)}."


def _opponents(terms: Terms) -> list[str]:
    return [f"{opponent.name} ({opponent.set})" for opponent in terms.opponents]


def _effect(looser: bool) -> Effect:
    return "Loosened" if looser else "Tightened"


def _settings(before: object, after: object, path: str = "") -> Iterator[tuple[Effect, str]]:
    listed_apart = path == "frozen" and None not in (before, after)
    if before == after or path in COMPARED_APART or listed_apart:
        return
    if isinstance(before, BaseModel | Mapping) and isinstance(after, BaseModel | Mapping):
        old, new = dict(before), dict(after)
        for key in old | new:
            yield from _settings(old.get(key), new.get(key), f"{path}.{key}".removeprefix("."))
    elif isinstance(before, BaseModel | Mapping) or isinstance(after, BaseModel | Mapping):
        effect = _effect(after is None) if path in GATES else "Changed"
        yield effect, f"{path} is {'removed' if after is None else 'added'}."
    else:
        effect = "Changed"
        if path in LOOSER_WHEN_HIGHER:
            effect = _effect((_rank(after) > _rank(before)) == LOOSER_WHEN_HIGHER[path])
        yield effect, f"{path} goes from {_shown(before)} to {_shown(after)}."


def _rank(value: object) -> tuple[object, ...]:
    return (sum(value),) if isinstance(value, tuple) else (value,)


def _shown(value: object) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_shown, value))}]"
    return "nothing" if value is None else f"{value:g}" if isinstance(value, float) else str(value)


def _members(
    what: str, before: Sequence[str], after: Sequence[str], of_adding: Effect
) -> Iterator[tuple[Effect, str]]:
    if added := [name for name in after if name not in before]:
        yield of_adding, f"{what} gain {', '.join(added)}."
    if removed := [name for name in before if name not in after]:
        yield (
            "Tightened" if of_adding == "Loosened" else "Loosened",
            f"{what} lose {', '.join(removed)}.",
        )


def _rules_of(policy: Policy) -> list[Rule]:
    return [entry.rule for entry in policy.census.rules] if policy.census else []


def _subject(rule: Rule) -> object:
    """A rule with a new number is still the same rule."""
    return type(rule), rule.metric + rule.scope if isinstance(rule, Scoped) else ""


def _rules(before: list[Rule], after: list[Rule]) -> Iterator[tuple[Effect, str]]:
    added = [rule for rule in after if rule not in before]
    for old in (rule for rule in before if rule not in after):
        if new := next((rule for rule in added if _subject(rule) == _subject(old)), None):
            added.remove(new)
            yield _rule_effect(old, new), f"{rule_sentence(new)} It was: {rule_sentence(old)}"
        else:
            yield "Loosened", f"this rule is removed. {rule_sentence(old)}"
    for new in added:
        yield "Tightened", f"this rule is new. {rule_sentence(new)}"


def _rule_effect(old: Rule, new: Rule) -> Effect:
    match old, new:
        case NoWorse(), NoWorse():
            return _effect(new.by.size > old.by.size)
        case Threshold(), Threshold():
            return _effect(new.at_least.size < old.at_least.size)
        case SelfPlay(), SelfPlay():
            return _effect(new.over < old.over)
        case NoHarm(), NoHarm():
            return _effect(not set(old.per) <= set(new.per))
    return "Changed"
