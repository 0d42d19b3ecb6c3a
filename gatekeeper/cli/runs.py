"""`gatekeeper runs`."""

import time
from typing import Annotated

import typer

from gatekeeper.cli.check import print_report
from gatekeeper.cli.output import MAX_ID, JsonOption, LimitOption, answer, number_option, print_json
from gatekeeper.errors import BadInput

app = typer.Typer(help="List, show and cancel runs, and list their games.", no_args_is_help=True)

RunArgument = Annotated[int, typer.Argument(min=1, max=MAX_ID, help="The run's number.")]


@app.command("list")
def list_runs(limit: LimitOption = 20, json: JsonOption = False) -> None:
    """List the latest runs."""
    from gatekeeper.change.workspace import Workspace
    from gatekeeper.check import history
    from gatekeeper.report.templating import printable

    rows = [
        {
            "run": run.id,
            "started": time.strftime("%Y-%m-%d %H:%M", time.localtime(run.created_at)),
            "state": run.state,
            "change": run.plan.registration_name or run.plan.request.change,
            "repository": run.plan.request.repository.removesuffix("/.git"),
        }
        for run in history.latest(Workspace.open().store, limit)
    ]
    line = "{run:>5}  {started}  {state:<12}  {change}  ({repository})"
    text = "\n".join(printable(line.format(**row)) for row in rows)
    answer(rows, text or "There are no runs yet.", json)


@app.command()
def show(run: RunArgument, json: JsonOption = False) -> None:
    """Show a run's whole report or, while it has no verdict, its figures so far."""
    from gatekeeper.change.workspace import Workspace
    from gatekeeper.check import figures, history
    from gatekeeper.report import terminal

    store = Workspace.open().store
    stored = history.get(store, run)
    if stored.report:
        print_report(stored.report, json, unfolded=True)
        # Only a cancelled run has both a report and figures.
        if not json and (so_far := figures.load(store, run)) and so_far.table:
            print(f"\n{terminal.render_figures(stored, so_far)}")
    elif not (so_far := figures.load(store, run)):
        command = stored.plan.request.command
        raise BadInput(f"Run {run} is {stored.state}, and has no report. To resume it: {command}")
    elif json:
        print_json({"run": run, "state": stored.state, "verdict": None, "so_far": so_far})
    else:
        print(terminal.render_figures(stored, so_far))


def _only(what: str, *names: str) -> object:
    return typer.Option(*names, metavar="NAME", help=f"List only games {what}.", show_default=False)


@app.command()
def games(
    run: RunArgument,
    stage: Annotated[str, _only("of this stage, such as census")] = "",
    map: Annotated[str, _only("on this map")] = "",
    map_class: Annotated[str, _only("on maps of this class", "--class")] = "",
    opponent: Annotated[str, _only("against this opponent")] = "",
    outcome: Annotated[str, _only("with this outcome, such as lost or worse")] = "",
    fault: Annotated[str, _only("with this kind of fault, with `any` or with `none`")] = "",
    limit: Annotated[
        int | None, number_option("List at most this many.", 1, None, "15, or all with --json")
    ] = None,
    json: JsonOption = False,
) -> None:
    """List a run's games: those with faults first, then the twins that differ most."""
    from gatekeeper.change.plan import READER
    from gatekeeper.change.workspace import Workspace
    from gatekeeper.check import history, listing
    from gatekeeper.report import games

    workspace = Workspace.open(host=READER)
    store, stored = workspace.store, history.get(workspace.store, run)
    if not (report := stored.report):
        raise BadInput(f"Run {run} has no verdict, and its games are listed only with one.")
    listed = listing.load(store.blobs, report.listing)
    typed = {"stage": stage, "map": map, "map_class": map_class, "opponent": opponent}
    kinds = workspace.games.named(stored.plan.terms.game).fault_kinds
    matching = games.Filter.typed(listed, kinds, **typed, outcome=outcome, fault=fault).apply(
        listed
    )
    if json:
        print_json({"run": run, "target": listed.target, "games": matching[:limit]})
    else:
        # A policy's own game has no board for the terminal.
        seen_with = "view" if stored.plan.terms.game else "show"
        print(games.render(run, listed.target, matching, limit or 15, seen_with))


@app.command()
def cancel(run: RunArgument, json: JsonOption = False) -> None:
    """Stop a run. Its finished games are kept."""
    from gatekeeper.change.workspace import Workspace
    from gatekeeper.check import history

    store = Workspace.open().store
    if history.get(store, run).report:
        raise BadInput(f"Run {run} has already finished.")
    history.cancel(store, run)
    answer({"run": run, "state": "cancelled"}, f"Run {run} is cancelled.", json)
