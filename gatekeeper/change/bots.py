"""The bots of a tree: where they are, and what an upload from there would hold."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from gatekeeper.arena.pinned import Bot, Pinner
from gatekeeper.change.tree import Cause, LazyFiles, Tree, Unreadable, joined
from gatekeeper.change.versions import in_order
from gatekeeper.errors import BadInput
from gatekeeper.games.bots import BadBot, Files, SwitchValue
from gatekeeper.games.jobs import Broken
from gatekeeper.games.protocol import Game
from gatekeeper.policy.model import Policy
from gatekeeper.wording import some_of


@dataclass(frozen=True)
class Upload:
    """The fingerprints of the files that a bot's folder would send to the contest."""

    fingerprints: Mapping[str, str | None]
    """One for each path in the bot's folder, even a path that cannot be read."""
    submodules: Mapping[str, str | None]
    unseen: Sequence[Unreadable] = field(compare=False)
    """The files on disk that would be uploaded, but that a merge would not bring."""


def find_upload(game: Game, tree: Tree, folder: str) -> Upload | None:
    """Describe the folder's upload, or return None if it has no bot.

    Of a commit's files, only the manifest is read.
    """
    names = [game.manifest]
    if tree.find(joined(folder, game.manifest))[1] is None:
        return None
    with suppress(Unreadable):
        # Where the manifest cannot say which files belong to the bot, all of them count.
        names += tree.landing.files(folder)
        with suppress(BadBot):
            names = game.included(tree.files(folder)) if game.selects_files else names
    fingerprints, unseen = {}, []
    submodules = {name: tree.fingerprint(joined(folder, name)) for name in tree.submodules(folder)}
    for name in (name for name in names if name not in submodules):
        place, node = tree.find(path := joined(folder, name))
        inside_submodule = node and node.cause is Cause.SUBMODULE
        if node and node.cause and node.cause is not Cause.LINK:
            unseen.append(Unreadable(place, node.cause))
        if node and not inside_submodule:
            fingerprints[name] = tree.fingerprint(path)
    return Upload(fingerprints, submodules, unseen)


def read_upload(game: Game, tree: Tree, folder: str) -> Files:
    """Read the bot as a merge would leave it, without submodules. Raises BadBot."""
    try:
        files, submodules = tree.landing.files(folder), tree.submodules(folder)
        if game.manifest not in files:
            raise BadBot(f"there is no {game.manifest} in {tree.label(folder)}")
        return game.upload(LazyFiles(dict.fromkeys(sorted({*files} - {*submodules})), files.read))
    except Unreadable as error:
        raise BadBot(str(error)) from error


def read_bot(
    pinner: Pinner, tree: Tree, folder: str, switches: Mapping[str, SwitchValue] = {}
) -> Bot:
    """Pin the bot in a folder, with those switches set. Raises BadBot."""
    bot = pinner.bot(read_upload(pinner.game, tree, folder), "", switches)
    return bot.model_copy(update={"spec": tree.spec(folder, bot.source) + bot.spec})


def bot_or_broken(pinner: Pinner, tree: Tree, folder: str) -> Bot | Broken:
    try:
        return read_bot(pinner, tree, folder)
    except BadBot as error:
        return Broken.by(error)


def is_same_code(game: Game, *bots: tuple[Tree, str]) -> bool:
    """Whether the bots in these folders differ only in their comments."""
    with suppress(BadBot):
        first, *others = (dict(game.without_comments(read_upload(game, *it))) for it in bots)
        return all(it == first for it in others)
    return False


def main_bot(game: Game, tree: Tree, *policies: Policy | None) -> str:
    """Find the main bot's folder: the `bot` of the first policy that has one.

    If none has, it is the newest of the policies' versions, or else the tree's only bot.
    """
    if named := next((it.bot for it in policies if it and it.bot), None):
        return named
    folders = tree.folders_with(game.manifest)
    if versions := versions_among(folders, *policies):
        return versions[-1]
    if not folders:
        raise BadInput(
            f"There is no {game.manifest} in the repository, so there is no bot to check. "
            "Create one with your game's toolkit, and see that Git does not ignore it."
        )
    if folders[1:]:
        raise BadInput(
            f"There are several bots, in {some_of(folders, 8)}. Say which one is "
            "gated: run `gatekeeper init --bot FOLDER`, or put `bot: FOLDER` in the policy."
        )
    return folders[0]


def versions_among(folders: Iterable[str], *policies: Policy | None) -> list[str]:
    """Select the folders that a policy gates as versions, oldest first."""

    def is_version(folder: str, policy: Policy) -> bool:
        named = any(is_under(folder, pattern) for pattern in policy.versions)
        return named and not any(is_under(folder, pattern) for pattern in policy.ungated)

    return in_order(f for f in folders if any(it and is_version(f, it) for it in policies))


def is_under(folder: str, pattern: str) -> bool:
    """Whether the pattern names the folder, or one above it."""
    return fnmatchcase(folder, pattern) or fnmatchcase(folder, f"{pattern}/*")
