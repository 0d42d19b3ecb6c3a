"""Does a game play out the same way twice? Asked of a game that cannot promise it."""

from collections.abc import Sequence

from gatekeeper.arena.arena import Arena, GameQueue
from gatekeeper.errors import MachineFault
from gatekeeper.games.jobs import Match
from gatekeeper.jobs.steps import Steps

NAME = "repetition"
SAMPLE_BLOCKS = 4
CONSEQUENCE = (
    "So this comparison plays baseline games of its own, replays cannot prove equivalence, and "
    "`gatekeeper play` will not reproduce a game. The statistics still hold."
)


def sample(arena: Arena, matches: Sequence[Match]) -> Steps[str | None]:
    """Where the game did not repeat, if anywhere."""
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
