"""Does the candidate beat the baseline, head to head?"""

from collections.abc import Iterator, Sequence
from typing import Annotated, ClassVar, Literal

from pydantic import Field, model_validator

from gatekeeper.arena.arena import Arena, GameQueue
from gatekeeper.arena.pinned import Setting
from gatekeeper.arena.results import GateResult, Path, Waypoint
from gatekeeper.arena.schedules import MIRROR, lay_out
from gatekeeper.arena.twins import Block, Slot
from gatekeeper.games.kpis import SCORE
from gatekeeper.games.play import SIDES
from gatekeeper.games.protocol import Game
from gatekeeper.gates.gate import COMPARED, Case, Gate, Kind, Odds, Situation
from gatekeeper.jobs.steps import Steps
from gatekeeper.reading.document import Problems
from gatekeeper.reading.fields import (
    Count,
    ErrorRate,
    Section,
    Word,
)
from gatekeeper.stats.elo import rate
from gatekeeper.stats.sprt import ACCEPT, PairTest, Triangular, Truncated, behaviour

Elo = Annotated[float, Field(ge=-400, le=400)]
NAME = "sprt"


class Sprt(Section, Gate):
    test: Annotated[Literal["truncated", "triangular"], Word] = "truncated"
    elo: tuple[Elo, Elo] = (-30, 30)
    alpha: ErrorRate = 0.1
    beta: ErrorRate | None = None
    """Alpha, where it is left out."""
    batch: Annotated[Count, Field(ge=2, multiple_of=2)] = 44
    games: Annotated[Count, Field(ge=2, le=2000, multiple_of=2)] = 176

    name: ClassVar = NAME
    rank: ClassVar = 80
    compares: ClassVar = True
    spends_attempt: ClassVar = True
    looser_when_higher: ClassVar = {"alpha": True, "elo": False}

    @model_validator(mode="after")
    def _consistent(self) -> "Sprt":
        if self.elo[0] >= self.elo[1]:
            raise ValueError("`elo` is the lower bound, then the higher one, such as [-30, 30]")
        if self.test == "truncated" and self.games % self.batch:
            raise ValueError(f"{self.games} games are not whole batches of {self.batch}")
        if self.test == "triangular" and self.beta not in (None, self.alpha):
            raise ValueError("the triangular test has one error rate; leave `beta` out")
        return self

    def pair_test(self, maps: int) -> PairTest:
        if self.test == "triangular":
            return Triangular(self.elo, self.alpha, maps, self.games // 2)
        beta = self.beta or self.alpha
        return Truncated(self.elo, self.alpha, beta, self.batch // 2, self.games // 2)

    def slots(self, setting: Setting) -> list[Slot]:
        return lay_out(setting, [MIRROR], self.games // 2)

    def applies(self, situation: Situation) -> bool:
        return situation.kind in COMPARED and situation.kind is not Kind.DORMANT

    def run(self, case: Case) -> Steps[GateResult]:
        blocks = case.blocks(self.slots(case.setting), fresh_for=NAME)
        return sprt(case.arena, self.pair_test(len(case.setting.maps)), blocks, case.draw.candidate)

    def problems(self, setting: Setting, game: Game) -> Problems:
        if self.games // 2 < len(setting.maps):
            yield (), f"{self.games} games do not reach both sides of {len(setting.maps)} maps"

    def sentences(self, setting: Setting) -> Iterator[str]:
        test = self.pair_test(len(setting.maps))
        lead = (
            f"A {self.test} test of {self.elo[0]:+g} against {self.elo[1]:+g} Elo plays the "
            f"baseline for at most {self.games} games"
        )
        if isinstance(test, Truncated):
            at, low, high = ("/".join(map(str, c)) for c in zip(*test.thresholds(), strict=True))
            yield f"{lead}. After {at} games it accepts at {high} wins and rejects at {low}."
        else:
            errs = f"It errs {self.alpha:.0%} of the time at each."
            yield f"{lead}, and may stop after any pair. {errs}"

    def most_games(self, setting: Setting) -> int:
        return self.games

    def odds(self, setting: Setting, elos: Sequence[float]) -> list[Odds]:
        found = (behaviour(self.pair_test(len(setting.maps)), elo) for elo in elos)
        return [Odds(accepting, accepting, games) for accepting, games in found]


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
