"""Plays games exactly as `unswbc run --sandbox` does, in a fraction of the time.

`match` joins the `referee` (the toolkit's engine) to one `dragon` a unit. A dragon frames the turns
of a `process`: an instance of a bot's `program` whose frequent system calls are served by
`kernel.wat`, and whose rare ones by the toolkit's own code (`syscalls`). All runs on one thread.

`tiers` chooses whether a bot runs as the toolkit's module, as a `lean` one or as `native` code.
"""

from gatekeeper.games.unswbc.host.match import Hosted
from gatekeeper.games.unswbc.host.process import prepare, start_up
from gatekeeper.games.unswbc.host.tiers import play

__all__ = ["Hosted", "play", "prepare", "start_up"]
