"""Plays games exactly as `unswbc run --sandbox` does, in a fraction of the time.

`match` joins the `referee` (the toolkit's engine) to one `dragon` for each unit. A dragon frames
the turns of a `process`, which is an instance of a bot's `program`. `kernel.wat` serves its
frequent system calls, and the toolkit's own code serves its rare ones (`syscalls`). Everything runs
on one thread.

`tiers` chooses whether a bot runs as the toolkit's module, as a `lean` one or as `native` code.
"""

from gatekeeper.games.unswbc.host.match import Hosted
from gatekeeper.games.unswbc.host.process import prepare, start_up
from gatekeeper.games.unswbc.host.tiers import play

__all__ = ["Hosted", "play", "prepare", "start_up"]
