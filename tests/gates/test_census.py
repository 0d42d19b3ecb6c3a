import math

import pytest

from gatekeeper.arena.faults import CandidateFaulted
from gatekeeper.games.kpis import Reading
from gatekeeper.games.play import SIDES, Fault, other
from gatekeeper.gates.census.stages import screen
from gatekeeper.gates.registration import Registration
from tests.simulated import (
    BASELINE,
    CANDIDATE,
    FEATURE,
    KPIS,
    PANEL,
    RAMMER,
    World,
    row,
    side_of,
    terms_of,
    won_by,
)

STANDARD = terms_of()
SWITCHED_FIX = Registration(kind="fix", switch="GUARD")


def with_rules(*rules, confirm="{twins: 160}"):
    return terms_of(f"census: {{confirm: {confirm}, rules: [{', '.join(rules)}]}}")


def faulting(*artifacts, kind="crash"):
    def edit(match, record):
        faults = [
            Fault(kind=kind, side=side, round=7, unit=3, detail="exited", stderr="last words")
            for side in SIDES
            if match.artifact(side) in artifacts
        ]
        return record.model_copy(update={"faults": faults})

    return edit


def test_a_large_gain_passes_at_the_first_look():
    result = World(pearls=10, elo=150).census(STANDARD, FEATURE)
    assert result.verdict == "pass"
    assert result.summary.startswith("pearls improves: it rises")
    assert result.tables[0].title == "Confirmation, look 1 of 4: 120 twins on 20 maps"


def test_a_kpi_for_which_lower_is_better_improves_by_falling():
    claim = Registration(target="deaths")
    assert (
        World(pearls=10, elo=150)
        .census(STANDARD, claim)
        .summary.startswith("deaths improves: it falls by")
    )
    assert World(pearls=-10, elo=150).census(STANDARD, claim).verdict == "fail"


def test_a_clear_loss_fails_early_whatever_its_kpi_does():
    result = World(pearls=10, elo=-200).census(STANDARD, FEATURE)
    assert (result.verdict, result.summary[:14]) == ("fail", "score is worse")
    assert "look 1 of 4" in result.tables[0].title


def test_winning_without_the_kpi_moving_is_suspicious():
    result = World(elo=200).census(STANDARD, FEATURE)
    assert result.verdict != "pass"
    assert "is suspicious" in result.summary


def test_a_gain_smaller_than_the_registered_one_fails():
    result = World(seed=1).census(STANDARD, Registration(target="pearls", by=5))
    assert (result.verdict, "less than the 5 worth having" in result.summary) == ("fail", True)


def test_an_inconclusive_verdict_says_what_would_settle_it():
    result = World(pearls=0.7, seed=3).census(with_rules("improves: target"), FEATURE)
    assert result.verdict == "inconclusive"
    [advice] = [note for note in result.notes if "smallest effect" in note]
    assert "more twins" in advice


def test_losing_one_class_fails_though_the_average_gains():
    ruined = {pinned.text: -400 for pinned in STANDARD.maps if pinned.map_class == "c2"}
    result = World(elo=200, elo_by_map=ruined, afresh=0.9).census(STANDARD)
    assert row(result, "score").candidate > row(result, "score").baseline
    assert (result.verdict, result.summary[:27]) == ("fail", "score is harmed in class c2")


def test_registered_classes_narrow_the_target_and_no_guard():
    helped = {m.text: 12 if m.map_class == "c1" else -3 for m in STANDARD.maps}
    world = World(pearls_by_map=helped, elo=100)
    assert world.census(STANDARD, FEATURE).verdict != "pass"
    result = world.census(STANDARD, Registration(target="pearls", classes=["c1"]))
    assert (result.verdict, result.summary[:21]) == ("pass", "pearls in c1 improves")
    assert result.rules[2].summary.startswith("no harm to score in any class or set")


@pytest.mark.parametrize("rule", ["improves: pearls", "improves: {metric: target, classes: c2}"])
def test_a_gain_outside_the_registered_classes_does_not_pass(rule):
    terms = with_rules(rule, confirm="{twins: 240}")
    world = World(pearls_by_map={m.text: -3 if m.map_class == "c1" else 20 for m in terms.maps})
    result = world.census(terms, Registration(target="pearls", classes=["c1"]))
    assert result.verdict != "pass"
    assert result.summary.startswith("pearls in c1")


