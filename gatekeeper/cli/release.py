"""`gatekeeper release`."""

from typing import Annotated

import typer

from gatekeeper.cli.check import (
    BudgetOption,
    MoreOption,
    asking_for_more,
    budget_seconds,
    choose_executor,
    judge,
    print_report,
    save_page,
)
from gatekeeper.cli.output import (
    EXIT_CODES,
    AllOption,
    HtmlOption,
    JobsOption,
    JsonOption,
    PolicyOption,
    ServerOption,
    print_json,
)
from gatekeeper.cli.studies import play_out


def release(
    version: Annotated[
        str,
        typer.Argument(metavar="[REF]", help="The version: a ref, a bot's folder or a release."),
    ] = "HEAD",
    policy: PolicyOption = None,
    more: MoreOption = False,
    budget: BudgetOption = None,
    server: ServerOption = None,
    html: HtmlOption = None,
    jobs: JobsOption = None,
    unfolded: AllOption = False,
    json: JsonOption = False,
) -> None:
    """Judge a version for release, and record it as a release if it passes.

    It must pass every safety gate, and a census against the last release.
    """
    from gatekeeper.change.workspace import Checkout, Workspace
    from gatekeeper.check import history
    from gatekeeper.fleet.remote import shipped_by_service
    from gatekeeper.releases.naming import repository_here
    from gatekeeper.releases.nominating import nominate
    from gatekeeper.releases.recording import record_examined
    from gatekeeper.report.trial import render_release

    seconds, workspace = budget_seconds(budget), Workspace.open(policy=policy)
    repository = repository_here(workspace)
    with Checkout(workspace) as here:
        served = shipped_by_service(here, server) if server else ()
        steps = nominate(here, repository, version, policy, served)
        found, _ = play_out(workspace, steps, server, jobs)
    plan = asking_for_more(found.plan) if more else found.plan
    report = judge(workspace, plan, choose_executor(workspace, server, jobs), seconds)
    run, made = history.get(workspace.store, report.run), None
    if found.version:
        made = record_examined(workspace, repository, found.version, run, found.release)
    if json:
        print_json({**dict(report), "release": made})
    else:
        print_report(report, json, unfolded)
        print(f"\n{render_release(made) if made else 'No release is recorded.'}")
    save_page(workspace, report, html)
    raise typer.Exit(EXIT_CODES[report.verdict])
