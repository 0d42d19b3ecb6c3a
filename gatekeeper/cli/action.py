"""`gatekeeper action`, which action.yml calls."""

from typing import Annotated

import typer

from gatekeeper.cli.check import (
    EXIT_CODES,
    HtmlOption,
    budget_seconds,
    judge,
    print_report,
    save_page,
)
from gatekeeper.errors import BadInput


def action(
    budget: Annotated[
        str | None, typer.Option(help="Stop as inconclusive after this long.")
    ] = None,
    seed_secret: Annotated[str | None, typer.Option(envvar="GATEKEEPER_SEED_SECRET")] = None,
    html: HtmlOption = None,
) -> None:
    """Check the pull request of a GitHub Actions run, and write the step's summary."""
    from gatekeeper.change.workspace import Workspace
    from gatekeeper.check.action import Runner, pin_unapproved

    runner = Runner()
    options = runner.options()
    try:
        seconds, workspace = budget_seconds(budget), Workspace.open()
        plan = pin_unapproved(workspace.installed, options)
    except BadInput as error:
        runner.summarise(error)
        raise
    secret = seed_secret or runner.repository_id
    report = judge(workspace, plan, workspace.local_executor(None), seconds, secret)
    runner.summarise(report)
    print_report(report, json=False)
    save_page(workspace, report, html)
    raise typer.Exit(EXIT_CODES[report.verdict])
