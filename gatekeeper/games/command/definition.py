"""All that defines such a game, and the one blob in which it travels."""

import re
from dataclasses import dataclass

from gatekeeper.games.bots import Files, pack, unpack
from gatekeeper.games.kpis import Kpi
from gatekeeper.games.maps import GameMap
from gatekeeper.values import Value, added

VERSION = re.compile(r"commands:([0-9a-f]{64})")
PLACEHOLDER = re.compile(r"(?<!\$)\{(\w+)\}")
BUILD_PLACEHOLDERS = ("source", "switches", "artifact", "cache")
CACHE_PLACEHOLDERS = ("cache",)
PLAY_PLACEHOLDERS = ("a", "b", "bots", "map", "seed", "result", "replay")
EVERY_BOT = "{bots}"
"""This argument stands for one folder for each seat."""
SEAT_FOLDERS = "abcdefgh"
JOB_FOLDER = ".job"
"""Beside the game's files, it holds what the placeholders name."""

_RULES = f"{JOB_FOLDER}/rules.json"


class Limits(Value):
    """Of one command, with every process that it starts."""

    seconds: float
    memory: int
    output: int


class Rules(Value):
    format: int = 2
    """Raise it whenever the same commands could give other records."""
    manifest: str
    build: tuple[str, ...]
    play: tuple[str, ...]
    limits: Limits
    kpis: tuple[Kpi, ...]
    maps: dict[str, tuple[GameMap, ...]]
    """By class."""
    may_repeat: bool
    rewrites_switches: bool = added(False)
    viewer: str | None = added(None)
    """The path of one of the game's files."""
    engine: tuple[str, ...] = added(())
    cache: tuple[str, ...] = added(())
    ready: tuple[str, ...] = added(())
    reads: tuple[str, ...] = added(())
    reads_hash: str = added("")
    """The hash of what `reads` names, so that an upgraded engine plays its games again."""
    players: int = added(2)


@dataclass(frozen=True)
class Definition:
    rules: Rules
    files: Files

    def pack(self) -> bytes:
        return pack({**self.files, _RULES: self.rules.model_dump_json().encode()})

    @classmethod
    def unpack(cls, packed: bytes) -> "Definition":
        files = dict(unpack(packed))
        return cls(Rules.model_validate_json(files.pop(_RULES)), files)
