"""Plays games exactly as `unswbc run --sandbox` does, in a fraction of the time.

`match` joins the `referee` (the toolkit's engine) to one `dragon` a unit. A dragon frames the turns
of a `process`: an instance of a bot's `program` whose frequent system calls are served by
`kernel.wat`, and whose rare ones by the toolkit's own code (`syscalls`). All runs on one thread.
"""

from gatekeeper.games.unswbc.host.match import Hosted, play
from gatekeeper.games.unswbc.host.process import prepare, start_up

__all__ = ["Hosted", "play", "prepare", "start_up"]
