"""Small games on the real engine, with values worked out from the rules."""

import gzip

import pytest

from gatekeeper.games.kpis import KpiRequest, Marker
from gatekeeper.games.unswbc import kpis, replay
from tests.games.unswbc.scripted import as_the_server_keeps, board, eastward, moves, play

LAPS = moves("E" * 500)


def measure(contents, **request):
    return kpis.measure(replay.decode(contents), KpiRequest(**request))


def expect(contents, **expected):
    """Each KPI's values for A and B."""
    readings = measure(contents, names=tuple(expected))
    found = {name: tuple(readings[side][name].number for side in "AB") for name in expected}
    assert found == {name: pytest.approx(pair) for name, pair in expected.items()}


def test_a_pearl_on_a_paid_step_is_counted_though_it_adds_no_length():
    # Length 4 has one free step: eat (5), pay and eat (5), pay (4).
    text = board(eastward(3, 1, 4), eastward(3, 5), beds=[(4, 1, 1), (5, 1, 1)])
    expect(
        play(text, ["MOVE EEE"]),
        pearls_by_100=(2, 0),
        queen_length=(4, 0),
        pearl_share=(1, 0),
        exploration_share=(4 / 5, 1 / 5),
        length_share=(4 / 6, 2 / 6),
        combat_share=(0.5, 0.5),
    )


def test_an_early_winner_keeps_its_standing():
    text = board(eastward(5, 1, 6), eastward(3, 5))
    # The child acts in the round of its birth, but is first counted at the start of the next.
    game = play(text, ["MOVE E", "SPLIT 2", "MOVE E", "MOVE E"], moves("EEE"), ["", *moves("NNN")])
    expect(
        game,
        score=(1, 0),
        win_share=(1, 0),
        units_at_1=(1, 1),
        units_at_2=(2, 1),
        units_at_50=(2, 0),
        unit_lead_at_100=(2, -2),
        eliminated=(0, 1),
        elimination_round=(None, 3),
        rounds_survived=(500, 3),
        queen_alive=(1, 0),
        queen_deaths_before_100=(0, 1),
        queen_length=(4, 0),
        longest_dragon=(4, 0),
        decided_by_elimination=(1, 1),
        survival_share=(6 / 10, 4 / 10),
        deaths_no_valid_action=(0, 1),
        deaths_no_valid_action_rate=(0, 250),
        pearls_per_100_turns=(None, None),
    )
    lead = measure(game)["A"]["unit_lead_at_100"]
    assert [lead.after(rounds) for rounds in (0, 1, 2, 3, 4, 500)] == [0, 0, 1, 1, 2, 2]


def test_a_mutual_wipe_is_a_draw_and_no_elimination():
    expect(
        play(board(eastward(3, 1), eastward(3, 5))),
        score=(0.5, 0.5),
        eliminated=(0, 0),
        rounds_survived=(0, 0),
        decided_by_elimination=(1, 1),
    )


def test_pearls_count_by_the_round_in_which_they_are_eaten():
    game = play(board(eastward(3, 1), eastward(3, 5), beds=[(23, 1, 1)], size=40), LAPS[:110], LAPS)
    # On a board 40 wide, A reaches the bed in rounds 19, 59 and 99.
    expect(
        game,
        pearls_by_19=(0, 0),
        pearls_by_20=(1, 0),
        pearls_by_99=(2, 0),
        pearls_by_100=(3, 0),
        pearls_per_100_turns=(100 * 2 / 48, 0),
        first_fast_bed=(19, 200),
        queen_deaths_before_100=(0, 0),
    )
    readings = measure(game)
    assert [readings["A"]["pearls_by_100"].after(rounds) for rounds in (19, 20, 60)] == [0, 1, 2]
    assert [readings[side]["first_fast_bed"].after(30) for side in "AB"] == [19, 30]


