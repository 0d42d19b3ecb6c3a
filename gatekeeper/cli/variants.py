"""`gatekeeper ablate`, `sweep` and `tune`: the studies that vary the working tree's bot."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from gatekeeper.cli import studying
from gatekeeper.cli.check import EXIT_CODES
from gatekeeper.cli.output import say
from gatekeeper.cli.studying import StudyOptions, sharing_options

if TYPE_CHECKING:
    from gatekeeper.change.workspace import Workspace
    from gatekeeper.studies.history import Study
    from gatekeeper.studies.subject import Subject

PatchOption = Annotated[
    Path | None,
    typer.Option(metavar="FILE", dir_okay=False, help="Save a confirmed change as a patch."),
]


@dataclass(frozen=True)
class VariantOptions(StudyOptions):
    kpi: Annotated[str, typer.Option(metavar="NAME", help="The KPI that should move.")] = "score"
    bot: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The bot.", show_default="the gated one")
    ] = None

    def open(self) -> tuple["Workspace", "Subject"]:
        from gatekeeper.change.names import Surroundings
        from gatekeeper.change.workspace import Workspace
        from gatekeeper.studies.subject import pin_subject

        workspace = Workspace.open(policy=self.policy)
        with Surroundings(workspace.pins) as here:
            return workspace, pin_subject(here, self.policy, self.bot, self.kpi)


def _count(help: str, most: int, default: str | bool = True, least: int = 2) -> object:
    return typer.Option(min=least, max=most, metavar="N", help=help, show_default=default)


@sharing_options
def ablate(
    options: VariantOptions,
    switches: Annotated[
        list[str] | None,
        typer.Argument(metavar="[SWITCH[=OFF]]...", help="By default, the policy's modules."),
    ] = None,
    twins: Annotated[int, _count("For each switch.", 20_000)] = 160,
    replays: studying.ReplaysOption = None,
) -> None:
    """Turn each switch off in turn, and show where its module helps."""
    from gatekeeper.studies.experiments import ablation

    workspace, subject = options.open()
    experiment = ablation(subject, switches or (), twins)
    study = studying.conduct(workspace, experiment, options)
    studying.save_replays(workspace, study, replays)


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
    twins: Annotated[int | None, _count("Of the screen.", 20_000, "the policy's, or 88")] = None,
    finalists: Annotated[int, _count("The most that are confirmed.", 10, least=1)] = 3,
    patch: PatchOption = None,
) -> None:
    """Screen switch values, and confirm the best on fresh seeds."""
    from gatekeeper.studies.experiments import sweeping

    workspace, subject = options.open()
    experiment = sweeping(subject, grid or (), variant or (), twins, finalists)
    study = studying.conduct(workspace, experiment, options)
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
        _count("The budget, confirmation included.", 50_000, "2000 and the confirmation"),
    ] = None,
    games_per_point: Annotated[
        int | None, _count("For each build.", 10_000, "what a build costs")
    ] = None,
    seed: Annotated[int, _count("Of the search.", 2**31 - 1, least=0)] = 0,
    patch: PatchOption = None,
) -> None:
    """Optimise knobs, and confirm the result on fresh seeds."""
    from gatekeeper.studies.experiments import TuneOptions, tuning

    workspace, subject = options.open()
    experiment = tuning(subject, TuneOptions(knobs, optimiser, games, games_per_point, seed))
    study = studying.conduct(workspace, experiment, options)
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
