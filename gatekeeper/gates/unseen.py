"""Does the bot play cleanly on maps that it was never developed on?"""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle
from typing import Annotated, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field

from gatekeeper.arena.arena import Arena
from gatekeeper.arena.pinned import PinnedMap, Setting
from gatekeeper.arena.queue import GameQueue
from gatekeeper.arena.results import Detail, GateResult, Table
from gatekeeper.arena.schedules import BASELINE, MIRROR
from gatekeeper.arena.twins import Block, Slot, TwinQueue, twin_matches
from gatekeeper.games.jobs import Audited, Match
from gatekeeper.games.play import SIDES
from gatekeeper.games.protocol import Game
from gatekeeper.games.safety import SILENT
from gatekeeper.gates.audits import Auditor, Seated, points
from gatekeeper.gates.census.sample import BlockResult, Sample
from gatekeeper.gates.census.tables import tables
from gatekeeper.gates.gate import Batches, Builds, Case, Edit, Gate, Kind, list_edits
from gatekeeper.jobs.steps import Steps
from gatekeeper.reading.document import Problems, unknown_names
from gatekeeper.reading.fields import LogMarker, MapSet, Name, Section, Several
from gatekeeper.wording import counted

NAME = "unseen"

_WAYS_TO_ALLOW = """\
# A line such as `LOG feed` in the fatal turn says that the death is meant:
unseen: {silent_deaths: {marker: feed}}
# Or cap them at so many a game:
unseen: {silent_deaths: 25}
# Or allow them all:
unseen: {silent_deaths: allowed}"""


def _cap(typed: object) -> object:
    word = str(typed).strip().lower()
    if word != "allowed" and not word.isdecimal():
        raise ValueError(f"'{typed}' is not a number a game, `allowed` or `{{marker: TEXT}}`")
    return word


class SilentDeaths(Section):
    """The rule for a unit that dies by giving no action. A bare value is `per_game`.

    A bot may do that on purpose, to feed the unit to its team, or it may have forgotten the unit.
    """

    marker: LogMarker | None = None
    """The start of a LOG line that marks a death as deliberate. It also excuses an illegal split,
    in every gate.
    """
    per_game: Annotated[int | Literal["allowed"], BeforeValidator(_cap)] = 0
    """How many unmarked silent deaths a side may have in a game, or `allowed` for any number."""

    @classmethod
    def expand(cls, typed: object) -> object:
        return {"per_game": typed}

    @property
    def cap(self) -> float:
        return math.inf if self.per_game == "allowed" else self.per_game


class Unseen(Section, Gate):
    maps: Annotated[int, Field(ge=1, le=500)] = 50
    """How many fresh maps to generate."""
    families: Several[Name] = ()
    """The families to generate maps from. The default is all that the game has."""
    held_out: Several[MapSet] = ()
    """Maps of your own to play as well, which the bot was not developed on."""
    silent_deaths: SilentDeaths = SilentDeaths()
    """When a unit may die by giving no action."""

    name: ClassVar = NAME
    rank: ClassVar = 60
    spends_attempt: ClassVar = True
    needs_safety: ClassVar = True
    looser_when_higher: ClassVar = {"maps": False, "held_out": None, "silent_deaths": None}

    def run(self, case: Case) -> Steps[GateResult]:
        maps = self._maps(case)
        queue = GameQueue(case.shipping_arena.naming(maps), NAME, _matches(case, maps))
        result = yield from _unseen(queue, case.safety.version, self.silent_deaths)
        if result.verdict == "pass" and (blocks := _against_the_last_release(case, maps)):
            table = yield from _difference(queue.arena, blocks, case.builds)
            return result.model_copy(update={"tables": (table,)})
        return result

    def batches(self, case: Case) -> Batches:
        maps, arms = self._maps(case), (case.builds.baseline, case.builds.committed)
        twins = twin_matches(case.arena, _against_the_last_release(case, maps), *arms)
        return [_matches(case, maps) + twins]

    def _maps(self, case: Case) -> list[PinnedMap]:
        game, maps = case.pinner.game, list(case.setting.held_out)
        for index, family in zip(range(self.maps), cycle(self.families or game.map_families())):
            fresh = game.generate_map(family, case.draw.seeds(NAME, "map", index))
            maps.append(case.pinner.map(fresh, fresh.name, game.map_classes()))
        return maps

    @property
    def map_sets(self) -> Mapping[str, tuple[MapSet, ...]]:
        return {"held_out": self.held_out}

    def problems(self, setting: Setting, game: Game) -> Problems:
        return unknown_names(("families",), "family", self.families, game.map_families())

    def sentences(self, setting: Setting) -> Iterator[str]:
        more = f" and {len(setting.held_out)} held out" if setting.held_out else ""
        yield (
            f"A bot that changes must play itself on {counted(self.maps, 'fresh map')}{more} "
            "without a fault."
        )
        silent = self.silent_deaths
        unmarked = f" that does not log '{silent.marker}'" if silent.marker else ""
        if silent.per_game == "allowed":
            yield "Silent deaths are allowed there."
        else:
            beyond = f", beyond {silent.per_game} a game," if silent.per_game else ""
            yield f"A silent death there{unmarked}{beyond} fails the run."

    def most_games(self, setting: Setting) -> int:
        return self.maps + len(setting.held_out)

    def edits(self, old: Self, before: Setting, after: Setting) -> Iterator[Edit]:
        held_out = [[it.name for it in setting.held_out] for setting in (before, after)]
        yield from list_edits("held-out maps", held_out[0], held_out[1], False)
        was, now = old.silent_deaths, self.silent_deaths
        markers = [[f"'{it.marker}'"] if it.marker else [] for it in (was, now)]
        yield from list_edits("markers of silent deaths", markers[0], markers[1], True)
        if was.cap != now.cap:
            text = f"silent deaths in a game go from {was.per_game} to {now.per_game}."
            yield Edit.of(now.cap > was.cap, text)


