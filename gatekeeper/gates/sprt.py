"""Does the candidate beat the baseline, head to head?"""

from gatekeeper.arena.arena import Arena, GameQueue
from gatekeeper.arena.results import GateResult, Path, Waypoint
from gatekeeper.arena.twins import Block
from gatekeeper.games.kpis import SCORE
from gatekeeper.games.play import SIDES
from gatekeeper.jobs.steps import Steps
from gatekeeper.stats.elo import rate
from gatekeeper.stats.sprt import ACCEPT, PairTest

NAME = "sprt"


def sprt(arena: Arena, test: PairTest, blocks: list[Block], candidate: str) -> Steps[GateResult]:
    matches = [block.match(candidate, side) for block in blocks for side in SIDES]
    queue = GameQueue(arena, NAME, matches)
    scores: list[float] = []
    lead = squares = decision = 0
    tallies = []
    while not decision:
        games = yield from queue.take(2)
        scores += [
            game.readings[side][SCORE].value for game, side in zip(games, SIDES, strict=True)
        ]
        pair_lead = round(2 * sum(scores[-2:]) - 2)
        lead, squares = lead + pair_lead, squares + pair_lead**2
        tallies.append((len(scores) // 2, lead, squares))
        decision = int(test.decide(*tallies[-1]))

    rating = rate([(a + b) / 2 for a, b in zip(scores[::2], scores[1::2], strict=True)])
    spread = "no observed variation"
    if rating.interval:
        low, high = rating.interval
        spread = f"95%: {low:+z.0f} to {high:+z.0f}"
        spread += f"; likelihood of superiority {rating.superiority:.0%}"
    tally = f"{scores.count(1)} wins, {scores.count(0.5)} draws and {scores.count(0)} losses"
    accepted = decision == ACCEPT
    caution = "The test stops when it looks decided, so that figure only describes these games."
    if (middle := sum(test.elo) / 2) == 0:
        caution += " It accepts about half of all neutral changes, so it is no proof of a gain."
    elif middle < 0:
        caution += " Its bounds favour accepting a neutral change, so it is no proof of a gain."
    return GateResult(
        name=NAME,
        verdict="pass" if accepted else "fail",
        summary=f"{'accepted' if accepted else 'rejected'} at {tally} against the baseline",
        notes=(
            f"{rating.elo:+z.0f} Elo ({spread}).",
            caution,
            *queue.fault_notes(),
        ),
        paths=(_path(test, tallies),),
    )


def _path(test: PairTest, tallies: list[tuple[int, int, int]]) -> Path:
    points = []
    for tally in tallies:
        value, low, high = test.standing(*tally)
        points.append(Waypoint(at=2 * tally[0], value=value, low=low, high=high))
    title = "the candidate beats the baseline"
    return Path(title=title, x="games", y="log-likelihood ratio", points=tuple(points))
