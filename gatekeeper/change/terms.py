"""Turning a policy file into terms, by finding all that it names and pinning it by content."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from gatekeeper.arena.pinned import PinnedMap, PinnedOpponent, Pinner, describe_switches
from gatekeeper.arena.schedules import BASELINE, MIRROR
from gatekeeper.change.bots import is_under, read_bot, read_upload, versions_among
from gatekeeper.change.kpis import read_kpis, with_new
from gatekeeper.change.plan import Host
from gatekeeper.change.tree import Tree, Unreadable, joined, read_file
from gatekeeper.errors import BadInput
from gatekeeper.games.bots import BadBot, Diagnostic, Files
from gatekeeper.games.kpis import OwnKpi
from gatekeeper.games.maps import ClassRules, GameMap
from gatekeeper.games.protocol import Game
from gatekeeper.games.registry import Games, store_game
from gatekeeper.policy.loading import DEFAULT_PRESET, POLICY_PATH, load_policy, preset, presets
from gatekeeper.policy.model import BUNDLED, Policy
from gatekeeper.policy.terms import Terms
from gatekeeper.reading.document import Document, InvalidFile, Problems, Where, read_document
from gatekeeper.reading.fields import MapSet
from gatekeeper.store.blobs import Blobs
from gatekeeper.values import sha256
from gatekeeper.wording import unknown

MAX_MAPS = 500
MAX_OPPONENTS = 64


@dataclass(frozen=True)
class TermsReader:
    games: Games
    blobs: Blobs
    host: Host
    at: Callable[[str], Tree]
    """Finds the tree of a ref."""

    def working(
        self, tree: Tree, chosen: Document | None = None, established: Sequence[OwnKpi] = ()
    ) -> Terms:
        """Pin the chosen policy, the tree's own, or else the default. Raises InvalidFile."""
        if chosen:
            return self.pin(chosen, chosen.file, tree, established=established)
        if own := policy_document(tree):
            return self.pin(own, tree.label(POLICY_PATH), tree, established=established)
        origin = f"preset {DEFAULT_PRESET}, as there is no policy file"
        return self.pin(preset(DEFAULT_PRESET), origin, tree, established=established)

    def pin(
        self,
        document: Document,
        origin: str,
        tree: Tree,
        base: Tree | None = None,
        established: Sequence[OwnKpi] = (),
    ) -> Terms:
        """Pin a policy's inputs from the tree, or from `base` if it has them. Raises InvalidFile.

        An `established` KPI replaces the tree's KPI of the same name.
        """

        def holder(path: str) -> Tree:
            return base if base and base.named(path) else tree.landing

        policy = load_policy(document)
        version = self.game_version(policy, document, holder)
        pinner = Pinner(self.games.named(version), self.blobs)
        unfit = (it.name for it in policy.gates if it.needs_safety and not pinner.game.safety)
        document.refuse(
            ((it,), f"this game cannot run the {it} gate; write `{it}: off`") for it in unfit
        )
        classes = _classes(pinner.game, document, policy)
        maps = partial(_pin_maps, pinner, document, holder, classes)
        of_gates: dict[str, object] = {}
        for gate in policy.gates:
            named = {key: maps((gate.name, key), sets) for key, sets in gate.map_sets.items()}
            of_gates |= gate.pin(pinner, named, classes)
        terms = Terms(
            policy=policy,
            origin=origin,
            opponents=tuple(self._opponents(pinner, policy, document, holder)),
            maps=maps(("maps",), policy.maps),
            game=version,
            repeats=pinner.game.repeats,
            kpis=with_new(established, self.kpis(tree)) if pinner.game.own_kpis else (),
            **of_gates,
        )
        document.refuse(
            _unknown_bots(pinner.game, policy, tree.landing), terms.problems(pinner.game)
        )
        return terms

    def kpis(self, tree: Tree) -> tuple[OwnKpi, ...]:
        """Read the team's own KPIs. Raises InvalidFile."""
        return read_kpis(tree, self.games.installed, self.blobs)

    def game_version(
        self, policy: Policy, document: Document, holder: Callable[[str], Tree]
    ) -> str | None:
        """Store the policy's own game and return its version, or None for the installed game.

        It runs none of the game's commands. Raises InvalidFile.
        """
        if not policy.game:
            return None
        if self.host.commands_refusal:
            raise document.error(("game",), self.host.commands_refusal)
        with document.blaming("game"):
            definition = policy.game.define(
                document, lambda path: holder(path).named(path), self.games.access
            )
        return store_game(definition, self.blobs.put)

    def _opponents(
        self, pinner: Pinner, policy: Policy, document: Document, holder: Callable[[str], Tree]
    ) -> Iterator[PinnedOpponent]:
        if MIRROR in policy.opponents:
            raise document.error(("opponents", MIRROR), "this set is always the baseline itself")
        if sum(map(len, policy.opponents.values())) > MAX_OPPONENTS:
            raise document.error(("opponents",), f"there are over {MAX_OPPONENTS} opponents")
        for set_name, members in policy.opponents.items():
            for index, it in enumerate(members):
                with document.blaming("opponents", set_name, index):
                    tree = self.at(it.ref) if it.ref else holder(it.path)
                    bot = read_bot(pinner, tree, it.path, it.set)
                name = it.path + (f"@{it.ref}" if it.ref else "") + describe_switches(it.set)
                # Schedules find artifacts by name, and this one would take the baseline's place.
                name = f"./{name}" if name == BASELINE else name
                yield PinnedOpponent(name=name, set=set_name, bot=bot)


