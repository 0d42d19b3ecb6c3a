"""What the commands share: two output streams and the options that recur."""

import sys
import threading
from typing import Annotated

import typer

INTERRUPTED = 130
_printed_json = threading.Event()

FastClockOption = Annotated[
    int, typer.Option(min=1, max=64, metavar="N", help="Run the bots' clock N times as fast.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON alone on standard output.")]
AllOption = Annotated[bool, typer.Option("--all", help="Show every table and detail.")]
LimitOption = Annotated[int, typer.Option(min=1, max=10_000, help="How many.")]
JobsOption = Annotated[
    int | None,
    typer.Option(
        metavar="N",
        min=1,
        max=1024,
        help="Games at a time.",
        show_default="by cores and memory",
    ),
]


def say(message: str) -> None:
    """Talk to the person on standard error, which keeps standard output for the result."""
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
    """A command's result: the value for a program, or else the text."""
    if json:
        print_json(value)
    else:
        print(text)


def error_as_json(message: str) -> None:
    """With `--json`, standard output holds one document: the result, or else the error.

    It reads the arguments itself, since the error may be that they cannot be parsed.
    """
    if "--json" in sys.argv[1:] and not _printed_json.is_set():
        print_json({"error": message.encode(errors="replace").decode()})
