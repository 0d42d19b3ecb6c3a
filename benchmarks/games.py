"""CPU time per game against `unswbc run --sandbox`, on the same games with equal replays.

Run as `python -m benchmarks.games [--only WORKLOAD]...`. It fails if a replay differs or a
workload is below the ratio that it must reach.
"""

import argparse
import statistics
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

from pydantic_core import from_json

from benchmarks import toolkit
from benchmarks.workloads import Workload, cage, workloads
from gatekeeper.games import jobs
from gatekeeper.games.kpis import KpiRequest
from gatekeeper.games.maps import GameMap
from gatekeeper.games.play import Setup, Turn
from gatekeeper.games.registry import load_game
from gatekeeper.games.unswbc import host
from gatekeeper.games.unswbc.host import match, wasmtime_api
from gatekeeper.games.unswbc.host.native.library import NativeInstance
from gatekeeper.jobs.perform import perform
from gatekeeper.settings import Settings
from gatekeeper.store.store import Store

LABEL = "bot"
COLUMNS = "workload map turns points toolkit ours ratio must aim bot engine host records"
ROW = "{:10} {:14} {:>6} {:>7} {:>8} {:>7} {:>6} {:>5} {:>4} {:>5} {:>7} {:>5} {:>8}"


class Ours:
    """The whole of a job: playing, KPIs, and storing the record and its blobs."""

    def __init__(self, workload: Workload, home: Path):
        self.game, self.store = load_game(Settings().cache), Store.open(home)
        self.artifact = self.game.build(workload.files)
        self._stored = self.store.blobs.put(self.artifact)

    def play(self, map_text: str, seed: int) -> tuple[float, jobs.GameRecord]:
        board = self.store.blobs.put(map_text.encode())
        job = jobs.Play(
            rules=self.game.rules_version(),
            match=jobs.Match(map=board, a=self._stored, b=self._stored, seed=seed),
            labels=(LABEL, LABEL),
            measuring=jobs.Measuring(version=self.game.kpi_version(), request=KpiRequest()),
        )
        started = time.process_time()
        record = perform(job, self.game, self.store.blobs)
        self.store.save(job, record)
        seconds = time.process_time() - started
        assert isinstance(record, jobs.GameRecord)
        return seconds, record


def by_toolkit(artifact: bytes, map_text: str, seed: int) -> tuple[float, bytes]:
    return toolkit.play(Setup(map_text, (artifact, artifact), seed, (LABEL, LABEL)))


@contextmanager
def _stopwatches() -> Iterator[Counter[str]]:
    """CPU seconds inside the bots, inside the engine's calls to the host, and in the whole host."""
    seconds: Counter[str] = Counter()

    def timed(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            started = time.process_time()
            result = function(*arguments)
            seconds[name] += time.process_time() - started  # type: ignore[assignment]
            return result

        return call

    watched = [
        (wasmtime_api, "_poll", "bot"),
        (NativeInstance, "resume", "bot"),
        (host, "play", "game"),
        (match, "referee", "referee"),
    ]
    watched += [(match._Match, name, "players") for name in ("spawn", "reply", "bury")]
    with ExitStack() as stack:
        for owner, attribute, name in watched:
            stack.enter_context(
                patch.object(owner, attribute, timed(name, getattr(owner, attribute)))
            )
        yield seconds


def measure(name: str, workload: Workload, board: GameMap, ours: Ours) -> bool:
    theirs = total = 0.0
    turns: list[Turn] = []
    for seed in range(1, workload.seeds + 1):
        seconds, replay = by_toolkit(ours.artifact, board.text, seed)
        theirs += seconds
        seconds, record = ours.play(board.text, seed)
        total += seconds
        if record.faults or ours.store.blobs.get(record.replay) != replay:
            sys.exit(f"{name} on {board.name}, seed {seed}: a fault, or the replays differ")
        turns += (Turn(*turn) for turn in from_json(ours.store.blobs.get(record.turns)))
    points = f"{statistics.median(turn.points for turn in turns) / 1e6:.1f}M"
    games, ratio = workload.seeds, theirs / total
    times = f"{theirs / games:.2f}s", f"{total / games:.3f}s", f"{ratio:.1f}x"
    targets, split = (workload.must, workload.aim), _split(workload, board, ours)
    print(ROW.format(name, board.name, len(turns) // games, points, *times, *targets, *split))
    return ratio >= workload.must


def _split(workload: Workload, board: GameMap, ours: Ours) -> list[str]:
    """From other seeds' games, so that the stopwatches are no part of the ratio."""
    with _stopwatches() as seconds:
        total = sum(ours.play(board.text, 100 + seed)[0] for seed in range(workload.seeds))
    engine = seconds["referee"] - seconds["players"]
    hosting = seconds["game"] - engine - seconds["bot"]
    parts = seconds["bot"], engine, hosting, total - seconds["game"]
    return [f"{part / total:.0%}" for part in parts]


def main() -> None:
    known = workloads()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=known, help="default: every workload")
    chosen = parser.parse_args().only or known
    print(ROW.format(*COLUMNS.split()))
    reached = []
    for name in chosen:
        with tempfile.TemporaryDirectory() as scratch:
            ours = Ours(known[name], Path(scratch, "home"))
            # Both sides compile a bot once and keep it, so neither is timed doing that.
            ours.play(cage().text, 0)
            by_toolkit(ours.artifact, cage().text, 0)
            reached += (measure(name, known[name], each, ours) for each in known[name].maps)
    if not all(reached):
        sys.exit("A workload is below the ratio that it must reach.")


if __name__ == "__main__":
    main()