@pytest.mark.parametrize(("last_move", "early"), [(99, 1), (100, 0)])
def test_a_queen_that_dies_in_round_100_did_not_die_before_it(last_move, early):
    game = play(board(eastward(3, 1), eastward(3, 5)), LAPS[:last_move], LAPS)
    expect(game, queen_deaths_before_100=(early, 0), units_at_100=(1 - early, 1))


def test_each_cause_of_death():
    text = board(
        *(eastward(1, 0), eastward(8, 0)),
        *(eastward(1, 2), eastward(3, 3, 3)),
        *(eastward(4, 5, 4), [(5, 5), (6, 5)]),
        kelp=[(2, 0, "W")],
    )
    # 0 hits kelp, 1 its own neck, 2 the tail of 3, and 4 the head of 5. Only 3 lives.
    expect(
        play(text, ["MOVE E"], ["MOVE W"], ["MOVE S"], ["MOVE E"], ["MOVE E"]),
        deaths_hit_wall=(1, 0),
        deaths_hit_self=(0, 1),
        deaths_hit_other_body=(1, 0),
        deaths_head_to_head=(1, 1),
        deaths_head_to_head_rate=(1000 / 3, 1000 / 3),
        combat_share=(2 / 8, 6 / 8),
        queen_alive=(0, 0),
        longest_dragon=(0, 3),
    )


def test_combat_follows_a_dash_through_a_portal_and_ignores_teammates():
    text = board(
        *(eastward(4, 1, 5), [(8, 6), (8, 7), (8, 8)]),
        *(eastward(1, 4), eastward(1, 9)),
        [(2, 4), (3, 4)],
        portals=[((6, 1, "W"), (8, 7, "W"))],
    )
    # 0 steps to (5, 1), then through the portal into 1. Teammates 2 and 4 meet head-on.
    expect(
        play(text, ["MOVE EE"], ["MOVE N"], ["MOVE E"], ["MOVE E"]),
        deaths_hit_other_body=(1, 0),
        deaths_head_to_head=(2, 0),
        combat_share=(0, 1),
    )


@pytest.mark.parametrize(("far_end", "boxed"), [((3, 5, "W"), 1), ((7, 7, "W"), 0)])
def test_a_queens_exit_through_a_portal_is_free_only_if_its_far_side_is(far_end, boxed):
    walls = [(3, 1, "N"), (3, 2, "N")]
    text = board(eastward(3, 1), eastward(4, 5), kelp=walls, portals=[((4, 1, "W"), far_end)])
    expect(play(text, [], LAPS), queen_turns_no_exit=(boxed, 0), queen_cramped_rate=(100, 0))


def test_the_queen_with_id_0_can_be_on_team_b():
    text = board(eastward(4, 1, 5), eastward(3, 5), first_team=1)
    expect(play(text, LAPS), score=(0, 1), queen_length=(0, 5), queen_deaths_before_100=(1, 0))


CIRCLES = moves("ESWN" * 125)


@pytest.mark.parametrize(
    ("scenery", "shares"),
    [
        ({}, (1, 0)),
        ({"portals": [((22, 3, "N"), (8, 3, "N"))]}, (0, 1)),
        ({"kelp": [(8, 2, "N"), (8, 3, "N"), (8, 2, "W"), (9, 2, "W")]}, (0, 0)),
    ],
)
def test_a_spawn_goes_to_the_head_with_the_shorter_walk(scenery, shares):
    # One pearl, in round 4, when the heads are back at (2, 2) and (22, 5). The portal puts B
    # three steps from it, against A's six.
    text = board(eastward(2, 2), eastward(22, 5), beds=[(8, 2, 5)], size=40, **scenery)
    expect(play(text, CIRCLES[:9], CIRCLES), spawns_nearer_early=shares)


