"""A policy's commands as a Game. Only `lack`, `build` and `play` run anything."""

import difflib
import json
from collections.abc import Callable
from functools import cached_property

from gatekeeper.errors import BadInput
from gatekeeper.games import python_source
from gatekeeper.games.access import Access
from gatekeeper.games.bots import BadBot, Files, pack, unpack
from gatekeeper.games.command import switches
from gatekeeper.games.command.definition import EVERY_BOT, SEAT_FOLDERS, Definition, Rules
from gatekeeper.games.command.map_files import map_file, read_map
from gatekeeper.games.command.replay import Replay
from gatekeeper.games.command.result import POINTS_SHARE, STANDARD_KPIS
from gatekeeper.games.command.running import Runner
from gatekeeper.games.kpis import ROUNDS_SHARE, SCORE, Kpi, KpiRequest, Losses, Readings
from gatekeeper.games.maps import Bounds, ClassRules, GameMap
from gatekeeper.games.play import COMMON_FAULTS, Difference, Place, Played, Setup, Side
from gatekeeper.games.protocol import Contest, OwnKpis
from gatekeeper.games.safety import Safety
from gatekeeper.games.watching import Viewer
from gatekeeper.values import sha256

MAX_BOT_BYTES = 256 * 2**20
SEEDS = 2**31
"""An engine that reads a larger seed into an `int` may play one game over and over."""
FIRST_MACHINE_STATUS = 126
"""From here on, a shell's statuses mean that a program could not run, or was killed."""
OTHER_RELEASE = "it has another version of Gatekeeper than the one that defined the game"
_FIND_PROGRAMS = 'for it; do command -v "$it" >/dev/null || ! echo "$it is not found" || exit; done'


