"""Pinning one bot or map."""

import posixpath
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial

from gatekeeper.arena.twins import PinnedMap
from gatekeeper.change.plan import Bot
from gatekeeper.change.tree import LazyFiles, Snapshot, folders_with
from gatekeeper.errors import BadInput
from gatekeeper.games.bots import BadBot, Files, SwitchValue, pack
from gatekeeper.games.maps import ClassRules, GameMap, classify
from gatekeeper.games.protocol import Game
from gatekeeper.games.registry import game_named
from gatekeeper.store.blobs import Blobs
from gatekeeper.values import sha256

LFS_POINTER = b"version https://git-lfs.github.com/spec/"


@dataclass(frozen=True)
class Pins:
    """Puts inputs into the blobs, where every executor can reach them by hash."""

    game: Game
    blobs: Blobs
    native: bool = False
    """Whether a policy may describe a game of its own, whose commands run native code."""
    installed: Game | None = None
    """Where `game` is a policy's own."""
    _codes: dict[str, str] = field(default_factory=dict, init=False, compare=False)
    """By source, since one run pins the same files under many names."""

    def playing(self, version: str | None) -> "Pins":
        """For the game that some terms name."""
        installed = self.installed or self.game
        game = game_named(version, installed, self.blobs.get)
        return self if game is self.game else replace(self, game=game, installed=installed)

    def bot(self, tree: Snapshot, folder: str, switches: Mapping[str, SwitchValue] = {}) -> Bot:
        """Raises BadBot."""
        files = tree.files(folder)
        if self.game.manifest not in files:
            raise BadBot(f"there is no {self.game.manifest} in {tree.spec(folder)}")
        links = {path: partial(_refuse_link, path) for path in tree.links(folder)}
        upload = self.game.upload(LazyFiles({**files.readers, **links}))
        for path in (path for path in upload if upload[path].startswith(LFS_POINTER)):
            raise BadBot(f"{path} is in Git LFS, which is not fetched. Commit the file itself.")
        return self.uploaded(upload, tree.spec(folder), switches)

    def uploaded(self, upload: Files, spec: str, switches: Mapping[str, SwitchValue]) -> Bot:
        """Raises BadBot."""
        if switches:
            upload = self.game.set_switches(upload, switches)
        source = self.blobs.put(pack(upload))
        if source not in self._codes:
            self._codes[source] = sha256(pack(self.game.without_comments(upload)))
        return Bot(spec=spec + describe_switches(switches), source=source, code=self._codes[source])

    def map(self, game_map: GameMap, spec: str, classes: ClassRules) -> PinnedMap:
        return PinnedMap(
            name=game_map.name,
            text=self.blobs.put(game_map.text.encode()),
            map_class=classify(self.game.map_features(game_map), classes),
            spec=spec,
        )

    def map_file(self, path: str, contents: bytes) -> GameMap:
        return self.game.read_map(posixpath.splitext(posixpath.basename(path))[0], contents)

    def bundled_map(self, name: str) -> GameMap | None:
        bundled = {key.lower(): game_map for key, game_map in self.game.bundled_maps().items()}
        return bundled.get(name.lower().removesuffix(".map"))


def _refuse_link(path: str) -> bytes:
    """Leaving it out in silence would judge another bot than the one that is uploaded."""
    raise BadBot(f"{path} is a symbolic link, which is never followed. Put a copy in its place.")


def describe_switches(switches: Mapping[str, SwitchValue]) -> str:
    words = {
        name: ("on" if value else "off") if isinstance(value, bool) else value
        for name, value in switches.items()
    }
    return "".join(f",{name}={word}" for name, word in words.items())


def only_bot(tree: Snapshot, manifest: str) -> str:
    folders = folders_with(tree, manifest)
    if not folders:
        raise BadInput(
            f"There is no {manifest} in the repository, so there is no bot to check. "
            "Create one with your game's toolkit, and see that Git does not ignore it."
        )
    if folders[1:]:
        listed = ", ".join(folders[:8]) + (f" and {len(folders) - 8} more" if folders[8:] else "")
        raise BadInput(
            f"There are several {manifest} files, in {listed}. Say which bot is gated: "
            "run `gatekeeper init --bot FOLDER`, or put `bot: FOLDER` in the policy."
        )
    return folders[0]