def policy_document(tree: Tree) -> Document | None:
    """Read the tree's policy, if it has one.

    An unreadable or misnamed one is an error, or the default preset would silently replace it.
    """
    entry, misnamed = tree.entry(POLICY_PATH), POLICY_PATH.replace(".yaml", ".yml")
    if isinstance(entry, Unreadable):
        located = Diagnostic(file=POLICY_PATH, line=1, message=str(entry))
        raise entry if entry.only_on_disk else InvalidFile(located)
    if entry is None and tree.entry(misnamed) is not None:
        raise InvalidFile(Diagnostic(file=misnamed, line=1, message=f"rename it {POLICY_PATH}"))
    return None if entry is None else read_document(POLICY_PATH, entry)


def declared_policy(tree: Tree) -> Policy | None:
    """Load the tree's policy if it can be read, without checking that what it names exists."""
    with suppress(InvalidFile):
        if document := policy_document(tree.landing):
            return load_policy(document)
    return None


def named_policy(name: str) -> Document:
    """Read the policy file of that name, or else the preset."""
    if Path(name).is_file():
        return read_document(name, read_file(Path(name)))
    if name.lower() in presets():
        return preset(name.lower())
    raise BadInput(f"There is no policy file '{name}', and {unknown('preset', name, presets())}")


def _unknown_bots(game: Game, policy: Policy, tree: Tree) -> Problems:
    manifest = game.manifest
    bots = tree.folders_with(manifest)
    for where, folder in policy.bots.items():
        if (entry := tree.entry(joined(folder, manifest))) is None:
            yield where, unknown("bot", folder, bots)
        elif isinstance(entry, Unreadable):
            yield where, str(entry)
    for index, pattern in enumerate(policy.versions):
        if not any(is_under(it, pattern) for it in bots):
            yield ("versions", index), f"no bot's folder fits '{pattern}'"
    for index, pattern in enumerate(policy.ungated):
        # A pattern may be there for bots that are yet to come.
        if not re.search(r"[*?[]", pattern) and not any(is_under(it, pattern) for it in bots):
            yield ("ungated", index), unknown("bot", pattern, bots)
    # A bot that cannot be read is refused when it is judged, and says nothing about the policy.
    with suppress(BadBot):
        gated = (
            (policy.gated or versions_among(bots, policy)[-1:] or bots) if policy.switches else ()
        )
        uploads = [read_upload(game, tree, folder) for folder in gated]
        for where, switch in policy.switches.items():
            problems = [_switch_problem(game, upload, switch) for upload in uploads]
            if problems and all(problems):
                yield where, problems[0]


