"""The policy's `game` section, which describes another game by commands."""

import posixpath
from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from gatekeeper.errors import BadInput
from gatekeeper.games.access import Access
from gatekeeper.games.bots import Files
from gatekeeper.games.command import definition
from gatekeeper.games.command.definition import EVERY_BOT, PLACEHOLDER, Definition, Rules
from gatekeeper.games.command.game import CommandGame
from gatekeeper.games.command.result import AS_REPORTED, STANDARD_KPIS
from gatekeeper.games.kpis import Kpi
from gatekeeper.games.maps import UNCLASSED, GameMap
from gatekeeper.games.play import MOST_PLAYERS, SIDES
from gatekeeper.gates.census.rules import TARGET
from gatekeeper.reading.document import Document, Where
from gatekeeper.reading.fields import Count, Name, RepositoryPath, Section, Several, Size, Word
from gatekeeper.values import added
from gatekeeper.wording import unknown

MAX_GAME_BYTES = 256 * 2**20
ONLY_MAP = GameMap(name="default", text="")


def _arguments(typed: object) -> object:
    if not isinstance(typed, list | tuple):
        raise ValueError("a command is a list of arguments, never shell text: [python3, play.py]")
    return [_argument(item) for item in typed]


def _argument(typed: object) -> object:
    """Undo YAML's reading of a bare {seed} as a mapping, and of a bare true as a boolean."""
    if isinstance(typed, dict) and list(typed.values()) == [None]:
        return "{{{}}}".format(*typed)
    return str(typed).lower() if isinstance(typed, bool) else typed


def _placeholders(known: Sequence[str], command: tuple[str, ...]) -> tuple[str, ...]:
    for name in PLACEHOLDER.findall(" ".join(command)):
        if name not in known:
            raise ValueError(unknown("placeholder", name, known))
    return command


def _machine_path(path: str) -> str:
    if not path.startswith(("/", "~/")):
        raise ValueError("start the path with / or ~/. The repository's files go under `files`")
    return path


def _file_name(name: str) -> str:
    if "/" in name:
        raise ValueError(f"give a file's name alone, such as {posixpath.basename(name)}")
    return name


Text = Annotated[str, Field(coerce_numbers_to_str=True, pattern=r"^[^\x00]*$")]
Command = Annotated[tuple[Text, ...], Field(min_length=1), BeforeValidator(_arguments)]


class GameLimits(Section):
    seconds: Annotated[float, Field(gt=0, le=1500)] = 300
    """The wall time that one command may take."""
    memory: Annotated[Size, Field(gt=0)] = 2 * 2**30
    """The memory that all the processes of one command may use together."""
    output: Annotated[Size, Field(gt=0, le=256 * 2**20)] = 64 * 2**20
    """The most that a command may print, and the largest artifact, result or replay."""


class DeclaredKpi(Section):
    better: Annotated[Literal["higher", "lower", "neither"], Word]
    """The direction in which the KPI improves."""
    step: Annotated[float, Field(gt=0, le=1e100)] = 1
    """The least change in one game's value. It sets the floor of a standard error."""

    @classmethod
    def expand(cls, typed: object) -> object:
        return {"better": typed}

    def named(self, name: str) -> Kpi:
        return Kpi(
            name=name,
            unit="",
            better=None if self.better == "neither" else self.better,
            description=AS_REPORTED,
            early_end=AS_REPORTED,
            step=self.step,
            headline=True,
        )


