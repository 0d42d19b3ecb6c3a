"""`gatekeeper review`."""

from pathlib import Path
from typing import Annotated

import typer

from gatekeeper.cli import studying
from gatekeeper.cli.output import say
from gatekeeper.errors import BadInput


def _name(help: str) -> object:
    return typer.Option(metavar="NAME", help=help)


@studying.sharing_options
def review(
    options: studying.StudyOptions,
    paths: Annotated[
        list[Path] | None, typer.Argument(metavar="[REPLAY]...", help="Files, or folders of them.")
    ] = None,
    run: Annotated[
        int | None, typer.Option(min=1, max=2**31 - 1, metavar="N", help="A stored run's games.")
    ] = None,
    release: Annotated[str | None, _name("A release's ranked ladder games.")] = None,
    bot: Annotated[
        str | None, _name("Whose losses: a name or side in replays, or a run's baseline.")
    ] = None,
    register: Annotated[str | None, _name("Write the registration for a fix.")] = None,
    pattern: Annotated[str | None, _name("The fix's pattern, if not the top one.")] = None,
    switch: Annotated[str | None, _name("The fix's switch.")] = None,
    replays: studying.ReplaysOption = None,
) -> None:
    """Rank the ways in which the bot loses, and say what to try."""
    from gatekeeper.change.names import Surroundings
    from gatekeeper.change.workspace import Workspace
    from gatekeeper.releases.versions import repository_here
    from gatekeeper.studies.review import reviewing, sources

    if sum(map(bool, (paths, run, release))) != 1:
        raise BadInput("Say which games: a folder of replays, --run N or --release NAME.")
    if (pattern or switch) and not register:
        raise BadInput("--pattern and --switch describe a fix. Name it with --register NAME.")
    if release and bot:
        raise BadInput("A release's games say which side is ours. Leave out --bot.")
    workspace = Workspace.open(policy=options.policy)
    if run:
        source = sources.of_run(workspace, run, bot)
    elif release:
        source = sources.of_release(workspace, repository_here(workspace), release)
    else:
        source = sources.of_files(workspace, paths or (), bot)
    with Surroundings(workspace.pins) as here:
        experiment = reviewing.reviewing(here, source, options.policy)
        study = studying.conduct(workspace, experiment, options)
        studying.save_replays(workspace, study, replays)
        if register and study.result.kind == "review":
            path, warning = reviewing.register_fix(here, study.result, register, pattern, switch)
            say(f"Wrote {path}. Commit it with the change, then run: gatekeeper check")
            if warning:
                say(f"Still to do: {warning}")
