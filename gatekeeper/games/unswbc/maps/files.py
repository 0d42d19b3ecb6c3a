"""Maps from the toolkit's files and from a team's own."""

from importlib.resources import files

from gatekeeper.errors import BadInput
from gatekeeper.games.maps import GameMap
from gatekeeper.games.unswbc.maps.parsing import parse

MAX_MEBIBYTES = 8
"""The largest board, with a line for every tile and edge, takes less than half of this."""


def bundled() -> dict[str, GameMap]:
    folder = files("unswbc") / "templates" / "maps"
    paths = {path.name[:-4]: path for path in folder.iterdir() if path.name.endswith(".map")}
    return {
        name: GameMap(name=name, text=paths[name].read_bytes().decode())
        for name in sorted(paths, key=str.casefold)
    }


def read(name: str, contents: bytes) -> GameMap:
    """The map in one spelling, so that its hash does not depend on how it was saved."""
    if len(contents) > MAX_MEBIBYTES << 20:
        raise BadInput(f"Map {name} is over {MAX_MEBIBYTES} MiB, which no map needs. Is it a map?")
    try:
        lines = [_respell(line.split()) for line in contents.decode("utf-8-sig").splitlines()]
    except UnicodeDecodeError:
        raise BadInput(f"Map {name} is not UTF-8 text. Save it as UTF-8.") from None
    if "END" in lines:
        del lines[lines.index("END") + 1 :]
    try:
        # Blank lines stay until now so that a complaint gives the line's number in the file.
        board = parse("\n".join(lines))
    except BadInput as error:
        raise BadInput(f"Map {name}: {error}.") from None
    if not (board.heads(0) and board.heads(1)):
        raise BadInput(f"Map {name}: each team needs a dragon; add DRAGON lines for teams 0 and 1.")
    return GameMap(name=name, text="".join(f"{line}\n" for line in lines if line))


def _respell(words: list[str]) -> str:
    line = " ".join(words)
    if line.upper().startswith("MAP_NAME"):
        return line[:8].upper() + line[8:]
    if line.upper().startswith("SYMMETRY"):
        return line[:8].upper() + line[8:].lower()
    return line.upper()