def _switch_problem(game: Game, upload: Files, switch: str) -> str:
    """Say why the switch can be neither read nor set, or return an empty string."""
    with suppress(BadBot):
        game.read_switch(upload, switch)
        return ""
    try:
        game.set_switches(upload, {switch: True})
    except BadBot as error:
        return str(error)
    return ""


def _classes(game: Game, document: Document, policy: Policy) -> ClassRules:
    if not policy.classes:
        return game.map_classes()
    features = game.map_features(next(iter(game.bundled_maps().values())))
    for name, conditions in policy.classes.items():
        for feature in sorted(conditions.keys() - features.keys()):
            raise document.error(("classes", name, feature), unknown("feature", feature, features))
        for feature, bounds in conditions.items():
            if bounds.min is not None and bounds.max is not None and bounds.min > bounds.max:
                message = "`min` is over `max`, so no map is in this class; swap them"
                raise document.error(("classes", name, feature), message)
    return policy.classes


def _pin_maps(
    pinner: Pinner,
    document: Document,
    holder: Callable[[str], Tree],
    classes: ClassRules,
    where: Where,
    sets: tuple[MapSet, ...],
) -> tuple[PinnedMap, ...]:
    # Maps are kept by their text, or one that is listed twice would repeat its games.
    found: dict[str, tuple[GameMap, str]] = {}
    for index, map_set in enumerate(sets):
        with document.blaming(*where, index):
            for game_map, spec in _maps(pinner.game, map_set, holder):
                found.setdefault(game_map.text, (game_map, spec))
                if len(found) > MAX_MAPS:
                    raise BadInput(f"there are over {MAX_MAPS} maps")
    names = Counter(game_map.name.lower() for game_map, _ in found.values())
    for name in (name for name, count in names.items() if count > 1):
        raise document.error(where, f"two different maps are named '{name}'; rename one")
    return tuple(pinner.map(game_map, spec, classes) for game_map, spec in found.values())


def _maps(
    game: Game, map_set: MapSet, holder: Callable[[str], Tree]
) -> Iterator[tuple[GameMap, str]]:
    if map_set.name is None:
        families = [map_set.family] if map_set.family else game.map_families()
        if not families:
            raise BadInput("this game cannot generate maps; list them under `game.maps`")
        for index in range(map_set.generate or 0):
            generated = game.generate_map(families[index % len(families)], map_set.seed + index)
            yield generated, generated.name
    elif map_set.name.lower() == BUNDLED:
        yield from ((game_map, name) for name, game_map in game.bundled_maps().items())
    elif files := (tree := holder(map_set.name)).matching(map_set.name):
        for path, contents in files.items():
            game_map = game.read_map(Path(path).stem, contents)
            yield game_map, tree.spec(path, sha256(game_map.text.encode()))
    elif bundled := bundled_map(game, map_set.name):
        yield bundled, bundled.name
    elif "/" in map_set.name:
        raise BadInput(f"no file matches '{map_set.name}'. Name files, such as maps/*.map")
    else:
        raise BadInput(unknown("map", map_set.name, [BUNDLED, *game.bundled_maps()]))


def bundled_map(game: Game, name: str) -> GameMap | None:
    bundled = {key.lower(): game_map for key, game_map in game.bundled_maps().items()}
    return bundled.get(name.lower().removesuffix(".map"))


def refuse_nested_policy(tree: Tree, folder: str) -> None:
    """Refuse a policy in this folder or one above it, as only the one at the top is read."""
    for place in [Path(folder), *Path(folder).parents][:-1]:
        if tree.entry(nested := f"{place.as_posix()}/{POLICY_PATH}") is not None:
            raise BadInput(
                f"{nested} is not read: a policy and its registrations belong in .gatekeeper at "
                "the repository's top. Move them there, and write their paths from there."
            )
