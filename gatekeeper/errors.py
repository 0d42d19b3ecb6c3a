"""The two ways in which Gatekeeper fails to give an answer."""


class BadInput(Exception):
    """The user can mend this. The message names the cause and the next step."""


class MachineFault(Exception):
    """We could not measure. It is retried, and never stored as a result or blamed on a bot.

    A blank line parts its message from any output that goes with it.
    """
