"""What the commands share: the options that recur, and how results and messages are printed."""

import os
import sys
import threading
from pathlib import Path
from typing import Annotated

import typer

from gatekeeper.errors import BadInput

EXIT_CODES = {"pass": 0, "fail": 1, "inconclusive": 3, "error": 4}
INTERRUPTED = 130
MAX_ID = 2**31 - 1
"""The highest number that a run or a study can have."""
_printed_json = threading.Event()


def text_option(name: str, help: str, default: str | bool = False) -> object:
    return typer.Option(metavar=name, help=help, show_default=default)


def number_option(help: str, least: int, most: int | None, default: str | bool = True) -> object:
    return typer.Option(min=least, max=most, metavar="N", help=help, show_default=default)


def _writable(page: Path | None) -> Path | None:
    """Refuse a page that cannot be saved before any game is played for it."""
    if page and not (page.parent.is_dir() and os.access(page.parent, os.W_OK)):
        raise BadInput(f"--html: {page.parent} is not a folder that you can write in.")
    return page


AllOption = Annotated[bool, typer.Option("--all", help="Show every table and detail.")]
FastClockOption = Annotated[
    int, number_option("Run the bots' clock N times as fast, so that they think less.", 1, 64)
]
HtmlOption = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", dir_okay=False, callback=_writable, help="Save the report as a web page."
    ),
]
JobsOption = Annotated[
    int | None, number_option("Play this many games at once.", 1, 1024, "what the machine allows")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print only JSON on standard output.")]
LimitOption = Annotated[int, number_option("List at most this many.", 1, 10_000)]
PolicyOption = Annotated[
    str | None, text_option("FILE|PRESET", "The policy to use.", "the working tree's")
]
ServerOption = Annotated[
    str | None, text_option("URL", "Play the games on the workers of this service.")
]


def say(message: str) -> None:
    """Print a message on standard error, which leaves standard output to the result."""
    from gatekeeper.report.templating import printable
    from gatekeeper.report.terminal import wrapped

    lines = printable(message).split("\n")
    # A log keeps each message on one line, where it can be searched for.
    shown = map(wrapped, lines) if sys.stderr.isatty() else lines
    print("\n".join(shown), file=sys.stderr, flush=True)


def interrupted() -> typer.Exit:
    message = "Interrupted. The finished games are kept: run the same command to resume."
    say(message)
    error_as_json(message)
    return typer.Exit(INTERRUPTED)


def print_json(value: object) -> None:
    from pydantic_core import to_json

    print(to_json(value, indent=2, inf_nan_mode="null").decode())
    _printed_json.set()


def answer(value: object, text: str, json: bool) -> None:
    """Print a command's result: the value if JSON is asked for, and otherwise the text."""
    if json:
        print_json(value)
    else:
        print(text)


def error_as_json(message: str) -> None:
    """Print the error as JSON, if `--json` is given and no result has been printed.

    It reads the arguments itself, since the error may be that they cannot be parsed.
    """
    if "--json" in sys.argv[1:] and not _printed_json.is_set():
        print_json({"error": message.encode(errors="replace").decode()})
