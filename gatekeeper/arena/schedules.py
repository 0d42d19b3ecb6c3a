"""Which map, opponent and seed each block has. It is all fixed before the first game."""

import hmac
import math
from collections.abc import Callable, Mapping, Sequence

from gatekeeper.arena.repetition import SAMPLE_BLOCKS
from gatekeeper.arena.twins import Block, Slot
from gatekeeper.change.plan import Terms
from gatekeeper.policy.model import MIN_TWINS, MIRROR
from gatekeeper.values import digest

BASELINE = "baseline"
"""The name of the mirror set's one opponent."""
SEED_SECRET = "seeds"
FIRST_FRESH_SEED = 2**32
"""Every fixed seed is below it."""

Seeds = Callable[..., int]
"""From the values that set a game apart to its seed."""


def fixed_seeds(*parts: object) -> int:
    return int(digest("screen", *parts)[:8], 16)


def attempt_seeds(secret: str, baseline: str, attempt: int) -> Seeds:
    """Nothing of the candidate goes in, so all changes on one baseline share its arm."""

    def seeds(*parts: object) -> int:
        message = digest("confirm", baseline, attempt, *parts).encode()
        # Small enough to survive any JSON reader.
        return FIRST_FRESH_SEED + int(
            hmac.digest(secret.encode(), message, "sha256").hex()[:12], 16
        )

    return seeds


def lay_out(terms: Terms, against: Sequence[str], blocks: int) -> list[Slot]:
    """Lap after lap over the maps, with the opponents in turn. An empty `against` is all sets."""
    opponents = [opponent for opponent in _everyone(terms) if not against or opponent[1] in against]
    maps, rivals = len(terms.maps), len(opponents)
    # The turns shift by one whenever they would repeat, so that each map gets every opponent.
    period = math.lcm(maps, rivals)
    return [
        Slot(terms.maps[n % maps], *opponents[(n + n // period) % rivals], lap=n // maps)
        for n in range(blocks)
    ]


def _everyone(terms: Terms) -> list[tuple[str, str]]:
    return [(BASELINE, MIRROR), *((o.name, o.set) for o in terms.opponents)]


def whole_laps(terms: Terms, twins: int) -> int:
    """The blocks of the fewest laps that hold so many twins."""
    return math.ceil(twins / 2 / len(terms.maps)) * len(terms.maps)


def looks(terms: Terms) -> tuple[int, ...]:
    """The number of blocks at each look of the confirmation."""
    assert terms.policy.census
    confirm = terms.policy.census.confirm
    every = confirm.look_every or confirm.twins
    sizes = {
        whole_laps(terms, twins) for twins in (*range(every, confirm.twins, every), confirm.twins)
    }
    return tuple(sorted(size for size in sizes if 2 * size >= MIN_TWINS))


def equivalence_slots(terms: Terms) -> list[Slot]:
    """The least alike maps first, since there may be fewer blocks than maps."""
    seen: dict[str, int] = {}
    ranks = {}
    for pinned in terms.maps:
        ranks[pinned] = seen[pinned.map_class] = seen.get(pinned.map_class, 0) + 1
    spread = terms.model_copy(update={"maps": tuple(sorted(terms.maps, key=ranks.__getitem__))})
    return lay_out(spread, (), math.ceil(terms.policy.equivalence.twins / 2))


def repetition_slots(terms: Terms) -> list[Slot]:
    """Every opponent plays, since a bot too can keep a game from repeating."""
    everyone = _everyone(terms)
    blocks = max(SAMPLE_BLOCKS, len(everyone)) if not terms.repeats else 0
    return [
        Slot(terms.maps[index % len(terms.maps)], *everyone[index % len(everyone)], lap=index)
        for index in range(blocks)
    ]


def screen_slots(terms: Terms) -> list[Slot]:
    screen = terms.policy.census and terms.policy.census.screen
    return lay_out(terms, screen.against, whole_laps(terms, screen.twins)) if screen else []


def confirmation_slots(terms: Terms) -> list[Slot]:
    census = terms.policy.census
    return lay_out(terms, census.confirm.against, looks(terms)[-1]) if census else []


def sprt_slots(terms: Terms) -> list[Slot]:
    return lay_out(terms, [MIRROR], terms.policy.sprt.games // 2) if terms.policy.sprt else []


def census_games(slots: Sequence[Slot]) -> int:
    """Against the mirror, the baseline's two games of a block are one and the same."""
    return sum(3 if slot.opponent_set == MIRROR else 4 for slot in slots)


def most_games(terms: Terms, equivalence: bool) -> int:
    """If no stage stops early, and no game is stored."""
    slots = [*screen_slots(terms), *confirmation_slots(terms)]
    slots += equivalence_slots(terms) if equivalence else []
    twins = census_games(slots) if terms.repeats else 4 * len(slots)
    sample = 6 * len(repetition_slots(terms))
    return sample + twins + 2 * len(sprt_slots(terms)) + safety_games(terms)


def safety_games(terms: Terms) -> int:
    policy, games = terms.policy, 0
    if terms.cpu and policy.cpu:
        games += 2 * sum(len(scenario.maps) for scenario in terms.cpu.scenarios)
        games += len(terms.cpu.self_test.maps)
        games += len(terms.cpu.fallback.maps) if policy.cpu.fallback else 0
    if policy.unseen:
        games += 3 * (policy.unseen.maps + len(terms.held_out))
    return games


def seeded(slots: Sequence[Slot], artifacts: Mapping[str, str], seeds: Seeds) -> list[Block]:
    return [
        Block(
            slot, artifacts[slot.opponent], seeds(slot.map.text, artifacts[slot.opponent], slot.lap)
        )
        for slot in slots
    ]
