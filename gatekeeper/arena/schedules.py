"""Which map, opponents, seats and seed each block has. All are fixed before the first game."""

import hmac
import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from gatekeeper.arena.pinned import PinnedMap, Setting
from gatekeeper.arena.twins import Block, Rota, Slot
from gatekeeper.games.jobs import Seating
from gatekeeper.games.play import SIDES
from gatekeeper.values import digest

MIRROR = "mirror"
"""The opponent set that is the baseline itself."""
BASELINE = "baseline"
"""The name of the mirror set's one opponent."""
SEED_SECRET = "seeds"
FIRST_FRESH_SEED = 2**32
"""Every fixed seed is below it."""

Seeds = Callable[..., int]
"""Gives a game's seed, from the values that set the game apart."""


def fixed_seeds(*parts: object) -> int:
    return int(digest("screen", *parts)[:8], 16)


def attempt_seeds(secret: str, baseline: str, attempt: int) -> Seeds:
    """Derive an attempt's seeds. No candidate goes in, so changes share the baseline's games."""

    def seeds(*parts: object) -> int:
        message = digest("confirm", baseline, attempt, *parts).encode()
        # Twelve digits keep a seed small enough for any JSON reader.
        return FIRST_FRESH_SEED + int(
            hmac.digest(secret.encode(), message, "sha256").hex()[:12], 16
        )

    return seeds


def lay_out(
    setting: Setting, against: Sequence[str], blocks: int, order: Sequence[PinnedMap] = ()
) -> list[Slot]:
    """Goes lap after lap over the maps, with the opponents in turn.

    An empty `against` means all sets.
    """
    opponents = [
        opponent for opponent in everyone(setting) if not against or opponent[1] in against
    ]
    order = order or setting.maps
    maps, rivals = len(order), len(opponents)
    # The turns shift by one whenever they would repeat, so that each map gets every opponent.
    period = math.lcm(maps, rivals)
    slots = [
        Slot(order[n % maps], *opponents[(n + n // period) % rivals], lap=n // maps)
        for n in range(blocks)
    ]
    return seated(setting, slots, maps)


def seated(setting: Setting, slots: list[Slot], maps: int = 1) -> list[Slot]:
    """With more than two players, the bot takes the seats in turn against each opponent.

    So wherever a schedule is cut, no seat has been played much more often than another. The rest of
    a line-up comes from the opponent's own set, so that a rule about a set reads only that set.
    """
    if setting.players == len(SIDES):
        return slots
    rivals, met, found = everyone(setting), Counter[tuple[str, str]](), []
    period = math.lcm(maps, _turns_for_all_seats(setting.players))
    for slot in slots:
        rival = slot.opponent, slot.opponent_set
        # As with the opponents, the shift lets each map have every seat.
        number = rivals.index(rival) + met[rival] + met[rival] // period
        company = tuple(name for name, among in rivals if among == slot.opponent_set)
        found.append(replace(slot, rota=Rota(setting.players, number, company)))
        met[rival] += 1
    return found


def in_every_seat(slots: Sequence[Slot]) -> Iterator[Slot]:
    """Repeats each slot until the bot has had every seat in it."""
    for slot in slots:
        yield slot
        if rota := slot.rota:
            for turn in range(1, math.ceil(rota.players / 2)):
                yield replace(slot, rota=replace(rota, number=rota.number + turn), lap=-turn)


def _turns_for_all_seats(players: int) -> int:
    """After so many turns of two seats, each seat has come up equally often."""
    return math.lcm(players, 2) // 2


def everyone(setting: Setting) -> list[tuple[str, str]]:
    """Each opponent's name and set."""
    return [(BASELINE, MIRROR), *((o.name, o.set) for o in setting.opponents)]


def whole_laps(setting: Setting, twins: int) -> int:
    """Count the blocks in the fewest whole laps that hold this many twins."""
    return math.ceil(twins / 2 / len(setting.maps)) * len(setting.maps)


def twin_games(slots: Sequence[Slot], repeats: bool | None = True) -> int:
    """Count the games. In a mirror block, the baseline's two games are the same game."""
    return sum(3 if repeats and slot.opponent_set == MIRROR else 4 for slot in slots)


def seeded(slots: Sequence[Slot], artifacts: Mapping[str, str], seeds: Seeds) -> list[Block]:
    return [_block(slot, artifacts, seeds) for slot in slots]


def _block(slot: Slot, artifacts: Mapping[str, str], seeds: Seeds) -> Block:
    opponent = artifacts[slot.opponent]
    seed = seeds(slot.map.text, opponent, slot.lap)
    if not (rota := slot.rota):
        return Block(slot, opponent, seed)
    draws = (fixed_seeds("line-up", seed, n) for n in range(rota.players - len(SIDES)))
    others = tuple(rota.company[draw % len(rota.company)] for draw in draws)
    seating = Seating(seats=rota.seats, others=[artifacts[name] for name in others])
    return Block(slot, opponent, seed, seating, others)
