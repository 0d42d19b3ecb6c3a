"""Games on the toolkit's own engine, with Python functions for bots."""

import functools
import random

from unswbc import engine

from gatekeeper.games.unswbc import maps
from gatekeeper.games.unswbc.maps.parsing import parse
from gatekeeper.games.unswbc.replay.container import schema

_engine = functools.cache(engine.EngineModule)


def board(*dragons, beds=(), kelp=(), portals=(), size=10, first_team=0):
    """A dragon is its (x, y) cells, head first. An edge is (x, y, "N" or "W")."""

    def index(x, y, side):
        return (2 * y + (side == "W")) * (size + 1) + x

    edges = [f"{index(*edge)} 1 -1" for edge in kelp]
    edges += [f"{index(*end)} 2 {n}" for n, ends in enumerate(portals) for end in ends]
    sections = {
        "TILE": [f"{x} {y} {gap} {gap}" for x, y, gap in beds],
        "EDGE": edges,
        "DRAGON": [
            f"{(n + first_team) % 2} {len(body)} {' '.join(f'{x} {y}' for x, y in body)}"
            for n, body in enumerate(dragons)
        ],
    }
    lines = [f"MAP {size} {size}"]
    for directive, rows in sections.items():
        lines += [f"{directive}_COUNT {len(rows)}", *(f"{directive} {row}" for row in rows)]
    return "\n".join(lines) + "\n"


def eastward(x, y, length=2):
    return [(x - behind, y) for behind in range(length)]


def run(map_text, reply, seed=1, names=("a", "b")):
    """The replay's bytes. `reply` takes the dragon, the round and the lines that it is shown."""

    def answer(dragon, block):
        lines = block.decode().split("\n")
        return f"{reply(dragon, int(lines[0].split()[1]), lines)}\n".encode()

    debug = engine.DEBUG_ALL | engine.DEBUG_LIMITS
    _engine().run(map_text.encode(), answer, debug=debug, seed=seed)
    return _engine().replay(*names)


def play(map_text, *scripts, **options):
    """A script, by dragon id, has a reply for each round. A dragon dies when its script ends."""

    def reply(dragon, round_, _):
        script = scripts[dragon] if dragon < len(scripts) else []
        return script[round_] if round_ < len(script) else ""

    return run(map_text, reply, **options)


def moves(directions):
    return [f"MOVE {direction}" for direction in directions]


@functools.cache
def brawl(map_name, rounds, seed=1):
    """A game of careless foragers that split, dash, ping and log, until one team gives up."""
    family, _, number = map_name.rpartition("-")
    game_map = maps.generate(family, int(number)) if family else maps.bundled()[map_name]
    grid, steps = parse(game_map.text).grid, parse(game_map.text).steps.T.tolist()
    dice = random.Random(seed)

    def reply(dragon, round_, lines):
        head, pearls, taken, team = _view(lines, grid, dragon)
        if round_ >= rounds and team == "AB"[seed % 2]:
            return ""
        length, units = int(lines[2].split()[1]), int(lines[3].split()[1])
        if length >= 5 and units < 6 and dice.random() < 0.3:
            return f"LOG split {length}\nSPLIT {dice.randint(2, length - 2)}"
        path = ""
        for _ in range(dice.choice([1, 1, 1, 1, 2, 3]) if length > 3 else 1):
            worth = [
                (cell not in taken) * 4 + (cell in pearls) + dice.random() for cell in steps[head]
            ]
            way = dice.randrange(4) if dice.random() < 0.004 else worth.index(max(worth))
            path, head = path + "NESW"[way], steps[head][way]
            taken.add(head)
        ping = f"SONAR {dice.choice('NESW')} {dice.getrandbits(64)}" * (dice.random() < 0.2)
        return f"MOVE {path}\nPROTOCOL 3\n{ping}"

    return game_map.text, run(game_map.text, reply, seed)


def _view(lines, grid, dragon):
    bodies = next(n for n, line in enumerate(lines) if line.startswith("DRAGON_BODIES"))
    tiles = [line.split() for line in lines[bodies - 49 : bodies]]
    cells = [grid.cell(int(tile[0]), int(tile[1])) for tile in tiles]
    parts = [line.split() for line in lines[bodies + 1 :][: int(lines[bodies].split()[1])]]
    pearls = {cell for cell, tile in zip(cells, tiles, strict=True) if tile[2] == "1"}
    team = next(part[0] for part in parts if int(part[1]) == dragon)
    return cells[24], pearls, {grid.cell(int(part[2]), int(part[3])) for part in parts}, team


def as_dict(contents):
    """The whole replay, through pycapnp's ordinary accessors."""
    replay = schema().Replay.from_bytes_packed(contents)
    events = [{} if event.which() == "debugDraw" else event.to_dict() for event in replay.events]
    return {
        "map": replay.map,
        "formatVersion": replay.formatVersion,
        "result": replay.result.to_dict(),
        "events": [event for event in events if event],
    }


def as_bytes(replay):
    return schema().Replay.new_message(**replay).to_bytes_packed()


def as_the_server_keeps(contents):
    """Without bed gaps, countdowns and logs."""
    replay = as_dict(contents)
    lines = [line.split() for line in replay["map"].splitlines()]
    replay["map"] = "\n".join(
        " ".join([*words[:3], "0", "0"] if words[0] == "TILE" else words) for words in lines
    )
    hidden = {"pearlCountdown", "dragonLog", "engineLog"}
    replay["events"] = [event for event in replay["events"] if not hidden & event.keys()]
    return as_bytes(replay)
