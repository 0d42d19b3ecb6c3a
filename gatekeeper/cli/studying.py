"""What the commands of the four studies and the league share."""

import shlex
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from inspect import Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from gatekeeper.cli.check import choose_executor
from gatekeeper.cli.output import JobsOption, JsonOption, interrupted, print_json, say

if TYPE_CHECKING:
    from gatekeeper.change.workspace import Workspace
    from gatekeeper.jobs.loop import Games
    from gatekeeper.jobs.steps import Steps
    from gatekeeper.studies.experiments import Experiment
    from gatekeeper.studies.history import Study

T = TypeVar("T")

ServerOption = Annotated[
    str | None, typer.Option(metavar="URL", help="Use this service's workers.")
]
ReplaysOption = Annotated[
    Path | None,
    typer.Option(metavar="DIR", file_okay=False, help="Save the replays that are named here."),
]


@dataclass(frozen=True)
class StudyOptions:
    policy: Annotated[
        str | None,
        typer.Option(metavar="FILE|PRESET", help="The policy.", show_default="the working tree's"),
    ] = None
    server: ServerOption = None
    jobs: JobsOption = None
    unfolded: Annotated[bool, typer.Option("--all", help="Show every table and detail.")] = False
    json: JsonOption = False


def sharing_options(command: Callable[..., None]) -> Callable[..., None]:
    """Spreads out the dataclass that is its first parameter, since Typer has no option groups."""
    first, *own = signature(command).parameters.values()
    shared = signature(first.annotation).parameters

    @wraps(command)
    def spread(**given: object) -> None:
        command(first.annotation(**{name: given.pop(name) for name in shared}), **given)

    spread.__signature__ = Signature([*own, *shared.values()])  # type: ignore[attr-defined]
    return spread


def play_out(
    workspace: "Workspace", steps: "Steps[T]", server: str | None, jobs: int | None
) -> tuple[T, "Games"]:
    from gatekeeper.cli.progress import ProgressBar
    from gatekeeper.jobs.loop import Loop

    try:
        with choose_executor(workspace, server, jobs) as executor, ProgressBar() as progress:
            loop = Loop(executor, progress.show)
            return loop.run(steps), loop.games
    except KeyboardInterrupt:
        raise interrupted() from None


def conduct(workspace: "Workspace", experiment: "Experiment", options: StudyOptions) -> "Study":
    from gatekeeper.report import studies
    from gatekeeper.studies import history

    say(experiment.cost)
    result, games = play_out(workspace, experiment.steps, options.server, options.jobs)
    command = shlex.join(["gatekeeper", *sys.argv[1:]])
    about = experiment.repository, experiment.subject, command
    study = history.save(workspace.store, *about, games, result)
    if options.json:
        print_json(study)
    else:
        print(studies.render(study, options.unfolded))
    return study


def save_replays(workspace: "Workspace", study: "Study", folder: Path | None) -> None:
    from gatekeeper.report.studies import parts, replay_name

    examples = [example for part in parts(study) for example in part.examples]
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
        for example in examples:
            (folder / replay_name(example)).write_bytes(workspace.store.blobs.get(example.replay))
    elif examples:
        say("To watch the games that are named, add --replays DIR.")
