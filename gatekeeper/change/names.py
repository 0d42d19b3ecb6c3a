"""The names by which `play` takes bots and maps, and which reports give.

A bot is `FOLDER[@REF][,SWITCH=VALUE]...`, where REF may be `BASE..HEAD` for their merge, and an
empty HEAD is the working tree. A map is `FILE[@REF]`, a bundled map, or a generated `FAMILY-SEED`.
The bots and maps of the game's CPU scenarios go by the names that the game gives them.
"""

import os
import re
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path

from gatekeeper.change.git import Repository, find_root, open_repository
from gatekeeper.change.governing import named_policy, refuse_nested_policy, working_terms
from gatekeeper.change.inputs import Pins
from gatekeeper.change.plan import Bot, Terms
from gatekeeper.change.tree import Disk, Snapshot, read_file
from gatekeeper.errors import BadInput
from gatekeeper.games.bots import BadBot, SwitchValue
from gatekeeper.games.maps import GameMap
from gatekeeper.policy.loading import POLICY_PATH
from gatekeeper.reading.document import unknown
from gatekeeper.reading.fields import SWITCH_NAME, switch_value


def parse_switch_value(text: str) -> SwitchValue:
    for number in int, float:
        with suppress(ValueError):
            return number(text)
    value = switch_value(text)
    return value if isinstance(value, bool) else text


class Surroundings(ExitStack):
    """The current folder and, only if something asks for it, the repository around it."""

    def __init__(self, pins: Pins):
        super().__init__()
        self.pins = pins

    @cached_property
    def repository(self) -> Repository:
        return self.enter_context(open_repository(find_root(Path())))

    def at(self, ref: str) -> Snapshot:
        base, merged, head = ref.partition("..")
        return self.repository.merge(base, head or None) if merged else self.repository.at(ref)

    @cached_property
    def top(self) -> Disk:
        """Where a policy's paths start: the repository's top, or else the current folder."""
        with suppress(BadInput):
            return Disk(self.repository.root)
        return Disk()

    def terms(self, policy: str | None) -> tuple[Terms, str]:
        """Of a file or preset, or else of the working tree; and the name that its runs go by."""
        chosen = named_policy(policy) if policy else None
        if not chosen and self.top.read(POLICY_PATH) is None:
            refuse_nested_policy(self.top, os.path.relpath(Path(), self.top.root))
        name = str(Path.cwd()) if self.top == Disk() else self.repository.identity()
        return working_terms(self.pins, self.top, self.at, chosen), name

    def bot(self, spec: str) -> Bot:
        place, *settings = [spec] if Path(spec).exists() else re.split(f",(?={SWITCH_NAME}=)", spec)
        pairs = (setting.split("=", 1) for setting in settings)
        switches = {name: parse_switch_value(value) for name, value in pairs}
        try:
            if (safety := self.pins.game.safety) and (files := safety.bots().get(place)):
                return self.pins.uploaded(files, place, switches)
            return self.pins.bot(*self._find(place), switches)
        except BadBot as error:
            raise BadInput(f"The bot {spec} cannot be used: {error}") from error

    def map(self, spec: str) -> GameMap:
        game = self.pins.game
        if Path(spec).is_file():
            return self.pins.map_file(spec, read_file(Path(spec)))
        if bundled := self.pins.bundled_map(spec):
            return bundled
        if game.safety and (staged := game.safety.maps().get(spec)):
            return staged
        family, _, seed = spec.rpartition("-")
        if family in game.map_families() and seed.isdecimal():
            return game.generate_map(family, int(seed))
        tree, path = self._find(spec)
        if (contents := tree.read(path)) is None:
            raise BadInput(
                f"There is no such file, and {unknown('map', spec, game.bundled_maps())}"
            )
        return self.pins.map_file(path, contents)

    def _find(self, place: str) -> tuple[Snapshot, str]:
        path, versioned, ref = place.rpartition("@")
        if Path(place).exists() or not versioned:
            return Disk(), place
        return self.at(ref), Path(path).as_posix()
