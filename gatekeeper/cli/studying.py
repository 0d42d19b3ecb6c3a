"""What the commands of all four studies share."""

import shlex
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gatekeeper.cli.check import choose_executor
from gatekeeper.cli.output import interrupted, print_json, say

if TYPE_CHECKING:
    from gatekeeper.runs.studies.experiments import Experiment
    from gatekeeper.runs.studies.history import Study
    from gatekeeper.runs.workspace import Workspace

PolicyOption = Annotated[
    str | None,
    typer.Option(metavar="FILE|PRESET", help="The policy.", show_default="the working tree's"),
]
ServerOption = Annotated[
    str | None, typer.Option(metavar="URL", help="Use this service's workers.")
]
ReplaysOption = Annotated[
    Path | None,
    typer.Option(metavar="DIR", file_okay=False, help="Save the replays that are named here."),
]
AllOption = Annotated[bool, typer.Option("--all", help="Show every table and detail.")]


@dataclass(frozen=True)
class Manner:
    """How a study is run and shown, which has no bearing on its result."""

    server: str | None
    jobs: int | None
    json: bool
    unfolded: bool


def conduct(workspace: "Workspace", experiment: "Experiment", manner: Manner) -> "Study":
    from gatekeeper.cli.progress import ProgressBar
    from gatekeeper.report import studies
    from gatekeeper.runs.loop import Loop
    from gatekeeper.runs.studies import history

    executor = choose_executor(workspace, manner.server, manner.jobs)
    say(experiment.cost)
    try:
        with executor, ProgressBar() as progress:
            loop = Loop(executor, progress.show)
            result = loop.run(experiment.steps)
    except KeyboardInterrupt:
        raise interrupted() from None
    command = shlex.join(["gatekeeper", *sys.argv[1:]])
    about = experiment.repository, experiment.subject, command
    study = history.save(workspace.store, *about, loop.games, result)
    if manner.json:
        print_json(study)
    else:
        print(studies.render(study, manner.unfolded))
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
