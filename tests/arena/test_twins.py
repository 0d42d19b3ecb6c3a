"""A candidate's self-play, standing in for its games against the baseline."""

from dataclasses import replace

import pytest

from gatekeeper.arena.faults import CandidateFaulted
from gatekeeper.arena.schedules import fixed_seeds, lay_out, seeded
from gatekeeper.arena.twins import TwinQueue
from gatekeeper.games.play import SIDES, Fault
from gatekeeper.gates.census.sample import BlockResult
from gatekeeper.jobs.loop import drive
from tests.simulated import BASELINE, CANDIDATE, OPPONENTS, World, terms_of, won_by

TERMS = terms_of()
MIRRORED = seeded(lay_out(TERMS, ["mirror"], 40), OPPONENTS, fixed_seeds)
MIXED = seeded(lay_out(TERMS, (), 120), OPPONENTS, fixed_seeds)


def firing(share, seed=0):
    """A world where the candidate acts, and then wins, from that share of its seats."""

    def edit(match, record):
        ours = (it for it in SIDES if match.artifact(it) == CANDIDATE)
        acts = [it for it in ours if world.dice(match.map, match.seed, it).random() < share]
        return won_by(acts[0], record, course=f"{record.course} {acts}") if acts else record

    world = World(seed, afresh=0, edit=edit)
    return world


def play(world, blocks, complete_course=True, gather=None):
    arena = replace(world.arena(TERMS), complete_course=complete_course)
    queue = TwinQueue(arena, "census", blocks, BASELINE, CANDIDATE)
    twins = [drive(queue.next_block(), gather or world.gather) for _ in blocks]
    assert not queue.games.unplayed
    return [BlockResult.of(it, arena.kpis) for it in twins]


@pytest.mark.parametrize("share", [0, 0.05, 0.2, 0.5, 1])
@pytest.mark.parametrize("seed", range(4))
def test_the_blocks_are_those_that_every_game_would_give(share, seed):
    saving, usual = firing(share, seed), firing(share, seed)
    assert play(saving, MIXED) == play(usual, MIXED, complete_course=False)
    assert len(saving.played) <= len(usual.played) + 2


@pytest.mark.parametrize(("share", "games"), [(0, 2 * 3 + 38 * 2), (1, 40 * 3)])
def test_an_inert_change_plays_one_game_a_block_and_a_busy_one_wastes_none(share, games):
    play(world := firing(share), MIRRORED)
    assert len(world.played) == games


def test_a_course_that_leaves_things_out_lets_no_game_stand_in():
    play(world := firing(0), MIRRORED, complete_course=False)
    assert not any(it.a == it.b == CANDIDATE for it in world.played)


def test_idle_cores_are_offered_the_games_that_will_be_needed():
    world, offers = firing(0), []

    def gather(need):
        offers.append({job.match for job in need.later})
        return world.gather(need)

    play(world, MIRRORED, gather=gather)
    assert offers[2] and offers[2] <= world.played


def test_a_fault_that_changes_no_course_still_fails():
    def edit(match, record):
        faults = [Fault(side="B", round=499, unit=1, kind="crash", detail="late")]
        faulty = match.b == CANDIDATE and match.seed == MIRRORED[9].seed
        return record.model_copy(update={"faults": tuple(faults * faulty)})

    with pytest.raises(CandidateFaulted):
        play(World(afresh=0, edit=edit), MIRRORED)
