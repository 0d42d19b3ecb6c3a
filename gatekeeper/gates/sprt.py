"""Does the candidate beat the baseline, head to head?"""

import math
from collections.abc import Iterator, Sequence
from typing import Annotated, ClassVar, Literal, NamedTuple

from pydantic import Field, model_validator

from gatekeeper.arena.arena import Arena
from gatekeeper.arena.pinned import PinnedMap, Setting
from gatekeeper.arena.queue import GameQueue
from gatekeeper.arena.results import GateResult, Numbers, Path, RuleResult, Verdict, Waypoint
from gatekeeper.arena.schedules import MIRROR, lay_out
from gatekeeper.arena.twins import Block
from gatekeeper.games.kpis import SCORE
from gatekeeper.games.play import SIDES
from gatekeeper.games.protocol import Game
from gatekeeper.gates.census.gate import Census
from gatekeeper.gates.elsewhere import judged_on, look_elsewhere, same_everywhere
from gatekeeper.gates.gate import COMPARED, Assumptions, Batches, Case, Gate, Kind, Odds, Situation
from gatekeeper.jobs.steps import Steps
from gatekeeper.reading.document import Problems
from gatekeeper.reading.fields import Count, ErrorRate, Section, Word
from gatekeeper.stats.elo import rate
from gatekeeper.stats.sprt import ACCEPT, PairTest, Triangular, Truncated, behaviour
from gatekeeper.values import digest

Elo = Annotated[float, Field(ge=-400, le=400)]
NAME = "sprt"


_AGAINST_THE_BASELINE = Census.model_validate(
    {"confirm": {"twins": 120, "against": MIRROR}, "rules": [{"no_harm": SCORE}]}
)
"""The census that looks for harm when a change that the SPRT accepted meets a new base."""


class Pair(NamedTuple):
    """One map and seed, from both sides. An attempt keeps these after its base has moved."""

    context: str
    scores: tuple[float, float]
    games: str
    """A hash that is equal for pairs that are copies of each other."""
    same: bool
    """Whether the two bots played alike, so that it made no difference which had which side."""


