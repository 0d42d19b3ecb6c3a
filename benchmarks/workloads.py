"""The bots and maps that the host is measured on."""

import re
from dataclasses import dataclass
from pathlib import Path

from gatekeeper.games.bots import Files
from gatekeeper.games.maps import GameMap
from gatekeeper.games.unswbc import maps
from gatekeeper.games.unswbc.starters import protocol_helper, starter

BOTS = Path(__file__).with_name("bots")
TEAM = BOTS / "team"
BRAINS = "beam", "flood", "network", "clock", "python"


@dataclass(frozen=True)
class Workload:
    files: Files
    maps: tuple[GameMap, ...]
    must: float
    aim: float
    seeds: int = 1


def bot(language: str, sources: Files) -> Files:
    manifest = f'[project]\nlanguage = "{language}"\ninclude = ["*"]\n'
    return {"bot.toml": manifest.encode(), **sources}


def cpp_forager(**changes: int) -> Files:
    settings = {"units": 1, "playouts": 10**9, "deadline": 0, "stride": 1, "last_round": 500}
    defines = (f"#define {name.upper()} {value}\n" for name, value in (settings | changes).items())
    source = "".join(defines).encode()
    source += (BOTS / "forager.cpp").read_bytes()
    return bot("cpp", {"main.cpp": source, **protocol_helper("cpp")})


def python_forager() -> Files:
    source = (BOTS / "forager.py").read_bytes()
    return bot("python", {"main.py": source, **protocol_helper("python")})


def swarm(brain: str, **params: int) -> Files:
    """A bot like a real team's, with one of the BRAINS and perhaps other parameters."""
    if brain == "python":
        source = _with(params, (BOTS / "swarm.py").read_bytes())
        return bot("python", {"main.py": source, **protocol_helper("python")})
    sources = {name: (TEAM / name).read_bytes() for name in ("main.cpp", "world.hpp")}
    sources["params.hpp"] = _with(params, (TEAM / "params.hpp").read_bytes())
    sources["brain.hpp"] = (TEAM / f"{brain}.hpp").read_bytes()
    return bot("cpp", {**sources, **protocol_helper("cpp")})


def _with(params: dict[str, int], source: bytes) -> bytes:
    for name, value in params.items():
        source, found = re.subn(
            rb"(?m)\b(%b =?) ?\d+(?=;|$)" % name.encode(), rb"\1 %d" % value, source
        )
        assert found == 1, name
    return source


def parade(side: int) -> GameMap:
    """A bare board with 64 dragons a team, all heading east."""
    across = side // 4 if side < 64 else 2
    heads = [(side // across * (n % across) + 1, n // across) for n in range(128)]
    dragons = [f"DRAGON {n % 2} 2 {x} {y} {x - 1} {y}" for n, (x, y) in enumerate(heads)]
    return _bare(f"parade_{side}", side, [], dragons)


def cage() -> GameMap:
    """A game that ends at once: there is kelp everywhere but under the two dragons."""
    side = 8
    walls = [n for n in range(2 * side * (side + 1)) if n not in (side + 2, side + 6)]
    edges = [f"EDGE {n} 1 -1" for n in walls]
    return _bare("cage", side, edges, ["DRAGON 0 2 1 0 0 0", "DRAGON 1 2 5 0 4 0"])


def _bare(name: str, side: int, edges: list[str], dragons: list[str]) -> GameMap:
    lines = [f"MAP {side} {side}", "TILE_COUNT 0", f"EDGE_COUNT {len(edges)}", *edges]
    lines += [f"DRAGON_COUNT {len(dragons)}", *dragons]
    return GameMap(name=name, text="\n".join(lines) + "\n")


def workloads() -> dict[str, Workload]:
    def bundled(*names: str) -> tuple[GameMap, ...]:
        return tuple(maps.bundled()[name] for name in names)

    busy, calm = bundled("default", "big_empty"), bundled("default_small", "big_empty")
    # A walk costs about 1,200 points, so these read the clock some 1,800 and 14,000 times a turn.
    sparing = cpp_forager(deadline=70_000_000, stride=32, last_round=50)
    eager = cpp_forager(deadline=70_000_000, stride=4, last_round=15)
    minimal = bot("c", {"main.c": (BOTS / "minimal.c").read_bytes()})
    small = bundled("arena", "default_small")
    return {
        "splitting": Workload(cpp_forager(units=16, playouts=400), busy, must=2, aim=3),
        "clock-2k": Workload(sparing, calm, must=5, aim=15),
        "clock-14k": Workload(eager, calm, must=5, aim=15),
        "minimal": Workload(minimal, (parade(24), parade(64)), must=3, aim=8),
        "python": Workload(python_forager(), busy, must=2.5, aim=4),
        "short": Workload(bot("cpp", starter("cpp")), small, must=8, aim=15, seeds=4),
        "heavy": Workload(cpp_forager(playouts=60_000, last_round=150), calm, must=1, aim=1.3),
    }
