"""Core time for a team's questions about a realistic bot, against an earlier commit.

Run as `python -m benchmarks.verdicts [QUESTION]...`. Both sides run whole commands from an empty
store, on the same seeds and with one job each. Builds, native code and safety gates are charged.
At full size `standard` takes hours: `--units` makes the armies smaller.
"""

import argparse
import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import fmean

import sqlalchemy as sa

from benchmarks import toolkit
from benchmarks.commits import BEFORE, Version, side_by_side
from benchmarks.workloads import BRAINS, cage, swarm
from gatekeeper.games.jobs import JOB, RECORD, Play
from gatekeeper.games.play import Setup
from gatekeeper.store.store import Store
from gatekeeper.store.tables import records
from tests.repositories import Repo

TOOLKIT_SAMPLE = 8
OPENING = "switch: EARLY_SPLITS\ntarget: pearls_by_100\n"
LATE = "switch: SPARE_THE_LONG\ntarget: longest_dragon\n"
CHANGES = {
    "opening-gain": (OPENING, {"EARLY_SPLITS": 1}),
    "late-harm": ("kind: retune\ntarget: longest_dragon\n", {"SPLIT_UNTIL": 300}),
    "neutral-fix": ("kind: fix\n", {"WANDER": 2}),
    "harmful": ("kind: fix\n", {"ROOM_WORTH": 0}),
    "inert": ("kind: fix\n", {"LAST_ROUND": 600}),
}
"""Each one's registration, and the parameters that it sets."""


class Team:
    def __init__(self, version: Version, preset: str, brain: str, **params: int):
        self._version, self._bot = version, partial(swarm, brain, **params)
        policy = {".gatekeeper/policy.yaml": f"extends: {preset}\nbot: bot\n"}
        self._repo = Repo(version.folder / "repo", policy | self._files())
        self.seconds, self.games = 0.0, 0

    def _files(self, **params: int) -> dict[str, bytes]:
        return {f"bot/{name}": contents for name, contents in self._bot(**params).items()}

    def check(self, name: str, registration: str, params: dict[str, int]) -> None:
        claim = {f".gatekeeper/changes/{name}.yaml": registration}
        self._repo.branch(name, claim | self._files(**params))
        self.run(name, "check")

    def run(self, name: str, *command: object) -> None:
        seconds, report = self._version.gatekeeper(self._repo.path, *command)
        verdict, games = report.get("result", report)["verdict"], report["games"]["played"]
        assert verdict != "error", report
        self.seconds, self.games = self.seconds + seconds, self.games + games
        print(f"  {self._version.name:6} {name:12} {verdict:12} {games:4} games {seconds:5.0f} s")


def five_verdicts(preset: str, version: Version, given: argparse.Namespace) -> Team:
    team = Team(version, preset, given.brain, UNITS=given.units)
    for name, change in CHANGES.items():
        team.check(name, *change)
    return team


def late_gain(preset: str, version: Version, given: argparse.Namespace) -> Team:
    team = Team(version, preset, given.brain, UNITS=given.units)
    team.check("late-gain", LATE, {"SPARE_THE_LONG": 1})
    return team


def switched_off(version: Version, given: argparse.Namespace) -> Team:
    team = Team(version, "quick", given.brain, UNITS=given.units)
    team.check("switched-off", OPENING, {})
    return team


def tuning(version: Version, given: argparse.Namespace) -> Team:
    team = Team(version, "quick", given.brain, UNITS=given.units)
    size = "--games", given.games, "--games-per-point", 40
    team.run("tuning", "tune", "HEAD_FEAR=0..200", "--kpi", "pearls_by_100", *size)
    return team


def fast_search(version: Version, given: argparse.Namespace) -> Team:
    """No army reaches the knob's range. So the search stays put, and no confirmation follows."""
    team = Team(version, "quick", "clock", UNITS=300, LAST_ROUND=given.rounds)
    size = "--games", 320, "--games-per-point", 4
    clock = ("--fast-clock", 8) if version.name == "now" else ()
    team.run("fast-search", "tune", "UNITS=100..500", *size, *clock)
    return team


QUESTIONS = {
    "quick": (partial(five_verdicts, "quick"), 2),
    "standard": (partial(five_verdicts, "standard"), 2),
    "late-gain-quick": (partial(late_gain, "quick"), 1),
    "late-gain-standard": (partial(late_gain, "standard"), 1),
    "switched-off": (switched_off, 6),
    "tuning": (tuning, 6),
    "fast-search": (fast_search, 5),
}
"""Each with the ratio that it must reach."""


def toolkit_seconds_a_game(store: Store) -> float:
    """The sample runs evenly from our quickest whole game to our slowest."""
    with store.db.connect() as connection:
        rows = connection.execute(sa.select(records.c.job, records.c.record)).all()
    stored = [(JOB.validate_json(job), RECORD.validate_json(record)) for job, record in rows]
    whole = [(job.match, it) for job, it in stored if isinstance(job, Play) and not job.match.until]
    games = sorted((it for it in whole if not it[1].faults), key=lambda it: it[1].seconds)
    times = []
    for index in range(TOOLKIT_SAMPLE):
        match, record = games[len(games) * (2 * index + 1) // (2 * TOOLKIT_SAMPLE)]
        bots = store.blobs.get(match.a), store.blobs.get(match.b)
        toolkit.play(Setup(cage().text, bots, 0))  # This fills its caches.
        seconds, replay = toolkit.play(Setup(store.blobs.get(match.map).decode(), bots, match.seed))
        assert match.stressed or replay == store.blobs.get(record.replay), "the replays differ"
        times.append(seconds)
    return fmean(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("questions", nargs="*", default=QUESTIONS)
    parser.add_argument("--before", default=BEFORE, metavar="COMMIT")
    parser.add_argument("--brain", choices=BRAINS[:-1], default="flood")
    parser.add_argument("--units", type=int, default=32, help="the dragons that a team splits to")
    parser.add_argument("--games", type=int, default=2240, help="the budget of the tuning")
    parser.add_argument("--rounds", type=int, default=250, help="of a game in the fast search")
    given, missed = parser.parse_args(), False
    sys.stdout.reconfigure(line_buffering=True)
    for name in given.questions:
        ask, must = QUESTIONS[name]
        with tempfile.TemporaryDirectory() as folder:
            before = Version.of("before", Path(folder), given.before)
            now = Version.of("now", Path(folder), native=True)
            then, ours = side_by_side(partial(ask, given=given), [before, now])
            ratio = then.seconds / ours.seconds
            print(f"{name}: {then.seconds:.0f} s then, {ours.seconds:.0f} s now: {ratio:.1f}x")
            if name in ("quick", "standard"):
                by_hand = then.games * toolkit_seconds_a_game(Store.open(now.home))
                print(f"The toolkit, by a sample: {by_hand:.0f} s, {by_hand / ours.seconds:.1f}x")
        missed |= ratio < must
    sys.exit(missed)


if __name__ == "__main__":
    main()
