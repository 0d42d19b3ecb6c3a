"""`gatekeeper maps`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gatekeeper.cli.output import JsonOption, print_json, say
from gatekeeper.errors import BadInput

if TYPE_CHECKING:
    from gatekeeper.games.maps import GameMap
    from gatekeeper.games.protocol import Game

app = typer.Typer(help="List maps with their classes, and generate more.", no_args_is_help=True)


@app.command("list")
def list_maps(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(help="Map files, or folders of them.", show_default="the bundled maps"),
    ] = None,
    json: JsonOption = False,
) -> None:
    """List each map with its class and the features that decide it. --json gives every feature.

    A map that cannot be played is reported, and the rest are listed. The exit code is then 2.
    """
    from gatekeeper.wording import counted

    game = _game()
    files = [file for path in paths or [] for file in _files(game, path)]
    found, problems = [] if files else list(game.bundled_maps().values()), []
    for file in files:
        try:
            found.append(_read(game, file))
        except BadInput as error:
            problems.append(str(error) if str(file) in str(error) else f"{file}: {error}")
    if found or json:
        _show(game, found, json)
    if problems:
        say("\n".join(problems))
        raise BadInput(f"{len(problems)} of {counted(len(files), 'map')} could not be listed.")


@app.command()
def generate(
    families: Annotated[
        list[str] | None,
        typer.Argument(help="Families of maps, such as open or tiny.", show_default="all"),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="The first map's seed.")] = 1,
    count: Annotated[
        int, typer.Option(min=1, max=10_000, help="How many maps of each family.")
    ] = 1,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write to.")] = Path(
        "maps"
    ),
    json: JsonOption = False,
) -> None:
    """Generate fair maps, named FAMILY-SEED.map. A seed always gives the same map."""
    game = _game()
    if not game.map_families():
        raise BadInput("This game cannot generate maps. List its maps under `game.maps`.")
    made = [
        game.generate_map(family, number)
        for family in families or game.map_families()
        for number in range(seed, seed + count)
    ]
    files = [out / f"{game_map.name}.map" for game_map in made]
    try:
        for file, game_map in zip(files, made, strict=True):
            if file.exists() and file.read_text(errors="replace") != game_map.text:
                raise BadInput(f"{file} holds something else. Move it, or choose another --out.")
        out.mkdir(parents=True, exist_ok=True)
        for file, game_map in zip(files, made, strict=True):
            file.write_bytes(game_map.text.encode())
    except OSError as error:
        raise BadInput(f"Cannot write to {out}: {error.strerror}. Choose another --out.") from None
    _show(game, made, json)
    if not json:
        print(f"\nWrote {len(made)} map{'s' * (len(made) > 1)} to {out}")


def _game() -> "Game":
    from gatekeeper.change.workspace import Workspace

    return Workspace.open().game


def _of_a_policy(game: "Game") -> bool:
    from gatekeeper.games.registry import runs_natively

    return runs_natively(game.rules_version())


def _files(game: "Game", path: Path) -> list[Path]:
    """The maps of a policy's own game may have any suffix."""
    if not path.is_dir():
        return [path]
    suffix = "" if _of_a_policy(game) else ".map"
    found = (it for it in path.rglob("*") if it.name.lower().endswith(suffix) and not it.is_dir())
    if files := sorted(found):
        return files
    raise BadInput(f"{path} has no {suffix or 'map'} file. Name the maps, or another folder.")


def _read(game: "Game", file: Path) -> "GameMap":
    from gatekeeper.change.tree import read_file

    return game.read_map(file.stem, read_file(file))


def _show(game: "Game", maps: list["GameMap"], json: bool) -> None:
    from gatekeeper.games.maps import classify
    from gatekeeper.report.templating import printable
    from gatekeeper.wording import aligned

    rules = game.map_classes()
    measured = [(game_map.name, game.map_features(game_map)) for game_map in maps]
    if json:
        print_json([{"name": n, "class": classify(f, rules), "features": f} for n, f in measured])
        return
    deciding = list(dict.fromkeys(feature for bounds in rules.values() for feature in bounds))
    # The features of a policy's own game only repeat the classes.
    deciding = [] if _of_a_policy(game) else deciding
    rows = [["map", "class", *deciding]] + [
        [printable(name), classify(features, rules), *(f"{features[key]:g}" for key in deciding)]
        for name, features in measured
    ]
    print(*aligned(rows, right=range(2, len(rows[0])), gap=" "), sep="\n")