class Sprt(Section, Gate):
    test: Annotated[Literal["truncated", "triangular"], Word] = "truncated"
    """The truncated test decides after each batch, and the triangular one after any pair."""
    elo: tuple[Elo, Elo] = (-30, 30)
    """The strength of a change that should be rejected, and of one that should be accepted."""
    alpha: ErrorRate = 0.1
    """The chance of accepting a change of the lower strength."""
    beta: ErrorRate | None = None
    """The chance of rejecting a change of the higher strength. The default is `alpha`."""
    batch: Annotated[Count, Field(ge=2, multiple_of=2)] = 44
    """How many games the truncated test plays between decisions."""
    games: Annotated[Count, Field(ge=2, le=2000, multiple_of=2)] = 176
    """The most games to play."""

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

    def applies(self, situation: Situation) -> bool:
        return situation.kind in COMPARED and situation.kind is not Kind.DORMANT

    def run(self, case: Case) -> Steps[GateResult]:
        earlier = case.earlier_evidence(NAME, list[Pair])

        def test_on(maps: Sequence[PinnedMap]) -> Steps[tuple[GateResult, list[Pair]]]:
            slots = lay_out(case.setting, [MIRROR], self.games // 2, maps)
            blocks, arena = case.blocks(slots, fresh_for=NAME), case.arena.naming(maps)
            test = self.pair_test(len(maps))
            return sprt(arena, test, blocks, case.draw.candidate, earlier, case.context)

        result, pairs = yield from test_on(case.setting.maps)
        if all(pair.same for pair in pairs) and len(pairs) >= len(case.setting.maps):
            tried, differing = yield from look_elsewhere(case)
            if not differing:
                bare = result.model_copy(update={"notes": (), "paths": ()})
                return same_everywhere(case, bare, tried)
            earlier = []
            result, pairs = yield from test_on(differing)
            result = judged_on(result, differing)
        if earlier:
            result = yield from _AGAINST_THE_BASELINE.after_a_base_move(case, result)
        return case.with_evidence(result, pairs)

    def batches(self, case: Case) -> Batches:
        if case.earlier_evidence(NAME, list[Pair]):
            return [_AGAINST_THE_BASELINE.recheck_games(case)]
        blocks = case.blocks(lay_out(case.setting, [MIRROR], self.games // 2), fresh_for=NAME)
        return [[block.match(case.draw.candidate, side) for block in blocks for side in SIDES]]

    def problems(self, setting: Setting, game: Game) -> Problems:
        if setting.players > len(SIDES):
            why = f"this test is head to head, and the game has {setting.players} players"
            yield (), f"{why}. Write `sprt: off`, and use a census"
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

    def odds(self, setting: Setting, assumed: Assumptions) -> list[Odds]:
        found = (behaviour(self.pair_test(len(setting.maps)), elo) for elo in assumed.elos)
        return [Odds(accepting, accepting, games) for accepting, games in found]


def sprt(
    arena: Arena,
    test: PairTest,
    blocks: list[Block],
    candidate: str,
    earlier: Sequence[Pair] = (),
    context: str = "",
) -> Steps[tuple[GateResult, list[Pair]]]:
    """Play pairs until the test decides. Pairs from earlier bases replace the first blocks."""
    matches = [block.match(candidate, side) for block in blocks[len(earlier) :] for side in SIDES]
    queue, pairs = GameQueue(arena, NAME, matches), list(earlier)
    tallies: list[tuple[int, int, int]] = []
    lead = squares = decision = 0
    seen: set[str] = set()
    while not decision:
        if len(tallies) == len(pairs):
            a, b = yield from queue.take(2)
            own = a.readings["A"][SCORE].value, b.readings["B"][SCORE].value
            games = digest(blocks[len(pairs)].slot.map.text, a.course, b.course)[:16]
            pairs.append(Pair(context, own, games, same=a.course == b.course))
        pair = pairs[len(tallies)]
        pair_lead = round(2 * sum(pair.scores) - 2)
        # A copy is no new evidence for the candidate. Dropping a lost one would favour it.
        pair_lead = min(pair_lead, 0) if pair.games in seen else pair_lead
        seen.add(pair.games)
        lead, squares = lead + pair_lead, squares + pair_lead**2
        tallies.append((len(tallies) + 1, lead, squares))
        decision = int(test.decide(*tallies[-1]))
    scores = [score for pair in pairs[: len(tallies)] for score in pair.scores]
    copies = len(tallies) - len(seen)
    rating = rate([(a + b) / 2 for a, b in zip(scores[::2], scores[1::2], strict=True)])
    spread = "no observed variation"
    if rating.interval:
        low, high = rating.interval
        spread = f"95%: {low:+z.0f} to {high:+z.0f}"
        spread += f"; likelihood of superiority {rating.superiority:.0%}"
    tally = f"{scores.count(1)} wins, {scores.count(0.5)} draws and {scores.count(0)} losses"
    if accepted := decision == ACCEPT:
        yield from queue.settle_faults()
    caution = "The test stops when it looks decided, so that figure only describes these games."
    if (middle := sum(test.elo) / 2) == 0:
        caution += " It accepts about half of all neutral changes, so it is no proof of a gain."
    elif middle < 0:
        caution += " Its bounds favour accepting a neutral change, so it is no proof of a gain."
    verdict: Verdict = "pass" if accepted else "fail"
    summary = f"{'accepted' if accepted else 'rejected'} at {tally} against the baseline"
    if 2 * copies > len(tallies):
        verdict, summary = "inconclusive", f"{copies} of {len(tallies)} pairs are copies of others"
    notes = f"{rating.elo:+z.0f} Elo ({spread}).", caution, *queue.watch.notes()
    numbers = Numbers(metric="elo", estimate=rating.elo if math.isfinite(rating.elo) else None)
    rule, path = RuleResult.of(verdict, summary, numbers), _path(test, tallies)
    result = GateResult(
        name=NAME, verdict=verdict, summary=summary, rules=[rule], notes=notes, paths=[path]
    )
    return result, pairs


def _path(test: PairTest, tallies: list[tuple[int, int, int]]) -> Path:
    points = []
    for tally in tallies:
        value, low, high = test.standing(*tally)
        points.append(Waypoint(at=2 * tally[0], value=value, low=low, high=high))
    title = "the candidate beats the baseline"
    return Path(title=title, x="games", y="log-likelihood ratio", points=tuple(points))
