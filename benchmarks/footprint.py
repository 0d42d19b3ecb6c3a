"""What a game process holds: its peak with 128 dragons, and its drift over 500 games.

Run as `python -m benchmarks.footprint`, on Linux. Each figure is taken from a fresh process.
"""

import multiprocessing
import time
from contextlib import suppress

import psutil

from benchmarks.workloads import bot, parade, workloads
from gatekeeper.games.kpis import KpiRequest
from gatekeeper.games.play import Setup
from gatekeeper.games.registry import load_game
from gatekeeper.games.unswbc.starters import starter
from gatekeeper.settings import Settings

MIB = 1 << 20
GAMES = 500


def crowd(artifact: bytes) -> None:
    game = load_game(Settings().cache)
    played = game.play(Setup(parade(64).text, (artifact, artifact), 1), KpiRequest())
    assert not played.faults
    assert sum(turn.round == 1 for turn in played.turns) == 128


def series(artifacts: list[bytes]) -> None:
    game, process = load_game(Settings().cache), psutil.Process()
    board = game.bundled_maps()["default_small"].text
    for seed in range(1, GAMES + 1):
        game.play(Setup(board, (artifacts[seed % 2], artifacts[seed // 2 % 2]), seed), KpiRequest())
        if seed in (20, 100, GAMES // 2, GAMES):
            print(
                f"after {seed} games: {process.memory_info().rss // MIB} MiB resident, "
                f"{process.num_threads()} threads, {process.num_fds()} open files"
            )


def peaks(child: multiprocessing.process.BaseProcess) -> tuple[int, int]:
    """Resident size counts a shared page once for each dragon. Proportional size counts it once."""
    resident = proportional = 0
    watched = psutil.Process(child.pid)
    while child.is_alive():
        with suppress(psutil.Error):
            sizes = watched.memory_full_info()
            resident, proportional = max(resident, sizes.rss), max(proportional, sizes.pss)
        time.sleep(0.1)
    assert child.exitcode == 0
    return resident // MIB, proportional // MIB


def main() -> None:
    game, fresh = load_game(Settings().cache), multiprocessing.get_context("spawn")
    names = {"C++": "splitting", "Python": "python"}
    artifacts = {language: game.build(workloads()[name].files) for language, name in names.items()}
    for language, artifact in artifacts.items():
        child = fresh.Process(target=crowd, args=(artifact,))
        child.start()
        resident, proportional = peaks(child)
        print(f"128 {language} dragons: {resident} MiB resident, {proportional} MiB proportional")
    starters = [game.build(bot(language, starter(language))) for language in ("cpp", "python")]
    child = fresh.Process(target=series, args=(starters,))
    child.start()
    child.join()
    assert child.exitcode == 0


if __name__ == "__main__":
    main()
