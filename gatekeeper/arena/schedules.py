"""Which map, opponent and seed each block has. It is all fixed before the first game."""

import hmac
import math
from collections.abc import Callable, Mapping, Sequence

from gatekeeper.arena.pinned import PinnedMap, Setting
from gatekeeper.arena.twins import Block, Slot
from gatekeeper.values import digest

MIRROR = "mirror"
"""The opponent set that is the baseline itself."""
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


def lay_out(
    setting: Setting, against: Sequence[str], blocks: int, order: Sequence[PinnedMap] = ()
) -> list[Slot]:
    """Lap after lap over the maps, with the opponents in turn. An empty `against` is all sets."""
    opponents = [
        opponent for opponent in everyone(setting) if not against or opponent[1] in against
    ]
    order = order or setting.maps
    maps, rivals = len(order), len(opponents)
    # The turns shift by one whenever they would repeat, so that each map gets every opponent.
    period = math.lcm(maps, rivals)
    return [
        Slot(order[n % maps], *opponents[(n + n // period) % rivals], lap=n // maps)
        for n in range(blocks)
    ]


def everyone(setting: Setting) -> list[tuple[str, str]]:
    """Each opponent's name and set."""
    return [(BASELINE, MIRROR), *((o.name, o.set) for o in setting.opponents)]


def whole_laps(setting: Setting, twins: int) -> int:
    """The blocks of the fewest laps that hold so many twins."""
    return math.ceil(twins / 2 / len(setting.maps)) * len(setting.maps)


def twin_games(slots: Sequence[Slot], repeats: bool | None = True) -> int:
    """Against the mirror, the baseline's two games of a block are one and the same."""
    return sum(3 if repeats and slot.opponent_set == MIRROR else 4 for slot in slots)


def seeded(slots: Sequence[Slot], artifacts: Mapping[str, str], seeds: Seeds) -> list[Block]:
    return [
        Block(
            slot, artifacts[slot.opponent], seeds(slot.map.text, artifacts[slot.opponent], slot.lap)
        )
        for slot in slots
    ]
