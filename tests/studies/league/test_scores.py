"""League scores against LiteRumble's figures, sums on paper, and exact fractions."""

import json
import math
import unicodedata
from collections import defaultdict
from fractions import Fraction
from itertools import combinations
from pathlib import Path
from statistics import mean

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatekeeper.errors import BadInput
from gatekeeper.report.league import render
from gatekeeper.stats import rumble
from gatekeeper.studies.league.importing import score_file

REFERENCE = json.loads(Path(__file__).with_name("rumble.json").read_text())
HEADER = "a,b,a_points,b_points\n"


def rows(example, table):
    names = REFERENCE["columns"][table].split()
    return [dict(zip(names, row, strict=True)) for row in REFERENCE["examples"][example][table]]


@pytest.fixture(scope="module")
def score(tmp_path_factory):
    path = tmp_path_factory.mktemp("league") / "battles"

    def score(contents, about=None):
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return score_file(path, about)

    return score


def example(score, number):
    return score(json.dumps([battle | {"rounds": 10} for battle in rows(number, "battles")]))


def csv(battles):
    return HEADER + "".join(",".join(map(str, battle)) + "\n" for battle in battles)


@pytest.mark.parametrize("number", [0, 1])
def test_the_figures_of_literumble(score, number):
    league = example(score, number)
    bots = len(league.ranking)
    for found, expected in zip(league.ranking, rows(number, "ranking"), strict=True):
        # Its source divides these two by the opponents met, and its page by the field.
        expected["pwin"] *= expected["pairings"] / (bots - 1)
        expected["vote"] *= expected["pairings"] / bots
        assert found.model_dump(include=set(expected)) == pytest.approx(expected, abs=1e-9)
    pairings = {(found.bot, found.opponent): found for found in league.pairings}
    for expected in rows(number, "pairings"):
        found = pairings.pop((expected["bot"], expected["opponent"]))
        assert found.model_dump(include=set(expected)) == pytest.approx(expected, abs=1e-9)
    assert not pairings


def test_where_the_page_differs_from_the_source(score):
    league = example(score, 0)
    ash, birch, _, cedar, *_ = league.ranking
    assert (ash.vote, birch.vote) == pytest.approx((100 * 3.5 / 7, 100 * 1.5 / 7))
    assert cedar.pwin == 50
    knnpbi = {(found.bot, found.opponent): found.knnpbi for found in league.pairings}
    # K is 2: birch and dogwood for the leader, elm and fir for the last.
    assert knnpbi["ash", "elm"] == pytest.approx(75.5 - (67 + 53) / 2)
    assert knnpbi["cedar", "fir"] == pytest.approx(70 - (67 + 45) / 2)
    assert knnpbi["ginkgo", "ash"] == pytest.approx(5 - (24.5 + 20) / 2)
    assert knnpbi["ash", "birch"] == pytest.approx(169 / 3 - 39)


def test_a_mean_of_exactly_fifty_is_a_tie(score):
    league = score(csv(("x", "y", points, 100 - points) for points in (40, 57, 53)))
    assert [(bot.rank, bot.pwin) for bot in league.ranking] == [(1, 0), (1, 0)]


def test_the_smallest_lead_in_a_billion_points_is_a_win(score):
    league = score(csv([("x", "y", 10**9, 10**9 + 1)]))
    assert [(bot.bot, bot.rank, bot.pwin) for bot in league.ranking] == [("y", 1, 100), ("x", 2, 0)]


BOTS = st.sampled_from("abcdefghij")
BATTLES = st.tuples(BOTS, BOTS, st.integers(0, 6), st.integers(0, 6)).filter(lambda b: b[0] != b[1])


@given(st.lists(BATTLES, min_size=1, max_size=60))
def test_every_score_is_that_of_exact_fractions(score, battles):
    shares = defaultdict(list)
    for a, b, ours, theirs in battles:
        share = Fraction(100 * ours, ours + theirs) if ours + theirs else Fraction(50)
        shares[a, b].append(share)
        shares[b, a].append(100 - share)
    met, against = defaultdict(dict), defaultdict(list)
    for (a, b), values in shares.items():
        met[a][b] = mean(values)
        against[b].append(met[a][b])
    aps = {bot: mean(scores.values()) for bot, scores in met.items()}
    order = sorted(aps, key=lambda bot: (-aps[bot], bot))
    league, size = score(csv(battles)), len(order)

    assert [found.bot for found in league.ranking] == order
    for found in league.ranking:
        own = met[found.bot].items()
        votes = sum(Fraction(s == max(against[b]), against[b].count(s)) for b, s in own)
        assert found.rank == 1 + sum(other > aps[found.bot] for other in aps.values())
        assert found.pwin == pytest.approx(100 * sum(s > 50 for _, s in own) / (size - 1))
        assert found.vote == pytest.approx(float(100 * votes / size))
    for found in league.pairings:
        own, place = met[found.bot][found.opponent], order.index(found.bot)
        low, high = min(against[found.opponent]), max(against[found.opponent])
        assert found.npp == pytest.approx(
            float(100 * (own - low) / (high - low)) if high > low else 100
        )
        nearest = sorted(order, key=lambda bot: abs(order.index(bot) - place))
        neighbours = nearest[1 : 1 + math.ceil(math.sqrt(size / 2))]
        theirs = [met[bot][found.opponent] for bot in neighbours if found.opponent in met[bot]]
        expected = pytest.approx(float(own - mean(theirs)), abs=1e-9) if theirs else None
        assert found.knnpbi == expected


