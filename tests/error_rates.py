"""The census's error rates, measured through the whole gate. The benchmark uses more runs."""

from scipy import stats

from gatekeeper.values import digest
from tests.simulated import FEATURE, FIX, World, row, terms_of

STANDARD = terms_of()


def share(runs, outcome):
    return sum(map(outcome, range(runs))) / runs


def coverage(runs):
    """Of 95% intervals at a fixed size, with correlated twins and an effect that varies by map."""
    terms = terms_of("census: {confirm: {twins: 120}, rules: [no_harm: score]}", maps=10)
    reach = stats.t.ppf(0.975, df=50)

    def covered(seed):
        world = World(seed=seed, pearls=3, map_spread=5)
        truth = sum(world.pearl_effect(pinned.text) for pinned in terms.maps) / len(terms.maps)
        found = row(world.census(terms), "pearls")
        return abs(found.candidate - found.baseline - truth) <= reach * found.se

    return share(runs, covered)


def false_passes(runs):
    """The worst case: the change wins clearly more, so only its unmoved target can stop it."""
    return share(
        runs, lambda seed: World(seed, elo=150).census(STANDARD, FEATURE).verdict == "pass"
    )


def false_harms(runs):
    return share(runs, lambda seed: World(seed).census(STANDARD, FIX).rules[1].verdict == "fail")


def games_for_five_changes(runs, **effect):
    """As a share of five uncached censuses at the fixed size that has the same error rates."""
    fixed_size = 2 * 2 * len(STANDARD.policy.census.slots(STANDARD)) / 1.123

    def used(seed):
        played = set()
        for change in range(5):
            World(seed, candidate=digest(change), played=played, **effect).census(STANDARD, FIX)
        return len(played) / (5 * fixed_size)

    return share(runs, used)
