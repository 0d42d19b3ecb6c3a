"""`gatekeeper check`, and `gatekeeper action`, which action.yml calls."""

import secrets
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gatekeeper.cli.output import (
    EXIT_CODES,
    MAX_ID,
    AllOption,
    HtmlOption,
    JobsOption,
    JsonOption,
    ServerOption,
    interrupted,
    number_option,
    print_json,
    say,
    text_option,
)
from gatekeeper.errors import BadInput

if TYPE_CHECKING:
    from gatekeeper.change.plan import Plan
    from gatekeeper.change.workspace import Workspace
    from gatekeeper.check.history import Report
    from gatekeeper.fleet.remote import RemoteExecutor
    from gatekeeper.games.protocol import Game
    from gatekeeper.jobs.executor import LocalExecutor

MoreOption = Annotated[
    bool, typer.Option("--more", help="Add games to a run that ended inconclusive.")
]
BudgetOption = Annotated[
    str | None, text_option("TIME", "Stop as inconclusive after this long, such as 30m.")
]


def check(
    base: Annotated[
        str | None, text_option("REF", "The commit to compare with.", "the default branch")
    ] = None,
    head: Annotated[
        str | None, text_option("REF", "The commit to judge.", "the working tree")
    ] = None,
    baseline: Annotated[
        str | None, text_option("BOT", "The old bot, when you compare two bots and not commits.")
    ] = None,
    candidate: Annotated[
        str | None, text_option("BOT", "The new bot, which is judged against --baseline.")
    ] = None,
    run: Annotated[
        int | None, number_option("Repeat or resume this stored run.", 1, MAX_ID)
    ] = None,
    policy: Annotated[
        str | None, text_option("FILE|PRESET", "The policy to judge by.", "the base's, or quick")
    ] = None,
    switch: Annotated[
        list[str] | None,
        text_option("NAME[=ON]", "The change's switch, in place of a registered one. Repeatable."),
    ] = None,
    kpi: Annotated[
        str | None, text_option("NAME", "The KPI that must improve, in place of a registered one.")
    ] = None,
    only: Annotated[
        list[str] | None, text_option("GATE", "Run only this gate. Repeatable.")
    ] = None,
    more: MoreOption = False,
    budget: BudgetOption = None,
    server: ServerOption = None,
    html: HtmlOption = None,
    jobs: JobsOption = None,
    unfolded: AllOption = False,
    json: JsonOption = False,
) -> None:
    """Judge a change to the bot by playing games with and without it."""
    from gatekeeper.change.names import stored_plan
    from gatekeeper.change.options import CheckOptions, pin_check
    from gatekeeper.change.workspace import Workspace

    seconds, workspace = budget_seconds(budget), Workspace.open()
    options = CheckOptions(base, head, baseline, candidate, policy, switch or (), kpi, only or ())
    if run and options != CheckOptions():
        raise BadInput("--run repeats a run as it was. Leave out the options that choose a change.")
    plan = stored_plan(workspace.store, run) if run else pin_check(workspace, options)
    plan = asking_for_more(plan) if more else plan
    game = workspace.games.named(plan.terms.game)
    report = judge(workspace, plan, choose_executor(workspace, server, jobs, game), seconds)
    print_report(report, json, unfolded)
    save_page(workspace, report, html)
    raise typer.Exit(EXIT_CODES[report.verdict])


def asking_for_more(plan: "Plan") -> "Plan":
    request = plan.request.model_copy(update={"more": secrets.token_hex(8)})
    return plan.model_copy(update={"request": request})


def budget_seconds(budget: str | None) -> float | None:
    from gatekeeper.reading.fields import duration

    try:
        return duration(budget) if budget else None
    except ValueError as error:
        raise BadInput(f"--budget: {error}.") from error


def judge(
    workspace: "Workspace",
    plan: "Plan",
    executor: "LocalExecutor | RemoteExecutor",
    budget: float | None,
    secret: str | None = None,
) -> "Report":
    from gatekeeper.check import figures, history, runner
    from gatekeeper.cli.progress import CheckProgress
    from gatekeeper.releases.battles import ladder_warnings
    from gatekeeper.report import terminal

    store, run = workspace.store, history.start(workspace.store, plan)
    try:
        with executor, CheckProgress(run, store) as progress:
            warnings = ladder_warnings(store, plan)
            return runner.execute(run, workspace, executor, progress.show, budget, secret, warnings)
    except KeyboardInterrupt:
        history.cancel(store, run.id)
        if (found := figures.load(store, run.id)) and found.table:
            print(terminal.render_figures(history.get(store, run.id), found), file=sys.stderr)
        raise interrupted() from None


def choose_executor(
    workspace: "Workspace", server: str | None, jobs: int | None, game: "Game | None" = None
) -> "LocalExecutor | RemoteExecutor":
    """Choose who plays the games, which are those of the workspace's game unless one is given."""
    if not server:
        return workspace.local_executor(jobs)
    from gatekeeper.fleet.remote import RemoteExecutor

    return RemoteExecutor(workspace, server, game or workspace.game)


def save_page(workspace: "Workspace", report: "Report", page: Path | None) -> None:
    if page:
        from gatekeeper.report.html.run import as_file

        page.write_text(as_file(workspace, report.run), encoding="utf-8")
        say(f"Wrote {page}.")


def print_report(report: "Report", json: bool, unfolded: bool) -> None:
    from gatekeeper.report import screen, terminal

    if json:
        print_json(report)
    else:
        print(terminal.render(report) if unfolded else screen.render(report))


def action(
    budget: BudgetOption = None,
    seed_secret: Annotated[
        str | None,
        typer.Option(envvar="GATEKEEPER_SEED_SECRET", help="The secret that the seeds come from."),
    ] = None,
    html: HtmlOption = None,
    hand_over: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save a pass for the merge queue.")
    ] = None,
    json: JsonOption = False,
) -> None:
    """Check the pull request of a GitHub Actions run, and write the step's summary."""
    from gatekeeper.change.options import pin_check
    from gatekeeper.change.plan import ACTION
    from gatekeeper.change.workspace import Workspace
    from gatekeeper.check.action import Runner
    from gatekeeper.report.markdown import step_summary
    from gatekeeper.service.handover import Handover, take_over
    from gatekeeper.settings import Settings
    from gatekeeper.upkeep.salvage import salvage

    runner = Runner()
    options = runner.options()
    try:
        if not salvage(Settings()):
            say("The cached store cannot be used, so this run starts with an empty one.")
        seconds, workspace = budget_seconds(budget), Workspace.open(host=ACTION)
        plan = pin_check(workspace, options)
    except BadInput as error:
        runner.summarise(step_summary(error))
        raise
    report, note = take_over(workspace, plan, runner)
    if not report:
        secret = seed_secret or runner.repository_id
        report = judge(workspace, plan, workspace.local_executor(None), seconds, secret)
        save_page(workspace, report, html)
    runner.summarise(f"{step_summary(report)}\n\n{note}".strip())
    print_report(report, json, unfolded=True)
    if hand_over and report.verdict == "pass":
        hand_over.write_text(Handover.of(workspace, plan, report).model_dump_json(), "utf-8")
    raise typer.Exit(EXIT_CODES[report.verdict])
