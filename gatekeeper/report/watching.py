"""Games opened to be watched: a replay, with the points and faults that its record adds."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path

import sqlalchemy as sa
from pydantic_core import from_json

from gatekeeper.arena.results import REPLAY_DIGITS
from gatekeeper.check.listing import Arm
from gatekeeper.errors import BadInput
from gatekeeper.games.jobs import JOB, Evidence, GameRecord
from gatekeeper.games.play import SIDES, Difference, Fault, Side
from gatekeeper.games.protocol import Game
from gatekeeper.games.registry import Games
from gatekeeper.games.watching import Death, Recording, Tile, Unit, Viewer
from gatekeeper.reading.replay_files import read_replay
from gatekeeper.store.store import Store
from gatekeeper.store.tables import records
from gatekeeper.values import Value, sha256

REMOVED = "`gatekeeper gc` has removed this replay. Play its game again."
_STORED = re.compile(rf"([0-9a-f]{{{REPLAY_DIGITS},64}})(\.replay)?")


class Scene(Value):
    """The board at the start of a round. The round after the game's last shows its end."""

    round: int
    rounds: int
    stopped: bool
    winner: Side | None
    width: int
    height: int
    units: tuple[Unit, ...]
    marked: Unit | None
    """The unit that was asked about, alive or not."""
    food: tuple[Tile, ...]
    deaths: tuple[Death, ...]
    faults: tuple[Fault, ...]
    """The deaths and the faults are those up to the end of this round."""


@dataclass(frozen=True)
class Reel:
    """A replay that is open for watching."""

    game: Game
    viewer: Viewer
    replay: bytes
    recording: Recording
    faults: Sequence[Fault]
    turns: bytes | None = field(repr=False)
    """The turns with their points, as the game's record stores them."""

    @cached_property
    def _points(self) -> Mapping[tuple[int, int], int]:
        turns = from_json(self.turns) if self.turns else ()
        return {(when, unit): points for _, when, unit, points, _ in turns}

    def unit(self, id: int | None, round_: int) -> Unit | None:
        """A unit as it is in that round, or None if the game never has one with that id."""
        if id is None or id >= len(self.recording.teams):
            return None
        unit = self.recording.unit(id, round_)
        turns = tuple(
            it.model_copy(update={"points": self._points.get((it.round, id))}) for it in unit.turns
        )
        return unit.model_copy(update={"turns": turns})

    def scene(self, round_: int, marked: int | None) -> Scene:
        recording, word = self.recording, self.game.unit
        if round_ > recording.rounds:
            raise BadInput(
                f"There is no round {round_}. The game's last is {recording.rounds - 1}, "
                f"and {recording.rounds} shows its end."
            )
        if marked is not None and marked > (last := len(recording.teams) - 1):
            raise BadInput(f"There is no {word} {marked}. The game's are 0 to {last}.")
        return Scene(
            round=round_,
            rounds=recording.rounds,
            stopped=recording.stopped,
            winner=recording.winner,
            width=recording.picture.width,
            height=recording.picture.height,
            units=tuple(self.unit(id, round_) for id in recording.living(round_)),
            marked=self.unit(marked, round_),
            food=recording.food(round_),
            deaths=[it for it in recording.deaths if it.round <= round_],
            faults=[it for it in self.faults if it.round <= round_],
        )

    def opening(
        self, round_: int | None, unit: int | None, parting: Difference | None, side: Side | None
    ) -> tuple[int, int | None]:
        """The round and unit that were asked for, or else those that tell the most.

        That is where twins part, or else the side's first fault, or else the last round.
        """
        faults = (it for it in self.faults if it.side in (side or SIDES))
        telling = parting or next(faults, None)
        if not telling or telling.round is None:
            return self.recording.rounds - 1 if round_ is None else round_, unit
        if round_ in (None, telling.round):
            return telling.round, telling.unit if unit is None else unit
        return round_ or 0, unit


class Reels:
    """Opens replays, and keeps the last few, since the player asks about each round it shows."""

    def __init__(self, games: Games, store: Store):
        self._games, self._store = games, store
        self.of_arm = lru_cache(4)(self._of_arm)
        self.of_replay = lru_cache(4)(self._of_replay)

    def _of_arm(self, version: str | None, arm: Arm) -> Reel:
        """`version` names the game of the arm's run, as its terms do."""
        if arm.replay not in self._store.blobs:
            raise BadInput(REMOVED)
        return self._open(self._games.named(version), self._store.blobs.get(arm.replay), arm)

    def _of_replay(self, replay: bytes) -> Reel:
        """Opens a replay, with its points if one stored game has it. Bots that play alike share
        one.
        """
        query = sa.select(records.c.job).filter_by(replay=sha256(replay))
        with self._store.db.connect() as connection:
            jobs = connection.scalars(query).all()
        found = (self._store.find(JOB.validate_json(job)) for job in jobs)
        played = {it.turns: it for it in found if isinstance(it, GameRecord)}
        only = played.popitem()[1] if len(played) == 1 else None
        return self._open(self._games.installed, replay, only)

    def _open(self, game: Game, replay: bytes, played: Arm | GameRecord | None) -> Reel:
        if not game.viewer:
            raise no_board(game)
        blobs, recording = self._store.blobs, game.viewer.recording(replay)
        faults = [*recording.faults, *(played.faults if played else ())]
        if played and played.evidence and played.evidence in blobs:
            every = Evidence.model_validate_json(blobs.get(played.evidence)).faults
            faults[:0] = (
                Fault(kind=kind, side=recording.teams[unit], round=when, unit=unit, detail="")
                for when, unit, kind in every
            )
        # If a fault is listed twice, the later entry has more detail.
        distinct = {(it.round, it.unit, it.kind): it for it in faults}
        turns = blobs.get(played.turns) if played and played.turns in blobs else None
        ordered = [distinct[key] for key in sorted(distinct)]
        return Reel(game, game.viewer, replay, recording, ordered, turns)


def no_board(game: Game) -> BadInput:
    advice = " Watch it with `gatekeeper view`." if game.replay_page else ""
    return BadInput(f"A game that is described by commands has no board to show.{advice}")


def find_replay(store: Store, name: str) -> bytes:
    """A file, or else a stored replay by the first digits of its hash."""
    if not Path(name).exists() and (stored := _STORED.fullmatch(name.lower())):
        if blob := store.blobs.starting_with(stored[1]):
            return store.blobs.get(blob)
        raise BadInput(
            f"No file is named {name}, and no such replay is stored here. If it was played "
            "elsewhere or `gatekeeper gc` has removed it, play its game again and name that file."
        )
    try:
        return read_replay(Path(name))
    except BadInput as error:
        raise BadInput(f"{name}: {error}") from None
