"""The two ways in which Gatekeeper fails to give an answer."""


class BadInput(Exception):
    """The user can mend this. The message names the cause and the next step."""


class MachineFault(Exception):
    """A measurement failed. It is retried, and is never stored as a result or blamed on a bot.

    In the message, any output of the failed program follows a blank line.
    """
