"""`gatekeeper kpis`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gatekeeper.cli.output import JsonOption, print_json, say
from gatekeeper.errors import BadInput
from gatekeeper.reading.replay_files import read_replay, replay_files

if TYPE_CHECKING:
    from gatekeeper.games.kpis import Kpi, KpiRequest, Readings
    from gatekeeper.games.play import Side
    from gatekeeper.games.protocol import Game


def kpis(
    replays: Annotated[
        list[Path] | None, typer.Argument(metavar="REPLAY", help="Files, or folders of them.")
    ] = None,
    kpi: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Show only these, such as units_at_200. Repeatable."),
    ] = None,
    marker: Annotated[
        list[str] | None,
        typer.Option(metavar="TEXT", help="Count the LOG lines that begin so. Repeatable."),
    ] = None,
    explain: Annotated[bool, typer.Option("--list", help="Describe the KPIs instead.")] = False,
    json: JsonOption = False,
) -> None:
    """Measure both teams' KPIs in replays, local or from the server."""
    from gatekeeper.games.kpis import KpiRequest, Marker
    from gatekeeper.games.registry import load_game
    from gatekeeper.settings import Settings

    game = load_game(Settings().cache)
    markers = {f"LOG {text}": Marker(marker=text) for text in marker or []}
    of_losses = [name for pattern in game.losses.patterns.values() for name in pattern.kpis]
    request = KpiRequest(names=tuple(kpi or of_losses * explain), markers=markers)
    declared = game.kpis(request)
    shown = [declared[name] for name in dict.fromkeys([*(kpi or declared), *markers])]
    if explain and json:
        print_json(shown)
    elif explain:
        print("\n".join(map(_description, shown)))
    elif replays:
        _measure(
            game, [file for path in replays for file in replay_files(path)], request, shown, json
        )
    else:
        raise BadInput("Name a replay or a folder of replays, or ask for --list.")


def _measure(
    game: "Game", files: list[Path], request: "KpiRequest", shown: list["Kpi"], json: bool
) -> None:
    """A bad file does not hide the others' results, but it does set the exit code."""
    from gatekeeper.report.templating import printable

    games: list[dict[str, object]] = []
    for file in files:
        try:
            readings = game.measure(read_replay(file), request)
        except BadInput as error:
            if len(files) == 1:
                raise BadInput(f"{file}: {error}") from None
            say(f"{file}: {error}")
            continue
        if not json:
            print(printable("\n".join([str(file), *_table(readings, shown), ""])))
        teams = {
            side: {"kpis": {kpi.name: team[kpi.name].number for kpi in shown}}
            for side, team in readings.items()
        }
        games.append({"replay": printable(file), "teams": teams})
    if json:
        print_json(games)
    if unread := len(files) - len(games):
        raise BadInput(f"{unread} of {len(files)} files could not be read; see above.")


def _table(readings: dict["Side", "Readings"], shown: list["Kpi"]) -> Iterator[str]:
    width = max(len(kpi.name) for kpi in shown)
    yield f"  {'':{width}}" + "".join(f"{side:>9}" for side in readings)
    for kpi in shown:
        numbers = (team[kpi.name].number for team in readings.values())
        cells = ("-" if number is None else f"{round(number, 3):g}" for number in numbers)
        yield f"  {kpi.name:{width}}{''.join(f' {cell:>8}' for cell in cells)}  {kpi.unit}"


def _description(kpi: "Kpi") -> str:
    from gatekeeper.report.terminal import wrapped

    better = f"{kpi.better} is better" if kpi.better else "no better direction"
    body = wrapped(f"{kpi.description}. Early end: {kpi.early_end}.", "    ")
    return f"{kpi.name} ({kpi.unit}; {better})\n{body}"
