"""A policy's safety gates, as sentences and as lists to compare."""

from collections.abc import Iterator

from gatekeeper.arena.results import counted
from gatekeeper.change.plan import CpuScenarios, Terms
from gatekeeper.gates.audits import mebibytes, points
from gatekeeper.policy.safety import Cpu, Unseen

SAFETY_LISTS = (
    "cpu.scenarios",
    "cpu.large_maps",
    "unseen.held_out",
    "unseen.silent_deaths",
    "generality.allow",
)
"""The settings that are compared by what they come to."""


def safety_lists(terms: Terms) -> dict[tuple[str, bool], list[str]]:
    """Each by its name, and by whether a longer one is looser."""
    policy, lists = terms.policy, {}
    if terms.cpu:
        lists["CPU scenarios", False] = [
            f"{pinned.scenario.name} on {game_map.name}"
            for pinned in terms.cpu.scenarios
            for game_map in pinned.maps
        ]
    if policy.unseen:
        lists["held-out maps", False] = [pinned.name for pinned in terms.held_out]
        marker = policy.unseen.silent_deaths.marker
        lists["markers of silent deaths", True] = [f"'{marker}'"] if marker else []
    if policy.generality:
        lists["maps that the bot may know", True] = list(policy.generality.allow)
    if policy.frozen is not None:
        lists["frozen bots", False] = [
            f"{folder} at {listed[:12]}" if listed else folder
            for folder, listed in policy.frozen.items()
        ]
    return lists


def safety_sentences(terms: Terms) -> Iterator[str]:
    policy = terms.policy
    if policy.frozen:
        yield f"These released bots may change only in comments: {', '.join(policy.frozen)}."
    if policy.generality:
        allowed = ", ".join(policy.generality.allow)
        but = f", other than {allowed}" if allowed else ""
        yield f"A change may not add the name, text or coordinates of a known map{but}."
    if policy.cpu and terms.cpu:
        yield from _cpu(policy.cpu, terms.cpu)
    if policy.unseen:
        yield from _unseen(policy.unseen, len(terms.held_out))


def _cpu(rules: Cpu, staged: CpuScenarios) -> Iterator[str]:
    scenarios = ", ".join(
        f"{pinned.scenario.name} ({counted(len(pinned.maps), 'map')})"
        for pinned in staged.scenarios
    )
    yield (
        f"A bot that changes must never time out, take over {points(rules.max_points)} points in "
        f"a turn or reach {mebibytes(rules.max_memory)} in these scenarios: {scenarios}. "
        f"The short ones last {rules.rounds} rounds."
    )
    if rules.never_splits:
        yield "The bot is declared never to split."
    if fallback := rules.fallback:
        yield (
            f"With {fallback.switch} on, every turn over "
            f"{points(fallback.over or rules.max_points)} must log '{fallback.marker}' in time."
        )
    elif rules.require_fallback:
        yield "Its fallback must be tested, so no changed bot passes until `cpu.fallback` is set."


def _unseen(rules: Unseen, held_out: int) -> Iterator[str]:
    more = f" and {held_out} held out" if held_out else ""
    yield (
        f"A bot that changes must play both sides of {counted(rules.maps, 'fresh map')}{more} "
        "without a fault. Its results there do not gate."
    )
    silent = rules.silent_deaths
    unmarked = f" that does not log '{silent.marker}'" if silent.marker else ""
    if silent.per_game == "allowed":
        yield "Silent deaths are allowed there."
    else:
        beyond = f", beyond {silent.per_game} a game," if silent.per_game else ""
        yield f"A silent death there{unmarked}{beyond} fails the run."