CLEAN = HEADER + "Zoë,Åsa’s,1240,760.5\nÅsa’s,007,3,1\nZoë,007,2,2\n"


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r"),
        ("sep=;\n" + CLEAN.replace(",", ";").replace(".", ",")).encode("cp1252"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        "Week 3\n\n" + CLEAN.replace("a_points", "A Points").replace("\nZ", "\n,,,\n Z"),
        CLEAN.replace("1240", '"1,240"').replace("Zoë,007", "ＺＯË. , 007"),
    ],
    ids=range(6),
)
def test_a_file_reads_the_same_however_it_was_saved(score, saved):
    assert score(saved) == score(CLEAN)
    assert [bot.bot for bot in score(saved).ranking] == ["Åsa’s", "Zoë", "007"]


@given(st.text(st.characters(categories=["Lo", "So"]), min_size=1, max_size=8).map("é{}".format))
def test_utf_8_is_never_taken_for_another_encoding(score, name):
    [winner, _] = score(csv([(name, "x", 2, 1)])).ranking
    assert winner.bot == unicodedata.normalize("NFC", name)


@pytest.mark.parametrize(
    ("contents", "problem"),
    [
        (HEADER + "x,y,1,2\n\nx,y,many,2\n", "line 4: a_points is 'many'; give a number"),
        (HEADER + "x,y,1\n", "line 2: b_points is empty"),
        (HEADER + "x,y,1,2,5\n", "line 2: it has 5 cells"),
        (HEADER + "x,y,-1,2\n", "cannot be negative"),
        (HEADER + "x,y,inf,2\n", "line 2: a_points is 'inf'"),
        (HEADER + "x,X,1,2\n", "cannot meet itself"),
        (HEADER + ",y,1,2\n", "line 2: a is empty"),
        (HEADER.replace(",", ";") + "x;y;1.240;2\n", "thousands or decimals"),
        ("a,b,a_points\nx,y,1\n", "no column named b_points"),
        (HEADER, "has no rows"),
        ("", "is empty"),
        ('[{"a": "x", "b": "y", "a_points": 1, "b_points": 1}, {"a": "x"}]', "row 2: b is empty"),
        ('[{"a": "x",\n "b": }]', "line 2: malformed JSON"),
        ('[{"a": ["x"]}]', "row 1: a holds several values"),
        (b"PK\x03\x04\x14\x00", "Save it as CSV"),
    ],
)
def test_a_bad_file_is_refused_with_its_place(score, contents, problem):
    with pytest.raises(BadInput, match=problem):
        score(contents)


def test_unlinked_groups_are_marked_and_names_stay_text(score):
    league = score(csv([("a\x1b[2J", "b", 3, 1), ("c", "d" * 90, 2, 1)]))
    assert [bot.group for bot in league.ranking] == [1, 2, 2, 1]
    shown = render(league, "c")
    assert "2 groups" in shown
    assert "\x1b" not in shown


def test_a_large_league_lists_the_pairings_of_one_bot(score):
    ring = csv((f"b{n}", f"b{(n + 1) % 101}", 2, 1) for n in range(101))
    assert not score(ring).pairings
    assert {found.opponent for found in score(ring, "b0").pairings} == {"b1", "b100"}


def round_robin(dice, laps, chance):
    """Six bots, whose battles are one game each."""
    pairs = np.array([*combinations(range(6), 2)] * laps).T
    won = (dice.random(pairs.shape[1]) < chance(*pairs)).astype(float)
    points = np.array([won, 1 - won])
    return rumble.score(rumble.Battles(pairs, points, points))


@pytest.mark.parametrize("laps", [1, 2, 4, 30])
def test_among_equal_bots_few_are_given_a_problem_opponent(laps):
    dice = np.random.default_rng(1)
    leagues = [round_robin(dice, laps, lambda a, b: 0.5) for _ in range(200)]
    assert np.mean([(it.knnpbi < 0).any() for it in leagues]) == 1
    named = sum(len({*it.pairings.bot[it.problem]}) for it in leagues)
    assert named / (6 * len(leagues)) < 0.06


def test_a_real_problem_opponent_is_named(score):
    battles = [(a, b, n % 2, 1 - n % 2) for a, b in combinations("abcdef", 2) for n in range(40)]
    league = score(csv((a, b, 0, 1) if a + b == "ab" else (a, b, *rest) for a, b, *rest in battles))
    assert "in the ranking against b." in " ".join(render(league, "a").split())
    assert "show no problem opponent" in render(league, "b")
