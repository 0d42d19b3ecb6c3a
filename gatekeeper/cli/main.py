"""The `gatekeeper` command.

Commands import what they need when they run, so that `--help` answers at once.
"""

import gc
import io
import os
import signal
import sys
from importlib import metadata
from typing import Annotated

import typer

from gatekeeper.cli import (
    check,
    kpis,
    league,
    maps,
    play,
    policy,
    release,
    runs,
    service,
    start,
    studies,
    switches,
    trial,
    versions,
    watching,
)
from gatekeeper.cli.output import error_as_json, say
from gatekeeper.errors import BadInput, MachineFault

BAD_INPUT, ERROR = 2, 4
CLOSED_PIPE = 128 + signal.SIGPIPE

app = typer.Typer(
    help="Find out whether a change to a game bot helps, and whether it is safe to ship.",
    epilog="Exit codes: 0 pass, 1 fail, 2 bad usage or input, 3 inconclusive, 4 error.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(start.demo)
app.command()(start.init)
app.command()(start.register)
app.command()(check.check)
app.command()(release.release)
app.command()(versions.compare)
app.command()(versions.history)
app.command(context_settings={"allow_extra_args": True})(play.play)
app.command()(watching.show)
app.command()(watching.view)
app.command()(switches.switches)
app.command()(kpis.kpis)
app.add_typer(maps.app, name="maps")
app.add_typer(policy.app, name="policy")
app.add_typer(league.app, name="league")
app.add_typer(trial.app, name="trial")
app.command()(studies.review)
app.command()(studies.ablate)
app.command()(studies.sweep)
app.command()(studies.tune)
app.add_typer(runs.app, name="runs")
app.add_typer(studies.app, name="studies")
app.command()(service.serve)
app.command()(service.worker)
app.add_typer(service.github_app, name="app")
app.command()(service.doctor)
app.command()(service.fetch_native)
app.command("gc")(service.collect_garbage)
app.command()(service.backup)
app.command()(service.restore)
app.command(hidden=True)(check.action)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"gatekeeper {metadata.version('gatekeeper')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version)
    ] = False,
) -> None:
    pass


def main() -> None:
    # The arrays here are small, and idle BLAS threads would spin on the games' cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # At Python's default threshold, the garbage collector takes a third of the time of a check
    # whose games are all stored.
    gc.set_threshold(50_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace", line_buffering=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        app()
    except SystemExit as leaving:
        # Typer ends with 1 when the output's reader has gone, which here means a failed change.
        if isinstance(leaving.__context__, BrokenPipeError):
            sys.exit(CLOSED_PIPE)
        if isinstance(leaving.__context__, typer.TyperException):
            error_as_json(leaving.__context__.format_message())
        raise
    except (BadInput, MachineFault, OSError) as error:
        say(f"Error: {error}")
        error_as_json(str(error))
        sys.exit(BAD_INPUT if isinstance(error, BadInput) else ERROR)
    except Exception as error:
        # Python's own exit code for a crash is 1, which here means that a change failed.
        sys.excepthook(*sys.exc_info())
        error_as_json(f"Gatekeeper crashed: {error!r}")
        sys.exit(ERROR)
