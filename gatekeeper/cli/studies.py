"""`gatekeeper review`, `ablate`, `sweep`, `tune` and `studies`, and how any study is run."""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from inspect import Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn, TypeVar

import typer

from gatekeeper.cli.check import choose_executor
from gatekeeper.cli.output import (
    EXIT_CODES,
    MAX_ID,
    AllOption,
    FastClockOption,
    JobsOption,
    JsonOption,
    LimitOption,
    PolicyOption,
    ServerOption,
    answer,
    interrupted,
    number_option,
    print_json,
    say,
    text_option,
)
from gatekeeper.errors import BadInput

if TYPE_CHECKING:
    from gatekeeper.change.workspace import Workspace
    from gatekeeper.jobs.loop import GameCount
    from gatekeeper.jobs.steps import Steps
    from gatekeeper.studies.experiments import Experiment
    from gatekeeper.studies.results import Study
    from gatekeeper.studies.subject import Subject

T = TypeVar("T")

app = typer.Typer(help="List and show reviews, sweeps and the other studies.", no_args_is_help=True)

ReplaysOption = Annotated[
    Path | None,
    typer.Option(metavar="DIR", file_okay=False, help="Save the example games in this folder."),
]
PatchOption = Annotated[
    Path | None,
    typer.Option(metavar="FILE", dir_okay=False, help="Save a confirmed change as a patch."),
]


@dataclass(frozen=True)
class StudyOptions:
    policy: PolicyOption = None
    server: ServerOption = None
    jobs: JobsOption = None
    unfolded: AllOption = False
    json: JsonOption = False


def sharing_options(command: Callable[..., None]) -> Callable[..., None]:
    """Turn each field of the command's first parameter into an option, as Typer has no groups."""
    first, *own = signature(command).parameters.values()
    shared = signature(first.annotation).parameters

    @wraps(command)
    def spread(**given: object) -> None:
        command(first.annotation(**{name: given.pop(name) for name in shared}), **given)

    spread.__signature__ = Signature([*own, *shared.values()])  # type: ignore[attr-defined]
    return spread


def play_out(
    workspace: "Workspace", steps: "Steps[T]", server: str | None, jobs: int | None
) -> tuple[T, "GameCount"]:
    from gatekeeper.cli.progress import ProgressBar
    from gatekeeper.jobs.loop import Loop

    try:
        with choose_executor(workspace, server, jobs) as executor, ProgressBar() as progress:
            loop = Loop(executor, progress.show)
            return loop.run(steps), loop.games
    except KeyboardInterrupt:
        raise interrupted() from None


def conduct(
    workspace: "Workspace", experiment: "Experiment", options: StudyOptions, flat: bool = False
) -> "Study":
    """Play, store and print a study. With `flat`, its JSON has the result's fields at the top."""
    from gatekeeper.report import studies
    from gatekeeper.studies import results

    say(experiment.cost)
    result, games = play_out(workspace, experiment.steps, options.server, options.jobs)
    command = experiment.command(sys.argv[1:])
    about = experiment.repository, experiment.subject, command
    study = results.save(workspace.store, *about, games, result, workspace.game)
    if options.json:
        own = {name: value for name, value in study if name != "result"}
        print_json(dict(study.result) | own if flat else study)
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
    elif examples and not (study.boards or study.viewer):
        say("To save the games that are named, add --replays DIR.")


@dataclass(frozen=True)
class VariantOptions(StudyOptions):
    kpi: Annotated[str, typer.Option(metavar="NAME", help="The KPI that should improve.")] = "score"
    bot: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The bot to study.", show_default="the gated one"),
    ] = None

    def open(self) -> tuple["Workspace", "Subject"]:
        from gatekeeper.change.workspace import Checkout, Workspace
        from gatekeeper.studies.subject import pin_subject

        workspace = Workspace.open(policy=self.policy)
        with Checkout(workspace) as here:
            return workspace, pin_subject(here, self.policy, self.bot, self.kpi)


