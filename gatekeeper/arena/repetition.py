"""Tests whether a game plays out the same way twice, where the game cannot promise it."""

from collections.abc import Sequence
from dataclasses import replace

from gatekeeper.arena.arena import Arena
from gatekeeper.arena.pinned import Setting
from gatekeeper.arena.queue import GameQueue
from gatekeeper.arena.schedules import everyone, fixed_seeds, seated, seeded
from gatekeeper.arena.twins import Slot
from gatekeeper.errors import MachineFault
from gatekeeper.games.jobs import Match
from gatekeeper.jobs.steps import Steps

NAME = "repetition"
SAMPLE_BLOCKS = 4
CONSEQUENCE = (
    "So this comparison plays baseline games of its own, replays cannot prove equivalence, and "
    "`gatekeeper play` will not reproduce a game. The statistics still hold."
)


def slots(setting: Setting) -> list[Slot]:
    """Lay out a sample that has every opponent, since a bot too can keep a game from repeating."""
    maps, rivals = setting.maps, everyone(setting)
    blocks = 0 if setting.repeats else max(SAMPLE_BLOCKS, len(rivals))
    found = [Slot(maps[n % len(maps)], *rivals[n % len(rivals)], lap=n) for n in range(blocks)]
    return seated(setting, found)


def most_games(setting: Setting) -> int:
    return 6 * len(slots(setting))


def tested(arena: Arena, setting: Setting, a: str, b: str) -> Steps[tuple[Arena, str | None]]:
    """Gives an arena that knows whether the artifacts' games repeat, and a warning if not."""
    if arena.repeats:
        return arena, None
    blocks = seeded(slots(setting), arena.opponents, fixed_seeds)
    matches = dict.fromkeys(m for it in blocks for m in (it.match(a, "A"), it.match(b, "B")))
    place = yield from sample(arena, list(matches))
    if not place and setting.repeats is None:
        return replace(arena, repeats=True), None
    why = f"the same bots played two different games on {place}" if place else "the policy says so"
    return arena, f"The game does not repeat: {why}. {CONSEQUENCE}"


def sample(arena: Arena, matches: Sequence[Match]) -> Steps[str | None]:
    """Gives the map and seed on which the game did not repeat, if there are any."""
    twice = [take for m in matches for take in (m, m.model_copy(update={"take": NAME}))]
    reseeded = [match.model_copy(update={"seed": match.seed + 1}) for match in matches]
    queue = GameQueue(arena, NAME, [*twice, *reseeded])
    courses = []
    for match in matches:
        first, second = yield from queue.take(2)
        if first.course != second.course:
            return arena.place(match)
        courses.append(first.course)
    for course in courses:
        [game] = yield from queue.take(1)
        if game.course != course:
            return None
    # Every lap would be a copy of the first, and would pass for fresh evidence.
    raise MachineFault(
        f"another seed changed none of {len(matches)} games, so more games would prove nothing. "
        "Let the seed vary the game, such as by its opening"
    )
