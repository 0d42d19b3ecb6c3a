"""The census's error rates, measured through the whole gate. The benchmark uses more runs."""

import random
from dataclasses import replace
from functools import partial
from itertools import count, cycle
from types import SimpleNamespace
from unittest.mock import patch

from scipy import stats

from gatekeeper.arena.faults import CandidateFaulted
from gatekeeper.arena.pinned import Bot, Pinner
from gatekeeper.games.jobs import Build, Built
from gatekeeper.games.play import SIDES, Fault
from gatekeeper.gates.census import stages
from gatekeeper.gates.parts import Part, PartCensus
from gatekeeper.jobs.loop import drive
from gatekeeper.stats.elo import elo_of, expected_score
from gatekeeper.values import digest
from tests.simulated import BASELINE, CANDIDATE, FEATURE, FIX, World, row, terms_of

STANDARD = terms_of()
QUICK = terms_of("extends: quick", maps=10, rivals=0)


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


def at_the_margin(runs, preset, rivals, side_bias=0, by_map=False):
    """How often a change that loses exactly the margin meets `no_worse`, beside three opponents."""
    maps, margin = (10, 100) if preset == "quick" else (20, 50)
    rule = f"no_worse: {{metric: score, by: {margin} elo}}"
    terms = terms_of(f"{{extends: {preset}, census: {{rules: [{rule}]}}}}", maps, rivals=3)
    signs = cycle([1, -1] if by_map else [1])
    bias = {pinned.text: side_bias * next(signs) for pinned in terms.maps}
    world = partial(World, elo=-margin, rivals=rivals, side_bias=bias)
    return share(runs, lambda seed: world(seed).census(terms).verdict == "pass")


def one_class_ruined(runs, terms, elo):
    """How often it passes. The other four classes make up for it exactly."""
    ruined = {pinned.text: elo for pinned in terms.maps if pinned.map_class == "c0"}
    world = partial(World, elo=elo_of(0.5 + (0.5 - expected_score(elo)) / 4), elo_by_map=ruined)
    return share(runs, lambda seed: world(seed).census(terms).verdict == "pass")


def harmless(runs, terms):
    """How often a harmless fix passes, and its games."""
    worlds = [World(seed) for seed in range(runs)]
    passed = games = 0
    while worlds:
        passed += (world := worlds.pop()).census(terms).verdict == "pass"
        games += len(world.played)
    return passed / runs, games / runs


def several_claims(store, seed, claims, elo=0, pearls=()):
    """The verdict of `quick` on a change whose claims each have a switch.

    Each claim is worth `elo`, and its own entry of `pearls`.
    """
    everything = frozenset(range(len(claims)))
    worlds = {
        on: World(
            seed,
            candidate=digest(sorted(on)),
            elo=elo * len(on),
            pearls=sum(it for index, it in enumerate(pearls) if index in on),
        )
        for on in (everything, *(everything - {index} for index in everything))
    }
    whole, by_bot = worlds[everything], {it.candidate: it for it in worlds.values()}

    def record(job):
        if isinstance(job, Build):
            return Built(artifact=job.source, seconds=0)
        world = by_bot.get(job.match.a) or by_bot.get(job.match.b) or whole
        game = world.record(job.match)
        return game.model_copy(update={"course": f"{game.course} {job.match.a} {job.match.b}"})

    def part(index, claim):
        without, having = (worlds[on].candidate for on in (everything - {index}, everything))
        bots = {"without": without, "having": having}
        bots = {key: Bot(spec=it, source=it, code=it) for key, it in bots.items()}
        return Part(name=str(index), claim=claim, dormant=False, in_whole=True, **bots)

    census, case = QUICK.policy.census, whole.case(store, QUICK, claims[0])
    case = replace(
        case,
        situation=replace(case.situation, other_claims=claims),
        pinner=Pinner(SimpleNamespace(toolchain_version=lambda: "1"), store.blobs),
    )
    verdicts = set()
    for gate in *(PartCensus(census, part(*it)) for it in enumerate(claims)), census:
        verdicts.add(drive(gate.run(case), lambda need: [*map(record, need.jobs)]).verdict)
    return next(it for it in ("fail", "inconclusive", "pass") if it in verdicts)


def a_free_rider(runs, store):
    """How often a useless claim passes beside a real gain in the same KPI. Both win more."""
    claims = partial(several_claims, store, claims=[FEATURE] * 2, elo=100, pearls=(10, 0))
    with without_tables():
        return share(runs, lambda seed: claims(seed) == "pass")


def harmless_together(runs, store, fixes):
    """How often a change of so many harmless fixes passes, and how often it fails."""
    with without_tables():
        verdicts = [several_claims(store, seed, [FIX] * fixes) for seed in range(runs)]
    return verdicts.count("pass") / runs, verdicts.count("fail") / runs


def without_tables():
    """Skips what only describes a result, which is most of the time of a run with no new games."""
    return patch.multiple(stages, tables=lambda *_: (), paths=lambda *_: (), alarms=lambda _: ())


def a_useless_change(runs, store, terms, moves=10, until=None):
    """How often it ever passes in its first attempt, and in any of three.

    Its author waits out every base move, and asks for more games each time. It wins clearly more,
    so that only its unmoved target can stop it.
    """

    def first_pass(seed):
        for attempt in 1, 2, 3:
            edit = f"edit {attempt}"
            for move in range(moves + 1):
                world = World(seed, elo=150, until=until).on_base((attempt, move), edit)
                result, entered = world.check(store, terms, FEATURE, edit, more=str(move))
                assert entered.number == attempt
                if result.verdict == "pass":
                    return attempt
        return 0

    with without_tables(), patch.object(stages.judge, "elo_note", lambda _: ()):
        found = [first_pass(seed) for seed in range(runs)]
    return found.count(1) / runs, 1 - found.count(0) / runs


def after_a_base_move(runs, store, terms, elo):
    """Of harmless changes that have passed, and then are worth so many Elo on a new base.

    Gives the share that is stopped, and their games as a share of the first run's.
    """
    stopped, first, second, seeds = [], 0, 0, count()
    while len(stopped) < runs:
        world = World(f"{elo} {next(seeds)}")
        if world.check(store, terms)[0].verdict == "pass":
            moved = world.on_base(1, elo=elo)
            stopped.append(moved.check(store, terms)[0].verdict != "pass")
            first, second = first + len(world.played), second + len(moved.played)
    return sum(stopped) / runs, second / first


def with_an_old_fault(seed, ours, theirs=0.2, **world):
    """Each arm has the fault in its share of games, independently, which is the hardest case."""

    def edit(match, record):
        shares = {CANDIDATE: ours, BASELINE: theirs}
        faults = [
            Fault(kind="illegal_split", side=side, round=12, unit=0, detail="can't split 1")
            for side in SIDES
            if random.Random(repr((seed, match, side))).random()
            < shares.get(match.artifact(side), 0)
        ]
        return record.model_copy(update={"faults": faults})

    return World(seed, edit=edit, **world)


def stopped_for_faults(runs, terms, ours, theirs=0.2):
    """Of changes that would otherwise pass at the first look."""

    def stopped(seed):
        try:
            with_an_old_fault(seed, ours, theirs, elo=200).census(terms)
        except CandidateFaulted:
            return True
        return False

    return share(runs, stopped)
