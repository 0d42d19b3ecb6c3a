"""UNSW Battlecode as a Game.

Only child processes build and play, so the WebAssembly runtime is imported where it is used.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import unswbc

from gatekeeper.games.bots import Files, Switch, Switches, SwitchValue
from gatekeeper.games.kpis import KpiRequest, Losses, Readings
from gatekeeper.games.play import SIDES, Difference, FaultKind, Place, Played, Setup, Side
from gatekeeper.games.protocol import Contest, OwnKpis
from gatekeeper.games.safety import Safety
from gatekeeper.games.unswbc import comments, kpis, maps, replay, switches, upload, versions
from gatekeeper.games.unswbc.losses import LOSSES
from gatekeeper.games.unswbc.manifest import read_manifest
from gatekeeper.games.unswbc.own_kpis import BattlecodeOwnKpis
from gatekeeper.games.unswbc.replay import container
from gatekeeper.games.unswbc.replay.columns import Structs
from gatekeeper.games.unswbc.replay.complaints import FAULT_KINDS
from gatekeeper.games.unswbc.safety import BattlecodeSafety
from gatekeeper.games.unswbc.viewer import BattlecodeViewer
from gatekeeper.games.watching import Viewer

DIMENSIONS = "win", "length", "pearl", "exploration", "survival", "combat"


class BattlecodeContest:
    user_agent = f"unswbc/{unswbc.__version__} (gatekeeper)"

    def language(self, files: Files) -> str:
        return read_manifest(files).language

    def labels(self, replay: bytes) -> dict[Side, str]:
        root = Structs.root("Replay", container.unpack(replay))
        return {side: root.texts(f"bot{side}")[0] for side in SIDES}


@dataclass
class Battlecode:
    cache: Path
    manifest: str = "bot.toml"
    selects_files: bool = True
    unit: str = "dragon"
    players: int = 2
    fault_kinds: tuple[FaultKind, ...] = FAULT_KINDS
    repeats: bool | None = True
    complete_course: bool = True
    safety: Safety | None = field(init=False)
    contest: Contest | None = field(default_factory=BattlecodeContest)
    viewer: Viewer | None = field(default_factory=BattlecodeViewer)
    replay_page: Callable[[bytes], str] | None = None
    own_kpis: OwnKpis | None = field(init=False)
    dimensions: tuple[str, ...] = tuple(f"{name}_share" for name in DIMENSIONS)
    losses: Losses = field(default_factory=lambda: LOSSES)

    kpi_version = staticmethod(kpis.version)
    included = staticmethod(upload.included)
    upload = staticmethod(upload.upload)
    without_comments = staticmethod(comments.without_comments)
    kpis = staticmethod(kpis.declarations)
    bundled_maps = staticmethod(maps.bundled)
    read_map = staticmethod(maps.read)
    generate_map = staticmethod(maps.generate)
    map_families = staticmethod(maps.families)
    map_features = staticmethod(maps.features)
    map_classes = staticmethod(maps.classes)

    def __post_init__(self) -> None:
        self.safety = BattlecodeSafety(self.cache)
        self.own_kpis = BattlecodeOwnKpis(self.cache)

    def set_switches(self, files: Files, values: Switches) -> Files:
        return switches.rewriter(self.cache).set_switches(files, values)

    def read_switch(self, files: Files, name: str) -> SwitchValue:
        return switches.rewriter(self.cache).read_switch(files, name)

    def list_switches(self, files: Files) -> list[Switch]:
        return switches.rewriter(self.cache).list_switches(files)

    def toolchain_version(self) -> str:
        versions.require_proved(self.cache)
        return versions.toolchain(self.cache)

    def rules_version(self) -> str:
        versions.require_proved(self.cache)
        return versions.rules(self.cache)

    def build(self, files: Files) -> bytes:
        from gatekeeper.games.unswbc import build

        versions.require_proved(self.cache)
        return build.build(files, self.cache)

    def play(self, setup: Setup, request: KpiRequest) -> Played:
        from gatekeeper.games.unswbc import host

        versions.require_proved(self.cache)
        hosted = host.play(setup, self.cache)
        decoded = replay.decode(hosted.replay)
        faults = [*hosted.faults, *replay.faults(decoded)]
        return Played(
            winner=None if decoded.stopped else hosted.winner,
            rounds=hosted.rounds,
            replay=hosted.replay,
            course=replay.course(decoded),
            turns=hosted.turns,
            faults=sorted(faults, key=lambda fault: (fault.round, fault.unit)),
            readings=kpis.measure(decoded, request),
            stderr=hosted.stderr,
        )

    def measure(self, contents: bytes, request: KpiRequest) -> dict[Side, Readings]:
        return kpis.measure(replay.decode(contents), request)

    def places(self, contents: bytes) -> tuple[Place, ...]:
        return ()

    def first_difference(self, first: bytes, second: bytes) -> Difference | None:
        return replay.first_difference(replay.decode(first), replay.decode(second))
