"""Which jobs measure a team's KPIs, and when they are handed out."""

from dataclasses import replace

from gatekeeper.arena.measuring import jobs_for
from gatekeeper.arena.schedules import fixed_seeds, seeded
from gatekeeper.arena.twins import TwinQueue
from gatekeeper.games.jobs import MeasureOwn
from gatekeeper.games.kpis import Kpi, OwnKpi
from gatekeeper.gates.census.sample import BlockResult, Sample
from gatekeeper.jobs.loop import drive
from tests.service.fakes import MEASURING
from tests.simulated import World, terms_of

TERMS, WORLD = terms_of(), World()


def own(name, **declared):
    kpi = Kpi(name=name, unit="", better="lower", description="", early_end="", **declared)
    return OwnKpi(kpi=kpi, file="a.py", line=1, code="0" * 64)


def queue_of(*kpis):
    arena = replace(WORLD.arena(TERMS), own_kpis=kpis)
    blocks = seeded(TERMS.policy.census.slots(TERMS), arena.opponents, fixed_seeds)
    return TwinQueue(arena, "census", blocks, WORLD.baseline, WORLD.candidate)


def test_the_longer_game_is_read_up_to_its_twins_end():
    kpis = own("plain"), own("early", until=40), own("late", until=41)
    games = queue_of(*kpis, own("length", of_whole_game=True)).games
    long = WORLD.record(games.jobs[0].match).model_copy(update={"measuring": MEASURING})
    short = long.model_copy(update={"rounds": 40})

    def cuts(game, twin):
        return {job.kpi.name: job.cut for job in jobs_for(games.arena, game, twin)}

    assert cuts(long, short) == {"plain": 40, "early": None, "late": 40, "length": None}
    assert set(cuts(short, long).values()) == set(cuts(long, long).values()) == {None}


def test_games_that_are_played_ahead_are_measured_ahead():
    queue = queue_of(own("mine"))
    need = next(queue.next_block())
    played = {job.key: WORLD.record(job.match) for job in need.later[:7]}
    ripe = [*need.ripe(lambda job: played.get(job.key))]
    assert [type(job) for job in ripe] == [MeasureOwn] * 6


def test_evidence_under_an_earlier_definition_is_left_out():
    arena = WORLD.arena(TERMS)
    twins = drive(queue_of().next_block(), WORLD.gather)
    old, new = ({"pearls": arena.kpis["pearls"].model_copy(update={"meaning": it})} for it in "ab")
    blocks = [BlockResult.of(twins, old)]
    assert Sample.of(blocks, old).sums["pearls"].any()
    assert not Sample.of(blocks, new).sums["pearls"].any()
