"""Bots and maps as hashes of stored contents, which every executor can reach."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from gatekeeper.games.bots import BadBot, Files, Switches, SwitchValue, pack, unpack
from gatekeeper.games.jobs import Broken, Hash
from gatekeeper.games.kpis import OwnKpi
from gatekeeper.games.maps import ClassRules, GameMap, classify
from gatekeeper.games.protocol import Game
from gatekeeper.games.safety import Scenario
from gatekeeper.store.blobs import Blobs
from gatekeeper.values import Value, sha256


class PinnedMap(Value):
    name: str
    text: Hash
    map_class: str
    spec: str
    """How `gatekeeper play` names it."""


class Bot(Value):
    spec: str
    """How `gatekeeper play` names it."""
    source: Hash
    code: Hash
    """The hash of its files without their comments."""


def code_of(bot: Bot | Broken | None) -> str:
    """The hash of a bot's code, or an empty string if the bot is absent or cannot be read."""
    return bot.code if isinstance(bot, Bot) else ""


class PinnedOpponent(Value):
    name: str
    set: str
    bot: Bot


class PinnedScenario(Value):
    scenario: Scenario
    maps: tuple[PinnedMap, ...]
    opponent: Bot | None


class CpuScenarios(Value):
    self_test: PinnedScenario
    fallback: PinnedScenario
    scenarios: tuple[PinnedScenario, ...]


class PinnedRelease(Value):
    """A frozen folder before and after the change. A check of two folders has no `before`."""

    folder: str
    listed: str | None
    established: bool
    before: Bot | Broken | None
    after: Bot | Broken


class Setting(Protocol):
    """The part of a run's terms that schedules and gates may read. It leaves out the policy."""

    @property
    def maps(self) -> tuple[PinnedMap, ...]: ...
    @property
    def opponents(self) -> tuple[PinnedOpponent, ...]: ...
    @property
    def held_out(self) -> tuple[PinnedMap, ...]: ...
    @property
    def cpu(self) -> CpuScenarios | None: ...
    @property
    def repeats(self) -> bool | None: ...
    @property
    def players(self) -> int: ...
    @property
    def markers(self) -> Collection[str]: ...
    @property
    def kpis(self) -> tuple[OwnKpi, ...]: ...


@dataclass(frozen=True)
class Pinner:
    """Puts one game's bots and maps into the blobs."""

    game: Game
    blobs: Blobs
    _codes: dict[str, str] = field(default_factory=dict, init=False, compare=False)
    """The hash of the code of each source, since one run pins the same files under many names."""

    def bot(self, upload: Files, spec: str, switches: Mapping[str, SwitchValue] = {}) -> Bot:
        """Store a bot with those switches set. Raises BadBot."""
        if switches:
            upload = self.game.set_switches(upload, switches)
        source = self.blobs.put(pack(upload))
        if source not in self._codes:
            self._codes[source] = sha256(pack(self.game.without_comments(upload)))
        return Bot(spec=spec + describe_switches(switches), source=source, code=self._codes[source])

    def switched(self, bot: Bot | Broken, switches: Switches) -> Bot | Broken:
        try:
            return self.bot(self.files(bot), bot.spec, switches) if isinstance(bot, Bot) else bot
        except BadBot as error:
            return Broken.by(error)

    def files(self, bot: Bot | Broken) -> Files:
        return unpack(self.blobs.get(bot.source)) if isinstance(bot, Bot) else {}

    def map(self, game_map: GameMap, spec: str, classes: ClassRules) -> PinnedMap:
        return PinnedMap(
            name=game_map.name,
            text=self.blobs.put(game_map.text.encode()),
            map_class=classify(self.game.map_features(game_map), classes),
            spec=spec,
        )


def describe_switches(switches: Switches) -> str:
    words = {
        name: ("on" if value else "off") if isinstance(value, bool) else value
        for name, value in switches.items()
    }
    return "".join(f",{name}={word}" for name, word in words.items())