@sharing_options
def ablate(
    options: VariantOptions,
    switches: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[SWITCH[=OFF]]...",
            help="The switches to turn off, if not the policy's modules.",
        ),
    ] = None,
    twins: Annotated[
        int, number_option("How many twins to play for each switch.", 2, 20_000)
    ] = 160,
    replays: ReplaysOption = None,
) -> None:
    """Turn each switch off in turn, and show where its module helps."""
    from gatekeeper.studies.experiments import ablation

    workspace, subject = options.open()
    experiment = ablation(subject, switches or (), twins)
    study = conduct(workspace, experiment, options)
    save_replays(workspace, study, replays)


@sharing_options
def sweep(
    options: VariantOptions,
    grid: Annotated[
        list[str] | None,
        typer.Argument(metavar="[SWITCH=A,B,C]...", help="Values to try, in every combination."),
    ] = None,
    variant: Annotated[
        list[str] | None,
        typer.Option(metavar="X=A,Y=B", help="One combination to try. Repeatable."),
    ] = None,
    twins: Annotated[
        int | None,
        number_option("How many twins the screen plays.", 2, 20_000, "the policy's, or 88"),
    ] = None,
    finalists: Annotated[int, number_option("Confirm at most this many variants.", 1, 10)] = 3,
    fast_clock: FastClockOption = 1,
    patch: PatchOption = None,
) -> None:
    """Try several values of switches, and confirm the best on fresh seeds."""
    from gatekeeper.studies.experiments import sweeping

    workspace, subject = options.open()
    experiment = sweeping(subject, grid or (), variant or (), twins, finalists, fast_clock)
    study = conduct(workspace, experiment, options)
    _finish(workspace, study, patch)


@sharing_options
def tune(
    options: VariantOptions,
    knobs: Annotated[
        list[str],
        typer.Argument(
            metavar="KNOB=LOW..HIGH...", help="Each knob's range, such as A=1..8 or B=0.5..2."
        ),
    ],
    optimiser: Annotated[str, typer.Option(metavar="spsa|cma", help="The search method.")] = "spsa",
    games: Annotated[
        int | None,
        number_option("The most games to play in all.", 2, 50_000, "2000 and the confirmation"),
    ] = None,
    games_per_point: Annotated[
        int | None,
        number_option("Games for each set of values.", 2, 10_000, "about a build's time"),
    ] = None,
    seed: Annotated[int, number_option("The seed of the search.", 0, 2**31 - 1)] = 0,
    fast_clock: FastClockOption = 1,
    patch: PatchOption = None,
) -> None:
    """Search for the best values of knobs, and confirm them on fresh seeds."""
    from gatekeeper.studies.experiments import TuneOptions, tuning

    workspace, subject = options.open()
    experiment = tuning(
        subject, TuneOptions(knobs, optimiser, games, games_per_point, seed, fast_clock)
    )
    study = conduct(workspace, experiment, options)
    _finish(workspace, study, patch)


def _finish(workspace: "Workspace", study: "Study", patch: Path | None) -> NoReturn:
    result = study.result
    assert result.kind == "sweep" or result.kind == "tuning"
    if patch and result.proposal:
        patch.parent.mkdir(parents=True, exist_ok=True)
        patch.write_bytes(workspace.store.blobs.get(result.proposal.file))
        say(f"Wrote {patch}. At the repository's top, `git apply` it, then run: gatekeeper check")
    elif patch:
        say(f"Nothing is confirmed, so {patch} is not written.")
    raise typer.Exit(EXIT_CODES[result.verdict])


