"""`gatekeeper kpis`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gatekeeper.cli.output import JobsOption, JsonOption, answer, say, text_option
from gatekeeper.cli.studies import play_out
from gatekeeper.errors import BadInput
from gatekeeper.reading.replay_files import read_replay, replay_files

if TYPE_CHECKING:
    from gatekeeper.change.workspace import Workspace
    from gatekeeper.games.kpis import Kpi, KpiRequest

Columns = dict[str, dict[str, float | None]]
"""The KPIs of each side or, with more than two players, of each seat."""


def kpis(
    replays: Annotated[
        list[Path] | None,
        typer.Argument(metavar="REPLAY", help="Replay files, or folders that hold them."),
    ] = None,
    kpi: Annotated[
        list[str] | None,
        text_option("NAME", "Show only this KPI, such as units_at_200. Repeatable."),
    ] = None,
    marker: Annotated[
        list[str] | None,
        text_option("TEXT", "Count the LOG lines that begin with this text. Repeatable."),
    ] = None,
    explain: Annotated[
        bool, typer.Option("--list", help="Describe the KPIs, and measure nothing.")
    ] = False,
    new: Annotated[
        str | None, text_option("NAME", "Write a starting file for a KPI of your own.")
    ] = None,
    jobs: JobsOption = None,
    json: JsonOption = False,
) -> None:
    """Measure the KPIs of both teams in replays, your own KPIs included."""
    from gatekeeper.change.scaffold import write_kpi
    from gatekeeper.change.workspace import Checkout, Workspace
    from gatekeeper.games.kpis import KpiRequest, Marker
    from gatekeeper.report.templating import printable

    workspace = Workspace.open()
    with Checkout(workspace) as here:
        game, root = workspace.game, here.top.root
        own = here.reader.kpis(here.top) if game.own_kpis else ()
    markers = {f"LOG {text}": Marker(marker=text) for text in marker or []}
    of_losses = [name for pattern in game.losses.patterns.values() for name in pattern.kpis]
    names = kpi or [*of_losses * explain, *(it.name for it in own)]
    request = KpiRequest(names=tuple(names), markers=markers).among(own)
    declared = game.kpis(request.model_copy(update={"own": own}))
    shown = [declared[name] for name in dict.fromkeys([*(kpi or declared), *markers])]
    if new is not None:
        if replays or kpi or marker or explain:
            raise BadInput("--new only writes a file. Give it alone.")
        if not game.own_kpis:
            raise BadInput("In this game the play command reports KPIs. List them in `game.kpis`.")
        path = write_kpi(root, new, game, own)
        advice = f"Edit it, and try it on a replay: gatekeeper kpis REPLAY --kpi {new}"
        answer({"wrote": [path]}, f"Wrote {path}.\n{advice}", json)
    elif explain:
        answer(shown, printable("\n".join(map(_description, shown))), json)
    elif replays:
        files = [file for path in replays for file in replay_files(path)]
        _report(files, _measure(workspace, files, request, jobs), shown, json)
    else:
        raise BadInput("Name a replay or a folder of replays, or ask for --list.")


def _measure(
    workspace: "Workspace", files: list[Path], request: "KpiRequest", jobs: int | None
) -> list[Columns | BadInput]:
    from gatekeeper.arena.measuring import measure_replays

    stored, found = {}, dict[Path, Columns | BadInput]()
    for file in files:
        try:
            stored[file] = str(file), workspace.store.blobs.put(read_replay(file))
        except BadInput as error:
            found[file] = BadInput(f"{file}: {error}")
    steps = measure_replays(workspace.game, [*stored.values()], request, "kpis")
    for file, readings in zip(stored, play_out(workspace, steps, None, jobs)[0], strict=True):
        if isinstance(readings, BadInput):
            found[file] = readings
        elif workspace.game.players > len(readings):
            places = workspace.game.places(workspace.store.blobs.get(stored[file][1]))
            found[file] = {f"seat {seat}": place.kpis for seat, place in enumerate(places)}
        else:
            found[file] = {
                side: {name: it.number for name, it in own.items()}
                for side, own in readings.items()
            }
    return [found[file] for file in files]


def _report(
    files: list[Path],
    found: list[Columns | BadInput],
    shown: list["Kpi"],
    json: bool,
) -> None:
    """Print the readings. A bad file sets the exit code, but does not hide the other files."""
    from gatekeeper.report.templating import printable

    games, lines, problems = [], [], []
    for file, readings in zip(map(printable, files), found, strict=True):
        if isinstance(readings, BadInput):
            problems.append(str(readings))
            continue
        lines += [file, *_table(readings, shown), ""]
        teams = {
            side: {"kpis": {kpi.name: team[kpi.name] for kpi in shown}}
            for side, team in readings.items()
        }
        games.append({"replay": file, "teams": teams})
    if problems and len(files) == 1:
        raise BadInput(problems[0])
    answer(games, printable("\n".join(lines)), json)
    if problems:
        say("\n".join(problems))
        raise BadInput(f"{len(problems)} of {len(files)} files could not be read; see above.")


def _table(readings: Columns, shown: list["Kpi"]) -> Iterator[str]:
    from gatekeeper.wording import aligned

    rows = [["", *(side.rjust(8) for side in readings), ""]]
    for kpi in shown:
        numbers = (team[kpi.name] for team in readings.values())
        cells = ("-" if number is None else f"{round(number, 3):g}" for number in numbers)
        rows.append([kpi.name, *cells, f" {kpi.unit}"])
    for line in aligned(rows, right=range(1, 1 + len(readings)), gap=" "):
        yield f"  {line}".rstrip()


def _description(kpi: "Kpi") -> str:
    from gatekeeper.report.terminal import wrapped

    better = f"{kpi.better} is better" if kpi.better else "no better direction"
    body = wrapped(f"{kpi.description}. Early end: {kpi.early_end}.", "    ")
    return f"{kpi.name} ({'; '.join(filter(None, [kpi.unit, better]))})\n{body}"
