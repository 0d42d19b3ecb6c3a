"""The CPU time of a team's own KPI, against that of the swarm game that it reads.

Run as `python -m benchmarks.own_kpis`. The time covers the whole job: decoding, the view, a new
interpreter, and both calls for both teams. It fails if that takes over a quarter of a game.
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.workloads import swarm
from gatekeeper.arena.measuring import own_jobs
from gatekeeper.change.kpis import KPIS_FOLDER, read_kpis
from gatekeeper.change.tree import GitTree, Node
from gatekeeper.games.jobs import Measured
from gatekeeper.games.kpis import KpiRequest
from gatekeeper.games.play import Setup
from gatekeeper.games.registry import load_game
from gatekeeper.jobs.perform import perform
from gatekeeper.settings import Settings
from gatekeeper.store.blobs import Blobs

LIMIT = 0.25
MAPS = "default", "portals", "unsw", "big_empty"
ROW = "{:10} {:>7} {:>8} {:>8} {:>6}"
KPI = b"""
from gatekeeper.kpi import kpi

@kpi(better="lower", unit="rounds")
def queen_in_danger(game, team):
    return sum(
        game.map.steps(ours.head, theirs.head) <= 2
        for state in game.rounds
        for ours in state.dragons if ours.team == team and ours.is_queen
        for theirs in state.dragons if theirs.team != team
    )
"""


def main(blobs: Blobs) -> float:
    game = load_game(Settings().cache)
    assert game.own_kpis
    kpis = read_kpis(GitTree({f"{KPIS_FOLDER}/a.py": Node(lambda: KPI)}), game, blobs)
    bot, shares = game.build(swarm("flood")), []
    print(ROW.format("map", "turns", "game", "KPI", "share"))
    for name in MAPS:
        started = time.process_time()
        played = game.play(Setup(game.bundled_maps()[name].text, (bot, bot), 1), KpiRequest())
        playing = time.process_time() - started
        [job] = own_jobs(kpis, game.own_kpis.version, blobs.put(played.replay))
        for _ in range(1 if shares else 2):  # A file is compiled once on a machine.
            started = time.process_time()
            assert isinstance(perform(job, game, blobs), Measured)
            measuring = time.process_time() - started
        shares.append(measuring / playing)
        times = f"{playing:.2f} s", f"{measuring:.2f} s"
        print(ROW.format(name, f"{len(played.turns):,}", *times, f"{shares[-1]:.0%}"), flush=True)
    return max(shares)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        sys.exit(main(Blobs(Path(folder))) > LIMIT)