@sharing_options
def review(
    options: StudyOptions,
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[REPLAY]...", help="Replay files, or folders that hold them."),
    ] = None,
    play: Annotated[
        int | None, number_option("Play this many games of the bot, and review them.", 1, 10_000)
    ] = None,
    run: Annotated[int | None, number_option("Review this stored run's games.", 1, MAX_ID)] = None,
    release: Annotated[
        str | None, text_option("NAME", "Review this release's ranked ladder games.")
    ] = None,
    bot: Annotated[
        str | None,
        text_option("NAME", "The bot to review: a folder, a name or side in replays, or baseline."),
    ] = None,
    register: Annotated[
        str | None, text_option("NAME", "Write a registration of this name for a fix.")
    ] = None,
    pattern: Annotated[
        str | None, text_option("NAME", "The loss pattern that the fix answers.", "the top one")
    ] = None,
    switch: Annotated[str | None, text_option("NAME", "The switch that turns the fix on.")] = None,
    replays: ReplaysOption = None,
) -> None:
    """Rank the ways in which the bot loses, and say what to try."""
    from gatekeeper.change.workspace import Checkout, Workspace
    from gatekeeper.releases.naming import repository_here
    from gatekeeper.studies.review import playing, reviewing, sources

    if sum(map(bool, (paths, play, run, release))) != 1:
        raise BadInput("Say which games: --play N, a folder of replays, --run N or --release NAME.")
    if (pattern or switch) and not register:
        raise BadInput("--pattern and --switch describe a fix. Name it with --register NAME.")
    if release and bot:
        raise BadInput("A release's games say which side is ours. Leave out --bot.")
    workspace = Workspace.open(policy=options.policy)

    def stored() -> sources.Source:
        if run:
            return sources.of_run(workspace, run, bot)
        if release:
            return sources.of_release(workspace, repository_here(workspace), release)
        return sources.of_files(workspace, paths or (), bot)

    with Checkout(workspace) as here:
        if play:
            experiment = playing.playing(here, play, bot, options.policy)
        else:
            experiment = reviewing.reviewing(here, stored(), options.policy)
        study = conduct(workspace, experiment, options)
        save_replays(workspace, study, replays)
        if register and study.result.kind == "review":
            path, warning = reviewing.register_fix(here, study.result, register, pattern, switch)
            say(f"Wrote {path}. Commit it with the change, then run: gatekeeper check")
            if warning:
                say(f"Still to do: {warning}")


@app.command("list")
def list_studies(limit: LimitOption = 20, json: JsonOption = False) -> None:
    """List the latest studies."""
    from gatekeeper.change.plan import READER
    from gatekeeper.change.workspace import Workspace
    from gatekeeper.report.templating import printable
    from gatekeeper.report.terminal import wrapped
    from gatekeeper.studies import results

    rows = [
        {
            "study": it.id,
            "started": time.strftime("%Y-%m-%d %H:%M", time.localtime(it.created_at)),
            "kind": it.result.kind,
            "subject": it.subject,
            "summary": it.result.summary,
            "repository": it.repository.removesuffix("/.git"),
        }
        for it in results.latest(Workspace.open(host=READER).store, limit)
    ]
    line = "{study:>5}  {started}  {kind} of {subject}  ({repository})"
    lines = (f"{line.format(**row)}\n{wrapped(str(row['summary']), ' ' * 7)}" for row in rows)
    answer(rows, printable("\n".join(lines)) or "There are no studies yet.", json)


@app.command()
def show(
    study: Annotated[int, typer.Argument(min=1, max=MAX_ID, help="The study's number.")],
    unfolded: AllOption = False,
    replays: ReplaysOption = None,
    json: JsonOption = False,
) -> None:
    """Show the result of a stored study."""
    from gatekeeper.change.plan import READER
    from gatekeeper.change.workspace import Workspace
    from gatekeeper.report import studies
    from gatekeeper.studies import results

    workspace = Workspace.open(host=READER)
    stored = results.get(workspace.store, study)
    if replays:
        save_replays(workspace, stored, replays)
    answer(stored, studies.render(stored, unfolded), json)
