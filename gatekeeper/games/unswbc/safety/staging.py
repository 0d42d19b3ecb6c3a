"""The CPU scenarios, with their maps and bots. On each map the other side has the first move."""

from collections.abc import Sequence
from importlib.resources import files
from itertools import product

from gatekeeper.games.bots import Files
from gatekeeper.games.maps import GameMap
from gatekeeper.games.safety import Scenario
from gatekeeper.games.unswbc.manifest import MANIFEST

UNIT_LIMIT = 64
FLOODER, HOG = "safety:flooder", "safety:hog"
WORST64, NEWBORN, LONE_PARENT, DUEL = (
    f"safety:{name}" for name in ("worst64", "newborn", "lone_parent", "duel")
)

SCENARIOS = (
    Scenario(
        name="worst64",
        description=f"{UNIT_LIMIT} dragons under sonar flooding",
        maps=(WORST64,),
        opponent=FLOODER,
        rounds_switch="ROUNDS",
        units=UNIT_LIMIT,
    ),
    # Many bots stop splitting long before the limit, so a lone dragon gets its chance too.
    Scenario(
        name="newborn",
        description="children's first turns with a full inbox",
        maps=(NEWBORN, LONE_PARENT),
        opponent=FLOODER,
        rounds_switch="ROUNDS",
        stressed=True,
        needs_children=True,
    ),
    Scenario(
        name="large",
        description="full games against itself",
        maps=("islands", "schooltime", "australia", "unsw"),
    ),
)
SELF_TEST = Scenario(name="self-test", description="a hog", maps=(DUEL,), opponent=HOG)
FALLBACK = Scenario(
    name="fallback",
    description="two dragons a side",
    maps=(DUEL,),
    opponent=FLOODER,
    rounds_switch="ROUNDS",
)

Point = tuple[int, int]

_FLOODER_LENGTH = 2
_BOT_TOML = b'[project]\nlanguage = "c"\ninclude = ["*.c", "*.h"]\n'


def bots() -> dict[str, Files]:
    folder = files(__package__) / "bots"
    shared = {MANIFEST: _BOT_TOML, "circling.h": (folder / "circling.h").read_bytes()}
    return {
        name: shared | {"main.c": (folder / f"{name.partition(':')[2]}.c").read_bytes()}
        for name in (FLOODER, HOG)
    }


def maps() -> dict[str, GameMap]:
    texts = {
        WORST64: _chequered(side=64, across=4, down=8, length=3),
        NEWBORN: _chequered(side=64, across=4, down=16, length=8),
        DUEL: _chequered(side=16, across=8, down=8, length=3),
        # The cage keeps the flooder alive, and so the game going.
        LONE_PARENT: _text(24, [(13, 5)], 12, [(1, 1)], kelp=_cage(24, 1, 1)),
    }
    return {name: GameMap(name=name.partition(":")[2], text=text) for name, text in texts.items()}


def _chequered(side: int, across: int, down: int, length: int) -> str:
    """The teams alternate along rows and columns, so that every ray of a flooder meets the bot."""
    heads: tuple[list[Point], list[Point]] = [], []
    for row, column in product(range(side // down), range(side // across)):
        heads[(row + column) % 2].append((across * column + 1, down * row + 1))
    return _text(side, heads[0], length, heads[1])


def _cage(side: int, x: int, y: int) -> list[int]:
    """The edges around the 2x2 square that starts there, as the map format numbers them."""
    level = [2 * row * (side + 1) + column for row in (y, y + 2) for column in (x, x + 1)]
    upright = [(2 * row + 1) * (side + 1) + column for row in (y, y + 1) for column in (x, x + 2)]
    return level + upright


def _text(
    side: int, ours: list[Point], length: int, theirs: list[Point], kelp: Sequence[int] = ()
) -> str:
    """A map whose dragons face north. No bed lies where a flooder circles, as it would grow."""
    fertile = [place for place in range(side) if place % 8 in (3, 4)]
    dragons: list[str] = []
    for our_head, their_head in zip(ours, theirs, strict=True):
        dragons += _dragon(1, their_head, _FLOODER_LENGTH), _dragon(0, our_head, length)
    sections = {
        "TILE": [f"{x} {y} 1 10" for y, x in product(fertile, fertile)],
        "EDGE": [f"{edge} 1 -1" for edge in kelp],
        "DRAGON": dragons,
    }
    lines = [f"MAP {side} {side}"]
    for directive, rows in sections.items():
        lines += f"{directive}_COUNT {len(rows)}", *(f"{directive} {row}" for row in rows)
    return "\n".join(lines) + "\n"


def _dragon(team: int, head: Point, length: int) -> str:
    x, y = head
    return f"{team} {length} " + " ".join(f"{x} {y + behind}" for behind in range(length))
