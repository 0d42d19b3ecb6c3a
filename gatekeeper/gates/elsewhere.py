"""The search for a difference on other maps, when a change makes none on the policy's own."""

from collections.abc import Collection, Sequence
from itertools import chain

from gatekeeper.arena.pinned import PinnedMap
from gatekeeper.arena.queue import GameQueue
from gatekeeper.arena.results import GateResult
from gatekeeper.arena.schedules import in_every_seat, lay_out
from gatekeeper.arena.twins import self_plays, twin_matches
from gatekeeper.gates.census.judge import without_a_difference
from gatekeeper.gates.gate import Case
from gatekeeper.jobs.steps import Steps
from gatekeeper.wording import some_of

STAGE = "other maps"


def look_elsewhere(case: Case) -> Steps[tuple[int, list[PinnedMap]]]:
    """Plays each other map from every seat. Gives their number, and the maps that differ."""
    maps = _other_maps(case)
    blocks = case.blocks([*in_every_seat(lay_out(case.setting, (), len(maps), maps))])
    arena, arms = case.arena.naming(maps), (case.builds.baseline, case.draw.candidate)
    pairs = [self_plays(arena, it, *arms) or twin_matches(arena, [it], *arms) for it in blocks]
    queue, differing = GameQueue(arena, STAGE, [*chain(*pairs)]), []
    for block, each in zip(blocks, pairs, strict=True):
        courses = [game.course for game in (yield from queue.take(len(each)))]
        if courses[::2] != courses[1::2]:
            differing.append(block.slot.map)
    return len(maps), [*dict.fromkeys(differing)]


def only_elsewhere(case: Case, played: Collection[str]) -> list[PinnedMap]:
    """Find the played maps, if an attempt was judged on none of the policy's own."""
    if not played or any(it.name in played for it in case.setting.maps):
        return []
    return [it for it in _other_maps(case) if it.name in played]


def same_everywhere(case: Case, result: GateResult, other_maps: int) -> GateResult:
    """Give the verdict on a change that differs neither on the policy's maps nor on the others."""
    claim, maps = case.situation.claim, len(case.setting.maps) + other_maps
    found = without_a_difference(claim.target, bool(claim.switch), maps, case.arena.until)
    return result.model_copy(update={"verdict": found.verdict, "summary": found.summary})


def judged_on(result: GateResult, maps: Sequence[PinnedMap]) -> GateResult:
    names = some_of((it.name for it in maps), most=8)
    note = f"No game differs on the policy's maps, so it is judged where one does: {names}."
    return result.model_copy(update={"notes": (note, *result.notes)})


def _other_maps(case: Case) -> list[PinnedMap]:
    """The game's bundled maps, and those that the policy's other gates name."""
    game, setting = case.pinner.game, case.setting
    found = [
        case.pinner.map(it, it.name, game.map_classes()) for it in game.bundled_maps().values()
    ]
    for staged in setting.cpu.scenarios if setting.cpu else ():
        found += () if staged.opponent else staged.maps
    taken = {key for it in setting.maps for key in (it.name, it.text)}
    by_name = {it.name: it for it in (*found, *setting.held_out)}
    return [it for it in by_name.values() if not taken & {it.name, it.text}]
