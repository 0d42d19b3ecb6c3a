from itertools import count, cycle

import numpy as np
import pytest

from gatekeeper.stats.sprt import ACCEPT, REJECT, Triangular, Truncated, behaviour

ELOS = [-70, -35, -30, 0, 30, 35, 70]
METHOD = Truncated((-30, 30), alpha=0.1, beta=0.1, batch_pairs=22, most_pairs=88)
UNCAPPED = Triangular((-30, 30), alpha=0.13, least_pairs=11, most_pairs=1000)


def curve(test):
    return np.transpose([behaviour(test, elo) for elo in ELOS])


def test_the_methods_thresholds_follow_from_its_bounds_and_errors():
    assert METHOD.thresholds() == [(44, 15, 29), (88, 37, 51), (132, 59, 73), (176, 88, 89)]


def test_a_draw_is_half_a_win():
    assert [int(METHOD.decide(22, lead, 0)) for lead in (-13, -12, 12, 13)] == [-1, 0, 0, 1]
    assert [int(METHOD.decide(88, lead, 0)) for lead in (0, 1)] == [REJECT, ACCEPT]


def test_the_methods_exact_behaviour():
    merged, games = curve(METHOD)
    assert merged == pytest.approx(
        [
            0.0037129928,
            0.0822675054,
            0.114628055,
            0.4724223418,
            0.8567304387,
            0.8951173216,
            0.9946999078,
        ],
        abs=1e-9,
    )
    assert games == pytest.approx(
        [
            94.4636535143,
            131.0974460693,
            136.0280977672,
            151.7990066546,
            136.0280977672,
            131.0974460693,
            94.4636535143,
        ],
        abs=1e-9,
    )


def test_the_triangular_tests_exact_behaviour():
    merged, games = curve(UNCAPPED)
    assert merged == pytest.approx(
        [
            0.007593623,
            0.0959908358,
            0.1301808718,
            0.4999979815,
            0.8698157009,
            0.9040059168,
            0.9924045205,
        ],
        abs=1e-9,
    )
    assert games == pytest.approx(
        [
            69.4347479559,
            99.1038164331,
            103.9921905046,
            121.5971974193,
            103.9921905046,
            99.1038164331,
            69.4347479559,
        ],
        abs=1e-8,
    )


def test_the_triangular_test_needs_a_fifth_fewer_games_for_the_same_errors():
    (old_merged, old_games), (merged, games) = (
        curve(METHOD),
        curve(Triangular((-30, 30), 0.13, 11, 180)),
    )
    assert (merged[2] + 1 - merged[4]) / 2 == pytest.approx(
        (old_merged[2] + 1 - old_merged[4]) / 2, abs=0.002
    )
    assert max(games / old_games) <= 0.82


@pytest.mark.parametrize(
    ("scores", "pairs", "llr", "bound", "decision"),
    [
        ([1], 16, 2.5941228136, 2.4849950874, ACCEPT),
        ([0], 16, -2.5941228136, 2.4849950874, REJECT),
        ([0.5], 18, 0.0, -0.1356662676, REJECT),
        ([1, 0.5, 0.5, 0, 1], 36, 2.1570695135, 2.1504609784, ACCEPT),
        ([1, 0], 329, 0.17174395, 0.1604498103, ACCEPT),
        ([0, 0.5, 0.5], 16, -2.3625047052, 2.2709903661, REJECT),
    ],
)
def test_the_triangular_test_stops_where_it_should(scores, pairs, llr, bound, decision):
    lead = squares = 0
    for played, score in zip(count(1), cycle(scores)):
        lead, squares = lead + 4 * score - 2, squares + (4 * score - 2) ** 2
        if UNCAPPED.decide(played, lead, squares):
            break
    assert (played, UNCAPPED.decide(played, lead, squares)) == (pairs, decision)
    assert UNCAPPED.statistic(played, lead, squares) == pytest.approx((llr, bound), abs=1e-9)


@pytest.mark.parametrize("elo", [(0, 40), (-60, -10)])
def test_bounds_off_centre_keep_their_error_rates(elo):
    test = Triangular(elo, alpha=0.1, least_pairs=11, most_pairs=1000)
    assert behaviour(test, elo[0])[0] == pytest.approx(0.1, abs=0.01)
    assert behaviour(test, elo[1])[0] == pytest.approx(0.9, abs=0.01)
