"""The census of a game with more than two players, and of one whose bots may give no KPI."""

from collections import Counter, defaultdict
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gatekeeper.arena import schedules
from gatekeeper.arena.faults import CandidateFaulted
from gatekeeper.arena.queue import GameQueue
from gatekeeper.arena.twins import twin_matches
from gatekeeper.games.kpis import UNREPORTED, Reading
from gatekeeper.games.play import SIDES, Fault, SeatFault
from gatekeeper.gates.registration import Registration
from gatekeeper.jobs.loop import drive
from tests import crowds
from tests.crowds import GAIN, LOPSIDED, Crowd, crowded_terms
from tests.simulated import (
    BASELINE,
    CANDIDATE,
    FEATURE,
    FIX,
    OPPONENTS,
    PANEL,
    World,
    row,
    terms_of,
)

WITHIN = "no_worse: {metric: score, by: 100 elo}"
FOUR = crowded_terms(4, WITHIN, twins=80)


@settings(max_examples=25)
@given(st.integers(3, 8), st.integers(1, 7), st.integers(1, 90))
def test_wherever_a_schedule_ends_each_opponent_has_met_the_bot_in_every_seat_alike(
    players, maps, size
):
    terms, seats = crowded_terms(players, WITHIN, maps=maps), defaultdict(Counter)
    slots = schedules.lay_out(terms, (), size)
    for block in schedules.seeded(slots, OPPONENTS, schedules.fixed_seeds):
        matches = twin_matches(Crowd().arena(terms), [block], BASELINE, CANDIDATE)
        for side, baseline, candidate in zip(SIDES, matches[::2], matches[1::2], strict=True):
            seat, rivals = candidate.players.index(CANDIDATE), block.rivals(side)
            seats[block.slot.opponent][seat] += 1
            line_up = {at: OPPONENTS[name] for at, name in rivals.items()}
            assert dict(enumerate(baseline.players)) == line_up | {seat: BASELINE}
            assert dict(enumerate(candidate.players)) == line_up | {seat: CANDIDATE}
            sets = dict(schedules.everyone(terms))
            assert {sets[name] for name in rivals.values()} == {block.slot.opponent_set}
    for own in seats.values():
        counts = [own[seat] for seat in range(players)]
        assert max(counts) - min(counts) <= 2


@pytest.mark.parametrize("players", range(3, 9))
def test_each_map_has_every_seat_in_the_end(players):
    terms = crowded_terms(players, WITHIN, maps=4)
    slots = schedules.lay_out(terms, ["mirror"], 4 * players)
    assert len({(it.map, seat) for it in slots for seat in it.rota.seats}) == 4 * players
    once = schedules.in_every_seat(slots[:1])
    assert {seat for it in once for seat in it.rota.seats} == set(range(players))


def test_the_baseline_plays_itself_once_a_block():
    crowd = Crowd()
    crowd.census(crowded_terms(4, WITHIN, "mirror", twins=80))
    assert len(crowd.played) == 3 * 40


def test_a_gain_passes_and_harm_in_one_seat_fails():
    assert Crowd(elo=200).census(FOUR, GAIN).verdict == "pass"
    assert Crowd(elo_by_seat={3: -900}).census(crowded_terms(4, WITHIN), FIX).verdict != "pass"


def test_a_strong_and_a_weak_rival_in_one_game_hide_no_loss():
    """The score is even and hardly moves, so a margin read from whole games would pass this."""
    terms = crowded_terms(4, WITHIN, "panel", twins=160)
    assert crowds.share("pass", 6, terms, elo=-130, strengths=LOPSIDED) == 0


def test_a_rival_that_always_faults_is_left_out_and_the_rest_of_its_games_count():
    def crashing(match, record):
        fault = SeatFault(kind="crash", round=1, detail="")
        places = [
            place.model_copy(update={"faults": (fault,) * (bot == PANEL)})
            for bot, place in zip(match.players, record.places, strict=True)
        ]
        return record.model_copy(update={"places": places})

    terms = crowded_terms(4, WITHIN, "panel", twins=80)
    result = Crowd(elo=200, strengths={PANEL: -2000}, edit=crashing).census(terms, GAIN)
    assert result.verdict == "pass"
    assert any(note.startswith("grazer faults in most games") for note in result.notes)
    assert row(result, "score").baseline == pytest.approx(0.5, abs=0.15)


