"""The time and memory that compiling one bot may take. A bot that needs more does not build.

A limit ends the whole process, as nothing less can stop a compiler in WebAssembly. The exit status
tells the parent that the bot is the cause, and not the machine.
"""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import psutil

from gatekeeper.games.bots import BadBot

GIB = 2**30
SECONDS, MEMORY = 300, 3 * GIB
WATCH_SECONDS = 0.1

_TOO_SLOW, _TOO_LARGE = -signal.SIGVTALRM, 93
_ADVICE = "Look for a header that includes itself, or a template, macro or array that never ends."


@contextmanager
def compiler_limited() -> Iterator[None]:
    """Only the memory that is added inside counts, since earlier jobs may have left some."""
    process, done = psutil.Process(), threading.Event()
    most = process.memory_info().rss + MEMORY

    def watch() -> None:
        while not done.wait(WATCH_SECONDS):
            if process.memory_info().rss > most:
                os._exit(_TOO_LARGE)

    threading.Thread(target=watch, daemon=True).start()
    signal.setitimer(signal.ITIMER_VIRTUAL, SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        done.set()


def passed_limit(exit_status: int) -> BadBot | None:
    """What is wrong with the bot, if one of these limits ended the process."""
    problem = {
        _TOO_SLOW: f"The compiler did not finish within {SECONDS:g} s of processor time.",
        _TOO_LARGE: f"The compiler needed more than {MEMORY / GIB:g} GiB of memory.",
    }.get(exit_status)
    return BadBot(f"{problem} {_ADVICE}", log=problem) if problem else None
