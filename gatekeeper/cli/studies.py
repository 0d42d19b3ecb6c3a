"""`gatekeeper review`, `ablate`, `sweep` and `tune`, and what the league shares with them."""

import shlex
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from inspect import Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn, TypeVar

import typer

from gatekeeper.cli.check import EXIT_CODES, choose_executor
from gatekeeper.cli.output import (
    AllOption,
    FastClockOption,
    JobsOption,
    JsonOption,
    LimitOption,
    answer,
    interrupted,
    print_json,
    say,
)
from gatekeeper.errors import BadInput

if TYPE_CHECKING:
    from gatekeeper.change.workspace import Workspace
    from gatekeeper.jobs.loop import GameCount
    from gatekeeper.jobs.steps import Steps
    from gatekeeper.studies.experiments import Experiment
    from gatekeeper.studies.results import Study

T = TypeVar("T")

app = typer.Typer(help="List and show reviews, sweeps and the other studies.", no_args_is_help=True)

ServerOption = Annotated[
    str | None, typer.Option(metavar="URL", help="Use this service's workers.")
]
PolicyOption = Annotated[
    str | None,
    typer.Option(metavar="FILE|PRESET", help="The policy.", show_default="the working tree's"),
]
ReplaysOption = Annotated[
    Path | None,
    typer.Option(metavar="DIR", file_okay=False, help="Save the replays that are named here."),
]
if TYPE_CHECKING:
    from gatekeeper.change.workspace import Workspace
    from gatekeeper.studies.results import Study
    from gatekeeper.studies.subject import Subject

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
    """With `flat`, the JSON has the result's fields beside the study's, and not below them."""
    from gatekeeper.report import studies
    from gatekeeper.studies import results

    say(experiment.cost)
    result, games = play_out(workspace, experiment.steps, options.server, options.jobs)
    command = shlex.join(["gatekeeper", *(experiment.pinned.get(it, it) for it in sys.argv[1:])])
    about = experiment.repository, experiment.subject, command
    study = results.save(workspace.store, *about, games, result, bool(workspace.game.viewer))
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
    elif examples and not study.boards:
        say("To save the games that are named, add --replays DIR.")


@dataclass(frozen=True)
class VariantOptions(StudyOptions):
    kpi: Annotated[str, typer.Option(metavar="NAME", help="The KPI that should move.")] = "score"
    bot: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The bot.", show_default="the gated one")
    ] = None

    def open(self) -> tuple["Workspace", "Subject"]:
        from gatekeeper.change.workspace import Checkout, Workspace
        from gatekeeper.studies.subject import pin_subject

        workspace = Workspace.open(policy=self.policy)
        with Checkout(workspace) as here:
            return workspace, pin_subject(here, self.policy, self.bot, self.kpi)


def count_option(help: str, most: int, default: str | bool = True, least: int = 2) -> object:
    return typer.Option(min=least, max=most, metavar="N", help=help, show_default=default)


@sharing_options
def ablate(
    options: VariantOptions,
    switches: Annotated[
        list[str] | None,
        typer.Argument(metavar="[SWITCH[=OFF]]...", help="By default, the policy's modules."),
    ] = None,
    twins: Annotated[int, count_option("For each switch.", 20_000)] = 160,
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
        typer.Argument(metavar="[SWITCH=A,B,C]...", help="Every combination is a variant."),
    ] = None,
    variant: Annotated[
        list[str] | None, typer.Option(metavar="X=A,Y=B", help="One variant. Repeatable.")
    ] = None,
    twins: Annotated[
        int | None, count_option("Of the screen.", 20_000, "the policy's, or 88")
    ] = None,
    finalists: Annotated[int, count_option("The most that are confirmed.", 10, least=1)] = 3,
    fast_clock: FastClockOption = 1,
    patch: PatchOption = None,
) -> None:
    """Screen switch values, and confirm the best on fresh seeds."""
    from gatekeeper.studies.experiments import sweeping

    workspace, subject = options.open()
    experiment = sweeping(subject, grid or (), variant or (), twins, finalists, fast_clock)
    study = conduct(workspace, experiment, options)
    _finish(workspace, study, patch)


@sharing_options
def tune(
    options: VariantOptions,
    knobs: Annotated[
        list[str], typer.Argument(metavar="KNOB=LOW..HIGH...", help="Such as A=1..8 or B=0.5..2.")
    ],
    optimiser: Annotated[str, typer.Option(metavar="spsa|cma", help="The method.")] = "spsa",
    games: Annotated[
        int | None,
        count_option("The budget, confirmation included.", 50_000, "2000 and the confirmation"),
    ] = None,
    games_per_point: Annotated[
        int | None, count_option("For each build.", 10_000, "what a build costs")
    ] = None,
    seed: Annotated[int, count_option("Of the search.", 2**31 - 1, least=0)] = 0,
    fast_clock: FastClockOption = 1,
    patch: PatchOption = None,
) -> None:
    """Optimise knobs, and confirm the result on fresh seeds."""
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


def _name(help: str) -> object:
    return typer.Option(metavar="NAME", help=help)


@sharing_options
def review(
    options: StudyOptions,
    paths: Annotated[
        list[Path] | None, typer.Argument(metavar="[REPLAY]...", help="Files, or folders of them.")
    ] = None,
    play: Annotated[
        int | None, count_option("Play so many games of the bot as it is.", 10_000, False, least=1)
    ] = None,
    run: Annotated[
        int | None, typer.Option(min=1, max=2**31 - 1, metavar="N", help="A stored run's games.")
    ] = None,
    release: Annotated[str | None, _name("A release's ranked ladder games.")] = None,
    bot: Annotated[
        str | None, _name("Whose losses: a folder, a name or side in replays, or baseline.")
    ] = None,
    register: Annotated[str | None, _name("Write the registration for a fix.")] = None,
    pattern: Annotated[str | None, _name("The fix's pattern, if not the top one.")] = None,
    switch: Annotated[str | None, _name("The fix's switch.")] = None,
    replays: ReplaysOption = None,
) -> None:
    """Rank the ways in which the bot loses, and say what to try."""
    from gatekeeper.change.workspace import Checkout, Workspace
    from gatekeeper.releases.recording import repository_here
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
    """The latest studies."""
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
    study: Annotated[int, typer.Argument(min=1, max=2**31 - 1, help="The study's number.")],
    unfolded: AllOption = False,
    replays: ReplaysOption = None,
    json: JsonOption = False,
) -> None:
    """A study's result, as it was printed."""
    from gatekeeper.change.plan import READER
    from gatekeeper.change.workspace import Workspace
    from gatekeeper.report import studies
    from gatekeeper.studies import results

    workspace = Workspace.open(host=READER)
    stored = results.get(workspace.store, study)
    if replays:
        save_replays(workspace, stored, replays)
    answer(stored, studies.render(stored, unfolded), json)
