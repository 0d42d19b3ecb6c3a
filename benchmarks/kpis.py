"""The CPU time of reading a replay, against that of the light C++ game that made it.

Run as `python -m benchmarks.kpis`. Reading is all that follows a game: decoding, faults, the course
hash, and every standard KPI with a marker. It fails if that takes over 10% of a game.
"""

import sys
import time
import tracemalloc
from collections.abc import Callable
from functools import partial

from benchmarks.workloads import bot, cpp_forager
from gatekeeper.games.bots import Files
from gatekeeper.games.kpis import KpiRequest, Marker
from gatekeeper.games.maps import GameMap
from gatekeeper.games.play import Setup
from gatekeeper.games.registry import load_game
from gatekeeper.games.unswbc import host, kpis, maps, replay
from gatekeeper.games.unswbc.starters import protocol_helper, starter
from gatekeeper.settings import Settings

LIMIT = 0.1
REQUEST = KpiRequest(markers={"moves": Marker(marker="Moving")})
COLUMNS = "bot", "map", "turns", "events", "game", "reading", "share", "µs/event", "B/event"
ROW = "{:8} {:14} {:>6} {:>7} {:>8} {:>8} {:>6} {:>8} {:>7}"

FLOODER = """
#include "helper.hpp"
#include <random>

int main() {
    auto [self, game] = unswbc::init();
    auto const ways = unswbc::Direction::get_direction_list();
    std::mt19937_64 random(self.get_id());
    while (unswbc::update(self, game)) {
        if (game.get_round_num() < ROUNDS)
            self.make_move(ways[(game.get_round_num() + 1) % 4]);
        for (auto const way : ways)
            self.send_sonar(way, random());
        unswbc::end_turn();
    }
}
"""


def flooder(rounds: int) -> Files:
    """Circles a square of four tiles and sends four rays a turn."""
    source = FLOODER.replace("ROUNDS", str(rounds)).encode()
    return bot("cpp", {"main.cpp": source, **protocol_helper("cpp")})


def crowd() -> GameMap:
    """64 by 64, with 128 dragons and 256 fast beds that lie off their circles."""
    lanes = [n for n in range(64) if n % 8 in (3, 4)]
    beds = [f"TILE {x} {y} 1 10" for x in lanes for y in lanes]
    heads = [(n % 16 * 4 + 1, n // 16 * 8) for n in range(128)]
    dragons = [f"DRAGON {n % 2} 2 {x} {y} {x} {y + 1}" for n, (x, y) in enumerate(heads)]
    lines = ["MAP 64 64", "TILE_COUNT 256", *beds, "EDGE_COUNT 0", "DRAGON_COUNT 128", *dragons]
    return GameMap(name="crowd_64", text="\n".join(lines) + "\n")


def read(contents: bytes) -> None:
    decoded = replay.decode(contents)
    replay.faults(decoded)
    replay.course(decoded)
    kpis.measure(decoded, REQUEST)


def least_seconds(work: Callable[[], object]) -> float:
    """The best of as many runs as fit in a second."""
    seconds: list[float] = []
    while sum(seconds) < 1:
        started = time.process_time()
        work()
        seconds.append(time.process_time() - started)
    return min(seconds)


def peak_bytes(contents: bytes) -> int:
    tracemalloc.start()
    read(contents)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def measure(name: str, files: Files, board: GameMap) -> float:
    cache = Settings().cache
    artifact = load_game(cache).build(files)
    play = partial(host.play, Setup(board.text, (artifact, artifact), seed=1), cache)
    contents = play().replay
    decoded = replay.decode(contents)
    events = len(decoded.kinds)
    game, reading = least_seconds(play), least_seconds(partial(read, contents))
    times = f"{game * 1e3:.0f} ms", f"{reading * 1e3:.1f} ms", f"{reading / game:.1%}"
    each = f"{reading / events * 1e6:.2f}", peak_bytes(contents) // events
    print(ROW.format(name, board.name, len(decoded.turns.at), events, *times, *each), flush=True)
    return reading / game


def main() -> None:
    bundled, light = maps.bundled(), cpp_forager(units=16, playouts=40)
    games = [
        *(("starter", bot("cpp", starter("cpp")), bundled[n]) for n in ("arena", "big_empty")),
        *(("forager", light, bundled[n]) for n in ("default_small", "portals", "unsw")),
        ("loner", cpp_forager(units=1, playouts=40), bundled["big_empty"]),
        *(("flooder", flooder(rounds), crowd()) for rounds in (125, 500)),
    ]
    print(ROW.format(*COLUMNS))
    if over := sum(measure(*game) > LIMIT for game in games):
        sys.exit(f"Reading took over {LIMIT:.0%} of {over} of the {len(games)} games.")


if __name__ == "__main__":
    main()