class GameCommands(Section):
    manifest: Annotated[RepositoryPath, AfterValidator(_file_name)]
    """The name of a file that every bot's folder holds."""
    files: Several[RepositoryPath] = ()
    """The files, folders or patterns that the commands need."""
    build: Annotated[Command, AfterValidator(partial(_placeholders, definition.BUILD_PLACEHOLDERS))]
    """The command that builds a bot, as a list of arguments."""
    play: Annotated[Command, AfterValidator(partial(_placeholders, definition.PLAY_PLACEHOLDERS))]
    """The command that plays one game, as a list of arguments."""
    kpis: Annotated[dict[Name, DeclaredKpi], Field(max_length=200)] = Field(default_factory=dict)
    """The KPIs that a game's result reports, each with its better direction."""
    maps: dict[Name, Annotated[Several[RepositoryPath], Field(min_length=1)]] = Field(
        default_factory=dict
    )
    """The files or patterns of the maps in each class."""
    switches: Annotated[Literal["json", "source"], Word] = added("json")
    """Whether switches are values in `switches.json`, or in Python, JSON and TOML sources."""
    viewer: RepositoryPath | None = added(None)
    """An HTML file that plays the replay whose text it finds in `window.replay`."""
    limits: GameLimits = GameLimits()
    """The limits on each command."""
    engine: Annotated[Command, AfterValidator(partial(_placeholders, ()))] | None = added(None)
    """A command that stays alive between games, and is sent the arguments of `play` for each."""
    cache: (
        Annotated[Command, AfterValidator(partial(_placeholders, definition.CACHE_PLACEHOLDERS))]
        | None
    ) = added(None)
    """A command that fills {cache} once. Every build starts with a copy of that folder."""
    ready: Annotated[Command, AfterValidator(partial(_placeholders, ()))] | None = added(None)
    """A command that exits with 0 only where the right engine is installed. It runs first."""
    reads: Several[Annotated[Text, AfterValidator(_machine_path)]] = added(())
    """Folders and files of the machine that confined commands may read."""
    repeats: bool = True
    """Whether equal inputs give equal games. If this is true, each check tests it."""
    players: Annotated[Count, Field(ge=2, le=MOST_PLAYERS)] = added(2)
    """How many bots play in one game."""

    @model_validator(mode="after")
    def _seats_every_bot(self) -> "GameCommands":
        if any(EVERY_BOT in word and word != EVERY_BOT for word in self.play):
            raise ValueError(
                f"{EVERY_BOT} becomes several arguments, so it must stand alone in `play`"
            )
        named = {*PLACEHOLDER.findall(" ".join(self.play))}
        if self.players > len(SIDES) and (named & {"a", "b"} or "bots" not in named):
            raise ValueError(
                f"with {self.players} players, `play` takes {EVERY_BOT} in place of {{a}} and {{b}}"
            )
        return self

    @field_validator("kpis")
    @classmethod
    def _new_names(cls, kpis: dict[str, DeclaredKpi]) -> dict[str, DeclaredKpi]:
        for name in sorted(kpis.keys() & {TARGET, *(kpi.name for kpi in STANDARD_KPIS)}):
            raise ValueError(f"'{name}' has its meaning already; choose another name")
        return kpis

    @property
    def paths(self) -> list[str]:
        viewer = filter(None, [self.viewer])
        return [*self.files, *viewer, *(path for paths in self.maps.values() for path in paths)]

    def define(
        self, document: Document, matching: Callable[[str], Files], access: Access | None = None
    ) -> bytes:
        """Pack the game's definition with the files that it names. Raises InvalidFile."""
        size = 0

        def read(where: Where, paths: Sequence[str]) -> Files:
            nonlocal size
            files: dict[str, bytes] = {}
            for index, path in enumerate(paths):
                if not (found := matching(path)):
                    raise document.error((*where, index), f"no file matches '{path}'")
                for name in found:
                    files[name] = found[name]
                    if (size := size + len(files[name])) > MAX_GAME_BYTES:
                        raise BadInput(f"its files are over {MAX_GAME_BYTES >> 20} MiB")
            return files

        files = dict(read(("game", "files"), self.files))
        if self.viewer:
            if self.viewer not in (found := matching(self.viewer)):
                raise document.error(("game", "viewer"), f"there is no file '{self.viewer}'")
            files[self.viewer] = found[self.viewer]
        maps = {name: read(("game", "maps", name), paths) for name, paths in self.maps.items()}
        rules = Rules(
            manifest=self.manifest,
            build=self.build,
            play=self.play,
            limits=definition.Limits(**dict(self.limits)),
            kpis=tuple(kpi.named(name) for name, kpi in self.kpis.items()),
            maps=_maps(maps) or {UNCLASSED: (ONLY_MAP,)},
            may_repeat=self.repeats,
            rewrites_switches=self.switches == "source",
            viewer=self.viewer,
            engine=self.engine or (),
            cache=self.cache or (),
            ready=self.ready or (),
            reads=self.reads,
            reads_hash=access.fingerprint(self.reads) if access else "",
            players=self.players,
        )
        return Definition(rules, files).pack()


def _maps(classes: dict[str, Files]) -> dict[str, tuple[GameMap, ...]]:
    seen: set[str] = set()

    def read(path: str, contents: bytes) -> GameMap:
        name = posixpath.splitext(posixpath.basename(path))[0]
        if name.lower() in seen:
            raise BadInput(f"two maps are named '{name}'; list each once, and name them apart")
        seen.add(name.lower())
        return CommandGame.read_map(name, contents)

    return {
        name: tuple(read(path, files[path]) for path in sorted(files))
        for name, files in classes.items()
    }
