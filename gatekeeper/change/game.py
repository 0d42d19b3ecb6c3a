"""Pinning the game that a policy chooses."""

from functools import partial
from pathlib import Path

from gatekeeper.change.git import find_root, open_repository
from gatekeeper.change.inputs import Pins
from gatekeeper.change.tree import Disk, Snapshot, matching_files
from gatekeeper.errors import BadInput
from gatekeeper.games.bots import Files
from gatekeeper.games.registry import NATIVE_REFUSAL, define_game
from gatekeeper.policy.loading import POLICY_PATH, load_policy
from gatekeeper.policy.model import Policy
from gatekeeper.reading.document import Document, InvalidFile, read_document


def pin_game(pins: Pins, policy: Policy, document: Document, tree: Snapshot) -> str | None:
    """Its version, or None for the installed game. Raises InvalidFile, and runs no command."""
    if not policy.game:
        return None
    if not pins.native:
        raise document.error(("game",), NATIVE_REFUSAL)
    try:
        definition = policy.game.define(document, partial(game_files, tree))
    except InvalidFile:
        raise
    except BadInput as error:
        raise document.error(("game",), str(error)) from error
    pins.blobs.put(definition)
    return define_game(definition).rules_version()


def game_files(tree: Snapshot, path: str) -> Files:
    """Of a file, a pattern or a folder."""
    return matching_files(tree, path) or matching_files(tree, "**" if path == "." else f"{path}/**")


def game_here(pins: Pins, chosen: Document | None) -> str | None:
    """That of the chosen policy, or else of the working tree's."""
    try:
        root, in_git = find_root(Path()), True
    except BadInput:
        root, in_git = Path(), False
    own = None if chosen else Disk(root).read(POLICY_PATH)
    document = read_document(POLICY_PATH, own) if own else chosen
    if not document or "game" not in document.data:
        return None
    if not in_git:
        return pin_game(pins, load_policy(document), document, Disk(root))
    # Without the files that Git ignores, so that it is the game that a check would play.
    with open_repository(root) as repository:
        tree = repository.working_tree() if repository.find("HEAD") else Disk(root)
        return pin_game(pins, load_policy(document), document, tree)
