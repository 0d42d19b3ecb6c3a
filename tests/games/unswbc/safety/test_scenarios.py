from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatekeeper.games.kpis import KpiRequest
from gatekeeper.games.play import Setup
from gatekeeper.games.unswbc import replay
from gatekeeper.games.unswbc.host.inbox import FULL_INBOX, FullInboxes
from gatekeeper.games.unswbc.safety import staging
from gatekeeper.games.unswbc.safety.findings import queen_checks
from tests.games.unswbc import scripted


@pytest.fixture(scope="module")
def flooded(game):
    flooder = game.build(game.set_switches(staging.bots()[staging.FLOODER], {"ROUNDS": 4}))

    def play(name):
        setup = Setup(staging.maps()[name].text, (flooder, flooder), seed=1)
        return game.play(setup, KpiRequest())

    return play


def test_every_scenario_map_is_valid(game):
    for game_map in staging.maps().values():
        assert game.read_map(game_map.name, game_map.text.encode()) == game_map


def test_the_flooders_reach_all_64_dragons_in_every_round(flooded):
    played = flooded(staging.WORST64)
    decoded = replay.decode(played.replay)
    pings, teams = decoded.pings, decoded.teams
    assert not played.faults
    for number in range(3):
        rays = (decoded.round_at[pings.at] == number) & (teams[pings.dragon] == 1)
        assert rays.sum() == 4 * 64
        assert len({hit for hit in pings.hit[rays].tolist() if hit >= 0 and not teams[hit]}) == 64


def test_a_lone_flooder_lives_in_its_cage_for_longer(flooded):
    decoded = replay.decode(flooded(staging.LONE_PARENT).replay)
    assert decoded.board.kelp.sum() == 8
    assert not any(decoded.teams[decoded.deaths.dragon])


class Echo:
    """Players who answer with what they were shown, after sending one value."""

    def spawn(self, unit, init):
        pass

    def reply(self, unit, block):
        return b"SONAR N 1234\n" + block


def inbox(reply):
    lines = reply.decode().partition("NUM_MSGS ")[2].split("\n")
    count = int(lines[0])
    assert not lines[count + 1].isdecimal()
    return list(map(int, lines[1 : count + 1]))


@given(st.lists(st.integers(0, 2**32 - 1), max_size=20), st.booleans())
def test_only_the_stressed_sides_first_turns_are_filled(real, protocol_3):
    lines = ["ROUND 0", f"NUM_MSGS {len(real)}", *map(str, real)]
    block = "\n".join([*lines, *["ECHOES 0 0 0 0 0"] * protocol_3, "0 0 0 0", ""]).encode()
    players = FullInboxes(Echo(), "B", seed=1)
    for unit, team in enumerate("ABB"):
        players.spawn(unit, f"ID {unit}\nTEAM {team}\n".encode())
    rival, parent, again, child = (inbox(players.reply(unit, block)) for unit in (0, 1, 1, 2))
    assert rival == again == real
    assert len(parent) == len(child) == FULL_INBOX
    assert child[FULL_INBOX - len(real) :] == real
    assert child.count(1234) > 200
    assert (max(child) >= 2**32) == protocol_3


def test_the_queen_checks_notice_a_wrong_standing_or_winner():
    def circle(dragon, number, _):
        return f"MOVE {'SWNE'[number % 4]}"

    map_text = scripted.board(scripted.eastward(2, 2), scripted.eastward(6, 6, 3))
    decoded = replay.decode(scripted.run(map_text, circle))
    result = decoded.result
    assert (decoded.rounds_played, result.winner, [*queen_checks(decoded)]) == (500, "B", [])

    def complaints(**changes):
        return [*queen_checks(replace(decoded, result=result.model_copy(update=changes)))]

    assert complaints(winner="A") == ["by the rules the winner is B, not A"]
    longer = result.standings["A"].model_copy(update={"queen": 9})
    [complaint] = complaints(standings={**result.standings, "A": longer})
    assert complaint.startswith("the events leave A with")