class CommandGame:
    selects_files = False
    unit = ""
    fault_kinds = COMMON_FAULTS
    complete_course = False  # A team's runner may give only part of the events, or only the result.
    safety: Safety | None = None
    contest: Contest | None = None
    viewer: Viewer | None = None
    replay_page: Callable[[bytes], str] | None = None
    own_kpis: OwnKpis | None = None
    dimensions: tuple[str, ...] = (POINTS_SHARE, ROUNDS_SHARE)
    losses = Losses(patterns={}, outcomes=frozenset(kpi.name for kpi in STANDARD_KPIS))

    def __init__(self, packed: bytes, access: Access | None = None):
        self._definition = Definition.unpack(packed)
        self._rules = self._definition.rules
        self._version = f"commands:{sha256(packed)}"
        self._access = access
        self.manifest = self._rules.manifest
        setter = switches.IN_SOURCES if self._rules.rewrites_switches else switches
        self.set_switches = setter.set_switches
        self.read_switch = setter.read_switch
        self.list_switches = setter.list_switches
        if self._rules.viewer:
            self.replay_page = self._replay_page
        self.players = self._rules.players
        self.repeats: bool | None = None if self._rules.may_repeat else False

    @cached_property
    def _runner(self) -> Runner:
        assert self._access, "Only a process that was given access runs commands."
        return Runner(self._definition, self._version.partition(":")[2], self._access)

    @cached_property
    def _ready_runner(self) -> Runner:
        """Stored games stand for the engine that `ready` asks for, whichever machine plays them."""
        if self._rules.ready:
            with self._runner.folder("ready", {}) as job:
                if status := job.run(self._rules.ready):
                    raise job.failure(status)
        return self._runner

    def rules_version(self) -> str:
        return self._version

    toolchain_version = kpi_version = rules_version

    def included(self, folder: Files) -> list[str]:
        """A bot in the top folder does not include the policy and the registrations."""
        return sorted(name for name in folder if not name.startswith(".gatekeeper/"))

    def upload(self, folder: Files) -> Files:
        files, size = {}, 0
        for name in self.included(folder):
            files[name] = folder[name]
            if (size := size + len(files[name])) > MAX_BOT_BYTES:
                raise BadBot(f"its files are over the limit of {MAX_BOT_BYTES >> 20} MiB")
        return files

    def without_comments(self, files: Files) -> Files:
        """Comments are known only in Python, and only where the policy has its sources read."""
        python = [it for it in files if it.endswith(".py") and self._rules.rewrites_switches]
        return {**files, **{it: python_source.without_comments(it, files[it]) for it in python}}

    def lack(self) -> str:
        """What a worker lacks for this game. It is empty if the worker can play it."""
        rules = self._rules
        if rules.format != Rules.model_fields["format"].default:
            return OTHER_RELEASE
        # A service cannot hash workers' folders, so only `ready` keeps two engines' games apart.
        if rules.reads and not rules.ready:
            return "the policy has `game.reads`, so it needs a `game.ready` that tests the engine"
        commands = filter(None, [rules.build, rules.engine or rules.play, rules.cache])
        programs = [command[0] for command in commands if "{" not in command[0]]
        with self._runner.folder("ready", {}) as job:
            if status := job.run(rules.ready or ["sh", "-c", _FIND_PROGRAMS, "sh", *programs]):
                return job.printed or f"the ready command ended with status {status}"
        return ""

    def build(self, files: Files) -> bytes:
        values = json.dumps(switches.read(files), sort_keys=True).encode()
        inputs = {**_under("source", files), "switches": values}
        with self._ready_runner.build_folder(inputs) as job:
            status = job.run(self._rules.build)
            if 0 < status < FIRST_MACHINE_STATUS:
                raise BadBot(f"the build command ended with status {status}", log=job.log)
            if status:
                raise job.failure(status)
            if not (artifact := job.read_folder("artifact")):
                raise job.fault("left no file in the folder {artifact}")
        return pack(artifact)

    def play(self, setup: Setup, request: KpiRequest) -> Played:
        inputs, folders = {"map": map_file(setup.map_text)}, SEAT_FOLDERS[: self.players]
        for folder, artifact in zip(folders, setup.artifacts, strict=True):
            inputs |= _under(folder, unpack(artifact))
        bots = [f"{{{folder}}}" for folder in folders]
        command = [
            it for word in self._rules.play for it in (bots if word == EVERY_BOT else [word])
        ]
        seed = setup.seed % SEEDS
        remark = f"It was given the seed as {seed}, to fit in 31 bits." * (seed != setup.seed)
        with self._ready_runner.play_folder(inputs, remark) as job:
            if status := job.run(command, {"seed": str(seed)}):
                raise job.failure(status)
            if not (written := job.read("result")):
                raise job.fault("wrote nothing to the file {result}")
            try:
                replay = Replay.of(written, job.read("replay") or b"", self._rules, setup.seats)
            except ValueError as error:
                raise job.fault(f"wrote a bad result: {error}", written) from error
        return replay.played

    def measure(self, contents: bytes, request: KpiRequest) -> dict[Side, Readings]:
        return self._replay(contents).readings

    def _replay_page(self, contents: bytes) -> str:
        text = self._replay(contents).events.decode(errors="replace")
        # A bot's words in the replay must not end the script.
        literal = json.dumps(text).replace("<", "\\u003c")
        viewer = self._definition.files[str(self._rules.viewer)].decode(errors="replace")
        return f"<script>window.replay = {literal};</script>{viewer}"

    def _replay(self, contents: bytes) -> Replay:
        try:
            return Replay.unpack(contents, self._rules)
        except ValueError as error:
            raise BadInput(f"This is not a replay of the policy's game: {error}.") from error

    def places(self, contents: bytes) -> tuple[Place, ...]:
        return Replay.unpack(contents, self._rules).places

    def first_difference(self, first: bytes, second: bytes) -> Difference | None:
        ours, theirs = (Replay.unpack(it, self._rules) for it in (first, second))
        return ours.first_difference(theirs)

    def kpis(self, request: KpiRequest) -> dict[str, Kpi]:
        if request.markers:
            raise BadInput("This game has no log lines. Declare the KPI under `game.kpis`.")
        known = {kpi.name: kpi for kpi in (*STANDARD_KPIS, *self._rules.kpis)}
        for name in (name for name in request.names if name not in known):
            if close := difflib.get_close_matches(name.lower(), known, n=1):
                raise BadInput(f"There is no KPI {name!r}. Did you mean {close[0]!r}?")
            raise BadInput(
                f"There is no KPI {name!r}. Declare it under `game.kpis`. A check reads the game "
                "from the base, so merge a new KPI before the change that targets it."
            )
        whole = {"of_whole_game": True}
        return {n: it if n == SCORE else it.model_copy(update=whole) for n, it in known.items()}

    def bundled_maps(self) -> dict[str, GameMap]:
        return {each.name: each for maps in self._rules.maps.values() for each in maps}

    read_map = staticmethod(read_map)

    def generate_map(self, family: str, seed: int) -> GameMap:
        raise BadInput("This game cannot generate maps. List its maps under `game.maps`.")

    def map_families(self) -> tuple[str, ...]:
        return ()

    def map_features(self, game_map: GameMap) -> dict[str, float]:
        """One for each class: 1 if the policy puts the map in it."""
        return {
            name: float(any(each.text == game_map.text for each in maps))
            for name, maps in self._rules.maps.items()
        }

    def map_classes(self) -> ClassRules:
        return {name: {name: Bounds(min=1)} for name in self._rules.maps}


def _under(folder: str, files: Files) -> dict[str, bytes]:
    return {f"{folder}/{name}": contents for name, contents in files.items()}
