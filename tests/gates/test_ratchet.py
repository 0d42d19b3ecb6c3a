"""Faults are a ratchet: an old one may stay, and may not grow."""

import re
from unittest.mock import Mock

import pytest

from gatekeeper.arena.faults import NEW_AFTER, CandidateFaulted
from gatekeeper.arena.queue import GameQueue
from gatekeeper.arena.ratchet import Record, Seen, cause_of
from gatekeeper.check.owed import never_played
from gatekeeper.games.jobs import Audit, Match
from gatekeeper.games.play import SIDES, Fault
from gatekeeper.gates.cpu.examination import Examiner
from gatekeeper.gates.cpu.gate import Cpu
from gatekeeper.gates.unseen import SilentDeaths, _unseen
from gatekeeper.jobs.loop import drive
from tests.error_rates import QUICK, stopped_for_faults, with_an_old_fault
from tests.repositories import GAIN, POLICY, Repo, baseline_files, params, walker
from tests.simulated import BASELINE, CANDIDATE, World, side_of, terms_of


def fault(side="A", kind="crash", round=7, detail="exited with code 1", stderr=""):
    return Fault(kind=kind, side=side, round=round, unit=0, detail=detail, stderr=stderr)


def making(faults_of):
    def edit(match, record):
        faults = [it for side in SIDES for it in faults_of(match.artifact(side), side)]
        return record.model_copy(update={"faults": faults})

    return edit


def test_a_doubled_fault_is_stopped_and_an_unchanged_one_is_not():
    assert stopped_for_faults(30, QUICK, ours=0.4) >= 0.9
    assert stopped_for_faults(30, QUICK, ours=0.2) <= 0.05


def test_a_failure_gives_both_counts():
    counts = r"old fault, but the candidate makes it in \d+ of \d+ games, and the baseline in \d+$"
    with pytest.raises(CandidateFaulted) as caught:
        with_an_old_fault(1, ours=0.8).census(QUICK)
    assert re.search(counts, caught.value.summary)


def test_an_sprt_is_held_to_it_too():
    terms = terms_of("extends: sprt", maps=11)
    assert with_an_old_fault(0, ours=0.2, elo=300).sprt(terms).verdict == "pass"
    with pytest.raises(CandidateFaulted):
        with_an_old_fault(0, ours=0.6, elo=300).sprt(terms)


def test_a_fault_of_every_game_that_is_new_fails_within_a_few():
    world = with_an_old_fault(0, ours=1, theirs=0)
    with pytest.raises(CandidateFaulted):
        world.census(QUICK)
    assert len(world.played) <= 2 * NEW_AFTER


def test_a_single_new_fault_fails():
    def once(match, record):
        side = side_of(CANDIDATE, match)
        first = side and seen.setdefault("match", match) == match
        return record.model_copy(update={"faults": [fault(side)] if first else []})

    seen = {}
    with pytest.raises(CandidateFaulted):
        World(elo=200, edit=once).census(QUICK)


def test_an_old_crash_does_not_cover_for_one_with_another_cause():
    errors = {BASELINE: "KeyError: 4", CANDIDATE: "IndexError: list index out of range"}
    edit = making(lambda bot, side: [fault(side, stderr=f"Traceback\n{errors[bot]}\n")])
    with pytest.raises(CandidateFaulted):
        World(elo=200, edit=edit).census(QUICK)
    errors[CANDIDATE] = "KeyError: 17"
    assert World(elo=200, edit=edit).census(QUICK).verdict == "pass"


def test_more_of_a_fault_that_every_game_has_fails():
    edit = making(lambda bot, side: [fault(side)] * (3 if bot == CANDIDATE else 1))
    with pytest.raises(CandidateFaulted):
        World(elo=200, edit=edit).census(QUICK)


def test_living_longer_is_not_making_more():
    def edit(match, record):
        rounds = 400 if side_of(CANDIDATE, match) else 100
        faults = [fault(side, round=n) for side in SIDES for n in range(10, rounds, 50)]
        return record.model_copy(update={"faults": faults, "rounds": rounds})

    assert World(elo=200, edit=edit).census(QUICK).verdict == "pass"


def test_a_fault_that_is_dated_after_its_games_end_still_counts():
    """A result need not give `rounds`, and its game is then one round long."""
    world = with_an_old_fault(1, ours=0.8)
    edit = world.edit
    world.edit = lambda match, record: edit(match, record).model_copy(update={"rounds": 0})
    with pytest.raises(CandidateFaulted):
        world.census(QUICK)