@pytest.mark.parametrize(
    ("bed", "shares"), [((17, 17), (1, 0)), ((17, 18), (0, 0)), ((42, 2), (0, 0))]
)
def test_a_spawn_over_30_steps_away_or_as_near_to_both_is_nobodys(bed, shares):
    text = board(eastward(2, 2), eastward(82, 2), beds=[(*bed, 5)], size=100)
    expect(play(text, CIRCLES[:9], CIRCLES), spawns_nearer_early=shares)


def test_a_tie_stays_in_the_denominator_and_late_spawns_count_apart():
    beds = [(5, 2, 5), (2, 6, 5), (9, 6, 201)]
    text = board(eastward(2, 2), eastward(8, 2), beds=beds, size=20)
    expect(
        play(text, CIRCLES[:205], CIRCLES),
        spawns_nearer_early=(0.5, 0),
        spawns_nearer_late=(0, 1),
    )


@pytest.mark.parametrize(("gap", "share"), [(61, None), (62, 1)])
def test_a_tile_is_not_fresh_for_60_rounds_after_a_dragon_dies_on_it(gap, share):
    # Dragon 2 dies in round 0, leaving a pearl at its head but not at its tail, which is a bed.
    text = board(eastward(2, 2), eastward(12, 12), eastward(6, 2), beds=[(5, 2, gap)], size=20)
    assert measure(play(text, CIRCLES[:70], CIRCLES))["A"]["spawns_nearer_early"].number == share


def test_a_slow_bed_can_be_the_best_but_is_not_fast():
    text = board(eastward(1, 1), eastward(1, 5), beds=[(5, 2, 21)])
    expect(play(text, LAPS[:8], LAPS), first_fast_bed=(None, None), first_best_bed=(4, 200))


@pytest.mark.parametrize(
    ("lengths", "scripts", "decider", "score"),
    [
        ((2, 2, 2, 5), (LAPS, [], LAPS, LAPS), "queen_death", 1),
        ((2, 3, 5, 2), (LAPS,) * 4, "queen_length", 0),
        ((2, 2, 4, 3), (LAPS,) * 4, "longest_dragon", 1),
        ((4, 4, 2, 3), (LAPS,) * 4, "total_length", 0),
        ((2, 2), (LAPS,) * 2, "nothing", 0.5),
    ],
)
def test_the_tie_break_that_decides_at_the_round_limit(lengths, scripts, decider, score):
    text = board(*(eastward(5, 2 * row, length) for row, length in enumerate(lengths)))
    readings = measure(play(text, *scripts))["A"]
    deciders = [name for name in readings if name.startswith("decided") and readings[name].value]
    assert (deciders, readings["score"].value) == ([f"decided_by_{decider}"], score)


def test_markers_read_a_teams_own_log_lines():
    logs = ["LOG no fired 9", "LOG fired 2\nLOG fired: gain=-0.5 of 7", "LOG fired", "LOG fire"]
    ours = [f"{log}\nMOVE E" for log in logs]
    game = play(board(eastward(3, 1), eastward(3, 5)), ours, ["LOG été2 1e1\nMOVE E"] * 4)
    markers = {take: Marker(marker="fired", take=take) for take in ("count", "sum", "first_round")}
    readings = measure(game, markers={**markers, "summer": Marker(marker="été2", take="sum")})
    assert [readings["A"][name].number for name in (*markers, "summer")] == [3, 1.5, 1, 0]
    assert [readings["B"][name].number for name in (*markers, "summer")] == [0, 0, None, 40]


def test_a_server_replay_reads_the_same_but_for_the_hidden_beds():
    text = board(eastward(3, 1), eastward(3, 5), beds=[(9, 1, 3), (4, 8, 4)], first_team=1)
    game = play(text, LAPS[:30], LAPS)
    local, server = measure(game), measure(gzip.compress(as_the_server_keeps(game)))
    assert local["B"]["pearls_by_100"].value > 0
    for side in "AB":
        differing = {n: r.number for n, r in server[side].items() if r != local[side][n]}
        assert differing == {"first_fast_bed": None, "first_best_bed": None}
