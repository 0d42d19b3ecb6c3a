"""Several gated bots in one repository. A change is to one of them, and is judged on that one."""

from collections.abc import Sequence

from gatekeeper.change.inputs import Pins
from gatekeeper.change.tree import Snapshot
from gatekeeper.errors import BadInput
from gatekeeper.games.bots import BadBot

Folders = tuple[str, str]
"""A bot's, without the change and with it."""


def changed_bot(
    pins: Pins, base: Snapshot, merged: Snapshot, main: Folders, others: Sequence[str]
) -> Folders:
    """The main bot, unless the change is to another."""

    def differs(before: str, after: str) -> bool:
        try:
            return pins.bot(base, before).source != pins.bot(merged, after).source
        except BadBot:
            return base.files(before) != merged.files(after)

    if not others:
        return main
    gated = dict.fromkeys([main, *((folder, folder) for folder in others)])
    changed = [folders for folders in gated if differs(*folders)]
    if changed[1:]:
        raise BadInput(
            f"The change edits several gated bots: {', '.join(after for _, after in changed)}. "
            "Give each a change of its own, so that each gets its own verdict."
        )
    return changed[0] if changed else main
