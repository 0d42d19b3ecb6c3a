"""The error rates and costs in docs/statistics.md: python -m benchmarks.statistics [RUNS]"""

import re
import sys
import tempfile
from pathlib import Path

from gatekeeper.arena.schedules import SEED_SECRET
from gatekeeper.stats.sprt import Triangular, Truncated, behaviour
from gatekeeper.store.store import Store
from tests import error_rates
from tests.repositories import Gatekeeper, Repo, walker
from tests.simulated import World

COMPARISONS = 20
A_A_POLICY = """\
extends: standard
bot: bot
maps: [maps/*.map, arena, default_small]
opponents: {panel: [sparring]}
cpu: off
unseen: off
"""


def simulated(runs):
    print(f"Through the census gate, {runs:,} runs each")
    standard = error_rates.STANDARD
    ruined = {pinned.text: -150 for pinned in standard.maps if pinned.map_class == "c0"}

    def passes(**world):
        return error_rates.share(
            runs, lambda s: World(s, **world).census(standard).verdict == "pass"
        )

    for label, measure in [
        ("95% intervals cover", lambda: error_rates.coverage(runs)),
        ("no effect on the target passes", lambda: error_rates.false_passes(runs)),
        ("guards stop a harmless change", lambda: error_rates.false_harms(runs)),
        ("a harmless fix passes", passes),
        ("a fix of -50 Elo passes", lambda: passes(elo=-50)),
        ("one class -150 Elo, neutral overall, passes", lambda: passes(elo=36, elo_by_map=ruined)),
        ("games for five neutral changes", lambda: error_rates.games_for_five_changes(runs // 10)),
        ("... of +50 Elo", lambda: error_rates.games_for_five_changes(runs // 10, elo=50)),
    ]:
        print(f"  {label:<46}{measure():7.1%}", flush=True)


def sequential():
    print("Exact: the chance of merging and the expected games, truncated and then triangular")
    tests = Truncated((-30, 30), 0.1, 0.1, 22, 88), Triangular((-30, 30), 0.13, 11, 180)
    for elo in -70, -30, 0, 30, 70:
        (old, old_games), (new, games) = (behaviour(test, elo) for test in tests)
        share = games / old_games
        print(f"  {elo:+4} {old:7.1%} {old_games:4.0f} {new:7.1%} {games:4.0f} {share:5.2f}")


def real_a_a():
    """Each change only alters the bot's random numbers, and is judged in a store of its own."""
    print(f"{COMPARISONS} real A/A comparisons, each registered as a gain in pearls_by_100")
    verdicts, twins, discordant = [], 0, 0
    with tempfile.TemporaryDirectory() as scratch:
        repo = Repo(Path(scratch, "repo"))
        repo.commit({".gatekeeper/policy.yaml": A_A_POLICY})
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
    counts = ", ".join(f"{verdicts.count(verdict)} {verdict}" for verdict in sorted(set(verdicts)))
    print(f"  {counts}; {discordant / twins:.1%} of {twins:,} twins changed winner")


if __name__ == "__main__":
    sequential()
    simulated(int(sys.argv[1]) if sys.argv[1:] else 1000)
    real_a_a()