def _matches(case: Case, maps: Sequence[PinnedMap]) -> list[Match]:
    """The bot plays itself, since only faults count here and this tests both sides at once."""
    bot, seeds = case.builds.committed, case.draw.seeds
    return [Match(map=it.text, a=bot, b=bot, seed=seeds(NAME, it.text)) for it in maps]


def _against_the_last_release(case: Case, maps: Sequence[PinnedMap]) -> list[Block]:
    slots = [Slot(it, BASELINE, MIRROR, lap=0) for it in maps]
    return case.blocks(slots, fresh_for=NAME) if case.situation.kind is Kind.RELEASE else []


def _difference(arena: Arena, blocks: Sequence[Block], builds: Builds) -> Steps[Table]:
    """Tabulate the twins. Each map has one block, so the standard error is over maps."""
    queue, results = TwinQueue(arena, NAME, blocks, builds.baseline, builds.committed), []
    for _ in blocks:
        results.append(BlockResult.of((yield from queue.next_block()), arena.kpis))
    title = f"On {counted(len(blocks), 'unseen map')}, whose results do not gate"
    return tables(Sample.of(results, arena.kpis), title, [], [])[0]


def _unseen(queue: GameQueue, version: str, silent: SilentDeaths) -> Steps[GateResult]:
    arena, auditor = queue.arena, Auditor(version, queue, silent.marker)
    [candidate] = arena.candidates
    audits: list[Audited] = []
    for job in queue.jobs:
        [game] = yield from queue.take(1)
        seats = [(job.match, game, side) for side in SIDES]
        found = yield from auditor.audit(*([seat] for seat in seats))
        for seat, audited in zip(seats, found, strict=True):
            if audited.discrepancies:
                return _discrepancy(arena, seat, audited.discrepancies)
            if audited.unmarked > silent.cap:
                return _silent_deaths(auditor, silent, seat, audited)
        audits += found
    yield from queue.settle_faults()

    notes = [*_forfeits(audits, silent), *queue.watch.notes()]
    most = max((audited.costliest.points for audited in audits if audited.costliest), default=0)
    notes.append(f"The costliest turn took {points(most)} points.")
    faults = "fault but those tolerated" if arena.tolerated else "fault"
    faults = f"new {faults}" if arena.ratchet.records[candidate].made else faults
    games = f"on both sides of {counted(len(queue.jobs), 'unseen map')}"
    return GateResult(
        name=NAME,
        verdict="pass",
        summary=f"no {faults} {games}, and every result checks out",
        notes=tuple(notes),
    )


def _discrepancy(arena: Arena, seat: Seated, discrepancies: Sequence[str]) -> GateResult:
    """Report an error, not a failure: Gatekeeper and the engine disagree on the game's rules."""
    match, game, _ = seat
    detail = Detail(
        title="The result, worked out again",
        text="\n".join([arena.place(match), *discrepancies]),
        command=arena.command(match),
        replay=game.replay,
    )
    summary = f"on {arena.names[match.map]} the replay and the engine disagree: {discrepancies[0]}"
    return GateResult(name=NAME, verdict="error", summary=summary, details=(detail,))


def _silent_deaths(
    auditor: Auditor, silent: SilentDeaths, seat: Seated, audited: Audited
) -> GateResult:
    arena, first = auditor.queue.arena, audited.first_unmarked
    assert first
    unmarked = f", without logging '{silent.marker}'" if silent.marker else ""
    cap = f", where the policy allows {silent.per_game} a game" if silent.per_game else ""
    deaths = counted(audited.unmarked, "silent death")
    summary = (
        f"candidate fault: {deaths} on {arena.names[seat[0].map]}{cap}. "
        f"In round {first.round} a {arena.unit} gave no action{unmarked}"
    )
    details = (
        auditor.detail("The first silent death", "it gave no action, and died", [seat], first),
        Detail(title="If that is deliberate, say so in the policy", text=_WAYS_TO_ALLOW),
    )
    return GateResult(name=NAME, verdict="fail", summary=summary, details=details)


def _forfeits(audits: Sequence[Audited], silent: SilentDeaths) -> list[str]:
    causes = sum((Counter(audited.forfeits) for audited in audits), Counter[str]())
    if not causes:
        return []
    if silent.marker:
        unmarked = sum(audited.unmarked for audited in audits)
        causes[f"silent and marked '{silent.marker}'"] = causes[SILENT] - unmarked
        causes[SILENT] = unmarked
    listed = (f"{count:,} {cause.replace('_', ' ')}" for cause, count in (+causes).most_common())
    return [f"Deaths for want of a valid action: {', '.join(listed)}."]
