"""What an edit to a policy loosens, and what it tightens."""

from collections.abc import Iterator, Mapping

from pydantic import BaseModel

from gatekeeper.gates.gate import Edit, list_edits
from gatekeeper.policy.model import GATES
from gatekeeper.policy.terms import Terms

LOOSER_WHEN_HIGHER: dict[str, bool | None] = {
    "attempts": True,
    "registration": False,  # "optional" sorts before "required"
    "old_faults": True,  # "fail" sorts before "ratchet"
    "trial.alpha": False,
    "trial.battles": False,
    **dict.fromkeys(
        ["extends", "other_bots", "versions", "ungated", "maps", "opponents", "tolerate"]
    ),
    **dict.fromkeys(GATES, False),
    **{
        f"{name}.{key}": looser
        for name, gate in GATES.items()
        for key, looser in gate.looser_when_higher.items()
    },
}
"""For each key, whether a higher value is looser. A section that is present counts as higher than
one that is absent. None marks a key that other code compares.
"""


def differences(before: Terms, after: Terms) -> list[Edit]:
    """List what the edit does, with the loosenings first."""
    old, new = before.policy, after.policy
    found = [
        *_settings(old, new),
        *list_edits("gated bots", old.gated, new.gated, longer_is_looser=False),
        *list_edits("gated versions", old.versions, new.versions, longer_is_looser=False),
        *list_edits("ungated bots", old.ungated, new.ungated, longer_is_looser=True),
        *list_edits("tolerated faults", old.tolerate, new.tolerate, longer_is_looser=True),
        *list_edits("opponents", _opponents(before), _opponents(after), longer_is_looser=None),
        *_maps(before, after),
    ]
    for gate in new.gates:
        if was := getattr(old, gate.name):
            found += gate.edits(was, before, after)
    return sorted(found, key=lambda edit: edit.effect != "Loosened")


def _opponents(terms: Terms) -> list[str]:
    return [f"{opponent.name} ({opponent.set})" for opponent in terms.opponents]


def _maps(before: Terms, after: Terms) -> Iterator[Edit]:
    old, new = ({pinned.name: pinned.text for pinned in terms.maps} for terms in (before, after))
    yield from list_edits("maps", old, new, longer_is_looser=None)
    if names := [name for name, text in new.items() if old.get(name, text) != text]:
        yield Edit("Changed", f"other maps take the names {', '.join(names)}.")


def _settings(before: object, after: object, path: str = "") -> Iterator[Edit]:
    if before == after or LOOSER_WHEN_HIGHER.get(path, True) is None:
        return
    if isinstance(before, BaseModel | Mapping) and isinstance(after, BaseModel | Mapping):
        old, new = dict(before), dict(after)
        for key in old | new:
            yield from _settings(old.get(key), new.get(key), f"{path}.{key}".removeprefix("."))
        return
    text = f"{path} goes from {_shown(before)} to {_shown(after)}."
    if isinstance(before, BaseModel | Mapping) or isinstance(after, BaseModel | Mapping):
        text = f"{path} is {'removed' if after is None else 'added'}."
    looser = LOOSER_WHEN_HIGHER.get(path)
    yield Edit.of(None if looser is None else looser == (_rank(after) > _rank(before)), text)


def _rank(value: object) -> tuple[object, ...]:
    return () if value is None else (sum(value),) if isinstance(value, tuple) else (value,)


def _shown(value: object) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_shown, value))}]"
    return "nothing" if value is None else f"{value:g}" if isinstance(value, float) else str(value)
