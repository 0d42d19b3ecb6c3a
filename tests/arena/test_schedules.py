from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from gatekeeper.arena.schedules import lay_out
from tests.simulated import terms_of

TERMS = terms_of(maps=24)


def terms_with(maps, opponents):
    rivals = [TERMS.opponents[0].model_copy(update={"name": str(n)}) for n in range(opponents)]
    return TERMS.model_copy(update={"maps": TERMS.maps[:maps], "opponents": rivals})


@given(st.integers(1, 24), st.integers(1, 64), st.integers(1, 30))
def test_opponents_share_the_blocks_evenly(maps, opponents, laps):
    slots = lay_out(terms_with(maps, opponents), ["panel"], maps * laps)
    blocks = Counter(slot.opponent for slot in slots)
    shares = [blocks[str(n)] for n in range(opponents)]
    assert max(shares) - min(shares) <= 1


@given(st.integers(1, 24), st.integers(1, 64))
def test_each_map_meets_every_opponent_before_any_twice(maps, opponents):
    slots = lay_out(terms_with(maps, opponents), ["panel"], maps * opponents)
    assert len({(slot.map, slot.opponent) for slot in slots}) == len(slots)
