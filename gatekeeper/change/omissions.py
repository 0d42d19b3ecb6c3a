"""What a change holds that its games will not cover. A pass must not seem to speak for it."""

from collections.abc import Collection
from contextlib import suppress
from functools import partial

from gatekeeper.change.registration import is_yaml
from gatekeeper.change.tree import Disk, LazyFiles, Listed, folders_with
from gatekeeper.errors import BadInput
from gatekeeper.games.bots import BadBot, pack
from gatekeeper.games.protocol import Game
from gatekeeper.policy.model import Policy
from gatekeeper.values import sha256

MAX_NAMED = 3


def omissions(
    game: Game, policy: Policy, base: Listed, merged: Listed, folder: str
) -> tuple[str, ...]:
    """Warnings."""
    others = _ungated_bots(game, policy, base, merged, folder)
    ungated = _only_judged(others, folder) if others else None
    return tuple(filter(None, [_submodules(base, merged, folder), ungated]))


def refuse_ungated(
    game: Game, policy: Policy, base: Listed, merged: Listed, folder: str, registered: bool
) -> None:
    """For a change that leaves the gated bot alone. Its pass would be read as the other bot's."""
    others = _ungated_bots(game, policy, base, merged, folder)
    if meant := [other for other in others if registered or not base.files(other)]:
        raise BadInput(f"{_only_judged(meant, folder)} If it only spars, list it in `opponents`.")


def _submodules(base: Listed, merged: Listed, folder: str) -> str | None:
    """Raises BadInput where the change moves one, since both arms would be the same bot."""
    inside = [path for path in merged.submodules if folder == "." or path.startswith(f"{folder}/")]
    for path in inside:
        if base.submodules.get(path) != merged.submodules[path]:
            raise BadInput(
                f"The change adds or moves the submodule {path}, in the bot's folder. Submodules "
                "are not fetched, so that cannot be tested. Commit its files in its place, or "
                "move it out of the bot's folder."
            )
    return f"Submodules are not fetched, so the bot lacks {_named(inside)}." if inside else None


def _ungated_bots(
    game: Game, policy: Policy, base: Listed, merged: Listed, folder: str
) -> list[str]:
    """Most often the next version's folder, which the policy has yet to name."""
    known = {folder, *policy.other_bots, *(policy.frozen or ())}
    known |= {opponent.path for members in policy.opponents.values() for opponent in members}
    others = (other for other in folders_with(merged, game.manifest) if other not in known)
    if not (edited := [other for other in others if merged.differs(base, other)]):
        return []
    # A move is no new bot, and a copy of the gated one has been judged.
    moved = {*folders_with(base, game.manifest)} - {*folders_with(merged, game.manifest)}
    old = {_source(game, base, other) for other in (folder, *moved)} - {None}
    return [other for other in edited if _source(game, merged, other) not in old]


def _source(game: Game, tree: Listed, folder: str) -> str | None:
    with suppress(BadBot):
        return sha256(pack(game.upload(tree.files(folder))))
    return None


def _only_judged(others: list[str], folder: str) -> str:
    return (
        f"The change adds or edits {_named(others)}, but only the bot in {folder} is judged. "
        f"To judge that in its place, put `bot: {others[-1]}` in the policy with this change."
    )


def refuse_ignored_sources(game: Game, disk: Disk, tree: Listed, folder: str) -> None:
    """With them, an upload from the developer's folder would be another bot than was judged."""
    listed, wanted = tree.files(folder), list[str]()

    def note(path: str) -> bytes:
        wanted.append(path)
        return b""

    others = {path: partial(note, path) for path in disk.files(folder) if path not in listed}
    if others:
        with suppress(BadBot):
            game.upload(LazyFiles({**listed.readers, **others}))
    if wanted:
        raise BadInput(
            f"An upload from {disk.spec(folder)} would hold {_named(wanted)}, which Git ignores or "
            "keeps in another repository, and so would not be judged. Commit it, move it out of "
            "the bot's folder, or judge only what is committed: gatekeeper check --head HEAD"
        )


def refuse_ignored_rules(disk: Disk, tree: Listed, rules: str) -> None:
    """Without its policy or its registration, a change would be judged by looser rules."""
    paths = [f"{rules}/{name}" for name in disk.files(rules) if is_yaml(name)]
    paths += [rules] * (disk.read(rules) is not None)
    if unread := [path for path in paths if path not in tree.contents]:
        raise BadInput(
            f"Git ignores {_named(unread)}, so the change would be judged without it. Take it out "
            f"of .gitignore, or delete it. To see what ignores it: git check-ignore -v {unread[0]}"
        )


def _named(paths: Collection[str]) -> str:
    more = f" and {len(paths) - MAX_NAMED:,} more" if len(paths) > MAX_NAMED else ""
    return ", ".join(sorted(paths)[:MAX_NAMED]) + more
