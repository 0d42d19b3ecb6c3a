"""The two ways in which Gatekeeper fails to give an answer."""

MISPLAYED = (
    "a bot's native code played another game than wasmtime, so its stored games are in doubt"
)
"""The machine's fault that also casts doubt on what has been measured before."""


class BadInput(Exception):
    """The user can mend this. The message names the cause and the next step."""


class MachineFault(Exception):
    """A measurement failed. It is retried, and is never stored as a result or blamed on a bot.

    In the message, any output of the failed program follows a blank line.
    """


class TimedOut(MachineFault):
    """A command ran out of time by the wall clock, which a busy machine can cause."""
