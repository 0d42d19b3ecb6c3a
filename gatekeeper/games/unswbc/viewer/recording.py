"""A replay's view, with what the bots asked for and logged."""

import numpy as np

from gatekeeper.games.play import SIDES, Side
from gatekeeper.games.unswbc import view
from gatekeeper.games.unswbc.maps.walks import Walks
from gatekeeper.games.unswbc.replay import faults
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
        self.rounds, self.winner = replay.rounds_played, replay.result.winner
        self.picture = picture(replay.board)
        self.teams: list[Side] = [SIDES[team] for team in replay.teams.tolist()]
        self.deaths = list(map(_death, self._game.deaths))
        self.faults = faults(replay)
        self._fates = {death.id: death for death in self.deaths}

    def living(self, round_: int) -> list[int]:
        return [dragon.id for dragon in self._game.at(round_).dragons]

    def unit(self, id: int, round_: int) -> Unit:
        bodies = (dragon.body for dragon in self._game.at(round_).dragons if dragon.id == id)
        turns = np.flatnonzero(self._replay.turns.dragon == id)
        taken = turns[self._replay.round_at[self._replay.turns.at[turns]] <= round_]
        return Unit(
            id=id,
            team=self.teams[id],
            role=_role(id),
            body=next(bodies, ()),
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
        parts = self._tables["positions"], self._tables["survivors"]
        rounds, units, ends, lengths = (
            np.concatenate([part[name] for part in parts])
            for name in ("round", "dragon", "end", "length")
        )
        cell = self._replay.board.grid.cell
        return Film(
            trail=game["trail"].tolist(),
            starts=rounds.searchsorted(np.arange(self.rounds + 2)).tolist(),
            units=units.tolist(),
            ends=ends.tolist(),
            lengths=lengths.tolist(),
            teams="".join(self.teams),
            leaders=list(range(QUEENS)),
            food=np.column_stack([pearls[it] for it in ("cell", "since", "until")]).tolist(),
            deaths=[(death.round, cell(*death.tile)) for death in self.deaths],
        )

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
