"""From a policy file to its terms: every name in it found, and pinned by content."""

from collections import Counter
from collections.abc import Callable, Iterator

from gatekeeper.arena.schedules import BASELINE
from gatekeeper.arena.twins import PinnedMap
from gatekeeper.change.game import pin_game
from gatekeeper.change.inputs import Pins, describe_switches
from gatekeeper.change.plan import PinnedOpponent, Terms
from gatekeeper.change.safety import pin_scenarios
from gatekeeper.change.tree import Snapshot, matching_files
from gatekeeper.errors import BadInput
from gatekeeper.games.bots import BadBot
from gatekeeper.games.maps import ClassRules, GameMap
from gatekeeper.policy.loading import load_policy
from gatekeeper.policy.model import BUNDLED, MIRROR, Opponent, Policy
from gatekeeper.policy.validation import validate_terms
from gatekeeper.reading.document import Document, Where, unknown
from gatekeeper.reading.fields import MapSet

MAX_MAPS = 500
MAX_OPPONENTS = 64

AtRef = Callable[[str], Snapshot]


def pin_terms(pins: Pins, document: Document, origin: str, tree: Snapshot, at: AtRef) -> Terms:
    """Raises InvalidFile."""
    policy = load_policy(document)
    game = pin_game(pins, policy, document, tree)
    pins = pins.playing(game)
    if MIRROR in policy.opponents:
        raise document.error(("opponents", MIRROR), "this set is always the baseline itself")
    if sum(map(len, policy.opponents.values())) > MAX_OPPONENTS:
        raise document.error(("opponents",), f"there are over {MAX_OPPONENTS} opponents")
    opponents = []
    for name, members in policy.opponents.items():
        for index, opponent in enumerate(members):
            try:
                opponents.append(_opponent(pins, name, opponent, tree, at))
            except (BadBot, BadInput) as error:
                raise document.error(("opponents", name, index), str(error)) from error
    classes = _classes(pins, document, policy)

    def maps(sets: tuple[MapSet, ...], *where: str) -> tuple[PinnedMap, ...]:
        return pin_maps(pins, document, where, sets, tree, classes)

    scenarios = None
    if policy.cpu and pins.game.safety:
        large = maps(policy.cpu.large_maps, "cpu", "large_maps")
        scenarios = pin_scenarios(pins, pins.game.safety, policy.cpu, large, classes)
    terms = Terms(
        policy=policy,
        origin=origin,
        maps=maps(policy.maps, "maps"),
        opponents=tuple(opponents),
        held_out=maps(policy.unseen.held_out if policy.unseen else (), "unseen", "held_out"),
        cpu=scenarios,
        game=game,
        repeats=pins.game.repeats,
    )
    validate_terms(terms, document, pins.game)
    return terms


def _opponent(
    pins: Pins, set_name: str, opponent: Opponent, tree: Snapshot, at: AtRef
) -> PinnedOpponent:
    bot = pins.bot(at(opponent.ref) if opponent.ref else tree, opponent.path, opponent.set)
    name = opponent.path + (f"@{opponent.ref}" if opponent.ref else "")
    name += describe_switches(opponent.set)
    # Schedules find their artifacts by name, and this one would take the baseline's place.
    return PinnedOpponent(name=f"./{name}" if name == BASELINE else name, set=set_name, bot=bot)


def _classes(pins: Pins, document: Document, policy: Policy) -> ClassRules:
    if not policy.classes:
        return pins.game.map_classes()
    features = pins.game.map_features(next(iter(pins.game.bundled_maps().values())))
    for name, conditions in policy.classes.items():
        for feature in sorted(conditions.keys() - features.keys()):
            raise document.error(("classes", name, feature), unknown("feature", feature, features))
        for feature, bounds in conditions.items():
            if bounds.min is not None and bounds.max is not None and bounds.min > bounds.max:
                message = "`min` is over `max`, so no map is in this class; swap them"
                raise document.error(("classes", name, feature), message)
    return policy.classes


def pin_maps(
    pins: Pins,
    document: Document,
    where: Where,
    sets: tuple[MapSet, ...],
    tree: Snapshot,
    classes: ClassRules,
) -> tuple[PinnedMap, ...]:
    # By text, because a map that is listed twice would be played twice on the same seeds.
    found: dict[str, tuple[GameMap, str]] = {}
    for index, map_set in enumerate(sets):
        try:
            for game_map, spec in _maps(pins, map_set, tree):
                found.setdefault(game_map.text, (game_map, spec))
                if len(found) > MAX_MAPS:
                    raise BadInput(f"there are over {MAX_MAPS} maps")
        except BadInput as error:
            raise document.error((*where, index), str(error)) from error
    names = Counter(game_map.name.lower() for game_map, _ in found.values())
    for name in (name for name, count in names.items() if count > 1):
        raise document.error(where, f"two different maps are named '{name}'; rename one")
    return tuple(pins.map(game_map, spec, classes) for game_map, spec in found.values())


def _maps(pins: Pins, map_set: MapSet, tree: Snapshot) -> Iterator[tuple[GameMap, str]]:
    game = pins.game
    if map_set.name is None:
        families = [map_set.family] if map_set.family else game.map_families()
        if not families:
            raise BadInput("this game cannot generate maps; list them under `game.maps`")
        for index in range(map_set.generate or 0):
            generated = game.generate_map(families[index % len(families)], map_set.seed + index)
            yield generated, generated.name
    elif map_set.name.lower() == BUNDLED:
        yield from ((game_map, name) for name, game_map in game.bundled_maps().items())
    elif files := matching_files(tree, map_set.name):
        yield from ((pins.map_file(path, text), tree.spec(path)) for path, text in files.items())
    elif bundled := pins.bundled_map(map_set.name):
        yield bundled, bundled.name
    elif "/" in map_set.name:
        raise BadInput(f"no file matches '{map_set.name}'. Name files, such as maps/*.map")
    else:
        raise BadInput(unknown("map", map_set.name, [BUNDLED, *game.bundled_maps()]))
