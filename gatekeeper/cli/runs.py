"""`gatekeeper runs`."""

import time
from typing import Annotated

import typer

from gatekeeper.cli.check import print_report
from gatekeeper.cli.output import JsonOption, print_json
from gatekeeper.errors import BadInput

app = typer.Typer(help="List, show and cancel runs.", no_args_is_help=True)

RunArgument = Annotated[int, typer.Argument(min=1, max=2**31 - 1, help="The run's number.")]


@app.command("list")
def list_runs(
    limit: Annotated[int, typer.Option(min=1, max=10_000, help="How many.")] = 20,
    json: JsonOption = False,
) -> None:
    """The latest runs."""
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
    if json:
        print_json(rows)
    else:
        line = "{run:>5}  {started}  {state:<12}  {change}  ({repository})"
        print("\n".join(printable(line.format(**row)) for row in rows) or "There are no runs yet.")


@app.command()
def show(run: RunArgument, json: JsonOption = False) -> None:
    """A run's report, with every table and detail."""
    from gatekeeper.change.workspace import Workspace
    from gatekeeper.check import history

    stored = history.get(Workspace.open().store, run)
    if not stored.report:
        command = stored.plan.request.command
        raise BadInput(f"Run {run} is {stored.state}, and has no report. To resume it: {command}")
    print_report(stored.report, json, details=True)


@app.command()
def cancel(run: RunArgument) -> None:
    """Stop a run. Its finished games are kept."""
    from gatekeeper.change.workspace import Workspace
    from gatekeeper.check import history

    store = Workspace.open().store
    if history.get(store, run).report:
        raise BadInput(f"Run {run} has already finished.")
    history.cancel(store, run)
    print(f"Run {run} is cancelled.")
