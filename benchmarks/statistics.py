"""The figures in docs/statistics.md: python -m benchmarks.statistics [RUNS [PATTERN]]"""

import re
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from gatekeeper.arena.schedules import SEED_SECRET
from gatekeeper.check import history
from gatekeeper.stats.sprt import Triangular, Truncated, behaviour
from gatekeeper.store.store import Store
from tests import crowds, error_rates
from tests.repositories import Gatekeeper, Repo, walker

COMPARISONS = 20
A_A_POLICY = """\
extends: standard
bot: bot
maps: [maps/*.map, arena, default_small]
opponents: {strong: [strong], weak: [weak]}
cpu: off
unseen: off
"""


def simulated(runs, store):
    """Each figure's label and how to measure it."""
    rates, presets = error_rates, {"quick": error_rates.QUICK, "standard": error_rates.STANDARD}
    yield "95% intervals cover", partial(rates.coverage, runs)
    yield "no effect on the target passes", partial(rates.false_passes, runs)
    yield "guards stop a harmless change", partial(rates.false_harms, runs)
    yield from crowds.rates(runs)
    for name, terms in presets.items():
        for panel in -600, -300, 0, 300, 600:
            yield (
                f"{name}: at the margin, panel {panel:+}",
                partial(rates.at_the_margin, runs, name, panel),
            )
        for label, by_map in ("side A", False), ("a side that varies by map", True):
            measure = partial(rates.at_the_margin, runs, name, 0, 400, by_map)
            yield f"{name}: at the margin, 400 Elo for {label}", measure
        yield f"{name}: a harmless fix passes, and its games", partial(rates.harmless, runs, terms)
        for elo in 0, -200:
            measure = partial(rates.after_a_base_move, runs, store, terms, elo)
            yield f"{name}: {elo} Elo after a base move is stopped, and its share of games", measure
        elo = -400 if name == "quick" else -150
        yield (
            f"{name}: one class at {elo} Elo passes",
            partial(rates.one_class_ruined, runs, terms, elo),
        )
    yield "a useless claim passes beside a real one", partial(rates.a_free_rider, runs, store)
    for fixes in 2, 8:
        measure = partial(rates.harmless_together, runs // fixes, store, fixes)
        yield f"quick: {fixes} harmless fixes in one change pass, and fail", measure
    for ours in 0.2, 0.4:
        measure = partial(rates.stopped_for_faults, runs, rates.QUICK, ours)
        yield f"quick: an old fault in 20% of games, now in {ours:.0%}, is stopped", measure
    useless = partial(rates.a_useless_change, runs, store, rates.QUICK)
    yield "a useless change passes in one attempt, and in three", useless
    yield "the same, with a target that the opening settles", partial(useless, until=100)
    for elo in 0, 50:
        yield (
            f"games for five changes of {elo} Elo",
            partial(rates.games_for_five_changes, runs // 10, elo=elo),
        )


def sequential():
    print("Exact: the chance of merging and the expected games, truncated and then triangular")
    tests = Truncated((-30, 30), 0.1, 0.1, 22, 88), Triangular((-30, 30), 0.13, 11, 180)
    for elo in -70, -30, 0, 30, 70:
        (old, old_games), (new, games) = (behaviour(test, elo) for test in tests)
        share = games / old_games
        print(f"  {elo:+4} {old:7.1%} {old_games:4.0f} {new:7.1%} {games:4.0f} {share:5.2f}")


def real_a_a():
    """Each change only alters the bot's random numbers, and is judged in a store of its own."""
    print(f"{COMPARISONS} real A/A comparisons, on a lopsided panel, each claiming pearls_by_100")
    verdicts, twins, discordant, scores = [], 0, 0, {}
    with tempfile.TemporaryDirectory() as scratch:
        repo = Repo(Path(scratch, "repo"))
        panel = walker("strong", HUNGRY=1, AVOID_TRAPS=1) | walker("weak", CAUTION=8)
        repo.commit({".gatekeeper/policy.yaml": A_A_POLICY, **panel})
        for index in range(COMPARISONS):
            reshuffled = walker()["bot/main.c"].replace(
                "1013904223", str(7919 * (2 * index + 1) ** 3)
            )
            repo.write({"bot/main.c": reshuffled})
            gatekeeper = Gatekeeper(Path(scratch, str(index)))
            Store.open(gatekeeper.home).secret(SEED_SECRET)  # Each has random seeds of its own.
            report = gatekeeper.json(repo.path, "check", "--kpi", "pearls_by_100")
            verdicts.append(report["verdict"])
            _, played, changed = map(int, re.findall(r"\d+", report["gates"][-1]["notes"][0]))
            twins, discordant = twins + played, discordant + changed
            scores.update(
                history.baseline_scores(
                    Store.open(gatekeeper.home), report["request"]["repository"]
                )
            )
    print(
        "  The baseline's last scores:",
        {name: round(sum(it) / 2, 2) for name, it in scores.items()},
    )
    counts = ", ".join(f"{verdicts.count(verdict)} {verdict}" for verdict in sorted(set(verdicts)))
    print(f"  {counts}; {discordant / twins:.1%} of {twins:,} twins changed winner")


def main(runs="2000", pattern=""):
    with tempfile.TemporaryDirectory() as scratch:
        for label, measure in simulated(int(runs), Store.open(Path(scratch))):
            if re.search(pattern, label):
                figures = (
                    f"{it:.1%}" if it <= 1 else f"{it:,.0f}" for it in np.atleast_1d(measure())
                )
                print(f"  {label:<72}{', '.join(figures)}", flush=True)
    for part in sequential, real_a_a:
        if re.search(pattern, part.__name__):
            part()


if __name__ == "__main__":
    main(*sys.argv[1:])
