"""`gatekeeper compare` and `gatekeeper history`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gatekeeper.cli.output import HtmlOption, number_option, say
from gatekeeper.cli.studies import StudyOptions, conduct, sharing_options

if TYPE_CHECKING:
    from gatekeeper.change.workspace import Workspace
    from gatekeeper.studies.experiments import Experiment


@sharing_options
def compare(
    options: StudyOptions,
    old: Annotated[
        str, typer.Argument(help="The old version: a ref, a bot's folder or a release.")
    ],
    new: Annotated[
        str, typer.Argument(help="The new version: a ref, a bot's folder or a release.")
    ],
    twins: Annotated[
        int | None, number_option("How many twins to play.", 2, 20_000, "as in a census")
    ] = None,
    html: HtmlOption = None,
) -> None:
    """Measure how two bots differ in Elo and in every KPI, with no verdict."""
    from gatekeeper.change.workspace import Checkout, Workspace
    from gatekeeper.studies.comparison import comparing

    workspace = Workspace.open(policy=options.policy)
    with Checkout(workspace) as here:
        experiment = comparing(here, (old, new), options.policy, twins)
    _measure(workspace, experiment, options, html)


@sharing_options
def history(
    options: StudyOptions,
    commits: Annotated[
        str, typer.Argument(metavar="OLD..NEW", help="The range, between two refs or releases.")
    ],
    kpi: Annotated[str, typer.Option(metavar="NAME", help="The KPI to follow.")] = "score",
    games: Annotated[
        int | None, number_option("The most games to play.", 2, 100_000, "1500")
    ] = None,
    html: HtmlOption = None,
) -> None:
    """Measure each build in a range of commits, and find where the bot changed most."""
    from gatekeeper.change.workspace import Checkout, Workspace
    from gatekeeper.studies.bisection import bisecting

    workspace = Workspace.open(policy=options.policy)
    with Checkout(workspace) as here:
        experiment = bisecting(here, commits, options.policy, kpi, games)
    _measure(workspace, experiment, options, html)


def _measure(
    workspace: "Workspace", experiment: "Experiment", options: StudyOptions, page: Path | None
) -> None:
    study = conduct(workspace, experiment, options, flat=True)
    if page:
        from gatekeeper.report.html.rendering import Reader, render

        page.write_text(render("study.html", Reader(), it=study), encoding="utf-8")
        say(f"Wrote {page}.")
