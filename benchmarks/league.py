"""The figures in docs/league.md and docs/trials.md: python -m benchmarks.league"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from tests.ladder_simulations import battles_to_alarm, rating_coverage

BOTS, BATTLES = 1_200, 1_000_000
COLUMNS = "a", "b", "a_points", "b_points", "a_rounds_won", "b_rounds_won", "rounds"
TRIALS = 20_000


def write_battles(folder):
    """Row by row: a child's peak memory starts from that of its parent."""
    random = np.random.default_rng(0)
    strength, a = random.normal(size=BOTS), random.integers(BOTS, size=BATTLES)
    b = (a + random.integers(1, BOTS, size=BATTLES)) % BOTS
    share = 1 / (1 + np.exp(strength[b] - strength[a]))
    points, won = random.binomial(6000, share), random.binomial(35, share)
    table = np.column_stack([a, b, points, 6000 - points, won, 35 - won, np.full(BATTLES, 35)])
    paths = folder / "battles.csv", folder / "battles.json"
    with paths[0].open("w") as as_csv, paths[1].open("w") as as_json:
        print(*COLUMNS, sep=",", file=as_csv)
        for index, (first, second, *numbers) in enumerate(map(np.ndarray.tolist, table)):
            row = f"team.Bot {first}", f"team.Bot {second}", *numbers
            as_csv.write(",".join(map(str, row)) + "\n")
            as_json.write(",["[not index] + json.dumps(dict(zip(COLUMNS, row, strict=True))))
        as_json.write("]")
    return paths


def time_scoring(path):
    command = [sys.executable, "-m", "gatekeeper", "league", "score", path, "--json"]
    started = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert len(json.load(process.stdout)["ranking"]) == BOTS
        usage = os.wait4(process.pid, 0)[2]
    cpu, wall = usage.ru_utime + usage.ru_stime, time.monotonic() - started
    print(
        f"  {path.name:<14}{cpu:5.1f} s CPU {wall:5.1f} s wall {usage.ru_maxrss / 2**20:5.2f} GiB"
    )


def trials():
    print(f"{TRIALS:,} trials each: alarms within 200 battles, and the median battle")
    for reference in 100, 30:
        for drop in 0, 50, 100:
            found = battles_to_alarm(TRIALS, drop, reference)
            share, median = np.isfinite(found).mean(), np.median(found)
            print(f"  reference {reference:3}, drop {drop:3}: {share:6.1%} {median:5.0f}")


if __name__ == "__main__":
    print(f"league score, {BOTS:,} bots and {BATTLES:,} battles")
    with tempfile.TemporaryDirectory() as scratch:
        for path in write_battles(Path(scratch)):
            time_scoring(path)
    wins, shares = rating_coverage(2000, wins=True), rating_coverage(2000, wins=False)
    print(f"95% intervals of ratings cover {wins:.1%} for wins and {shares:.1%} for shares")
    trials()
