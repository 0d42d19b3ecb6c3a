"""The list of the games behind a report, noted as its gates read them."""

from dataclasses import dataclass, field
from functools import lru_cache

import sqlalchemy as sa

from gatekeeper.arena.arena import Arena
from gatekeeper.arena.measuring import Measurements, jobs_for
from gatekeeper.arena.queue import PlayedGame, StageGames, games_in
from gatekeeper.arena.schedules import FIRST_FRESH_SEED
from gatekeeper.change.plan import Plan
from gatekeeper.games.jobs import RECORD, GameRecord, Hash, Match, Measured, Record
from gatekeeper.games.kpis import SCORE, Readings
from gatekeeper.games.maps import UNCLASSED
from gatekeeper.games.play import SIDES, Fault, Side, other
from gatekeeper.gates import cpu
from gatekeeper.gates.census.sample import as_compared
from gatekeeper.gates.unseen import Unseen
from gatekeeper.jobs.steps import Need
from gatekeeper.store import tables
from gatekeeper.store.blobs import Blobs
from gatekeeper.store.sealed import unseal
from gatekeeper.store.store import Store
from gatekeeper.values import Value, added

GENERATED = "generated"
"""The class that is shown for a map that was generated for one attempt."""
ITSELF, STOPPED = "itself", "stopped"


class Arm(Value):
    """One arm's game, from its own side."""

    outcome: str
    score: float | None
    """None for a game that was stopped early."""
    target: float | None
    rounds: int
    max_points: int
    faults: tuple[Fault, ...]
    """The first fault of each kind, for each side."""
    replay: Hash
    turns: Hash
    command: str
    evidence: Hash | None = None
    records: tuple[Hash, ...] = ()
    """The keys of the game's record, and of those that measured more of it."""

    def readings(self, store: Store, side: Side) -> Readings:
        """Load the KPIs as the run read them. Runs of 0.2.0 name no records, so use the game's."""
        table, found = tables.records, Readings()
        text = sa.type_coerce(table.c.record, sa.Text)
        named = [table.c.key == it for it in self.records]
        with store.db.connect() as connection:
            for wanted in named or [table.c.replay == self.replay]:
                row = unseal(connection.scalar(sa.select(text).where(wanted).limit(1)))
                if row and isinstance(record := RECORD.validate_json(row), GameRecord | Measured):
                    found |= record.readings[side]
        return found


class ListedGame(Value):
    """A candidate's game and, if the gate played one, its twin."""

    number: int
    stage: str
    map: str
    map_text: Hash
    map_class: str
    opponent: str
    seed: int
    side: Side
    candidate: Arm
    baseline: Arm | None
    differs: bool
    compared: tuple[float, float, float, float] | None = None
    """The target's value and denominator as the verdict reads them, for baseline and candidate."""

    short: bool = added(False)
    """Whether it was played only for its first rounds."""
    seat: int | None = added(None)
    """Our bot's seat, in a game of more than two players."""

    @property
    def position(self) -> str:
        return f"side {self.side}" if self.seat is None else f"seat {self.seat}"

    @property
    def contrast(self) -> tuple[float, ...]:
        """A sort key: a fault counts most, then a change of result, of target and of length."""
        ours, theirs = self.candidate, self.baseline or self.candidate
        faulted = any(fault.side == self.side for fault in ours.faults)
        moved = abs((ours.target or 0) - (theirs.target or 0))
        longer = abs(ours.rounds - theirs.rounds)
        return faulted, abs((ours.score or 0) - (theirs.score or 0)), moved, longer, self.differs


class Listing(Value):
    target: str | None = None
    """The registered KPI, unless that is the score."""
    games: tuple[ListedGame, ...] = ()


@lru_cache(maxsize=4)
def load(blobs: Blobs, name: str | None) -> Listing:
    """Load a listing. Only a few are cached, since 10,000 twins take 70 MiB."""
    return Listing.model_validate_json(blobs.get(name)) if name else Listing()


@dataclass
class _Noted:
    stage: str
    arena: Arena
    side: Side
    candidate: PlayedGame
    baseline: PlayedGame | None = None
    scheduled: Match | None = None
    """The schedule's game, for which the candidate's may stand in."""

    def twin_of(self, record: GameRecord) -> GameRecord | None:
        if not self.baseline:
            return None
        return (self.baseline if record is self.candidate[1] else self.candidate)[1]

    def offer(self, game: PlayedGame) -> None:
        """Take a game as the twin if the baseline has just the candidate's seats in it."""
        (ours, _), (theirs, _) = self.candidate, game
        swapped = {ours.artifact(self.side): self.arena.baseline}
        if all(
            theirs.artifact(s) == swapped.get(ours.artifact(s), ours.artifact(s)) for s in SIDES
        ):
            self.baseline = game