def test_a_collapse_on_one_map_raises_an_alarm():
    world = World(pearls=2, pearls_by_map={STANDARD.maps[7].text: -35})
    result = world.census(with_rules("no_harm: score", confirm="{twins: 240}"))
    [alarm] = [note for note in result.notes if note.startswith("Alarm")]
    assert "pearls collapses on m7" in alarm


def test_a_kpi_raises_one_alarm_for_all_of_its_maps():
    world = World(pearls=4, pearls_by_map={STANDARD.maps[i].text: -35 for i in (3, 7)})
    result = world.census(with_rules("no_harm: score", confirm="{twins: 240}"))
    [alarm] = [note for note in result.notes if note.startswith("Alarm")]
    assert ("m3 (" in alarm, "m7 (" in alarm) == (True, True)


def test_a_guard_for_each_map_names_the_map():
    world = World(pearls_by_map={STANDARD.maps[7].text: -20})
    terms = with_rules("no_harm: {metric: pearls, per: map}", confirm="{twins: 400}")
    assert world.census(terms).summary.startswith("pearls is harmed in map m7")


@pytest.mark.parametrize(
    ("claim", "verdict"), [(FEATURE, "fail"), (SWITCHED_FIX, "inconclusive"), (None, "pass")]
)
def test_a_change_that_never_fires(claim, verdict):
    result = World(afresh=0).census(STANDARD, *filter(None, [claim]))
    assert result.verdict == verdict
    assert result.notes[0] == "0 of 120 twins differed at all, and 0 in who won."


def test_a_feature_that_stays_off_is_judged_on_its_kpi_alone():
    result = World(pearls=10, elo=-200).census(STANDARD, FEATURE, ships=False)
    assert (result.verdict, len(result.rules)) == ("pass", 1)
    assert row(result, "score").candidate < 0.35


def test_a_threshold_reads_the_estimate_at_the_full_size():
    terms = with_rules(
        "threshold: {metric: pearls, at_least: 3}", confirm="{twins: 240, look_every: 80}"
    )
    assert World(pearls=1).census(terms).verdict == "fail"
    result = World(pearls=30).census(terms)
    assert (result.verdict, "look 3 of 3" in result.tables[0].title) == ("pass", True)


def test_a_threshold_that_allows_a_loss_does_not_test_the_claim():
    terms = with_rules("threshold: {metric: pearls, at_least: -5}")
    assert World(seed=1).census(terms).verdict == "pass"
    assert World(seed=1).census(terms, FEATURE).verdict == "inconclusive"


def test_a_small_edge_in_self_play_alone_is_no_gain():
    def slightly_better_against_itself(match, record):
        side = side_of(CANDIDATE, match)
        mirror = side and match.artifact(other(side)) == BASELINE
        return won_by(side, record) if mirror and match.seed % 20 == 0 else record

    world = World(afresh=0, pearls=1, edit=slightly_better_against_itself)
    terms = with_rules(
        "improves: target", "self_play: 55%", confirm="{against: mirror, twins: 600}"
    )
    result = world.census(terms, Registration(target="score"))
    assert [rule.verdict for rule in result.rules] == ["pass", "inconclusive"]
    assert "no gain on its own" in result.summary


@pytest.mark.parametrize(
    ("reading", "verdict"),
    [
        (lambda score, pearls: Reading(value=10 * score + pearls / 1000), "inconclusive"),
        (lambda score, pearls: Reading(value=10 + pearls / 1000, per=2 - score), "inconclusive"),
        (lambda score, pearls: Reading(value=pearls), "pass"),
    ],
    ids=["wins in the count", "wins in the denominator", "no wins"],
)
def test_nor_is_it_under_the_name_of_another_kpi(reading, verdict):
    def edit(match, record):
        side = side_of(CANDIDATE, match)
        record = won_by(side, record) if side and match.seed % 20 == 0 else record
        for it in record.readings.values():
            it["pearls"] = reading(it["score"].value, it["pearls"].value)
        return record

    terms = with_rules(
        "improves: target", "self_play: 55%", confirm="{against: mirror, twins: 600}"
    )
    assert World(afresh=0, pearls=2, edit=edit).census(terms, FEATURE).verdict == verdict


