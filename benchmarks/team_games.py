"""Core time for one game of each realistic bot, against an earlier commit and the toolkit.

Run as `python -m benchmarks.team_games [BRAIN]...`. The versions share one core while they play.
It fails if a replay or a turn's points differ, or if a target is missed.
"""

import argparse
import json
import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import geometric_mean

from benchmarks import toolkit
from benchmarks.commits import BEFORE, Version, side_by_side
from benchmarks.workloads import BRAINS, cage, swarm
from gatekeeper.games.play import Setup
from gatekeeper.games.registry import load_game
from gatekeeper.games.unswbc.host.native import Compiled
from gatekeeper.settings import Settings
from gatekeeper.values import sha256

MAPS = "default", "athena"
CLOCK_ROUNDS = 30
"""A whole game of the clock search would take minutes, and each of its turns costs the same."""
MUST = {"C++ in wasmtime": 1.15, "C++ as native code": 1.7, "native over wasmtime": 1.35}
MUST |= {"Python": 1.1, "the clock search with --fast-clock 8": 5}
ROW = "{:8} {:8} {:>6} {:>8} {:>7} {:>9} {:>7} {:>9} {:>7}  {}"
PLAYER = """
import hashlib, json, os, sys, time
from pathlib import Path
from gatekeeper.games.kpis import KpiRequest
from gatekeeper.games.play import Setup
from gatekeeper.games.registry import load_game
from gatekeeper.settings import Settings

os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
game, bot = load_game(Settings().cache), Path("bot").read_bytes()
for board in "warm-up", "board":
    started = time.process_time()
    setup = Setup(Path(board).read_text(), (bot, bot), 1, ("bot", "bot"), **json.loads(sys.argv[1]))
    played = game.play(setup, KpiRequest())
hashes = [hashlib.sha256(it).hexdigest() for it in (played.replay, repr(played.turns).encode())]
peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) >> 10
print(json.dumps([time.process_time() - started, peak, len(played.turns), *hashes]))
"""


def play(scratch: Path, version: Version, **options: int) -> list:
    return json.loads(version.python(scratch, "-c", PLAYER, json.dumps(options))[1])


def fast_clock(before: Version, now: Version, scratch: Path) -> float:
    """For a turn of the last bot that was measured. A tuning's variants run in wasmtime."""
    options = {before: {}, now: {"clock": 8}}
    found = side_by_side(lambda it: play(scratch, it, **options[it]), options)
    slow, fast = (seconds / turns for seconds, _, turns, *_ in found)
    return slow / fast


def measure(brain: str, versions: list[Version], scratch: Path, by_toolkit: bool) -> list[list]:
    """For each map, each version's seconds."""
    game = load_game(Settings().cache)
    bot = game.build(swarm(brain, **{"LAST_ROUND": CLOCK_ROUNDS} if brain == "clock" else {}))
    (scratch / "bot").write_bytes(bot)
    (scratch / "warm-up").write_text(cage().text)
    if brain == "python":
        versions = versions[:2]
    else:
        Compiled(bot, versions[-1].folder / "cache").make()
    # A side with a module to compile would start late, and then have the core to itself.
    (scratch / "board").write_text(cage().text)
    side_by_side(partial(play, scratch), versions)
    rows = []
    for name in MAPS:
        board = game.bundled_maps()[name].text
        (scratch / "board").write_text(board)
        found = side_by_side(partial(play, scratch), versions)
        seconds, peaks, turns, replays, points = zip(*found, strict=True)
        theirs = "-"
        if by_toolkit and name == MAPS[0]:
            toolkit.play(Setup(cage().text, (bot, bot), 1, ("bot", "bot")))
            taken, replay = toolkit.play(Setup(board, (bot, bot), 1, ("bot", "bot")))
            theirs, replays = f"{taken:.1f}s", (*replays, sha256(replay))
        if len({*replays}) + len({*points}) > 2:
            sys.exit(f"{brain} on {name}: the games differ")
        times = [f"{it:.2f}s" for it in seconds] + ["-"]
        ratios = [f"{seconds[0] / it:.2f}x" for it in seconds[1:]] + ["-"]
        print(ROW.format(brain, name, turns[0], theirs, *times[:3], *ratios[:2], peaks), flush=True)
        rows.append(seconds)
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("brains", nargs="*", default=BRAINS)
    parser.add_argument("--before", default=BEFORE, metavar="COMMIT")
    parser.add_argument("--no-toolkit", action="store_true")
    given = parser.parse_args()
    print(
        ROW.format(
            *[
                "bot",
                "map",
                "turns",
                "toolkit",
                "before",
                "wasmtime",
                "native",
                "wasmtime",
                "native",
                "MiB",
            ]
        )
    )
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        versions = [Version.of("before", scratch, given.before), Version.of("wasmtime", scratch)]
        versions.append(Version.of("native", scratch, native=True))
        found, hurried = {}, []
        for brain in given.brains:
            found[brain] = measure(brain, versions, scratch, not given.no_toolkit)
            hurried += [fast_clock(*versions[:2], scratch)] if brain == "clock" else []
    python, compiled = found.pop("python", []), [row for rows in found.values() for row in rows]
    ratios = [[it[a] / it[b] for it in compiled] for a, b in ((0, 1), (0, 2), (1, 2))]
    ratios += [before / now for before, now in python], hurried
    means = {what: geometric_mean(it) for what, it in zip(MUST, ratios, strict=True) if it}
    for what, mean in means.items():
        print(f"{what}: {mean:.2f}x (must {MUST[what]}x)")
    sys.exit(any(mean < MUST[what] for what, mean in means.items()))


if __name__ == "__main__":
    main()
