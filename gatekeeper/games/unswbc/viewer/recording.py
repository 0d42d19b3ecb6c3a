"""A replay's view, with what the bots asked for and logged."""

from collections.abc import Iterator
from typing import Self

import numpy as np

from gatekeeper.games.play import SIDES, Difference, Fault, Side
from gatekeeper.games.unswbc import view
from gatekeeper.games.unswbc.maps.walks import Walks
from gatekeeper.games.unswbc.replay import faults, first_difference
from gatekeeper.games.unswbc.replay.events import NOBODY, QUEENS, Replay, Verb
from gatekeeper.games.unswbc.replay.viewing import tables
from gatekeeper.games.unswbc.viewer.drawing import as_text, picture
from gatekeeper.games.watching import Act, Death, Film, Tile, Unit

QUEEN = "queen"
LAST_TURNS = 5
_CAUSES: dict[view.Cause, str] = {
    "hit_wall": "by hitting kelp",
    "hit_self": "by hitting itself",
    "hit_other_body": "by hitting the body of {}",
    "head_to_head": "head to head with {}",
    "no_valid_action": "for want of a valid action",
}


class BattlecodeRecording:
    def __init__(self, replay: Replay):
        self._replay, self._tables = replay, tables(replay)
        self._game = view.Game(self._tables, Walks(replay.board).row)
        self.rounds = replay.rounds_played
        self.stopped = replay.stopped
        self.winner = None if self.stopped else replay.result.winner
        self.picture = picture(replay.board)
        self.teams: list[Side] = [SIDES[team] for team in replay.teams.tolist()]
        self.deaths = list(map(_death, self._game.deaths))
        self.faults = [*faults(replay), *_timeouts(replay)]
        self._fates = {death.id: death for death in self.deaths}
        # The view's dragons are not used, since making them for all rounds delays the first frame.
        parts = self._tables["positions"], self._tables["survivors"]
        rounds, self._ids, self._ends, self._lengths = (
            np.concatenate([part[name] for part in parts])
            for name in ("round", "dragon", "end", "length")
        )
        self._starts = rounds.searchsorted(np.arange(self.rounds + 2)).tolist()

    def living(self, round_: int) -> list[int]:
        return list(map(int, self._ids[self._starts[round_] : self._starts[round_ + 1]]))

    def unit(self, id: int, round_: int) -> Unit:
        turns = np.flatnonzero(self._replay.turns.dragon == id)
        taken = turns[self._replay.round_at[self._replay.turns.at[turns]] <= round_]
        return Unit(
            id=id,
            team=self.teams[id],
            role=_role(id),
            body=self._body(id, round_),
            turns=tuple(map(self._act, taken[-LAST_TURNS:])),
            death=self._fates.get(id),
        )

    def food(self, round_: int) -> list[Tile]:
        return sorted(self._game.at(round_).pearls)

    def drawing(self, round_: int, marked: int | None) -> str:
        fate = self._fates.get(NOBODY if marked is None else marked)
        grave = fate.tile if fate and fate.round < round_ else None
        return as_text(self._replay.board, self._game.at(round_), marked, grave)

    def film(self) -> Film:
        game, pearls = self._tables["game"], self._tables["pearls"]
        cell = self._replay.board.grid.cell
        return Film(
            trail=game["trail"].tolist(),
            starts=self._starts,
            units=self._ids.tolist(),
            ends=self._ends.tolist(),
            lengths=self._lengths.tolist(),
            teams="".join(self.teams),
            leaders=list(range(QUEENS)),
            food=np.column_stack([pearls[it] for it in ("cell", "since", "until")]).tolist(),
            deaths=[(death.round, cell(*death.tile)) for death in self.deaths],
        )

    def parting(self, twin: Self) -> Difference | None:
        return first_difference(self._replay, twin._replay)

    def _body(self, id: int, round_: int) -> list[Tile]:
        if id not in (living := self.living(round_)):
            return []
        row = self._starts[round_] + living.index(id)
        cells = self._tables["game"]["trail"][: self._ends[row]][::-1][: self._lengths[row]]
        return list(map(self._replay.board.grid.point, cells.tolist()))

    def _act(self, turn: int) -> Act:
        replay, starts = self._replay, self._replay.turns.at
        during = starts[turn], starts[turn + 1] if turn + 1 < len(starts) else len(replay.kinds)
        said = [
            f"{word} {remarks.text[row]}"
            for word, remarks in (("LOG", replay.logs), ("INDICATOR", replay.indicators))
            for row in range(*remarks.at.searchsorted(during))
        ]
        actions = map(self._action, range(*replay.actions.at.searchsorted(during)))
        return Act(
            round=replay.round_at[starts[turn]],
            action=next(actions, "nothing"),
            log=said,
        )

    def _action(self, row: int) -> str:
        """What was asked for, whether or not it happened."""
        actions, steps = self._replay.actions, self._replay.directions
        match actions.verb[row]:
            case Verb.MOVE:
                first = steps.at.searchsorted(actions.at[row])
                asked = steps.value[first : first + actions.size[row]]
                return "".join(view.DIRECTIONS[direction] for direction in asked) or "nothing"
            case Verb.SPLIT:
                return f"split {actions.size[row]}"
        return "timeout" if actions.verb[row] == Verb.UNRECORDED else "nothing"


def _timeouts(replay: Replay) -> Iterator[Fault]:
    """The timeouts in a replay. Only the contest's server records them."""
    at, dragons, verbs, _ = replay.actions
    for row in np.flatnonzero(verbs == Verb.UNRECORDED):
        side, when = SIDES[replay.teams[dragons[row]]], replay.round_at[at[row]]
        yield Fault(kind="timeout", side=side, round=when, unit=dragons[row], detail="")


def _role(dragon: int) -> str:
    return QUEEN if dragon < QUEENS else ""


def _death(it: view.Death) -> Death:
    other = "another dragon" if it.other == NOBODY else f"dragon {it.other}"
    return Death(
        id=it.dragon,
        team=it.team,
        role=_role(it.dragon),
        round=it.round,
        tile=it.tile,
        cause=_CAUSES[it.cause].format(other),
    )