@pytest.mark.parametrize(
    ("edit", "why"),
    [
        (faulting(PANEL), "faults in most games"),
        (lambda match, game: won_by(other(side_of(PANEL, match)), game), "lost every game"),
        (lambda match, game: won_by(side_of(PANEL, match), game), "won every game"),
    ],
)
@pytest.mark.parametrize("rule", ["no_worse: {metric: score, by: 200 elo}", "no_harm: score"])
def test_an_idle_opponent_proves_nothing_about_score(edit, why, rule):
    terms = with_rules(rule, confirm="{against: panel}")
    assert World().census(terms).verdict == "pass"
    result = World(edit=edit).census(terms)
    assert result.verdict == "inconclusive"
    assert any(f"grazer {why}" in note for note in result.notes)


def test_an_early_win_does_not_read_as_a_weak_economy():
    def same_pace_but_wins_in_round_30(match, record):
        side = side_of(CANDIDATE, match)
        rounds = 30 if side else 500
        total = Reading(value=min(rounds, 100), by_round=[min(r, rounds) for r in range(100)])
        record = won_by(side, record, rounds=rounds) if side else record
        readings = {each: {**record.readings[each], "pearls": total} for each in SIDES}
        return record.model_copy(update={"readings": readings})

    pearls = row(World(edit=same_pace_but_wins_in_round_30).census(STANDARD), "pearls")
    assert (pearls.baseline, pearls.candidate) == pytest.approx((30, 30))


def test_losing_early_does_not_read_as_a_lead(monkeypatch):
    def falls_behind_as_fast_but_dies_in_round_20(match, record):
        side = side_of(CANDIDATE, match)
        rounds = 20 if side else 500
        lead = Reading(value=-min(rounds, 400), by_round=[-r for r in range(min(rounds, 400))])
        record = won_by(other(side), record, rounds=rounds) if side else record
        readings = {each: {**record.readings[each], "pearls": lead} for each in SIDES}
        return record.model_copy(update={"readings": readings})

    monkeypatch.setitem(KPIS, "pearls", KPIS["pearls"].model_copy(update={"at_earlier_end": True}))
    lead = row(World(edit=falls_behind_as_fast_but_dies_in_round_20).census(STANDARD), "pearls")
    assert (lead.baseline, lead.candidate) == pytest.approx((-20, -20))


def test_winning_every_game_gives_finite_numbers():
    def always_wins(match, record):
        return won_by(side_of(CANDIDATE, match) or record.winner, record)

    result = World(edit=always_wins).census(STANDARD)
    assert result.verdict == "pass"
    assert all(math.isfinite(line.se) for table in result.tables for line in table.rows if line.se)


@pytest.mark.parametrize("shared", [False, True])
def test_a_new_fault_fails_the_run_and_so_does_an_old_one_in_a_release(shared):
    world = World(elo=200, edit=faulting(CANDIDATE, *[BASELINE] * shared))
    with pytest.raises(CandidateFaulted) as caught:
        world.census(terms_of("extends: release") if shared else STANDARD)
    assert caught.value.summary.startswith("candidate fault: crash on m0 in round 7")
    assert ("baseline has too" in caught.value.summary) == shared
    assert "dragon 3" in caught.value.detail.text
    assert "last words" in caught.value.detail.text
    assert caught.value.detail.command.startswith("gatekeeper play m0 candidate baseline --seed ")


def test_tolerated_faults_and_those_of_others_are_flagged():
    terms = terms_of("{extends: standard, tolerate: [timeout]}")
    result = World(elo=200, edit=faulting(CANDIDATE, RAMMER, kind="timeout")).census(terms)
    assert (
        "Faults of the candidate, which the policy tolerates: timeout in 120 games." in result.notes
    )
    assert "Faults of rammer: timeout in 80 games." in result.notes


@pytest.mark.parametrize(
    ("world", "verdict"),
    [
        (World(pearls=30, elo=200), "inconclusive"),
        (World(elo=-30), "inconclusive"),
        (World(pearls=-10), "fail"),
        (World(elo=-400, afresh=0.9), "fail"),
        (World(afresh=0), "fail"),
    ],
)
def test_a_screen_never_passes_and_stops_only_the_clearly_bad_or_inert(world, verdict):
    assert world.census(STANDARD, FEATURE, stage=screen).verdict == verdict
