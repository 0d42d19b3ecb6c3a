"""With the change switched off, is the bot what it was?"""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, ClassVar

from pydantic import Field

from gatekeeper.arena.arena import Arena
from gatekeeper.arena.pinned import Setting
from gatekeeper.arena.results import Detail, GateResult, Verdict
from gatekeeper.arena.schedules import lay_out, twin_games
from gatekeeper.arena.twins import Slot, Twin, TwinQueue, twin_matches
from gatekeeper.games.bots import Switches
from gatekeeper.games.jobs import Compare
from gatekeeper.gates.gate import COMPARED, SAME_GAMES, Batches, Builds, Case, Gate, Kind, Situation
from gatekeeper.gates.registration import Registration
from gatekeeper.jobs.steps import Need, Position, Steps
from gatekeeper.reading.fields import Section, Twins
from gatekeeper.wording import counted

NAME = "equivalence"
_LEAK = (
    "Part of the change lies outside its switch, unless the baseline has the switch on already. "
    "Put all of it behind a new switch, or register it without one."
)


class Equivalence(Section, Gate):
    replays: bool = True
    """Whether identical games may stand in for an identical hash. They always may for a change that
    edits only comments.
    """
    twins: Annotated[Twins, Field(ge=8)] = 48
    """How many twins must be identical."""

    name: ClassVar = NAME
    rank: ClassVar = 30
    compares: ClassVar = True
    looser_when_higher: ClassVar = {"replays": True, "twins": False}

    def applies(self, situation: Situation) -> bool:
        kind = situation.kind
        return kind in SAME_GAMES or (kind in COMPARED and bool(situation.claim.switch))

    def is_undecidable(self, case: Case) -> bool:
        """Whether only replays could decide, in a game that does not repeat."""
        builds, situation = case.builds, case.situation
        if case.arena.repeats or not self.applies(situation) or builds.off == builds.baseline:
            return False
        if situation.claim.switch and _switch_problem(builds, ""):
            return False
        return self.replays or not situation.edits_code

    def run(self, case: Case) -> Steps[GateResult]:
        if case.situation.kind is Kind.UNTOUCHED:
            return _result("pass", "no gated bot changes, so no game is played")
        builds, switches = case.builds, case.situation.claim.switched("off")
        if switches and (problem := _switch_problem(builds, " and ".join(switches))):
            return _result("fail", problem, _hashes(builds, switches))
        subject = f"with {_off(switches)}, the bot" if switches else "the bot"
        if builds.off == builds.baseline:
            return _result("pass", f"{subject} has the baseline's SHA-256, {builds.off[:12]}")
        hashes, lack = _hashes(builds, switches), f"{subject} lacks the baseline's SHA-256"
        # No author can keep the hash of a Python bot whose comments change.
        if not self.replays and case.situation.edits_code:
            return _result("fail", f"{lack}, which the policy requires", hashes)
        blocks = case.blocks(self._slots(case.setting))
        queue = TwinQueue(case.arena, NAME, blocks, builds.baseline, builds.off)
        for _ in blocks:
            for twin in (yield from queue.next_block()):
                if twin.differs:
                    parting = yield from _parting(case.arena, builds, twin, subject, hashes)
                    return parting.model_copy(update={"notes": (_LEAK,) if switches else ()})
        maps = counted(len({block.slot.map for block in blocks}), "map")
        proof = f"{subject} has another SHA-256, but plays event-identical games"
        sides = "in every seat" if blocks[0].seating else "both sides"
        return _result("pass", f"{proof}: {2 * len(blocks)} twins on {maps}, {sides}", hashes)

    def batches(self, case: Case) -> Batches:
        builds, blocks = case.builds, case.blocks(self._slots(case.setting))
        plays = builds.off != builds.baseline and case.arena.repeats
        return [twin_matches(case.arena, blocks, builds.baseline, builds.off)] if plays else []

    def sentences(self, setting: Setting) -> Iterator[str]:
        proof = "With its switch off, a change must build to the baseline's SHA-256"
        twins = 2 * len(self._slots(setting))
        by_replays = self.replays and setting.repeats is not False
        yield proof + (f", or play identical games in {twins} twins." if by_replays else ".")
        if self.replays and not setting.repeats:
            yield "If it does not and the game does not repeat, it is judged as it ships."

    def most_games(self, setting: Setting) -> int:
        return twin_games(self._slots(setting), setting.repeats)

    def _slots(self, setting: Setting) -> list[Slot]:
        """Take one map of each class in turn, since there may be fewer blocks than maps."""
        seen, ranks = Counter[str](), {}
        for pinned in setting.maps:
            seen[pinned.map_class] += 1
            ranks[pinned] = seen[pinned.map_class]
        spread = sorted(setting.maps, key=ranks.__getitem__)
        return lay_out(setting, (), max(math.ceil(self.twins / 2), setting.players), spread)


def as_ordinary(case: Case) -> tuple[Case, str]:
    """Gives a change that cannot be proved idle as one without a switch, and a warning.

    What ships is then what is judged. Code that ships switched off may still change the bot, so it
    is judged as a fix.
    """
    builds, situation, claim = case.builds, case.situation, case.situation.claim
    off = f"With {_off(claim.switched('off'))}, the bot" if claim.switch else "The bot"
    why = f"{off} lacks the baseline's SHA-256, and replays cannot prove it the same"
    if claim.switch and builds.committed == builds.on:
        situation = replace(situation, claim=claim.model_copy(update={"switch": {}}))
        then = "So the change is judged as a whole."
    else:
        situation = replace(
            situation, kind=Kind.FIX, claim=Registration(kind="fix"), other_claims=()
        )
        then = "So it is judged as a fix, as it is committed."
        then += f" The claim about {claim.target} is untested until it is switched on." * bool(
            claim.target
        )
    shipped = Builds(builds.baseline, *[builds.committed] * 3)
    return replace(case, situation=situation, builds=shipped), f"{why}. {then}"


def _off(switches: Switches) -> str:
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
    where = f"{arena.place(match)}, {match.position(twin.side)}"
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
        replay=twin.candidate.replay,
        round=difference.round,
        unit=difference.unit,
    )
    return _result("fail", summary, event, hashes)


def _hashes(builds: Builds, switches: Switches) -> Detail:
    shown = vars(builds) if switches else {"baseline": builds.baseline, "candidate": builds.on}
    text = "\n".join(f"{name:<9} {artifact}" for name, artifact in shown.items())
    return Detail(title="SHA-256 of the artifacts", text=text)


def _result(verdict: Verdict, summary: str, *details: Detail) -> GateResult:
    return GateResult(name=NAME, verdict=verdict, summary=summary, details=details)