def test_a_new_bot_that_plays_itself_answers_for_every_seat():
    def crashing(match, record):
        crash = {"faults": (SeatFault(kind="crash", round=1, detail=""),)}
        places = [*record.places[:3], record.places[3].model_copy(update=crash)]
        return record.model_copy(update={"places": places})

    crowd, slots = Crowd(edit=crashing), schedules.lay_out(FOUR, ["mirror"], 1)
    [block] = schedules.seeded(slots, {"baseline": CANDIDATE}, schedules.fixed_seeds)
    queue = GameQueue(replace(crowd.arena(FOUR), baseline=None), "", [block.match(CANDIDATE, "A")])
    with pytest.raises(CandidateFaulted) as caught:
        drive(queue.take(1), crowd.gather)
    assert "seat 3" in caught.value.detail.text


def test_a_bot_that_outlasts_the_baseline_is_not_making_more_of_an_old_fault():
    def crashing(match, record):
        """Every bot crashes in round 50, which the baseline lives to see on one map only."""
        easy = match.map == FOUR.maps[0].text
        lasts = [50 if it == CANDIDATE or easy else 20 for it in match.players]
        crash = {"kind": "crash", "round": 50, "unit": 0, "detail": ""}
        faults = [Fault(side=it, **crash) for it in SIDES if lasts[match.seat(it)] == 50]
        places = [it.model_copy(update={"rounds": lasts[n]}) for n, it in enumerate(record.places)]
        return record.model_copy(update={"places": places, "faults": faults, "rounds": 50})

    assert Crowd(elo=200, edit=crashing).census(FOUR).verdict == "pass"


def test_a_fault_is_old_whichever_seat_the_baseline_made_it_in():
    def crashing(match, record):
        crash = {"faults": (SeatFault(kind="crash", round=1, detail=""),)}
        places = [it if it.side else it.model_copy(update=crash) for it in record.places]
        return record.model_copy(update={"places": places})

    crowd, slots = Crowd(edit=crashing), schedules.lay_out(FOUR, ["mirror"], 1)
    [block] = schedules.seeded(slots, OPPONENTS, schedules.fixed_seeds)
    queue = GameQueue(crowd.arena(FOUR), "", [block.match(CANDIDATE, "A")])
    drive(queue.take(1), crowd.gather)
    assert queue.arena.ratchet.old_causes == {"crash"}


def of_whole_games(world):
    """The world with KPIs that have no history, as those of a play command."""
    arena = world.arena

    def whole(terms):
        found, update = arena(terms), {"of_whole_game": True}
        kpis = {
            n: it if n == "score" else it.model_copy(update=update) for n, it in found.kpis.items()
        }
        return replace(found, kpis=kpis)

    world.arena = whole
    return world


def with_readings(record, **by_name):
    readings = {
        side: own | {name: each[side] for name, each in by_name.items()}
        for side, own in record.readings.items()
    }
    return record.model_copy(update={"readings": readings})


def test_going_out_early_improves_no_kpi_although_the_game_goes_on():
    def exposed(match, record):
        """The better a bot places, the longer it is there to take damage."""
        deaths = {side: Reading(value=4 - record.rank(side)) for side in SIDES}
        return with_readings(record, deaths=deaths)

    crowd = of_whole_games(Crowd(elo=-200, edit=exposed))
    result = crowd.census(
        crowded_terms(4, "improves: target", twins=80), Registration(target="deaths")
    )
    assert result.verdict == "inconclusive"
    assert "by losing sooner" in result.summary


def silent(*bots, under=50, **world):
    """A world in which those bots give no pearls where they would have few."""

    def edit(match, record):
        pearls = {side: own["pearls"] for side, own in record.readings.items()}
        for side in (it for it in SIDES if match.artifact(it) in bots):
            pearls[side] = UNREPORTED if pearls[side].value < under else pearls[side]
        return with_readings(record, pearls=pearls)

    return of_whole_games(World(edit=edit, **world))


def census_of(rule):
    return terms_of(f"census: {{confirm: {{twins: 160}}, rules: [{rule}]}}", maps=5)


@pytest.mark.parametrize("bot", [CANDIDATE, BASELINE])
def test_a_missing_kpi_is_no_gain(bot):
    result = silent(bot).census(census_of("improves: target"), FEATURE)
    assert result.verdict != "pass"
    assert any("pearls has no value in" in note for note in result.notes)


@pytest.mark.parametrize("bot", [CANDIDATE, BASELINE])
def test_a_missing_kpi_hides_no_harm(bot):
    world = silent(bot, under=40, pearls=-6)
    assert world.census(census_of("no_harm: pearls"), FIX).verdict == "fail"


def test_gaps_that_both_arms_share_stop_no_real_gain_and_show_no_harm():
    both = BASELINE, CANDIDATE
    assert (
        silent(*both, under=35, pearls=8).census(census_of("improves: target"), FEATURE).verdict
        == "pass"
    )
    assert silent(*both, under=40).census(census_of("no_harm: pearls"), FIX).verdict == "pass"
