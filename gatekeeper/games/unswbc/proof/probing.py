"""The probe bots, and the maps that tell them what to do."""

from functools import cache as once
from pathlib import Path

from gatekeeper.games.bots import Files
from gatekeeper.games.play import Setup
from gatekeeper.games.unswbc.build import build
from gatekeeper.games.unswbc.starters import protocol_helper

HARMLESS = (
    *("CLOCKS", "SLEEP", "RANDOM", "STDERR", "SPLIT_WRITES", "ODD_LINES"),
    *("WORK_AFTER_END", "TWO_TURNS_AT_ONCE", "NO_END", "MEMORY", "FILES", "WAITS"),
    *("SPLITTING", "SMALL_READS"),
)
_OTHERS = (
    *("BURN", "AT_RANDOM", "THIRD_TURN", "EXIT_AFTER_END", "SPIN", "FLOOD", "CLOCK_SPIN"),
    *("SYSCALL_SPIN", "RANDOM_FLOOD", "GIANT_RANDOM", "ENDLESS_WAIT", "RECURSION"),
    *("BAD_POINTER", "UNKNOWN_CALL", "EXIT", "OVERFLOW"),
)
WIDTHS = {name: width for width, name in enumerate(HARMLESS + _OTHERS, start=11)}
_SOURCES = Path(__file__).with_name("bots")


def built(language: str, sources: Files, cache: Path, include: str = "*") -> bytes:
    manifest = f'[project]\nlanguage = "{language}"\ninclude = ["{include}"]\n'
    return build({"bot.toml": manifest.encode(), **sources}, cache)


@once
def probe_bot(language: str, cache: Path) -> bytes:
    if language == "c":
        names = "".join(f"#define {name} {width}\n" for name, width in WIDTHS.items())
        sources = {"main.c": names.encode() + (_SOURCES / "probe.c").read_bytes()}
    elif language == "cpp":
        sources = {"main.cpp": (_SOURCES / "probe.cpp").read_bytes(), **protocol_helper("cpp")}
    else:
        sources = {"main.py": (_SOURCES / "probe.py").read_bytes(), **protocol_helper("python")}
        sources |= {"parts/greeting.py": b"TEXT = 'hello'\n", "data.txt": b"some data"}
    return built(language, sources, cache)


@once
def arithmetic_bot(cache: Path) -> bytes:
    sources = {"main.cpp": (_SOURCES / "arithmetic.cpp").read_bytes(), **protocol_helper("cpp")}
    return built("cpp", sources, cache)


def lanes(artifact: bytes, width: int = 30, amount: int = 64) -> Setup:
    """A bot against itself, each dragon in a row of its own and heading east."""
    lines = [f"MAP {width} 8", f"UNIT_LIMIT {amount}", "TILE_COUNT 0", "EDGE_COUNT 0"]
    lines += ["DRAGON_COUNT 2", "DRAGON 0 4 3 0 2 0 2 1 1 1", "DRAGON 1 4 3 4 2 4 2 5 1 5"]
    return Setup("\n".join(lines) + "\n", (artifact, artifact), seed=2**63 + 5)


def c_probe(name: str, cache: Path, amount: int = 64) -> Setup:
    return lanes(probe_bot("c", cache), WIDTHS[name], amount)
