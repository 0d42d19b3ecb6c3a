"""Core-seconds for five verdicts on one baseline, against the same method done by hand.

Run as `python -m benchmarks.verdicts [BOT]...`. Ours is five whole `gatekeeper check` commands from
an empty store. By hand is a toolkit process for each game of both arms, at the fixed size that has
the same error rates. That would take hours, so a sample of our own games is played again with the
toolkit, which must give the same replays. Its builds and its KPI scripts are not charged.
"""

import re
import sys
import tempfile
from pathlib import Path
from statistics import fmean

import sqlalchemy as sa

from benchmarks import toolkit
from gatekeeper.arena import schedules
from gatekeeper.check import history
from gatekeeper.demo.examples import MAPS, example
from gatekeeper.games.jobs import JOB, RECORD, Play
from gatekeeper.games.play import Setup
from gatekeeper.store.store import Store
from gatekeeper.store.tables import records
from tests.repositories import Gatekeeper, Repo

SAMPLE = 12
MUST = 3
SEQUENTIAL_MARKUP = 1.1
"""Three looks need this much more than a fixed size for the same errors."""
POLICY = f"""\
extends: standard
bot: bot
registration: optional
maps: [{", ".join(MAPS)}]
opponents: {{panel: [grazer], aggressive: [rammer]}}
cpu: off
unseen: off
census:
  screen: {{twins: 24}}
  confirm: {{twins: 240, look_every: 80}}
  rules:
    - no_worse: {{metric: score, by: 75 elo}}
    - no_harm: {{metric: score, per: [class, set]}}
"""
RETUNINGS = {"WANDER": 3, "PEARL_PULL": 12, "DEAD_END_COST": 0, "SPLIT_LENGTH": 8, "MAX_DRAGONS": 3}
SEARCH = b"""\
#include <chrono>
// Stands for a search: 15M points a turn, with about 1,200 readings of the clock.
inline void search() {
    static volatile unsigned best = 1;
    using Clock = std::chrono::steady_clock;
    for (auto end = Clock::now() + std::chrono::milliseconds(15); Clock::now() < end;)
        for (int node = 0; node < 1200; node++) best = best * 1664525 + node;
}
"""


def searching():
    files = example("forager")
    ending = re.compile(rb"(unswbc::)?end_turn\(\);")
    return {**files, "main.cpp": SEARCH + ending.sub(rb"search(); \g<0>", files["main.cpp"])}


BOTS = {
    "light": lambda: example("forager"),
    "clock": searching,
    "python": lambda: example("forager_py"),
}


def in_folder(folder, files):
    return {f"{folder}/{name}": contents for name, contents in files.items()}


def ours(bot, scratch):
    files = {".gatekeeper/policy.yaml": POLICY, **in_folder("bot", bot)}
    for name in "grazer", "rammer":
        files |= in_folder(name, example(name))
    repo, gatekeeper = Repo(scratch / "repo", files), Gatekeeper(scratch / "home")
    [params] = [name for name in bot if name.startswith("params.")]
    seconds, reports = 0, []
    for knob, value in RETUNINGS.items():
        retuned = re.sub(rf"\b{knob} = \d+".encode(), f"{knob} = {value}".encode(), bot[params])
        repo.branch(knob, {f"bot/{params}": retuned})
        started = toolkit.children_seconds()
        reports.append(gatekeeper.json(repo.path, "check"))
        seconds += toolkit.children_seconds() - started
        assert reports[-1]["verdict"] != "error", reports[-1]["reason"]
    return seconds, reports


def toolkit_seconds_a_game(store):
    """The sample runs evenly from our quickest game to our slowest."""
    with store.db.connect() as connection:
        rows = connection.execute(sa.select(records.c.job, records.c.record)).all()
    stored = [(JOB.validate_json(job), RECORD.validate_json(record)) for job, record in rows]
    games = sorted((g for g in stored if isinstance(g[0], Play)), key=lambda g: g[1].seconds)
    times = []
    for index in range(SAMPLE):
        job, record = games[len(games) * (2 * index + 1) // (2 * SAMPLE)]
        board, a, b = map(store.blobs.get, (job.match.map, job.match.a, job.match.b))
        # The quicker of two, since the first game of a bot fills the toolkit's caches.
        setup = Setup(board.decode(), (a, b), job.match.seed)
        seconds, replay = min(toolkit.play(setup) for _ in range(2))
        assert replay == store.blobs.get(record.replay), "the replays differ"
        times.append(seconds)
    return fmean(times)


def measure(name):
    with tempfile.TemporaryDirectory() as scratch:
        seconds, reports = ours(BOTS[name](), Path(scratch))
        store = Store.open(Path(scratch, "home"))
        terms = history.get(store, 1).plan.terms
        each = toolkit_seconds_a_game(store)
    screen = schedules.twin_games(terms.policy.census.screen_slots(terms))
    fixed = schedules.twin_games(terms.policy.census.slots(terms)) / SEQUENTIAL_MARKUP
    confirmed = sum(report["attempt"] is not None for report in reports)
    games = len(reports) * screen + confirmed * fixed
    played = sum(report["games"]["played"] for report in reports)
    print(
        f"{name}: ours {played} games, {seconds:.0f} s; by hand {games:.0f} games, "
        f"{games * each:.0f} s; {games * each / seconds:.1f}x "
        f"({', '.join(report['verdict'] for report in reports)})",
        flush=True,
    )
    return games * each / seconds >= MUST


if __name__ == "__main__":
    sys.exit(not all([measure(name) for name in sys.argv[1:] or BOTS]))  # noqa: C419
