import pytest

from tests.simulated import CANDIDATE, World, side_of, terms_of, won_by

METHOD = terms_of("extends: sprt", maps=11)
TRIANGULAR = terms_of("sprt: {test: triangular, alpha: 0.13, games: 360}", maps=11)


@pytest.mark.parametrize(("elo", "verdict"), [(300, "pass"), (-300, "fail")])
def test_a_lopsided_match_ends_after_one_batch(elo, verdict):
    world = World(elo=elo, afresh=1)
    result = world.sprt(METHOD)
    assert (result.verdict, len(world.played)) == (verdict, 44)
    assert "likelihood of superiority" in result.notes[0]


@pytest.mark.parametrize("terms", [METHOD, TRIANGULAR])
def test_copies_of_one_lucky_pair_are_not_accepted(terms):
    def saturated(match, record):
        return won_by(side_of(CANDIDATE, match), record, course=side_of(CANDIDATE, match))

    result = World(edit=saturated).sprt(terms.model_copy(update={"maps": terms.maps[:1]}))
    assert (result.verdict, "pairs are copies" in result.summary) == ("inconclusive", True)


@pytest.mark.parametrize(
    ("elo", "half", "no_proof"),
    [([-30, 30], True, True), ([-60, 0], False, True), ([0, 60], False, False)],
)
def test_what_is_said_of_neutral_changes_follows_the_bounds(elo, half, no_proof):
    caution = World().sprt(terms_of(f"sprt: {{elo: {elo}}}", maps=11)).notes[1]
    assert ("about half" in caution, "no proof" in caution) == (half, no_proof)