@dataclass
class GameRecorder:
    plan: Plan
    measurements: Measurements
    _noted: dict[tuple[str, str, int, Side], _Noted] = field(default_factory=dict)

    def note(self, need: Need, records: list[Record]) -> None:
        if not isinstance(need, StageGames):
            return
        stage, arena, games = need.position.stage, need.arena, games_in(need, records)
        if need.twinned:
            for side, at in zip(SIDES, (1, 3), strict=True):
                baseline = games[at - 1] if arena.baseline else None
                self._add(_Noted(stage, arena, side, games[at], baseline, need.scheduled[at]))
            return
        for match, record in games:
            if sides := [side for side in SIDES if match.artifact(side) in arena.candidates]:
                self._add(_Noted(stage, arena, sides[0], (match, record)))
            elif twin := self._noted.get((stage, match.map, match.seed, "A")):
                twin.offer((match, record))

    def save(self, blobs: Blobs, spent_attempt: bool) -> str | None:
        """Store the listing. Fresh seeds stay secret until their attempt is spent."""
        staged = self.plan.terms.cpu
        # The self-test plays a bot that is meant to fail, and not the candidate.
        self_test = staged and f"{cpu.NAME} {staged.self_test.scenario.name}"
        shown = [
            noted
            for (stage, _, seed, _), noted in self._noted.items()
            if stage != self_test and (spent_attempt or seed < FIRST_FRESH_SEED)
        ]
        games = tuple(self._listed(number, noted) for number, noted in enumerate(shown, 1))
        listing = Listing(target=self._target, games=games)
        return blobs.put(listing.model_dump_json().encode()) if games else None

    @property
    def _target(self) -> str | None:
        return None if self.plan.claim.target == SCORE else self.plan.claim.target

    def _add(self, noted: _Noted) -> None:
        match, _ = noted.candidate
        self._noted[noted.stage, match.map, match.seed, noted.side] = noted

    def _listed(self, number: int, noted: _Noted) -> ListedGame:
        terms, arena, (match, record) = self.plan.terms, noted.arena, noted.candidate
        staged = [m for each in terms.cpu.scenarios for m in each.maps] if terms.cpu else []
        pinned = next(
            (m for m in (*terms.maps, *terms.held_out, *staged) if m.text == match.map), None
        )
        generated = noted.stage == Unseen.name
        scheduled = noted.scheduled or match
        rival = scheduled.artifact(other(noted.side))
        named = (name for name, artifact in arena.opponents.items() if artifact == rival)
        opponent = next(named, arena.names[rival])
        return ListedGame(
            number=number,
            stage=noted.stage,
            map=pinned.name if pinned else arena.names[match.map],
            map_text=match.map,
            map_class=pinned.map_class if pinned else GENERATED if generated else UNCLASSED,
            opponent=ITSELF if len(set(scheduled.players)) == 1 else opponent,
            seed=match.seed,
            side=noted.side,
            candidate=self._arm(noted, match, record),
            baseline=self._arm(noted, *noted.baseline) if noted.baseline else None,
            differs=bool(noted.baseline and noted.baseline[1].course != record.course),
            short=bool(match.until),
            seat=match.seat(noted.side) if match.seating else None,
            compared=self._compared(noted),
        )

    def _compared(self, noted: _Noted) -> tuple[float, float, float, float] | None:
        if not (noted.baseline and self._target and (kpi := noted.arena.kpis.get(self._target))):
            return None
        games = [self._read(noted, record) for _, record in (noted.baseline, noted.candidate)]
        if any(self._target not in game.readings[noted.side] for game in games):
            return None
        before, after = as_compared(games, noted.side, {self._target: kpi})[kpi.key]
        return *before, *after

    def _read(self, noted: _Noted, record: GameRecord) -> GameRecord:
        return self.measurements.read(noted.arena, record, noted.twin_of(record)) or record

    def _arm(self, noted: _Noted, match: Match, record: GameRecord) -> Arm:
        side = noted.side
        readings = self._read(noted, record).readings[side]
        target = readings.get(self._target or "")
        jobs = noted.arena.job(match), *jobs_for(noted.arena, record, noted.twin_of(record))
        firsts = {(fault.side, fault.kind): fault for fault in record.faults[::-1]}
        stopped = record.rounds == match.until
        return Arm(
            outcome=STOPPED if stopped else _outcome(record, side),
            score=None if stopped else readings[SCORE].value,
            target=target.number if target else None,
            rounds=record.rounds,
            max_points=record.usage[side].max_points,
            faults=tuple(sorted(firsts.values(), key=lambda fault: fault.round)),
            replay=record.replay,
            turns=record.turns,
            command=noted.arena.command(match),
            evidence=record.evidence,
            records=tuple(job.key for job in jobs),
        )


def _outcome(record: GameRecord, side: Side) -> str:
    rank = record.rank(side)
    if 1 < rank < len(record.places):
        return f"came {rank}{ {2: 'nd', 3: 'rd'}.get(rank, 'th') }"
    return "won" if record.winner == side else "drew" if rank == 1 else "lost"