def self_play(world, games):
    arena = world.arena(QUICK)
    setups = ({"map": QUICK.maps[0].text, "seed": 1000 * seed} for seed in range(games))
    return GameQueue(arena, "unseen", [Match(a=CANDIDATE, b=CANDIDATE, **it) for it in setups])


def test_a_game_against_itself_counts_once_though_both_sides_fault():
    def edit(match, record):
        made = match.seed < 4000 if match.a == CANDIDATE else match.seed >= 4000
        return record.model_copy(update={"faults": [*map(fault, SIDES)] * made})

    queue = self_play(world := World(edit=edit), 8)
    for _ in queue.jobs:
        drive(queue.take(1), world.gather)
    [told] = queue.arena.ratchet.shared()
    assert told.endswith("in 4 of 8 games, and the baseline in 4.")


def unseen(queue):
    return _unseen(queue, "1", SilentDeaths())


def cpu_scenario(queue):
    stage = Mock(matches=lambda _: [job.match for job in queue.jobs])
    return Examiner(queue.arena, "1", Cpu(), CANDIDATE)._play(stage, CANDIDATE)


@pytest.mark.parametrize("gate", [unseen, cpu_scenario])
def test_a_safety_gate_plays_on_while_an_old_fault_may_have_grown(gate):
    def edit(match, record):
        made = match.a == CANDIDATE or match.seed == 0
        return record.model_copy(update={"faults": [fault()] * made})

    def gather(need):
        if isinstance(need.jobs[0], Audit):
            return [Mock(discrepancies=(), unmarked=0, costliest=None, forfeits={})] * len(
                need.jobs
            )
        return world.gather(need)

    queue = self_play(world := World(edit=edit), 6)
    with pytest.raises(CandidateFaulted):
        drive(gate(queue), gather)


@pytest.mark.parametrize(("detail", "in_every_game"), [("no weights", True), ("its own", False)])
def test_a_copy_of_the_bot_that_breaks_down_first_hides_nothing(detail, in_every_game):
    record = Record()
    for seed, made in enumerate([fault("A", detail="no weights"), fault("B", detail=detail)]):
        match = Match(map=QUICK.maps[0].text, a=CANDIDATE, b=BASELINE, seed=seed)
        game = Mock(faults=[made], lasted=lambda _: 1)
        seen = Seen(match, "A", game, [made] * (made.side == "A"))
        record.add(seed, seen, seen)
    assert record.in_every_game == in_every_game


@pytest.mark.parametrize(("rounds", "says_nothing"), [(1, True), (40, False)])
def test_a_fault_of_a_dragon_in_every_game_matters_if_no_other_plays_on(rounds, says_nothing):
    def edit(match, record):
        faults = [fault(side, round=0) for side in SIDES]
        return record.model_copy(update={"faults": faults, "rounds": rounds})

    queue = self_play(world := World(edit=edit), 2)
    drive(queue.take(2), world.gather)
    case = Mock(**{"builds.committed": CANDIDATE, "situation.claim.target": None})
    case.arena = Mock(unit="dragon", ratchet=queue.arena.ratchet)
    assert bool(never_played(case)) == says_nothing


def test_a_cause_leaves_out_the_numbers():
    first, second = (fault(kind="illegal_split", detail=f"can't split {n} of 4") for n in (1, 13))
    assert cause_of(first) == cause_of(second) == "illegal split (can't split N of N)"
    late = {cause_of(fault(kind="timeout", detail=f"took {it}ms")) for it in (1200, 1312.5)}
    assert late == {"timeout (took Nms)"}


@pytest.fixture
def imperfect(tmp_path):
    """Its bot crashes in round 30, which only some of its dragons live to see."""
    return Repo(tmp_path / "repo", baseline_files() | walker(CRASH_IN_ROUND=30))


@pytest.mark.proofs
def test_a_real_gain_passes_with_its_old_fault_under_the_headline(gatekeeper, imperfect):
    imperfect.branch("gain", GAIN | {"bot/params.h": params(HUNGRY=1, CRASH_IN_ROUND=30)})
    report = gatekeeper.json(imperfect.path, "check")
    assert report["gates"][-1]["tables"]
    assert "fault" not in report["reason"]
    [warning] = report["warnings"]
    assert re.fullmatch(
        r"The bot has an old fault: crash .* games, and the baseline in \d+.", warning
    )

    imperfect.write({"strict.yaml": POLICY + "old_faults: fail\n"})
    strict = gatekeeper.json(imperfect.path, "check", "--policy", "strict.yaml")
    assert strict["reason"].endswith("in round 30, which the baseline has too")
