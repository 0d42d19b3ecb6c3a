"""The figures of a run that has no verdict, because it is under way or was cut short."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean

import sqlalchemy as sa

from gatekeeper.arena.arena import Arena
from gatekeeper.arena.measuring import Measurements
from gatekeeper.arena.pinned import PinnedMap
from gatekeeper.arena.queue import PlayedGame, StageGames, games_in
from gatekeeper.arena.results import GateResult, Row, Table
from gatekeeper.arena.schedules import everyone
from gatekeeper.arena.twins import Block, Slot, Twin
from gatekeeper.change.plan import Plan
from gatekeeper.games.jobs import Record
from gatekeeper.games.kpis import SCORE
from gatekeeper.games.play import SIDES
from gatekeeper.gates import sprt
from gatekeeper.gates.census import stages
from gatekeeper.gates.census.sample import BlockResult, Sample
from gatekeeper.gates.census.tables import tables
from gatekeeper.jobs.loop import Progress
from gatekeeper.jobs.steps import Need
from gatekeeper.store.store import Store
from gatekeeper.store.tables import runs
from gatekeeper.values import Value
from gatekeeper.wording import counted

_COMPARING = stages.SCREEN, stages.NAME, sprt.NAME
_CAUTION = "These figures are no verdict: the games that decide have not all been played."


class Figures(Value):
    progress: Progress
    """The progress when the figures were last saved."""
    gates: tuple[GateResult, ...]
    """The gates that have finished, without their evidence."""
    table: Table | None
    notes: tuple[str, ...]


@dataclass
class FigureKeeper:
    """Notes the games of the stage that compares the arms, as its gate reads them."""

    plan: Plan
    measurements: Measurements
    finished: Sequence[GateResult] = ()
    _stage: str = ""
    _arena: Arena | None = None
    _queues: dict[int, list[tuple[StageGames, list[PlayedGame]]]] = field(
        default_factory=lambda: defaultdict(list)
    )
    """The games by their queue's size. The longest list is the schedule's, the rest guards'."""

    def note(self, need: Need, records: list[Record]) -> None:
        if isinstance(need, StageGames) and need.position.stage in _COMPARING:
            # A stage that starts again on other maps has another arena.
            if need.position.stage != self._stage or need.arena is not self._arena:
                self._stage, self._arena = need.position.stage, need.arena
                self._queues.clear()
            self._queues[need.position.total].append((need, games_in(need, records)))

    def figures(self, progress: Progress) -> Figures:
        noted = max(self._queues.values(), key=len, default=[])
        taken = [(need, read) for need, games in noted if (read := self._read(need, games))]
        table = None
        if taken:
            first = taken[0][0]
            tabulate = self._twins if first.twinned else self._pairs
            table = tabulate(first.arena, [games for _, games in taken])
        gates = (
            GateResult(name=it.name, verdict=it.verdict, summary=it.summary) for it in self.finished
        )
        notes = (_CAUTION,) if table else ()
        return Figures(progress=progress, gates=tuple(gates), table=table, notes=notes)

    def _read(self, need: StageGames, games: list[PlayedGame]) -> list[PlayedGame]:
        """Return the games with their KPIs, or nothing until all of them are measured."""
        found = []
        for index, (match, game) in enumerate(games):
            twin = games[index ^ 1][1] if need.twinned else None
            if not (read := self.measurements.read(need.arena, game, twin)):
                return []
            found.append((match, read))
        return found

    def _twins(self, arena: Arena, blocks: Sequence[list[PlayedGame]]) -> Table:
        leading = [name for name in (self.plan.claim.target, SCORE) if name]
        asked = [*arena.measuring.request.names, *arena.measuring.request.markers]
        kpis = {n: it for n, it in arena.kpis.items() if it.headline or n in (*leading, *asked)}
        results = [BlockResult.of(self._block(arena, games), kpis) for games in blocks]
        title = self._title(counted(2 * len(blocks), "twin"), blocks)
        overall = tables(Sample.of(results, kpis), title, leading, asked)[0]
        # "Better" and "worse" would be a verdict.
        rows = tuple(row.model_copy(update={"better": None}) for row in overall.rows)
        return overall.model_copy(update={"rows": rows})

    def _block(self, arena: Arena, games: list[PlayedGame]) -> list[Twin]:
        match, records = games[0][0], [record for _, record in games]
        name = arena.names[match.map]
        pinned = PinnedMap(name=name, text=match.map, map_class="", spec=name)
        rivals = {arena.opponents[it[0]]: it for it in reversed(everyone(self.plan.terms))}
        others = tuple(rivals[it][0] for it in match.seating.others) if match.seating else ()
        slot = Slot(pinned, *rivals[match.b], lap=0)
        block = Block(slot, match.b, match.seed, match.seating, others)
        return [Twin(block, "A", *records[:2]), Twin(block, "B", *records[2:])]

    def _pairs(self, _: Arena, pairs: Sequence[list[PlayedGame]]) -> Table:
        """Tabulate games in which the candidate plays the baseline, once from each side."""
        score = fmean(
            game.readings[side][SCORE].value
            for pair in pairs
            for side, (_, game) in zip(SIDES, pair, strict=True)
        )
        row = Row(label=SCORE, baseline=1 - score, candidate=score)
        title = self._title(counted(2 * len(pairs), "game"), pairs)
        return Table(title=title, heading="KPI", rows=(row,))

    def _title(self, size: str, taken: Sequence[list[PlayedGame]]) -> str:
        maps = counted(len({match.map for games in taken for match, _ in games}), "map")
        return f"No verdict: the {self._stage} so far, {size} on {maps}"


def save(store: Store, run_id: int, figures: Figures | None) -> None:
    text = figures.model_dump_json() if figures else None
    with store.db.begin() as connection:
        connection.execute(runs.update().filter_by(id=run_id).values(figures=text))


def load(store: Store, run_id: int) -> Figures | None:
    """Load a run's figures. It has none once it has a verdict."""
    with store.db.connect() as connection:
        text = connection.scalar(sa.select(runs.c.figures).filter_by(id=run_id))

    return Figures.model_validate_json(text) if text else None
