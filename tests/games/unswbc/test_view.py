import math
from collections import deque

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gatekeeper import kpi
from gatekeeper.games.unswbc import view
from gatekeeper.games.unswbc.replay import decode
from gatekeeper.games.unswbc.replay.viewing import game_view, tables
from tests.games.unswbc.kpis.reference import CAUSES, Walk
from tests.games.unswbc.scripted import as_bytes, as_dict, board, brawl, eastward, moves, play

GAMES = [("portals", 150), ("trophy", 230), ("slithery_fight", 40)]


class Diary(Walk):
    """Every board and event, noted one event at a time."""

    def __init__(self, contents):
        self.boards, self.pearls, self.moves, self.meals, self.deaths = [], {}, [], [], []
        super().__init__(contents)

    def snapshot(self):
        self.boards.append(({n: tuple(body) for n, body in self.body.items()}, set(self.pearls)))

    def on_tilechange(self, event):
        tile = event["tile"]["x"], event["tile"]["y"]
        if event["hasPearl"]:
            self.pearls[tile] = "bed" if self.actor is None else "corpse"
        else:
            self.meals.append((self.round, self.actor, tile, self.pearls.pop(tile)))

    def on_dragonupdate(self, event):
        (x, y), terrain = self.body[event["id"]][0], self.terrain
        super().on_dragonupdate(event)
        if self.round >= 0:
            head, way = self.body[event["id"]][0], event["facing"][0].upper()
            edge = (x + (way == "E")) % terrain.width, (y + (way == "S")) % terrain.height
            portal = (*edge, int(way in "EW")) in terrain.edges
            self.moves.append((self.round, event["id"], head, x, y, way, portal))

    def on_dragondeath(self, event):
        body = self.body[event["id"]]
        self.deaths.append((self.round, event["id"], body[0], len(body), CAUSES[event["reason"]]))
        super().on_dragondeath(event)


def check(contents):
    diary, game = Diary(contents), game_view(decode(contents))
    boards = [({d.id: d.body for d in it.dragons}, it.pearls) for it in (*game.rounds, game.end)]
    assert boards == diary.boards
    assert [(m.round, m.dragon, m.tile, *m[-4:]) for m in game.moves] == diary.moves
    assert [(m.round, m.dragon, m.tile, m.source) for m in game.meals] == diary.meals
    assert [(d.round, d.dragon, d.tile, d.length, d.cause) for d in game.deaths] == diary.deaths
    for dragon in (dragon for state in game.rounds[::9] for dragon in state.dragons):
        assert (dragon.team, dragon.head) == ("AB"[diary.team[dragon.id]], dragon.body[0])
        assert game.map.neighbours(dragon.body[1])[dragon.facing] == dragon.head
    for start in game.map.tiles[:: len(game.map.tiles) // 3]:
        found, queue = {start: 0}, deque([start])
        while queue:
            tile = queue.popleft()
            queue += (fresh := {*diary.terrain.around[tile]} - found.keys())
            found |= dict.fromkeys(fresh, found[tile] + 1)
        expected = [found.get(tile, math.inf) for tile in game.map.tiles]
        assert [game.map.steps(start, tile) for tile in game.map.tiles] == expected
        assert game.map.steps_from(start).ravel().tolist() == expected


@pytest.mark.parametrize(("map_name", "rounds"), GAMES)
def test_the_view_is_the_game_event_by_event(map_name, rounds):
    check(brawl(map_name, rounds)[1])


@settings(max_examples=8)
@given(st.sampled_from(["confined", "portal_maze"]), st.integers(0, 10**6), st.integers(1, 60))
def test_and_on_generated_maps(family, seed, rounds):
    check(brawl(f"{family}-{seed}", rounds, seed)[1])


def test_every_type_of_the_view_can_be_imported_from_the_public_module():
    types = {
        name
        for name, it in vars(view).items()
        if isinstance(it, type) and it.__module__ == view.__name__ and not name.startswith("_")
    }
    assert types <= set(kpi.__all__) <= set(vars(kpi))


def test_events_are_rows_and_columns():
    game = game_view(decode(brawl(*GAMES[1])[1]))
    for table in game.moves, game.meals, game.splits, game.deaths, game.sonar, game.positions:
        assert [row.team for row in table] == table.columns["team"].tolist()
        assert list(table.where(team="B")) == [row for row in table if row.team == "B"] != []
    assert {game.team_of(split.child) == split.team for split in game.splits} == {True}


def test_a_collision_names_the_other_dragon():
    rivals = board(eastward(2, 2), [(4, 2), (5, 2)])
    game = game_view(decode(play(rivals, moves("E"), moves("W"))))
    assert [(it.dragon, it.other, it.is_queen) for it in game.deaths] == [(0, 1, 1), (1, 0, 1)]
    assert (game.winner, game.rounds[0].queen("B").id, game.at(9).queen("B")) == (None, 1, None)


def same(first, second):
    np.testing.assert_equal(tables(decode(first), 30), tables(decode(second), 30))


def test_with_until_nothing_of_the_later_rounds_is_there():
    same(brawl("trophy", 230)[1], brawl("trophy", 31)[1])
    game = game_view(decode(brawl("trophy", 230)[1]), until=30)
    assert (len(game.rounds), game.end.round, game.moves[-1].round) == (30, 30, 29)
    with pytest.raises(LookupError, match="no winner"):
        _ = game.winner


def test_names_and_logs_leave_no_trace():
    contents = brawl("trophy", 230)[1]
    replay = as_dict(contents)
    quiet = [event for event in replay["events"] if "dragonLog" not in event]
    assert len(quiet) < len(replay["events"])
    same(contents, as_bytes({**replay, "events": quiet, "botA": "candidate"}))
