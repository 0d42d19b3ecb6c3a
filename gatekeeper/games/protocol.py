"""All that the rest of Gatekeeper knows about a game."""

from collections.abc import Callable, Mapping
from typing import Protocol

from gatekeeper.games.bots import Files, Switch, SwitchValue
from gatekeeper.games.kpis import Kpi, KpiRequest, Losses, OwnKpi, Readings
from gatekeeper.games.maps import ClassRules, GameMap
from gatekeeper.games.play import Difference, FaultKind, Place, Played, Setup, Side
from gatekeeper.games.safety import Safety
from gatekeeper.games.watching import Viewer


class Contest(Protocol):
    user_agent: str
    """It names the toolkit's version, since the server refuses uploads from an outdated one."""

    def language(self, files: Files) -> str:
        """The bot's language, as the server names it."""

    def labels(self, replay: bytes) -> dict[Side, str]:
        """The bots' names in a replay. Raises BadInput."""


class OwnKpis(Protocol):
    """How a game runs the KPIs that teams write."""

    @property
    def version(self) -> str:
        """Changes whenever the same code could see the same replay differently."""

    @property
    def most_rounds(self) -> int: ...

    def starter(self, name: str) -> str:
        """A file that defines a KPI of that name."""

    def measure(
        self, replay: bytes, files: Files, kpi: OwnKpi, cut: int | None
    ) -> dict[Side, Readings]:
        """Measure one KPI, in a guarded process only. Raises BadKpi, or BadInput for the replay."""


class Game(Protocol):
    manifest: str
    """The name of the file that marks a folder as a bot."""
    selects_files: bool
    """Whether the manifest picks a bot's files. If not, they are all that Git has there."""
    unit: str
    """What the game calls the thing that takes a turn. Empty where that is the whole bot."""
    players: int
    """The number of bots in one game."""
    fault_kinds: tuple[FaultKind, ...]
    """The common kinds of fault, and those that only this game has."""
    repeats: bool | None
    """Whether a setup always plays out the same way. None where only a sample can tell."""
    complete_course: bool
    """Whether a game's course holds all that any bot did, and so all that the others saw."""
    safety: Safety | None
    """Without it, a policy cannot have the `cpu`, `unseen` or `generality` gate."""
    contest: Contest | None
    """Without it, ladder results can only be imported."""
    viewer: Viewer | None
    """Without it, no game can be watched, and pages plot no courses."""
    replay_page: Callable[[bytes], str] | None
    """Makes a page of HTML that plays a replay. Nobody may trust its scripts. Raises BadInput."""
    own_kpis: OwnKpis | None
    """Without it, a team cannot write KPIs as functions."""
    dimensions: tuple[str, ...]
    """The KPIs that a league rates, each a side's share of a game. The first is its result."""
    losses: Losses
    """The built-in patterns of a review."""

    def toolchain_version(self) -> str:
        """Changes whenever the same files could build to another artifact."""

    def rules_version(self) -> str:
        """Changes whenever the same setup could play out differently."""

    def kpi_version(self) -> str:
        """Changes whenever the same replay could give other readings."""

    def included(self, folder: Files) -> list[str]:
        """The names of the files that `upload` takes. It reads only the manifest. Raises BadBot."""

    def upload(self, folder: Files) -> Files:
        """The files of a bot's folder that the contest would receive. Raises BadBot."""

    def set_switches(self, files: Files, values: Mapping[str, SwitchValue]) -> Files:
        """Set those switches, and keep every line in its place. Raises BadBot."""

    def read_switch(self, files: Files, name: str) -> SwitchValue:
        """The value that a switch has, as `set_switches` takes it. Raises BadBot."""

    def list_switches(self, files: Files) -> list[Switch]:
        """List the switches, in the order of the files. Raises BadBot."""

    def without_comments(self, files: Files) -> Files:
        """Strip the sources, so that bots which differ only in comments and blank lines match."""

    def build(self, files: Files) -> bytes:
        """Build the artifact, in a guarded process only. Raises BadBot."""

    def play(self, setup: Setup, request: KpiRequest) -> Played:
        """Play one game, in a guarded process only. Raises MachineFault."""

    def measure(self, contents: bytes, request: KpiRequest) -> dict[Side, Readings]:
        """Measure a replay. Raises BadInput if the file is not one of this game's replays."""

    def places(self, contents: bytes) -> tuple[Place, ...]:
        """How each seat fared in a replay that `measure` has read. Two players give none."""

    def first_difference(self, first: bytes, second: bytes) -> Difference | None:
        """Find where two replays first differ, apart from names and debug output."""

    def kpis(self, request: KpiRequest) -> dict[str, Kpi]:
        """The standard KPIs and the requested ones. Raises BadInput for an unknown name."""

    def bundled_maps(self) -> dict[str, GameMap]: ...

    def read_map(self, name: str, contents: bytes) -> GameMap:
        """Parse a map. Raises BadInput if it cannot be played."""

    def generate_map(self, family: str, seed: int) -> GameMap:
        """Generate a map. Raises BadInput for an unknown family."""

    def map_families(self) -> tuple[str, ...]: ...

    def map_features(self, game_map: GameMap) -> dict[str, float]: ...

    def map_classes(self) -> ClassRules: ...
