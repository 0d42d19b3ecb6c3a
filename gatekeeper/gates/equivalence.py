"""With the change switched off, is the bot what it was?"""

from collections.abc import Mapping
from dataclasses import dataclass

from gatekeeper.arena.arena import Arena
from gatekeeper.arena.results import Detail, GateResult, Verdict, counted
from gatekeeper.arena.twins import Block, Twin, TwinQueue
from gatekeeper.games.bots import SwitchValue
from gatekeeper.games.jobs import Compare
from gatekeeper.jobs.steps import Need, Position, Steps
from gatekeeper.policy.model import Equivalence

NAME = "equivalence"
_LEAK = (
    "Part of the change lies outside its switch, unless the baseline has the switch on already. "
    "Put all of it behind a new switch, or register it without one."
)

Offs = Mapping[str, SwitchValue]
"""Each switch's value with the change switched off."""


@dataclass(frozen=True)
class Builds:
    """Without a switch, the last three are one artifact."""

    baseline: str
    committed: str
    off: str
    on: str


def equivalence(
    arena: Arena, builds: Builds, switches: Offs, rules: Equivalence, blocks: list[Block]
) -> Steps[GateResult]:
    if switches and (problem := _switch_problem(builds, " and ".join(switches))):
        return _result("fail", problem, _hashes(builds, switches))
    subject = f"with {_off(switches)}, the bot" if switches else "the bot"
    if builds.off == builds.baseline:
        proof = f"{subject} has the baseline's SHA-256, {builds.off[:12]}"
        return _result("pass", proof)
    hashes = _hashes(builds, switches)
    if not rules.replays:
        return _result(
            "fail", f"{subject} lacks the baseline's SHA-256, as the policy asks", hashes
        )
    if not arena.repeats:
        summary = (
            f"{subject} lacks the baseline's SHA-256, and replays cannot prove it the same, as "
            "the game does not repeat. Build the same bytes, or register a fix or a feature "
            "without a switch"
        )
        return _result("inconclusive", summary, hashes)

    queue = TwinQueue(arena, NAME, blocks, builds.baseline, builds.off)
    for _ in blocks:
        for twin in (yield from queue.next_block()):
            if twin.differs:
                parting = yield from _parting(arena, builds, twin, subject, hashes)
                return parting.model_copy(update={"notes": (_LEAK,) if switches else ()})
    maps = counted(len({block.slot.map for block in blocks}), "map")
    proof = f"{subject} has another SHA-256, but plays event-identical games"
    return _result("pass", f"{proof}: {2 * len(blocks)} twins on {maps}, both sides", hashes)


def _off(switches: Offs) -> str:
    if not any(switches.values()):
        return f"{' and '.join(switches)} off"
    return " and ".join(f"{name} at {value}" for name, value in switches.items())


def _switch_problem(builds: Builds, names: str) -> str | None:
    if builds.on == builds.off:
        return f"{names} on and off build the same artifact, so nothing is behind the switch"
    if builds.committed not in (builds.on, builds.off):
        return (
            f"as committed, {names} is neither on nor off, so what would ship is not what is "
            "tested. Register its values as `switch: {NAME: {off: 0, on: 3}}`"
        )
    return None


def _parting(
    arena: Arena, builds: Builds, twin: Twin, subject: str, hashes: Detail
) -> Steps[GateResult]:
    replays = twin.baseline.replay, twin.candidate.replay
    [compared] = yield Need([Compare(game=arena.rules, replays=replays)], Position(NAME, 0, 1))
    difference = compared.difference
    match = twin.block.match(builds.off, twin.side)
    where = f"{arena.place(match)}, side {twin.side}"
    summary = f"{subject} plays differently: on {twin.block.slot.map.name}"
    if difference.round is not None:
        where += f", round {difference.round}"
        summary += f", from round {difference.round}"
    if difference.unit is not None:
        where += f", {arena.unit} {difference.unit}"
    event = Detail(
        title="The first event that differs",
        text=f"{where}\nbaseline:  {difference.first}\ncandidate: {difference.second}",
        command="\n".join(
            arena.command(twin.block.match(arm, twin.side)) for arm in (builds.baseline, builds.off)
        ),
    )
    return _result("fail", summary, event, hashes)


def _hashes(builds: Builds, switches: Offs) -> Detail:
    shown = vars(builds) if switches else {"baseline": builds.baseline, "candidate": builds.on}
    text = "\n".join(f"{name:<9} {artifact}" for name, artifact in shown.items())
    return Detail(title="SHA-256 of the artifacts", text=text)


def _result(verdict: Verdict, summary: str, *details: Detail) -> GateResult:
    return GateResult(name=NAME, verdict=verdict, summary=summary, details=details)
