"""A KPI over a series of builds, and the step at which it changed most.

Every build plays the start of one schedule, as the oldest build's twin. The builds around the
likeliest step then play more of it. That step is tested alone on other seeds, and it is named only
if that test confirms it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise

import numpy as np

from gatekeeper.arena.arena import Arena
from gatekeeper.arena.results import Row
from gatekeeper.arena.schedules import MIRROR, everyone, fixed_seeds, lay_out, seeded
from gatekeeper.arena.twins import Block, Slot, twin_matches
from gatekeeper.change.git import SHORT
from gatekeeper.change.workspace import Checkout
from gatekeeper.errors import BadInput
from gatekeeper.games.jobs import Match
from gatekeeper.games.kpis import SCORE
from gatekeeper.gates.census.design import MIN_BLOCKS
from gatekeeper.gates.census.judge import Z_95
from gatekeeper.gates.census.sample import BlockResult, Sample
from gatekeeper.gates.census.validation import kpi_problems
from gatekeeper.jobs.steps import Steps
from gatekeeper.policy.terms import Terms
from gatekeeper.reading.document import Document
from gatekeeper.releases.naming import repository_here
from gatekeeper.releases.release import releases_of
from gatekeeper.stats import changepoint
from gatekeeper.stats.paired import Floats
from gatekeeper.studies.comparison import against, elo_of, line_up, play
from gatekeeper.studies.experiments import Experiment
from gatekeeper.studies.ranges import DistinctBuild, distinct_builds, revisions
from gatekeeper.studies.results import Bisection, Change, Level, Skipped, Step
from gatekeeper.wording import counted

SURVEY_STAGE = "history: every build"
GAMES = 1500
LEAST_GAMES = 400
SURVEY, ENDS, TEST = 0.15, 0.08, 0.22
"""The shares of the games for all builds alike, for the newest, and for the test of the step."""
LEAST_BLOCKS = 2
ROUND_BLOCKS = 4
SURE, SURE_BLOCKS = 0.995, 30
"""The search ends at this probability, once both builds of the step have played these blocks."""
LOPSIDED = 0.2
"""An opponent that takes or leaves less than this share of the points says little about score."""


def bisecting(
    here: Checkout, typed: str, policy: str | None, kpi: str, games: int | None
) -> Experiment:
    workspace, terms, kpi = here.workspace, here.terms(policy), kpi.strip().lower()
    game, repository = workspace.game, repository_here(workspace)
    Document("--kpi", {}, {}).refuse(kpi_problems((), kpi, terms, game, decides=False))
    found = revisions(here, typed, releases_of(workspace.store, repository), terms.policy)
    budget = games or max(GAMES, least_games(len(found)))
    if budget < (least := least_games(len(found))):
        raise BadInput(f"{counted(len(found), 'version')} need --games {least} or more.")

    def steps() -> Steps[Bisection]:
        builds, skipped = yield from distinct_builds(game, found)
        if not builds:
            raise BadInput(f"No commit in {typed} has a bot that builds. {skipped[-1].problem}")
        arena = yield from line_up(game, terms, [(it.bot, it.artifact) for it in builds], kpi)
        return (yield from bisect(arena, terms, builds, kpi, budget, skipped))

    cost = f"Policy: {terms.origin}.\n{counted(len(found), 'version')}, and up to {budget:,} games."
    span = f"{found[0].commit[:SHORT]}..{found[-1].commit[:SHORT]}"
    return Experiment(repository, f"{kpi} over {span}", cost, steps(), {typed: span})


def least_games(versions: int) -> int:
    return max(LEAST_GAMES, 10 * LEAST_BLOCKS * versions)


def bisect(
    arena: Arena,
    terms: Terms,
    builds: Sequence[DistinctBuild],
    kpi: str,
    budget: int,
    skipped: Sequence[Skipped] = (),
    falling: bool = False,
) -> Steps[Bisection]:
    """Looks for the step. The arena's mirror must be the oldest build. `falling` ignores rises."""
    if not builds[1:]:
        only = Level(commit=builds[0].commit, title=builds[0].title, twins=0, row=None)
        summary = "The range holds one build of the bot, so there is no step to look for."
        return Bisection(summary=summary, kpi=kpi, versions=(only,), skipped=skipped)
    search = _Search(arena, terms, builds, kpi, budget)
    overall = yield from search.survey()
    place, chance, rises = yield from search.narrow(falling)
    suspect, proven = yield from search.test(place, chance, rises)
    return Bisection(
        summary=_summary(kpi, builds[place], suspect, proven, overall),
        versions=tuple(map(search.level, range(len(builds)))),
        overall=overall,
        largest_step=suspect if proven else None,
        likeliest_step=suspect,
        kpi=kpi,
        skipped=skipped,
        notes=search.notes(),
    )


@dataclass
class _Search:
    arena: Arena
    terms: Terms
    builds: Sequence[DistinctBuild]
    kpi: str
    budget: int
    slots: list[Slot] = field(default_factory=list)
    results: list[list[BlockResult]] = field(default_factory=list)
    """For each build, its twins with the oldest on the first blocks. The oldest has none."""
    played: set[Match] = field(default_factory=set)
    lopsided: set[str] = field(default_factory=set)
    faults: list[str] = field(default_factory=list)

    def survey(self) -> Steps[Change]:
        """Plays every build a little, and returns the change from the oldest to the newest."""
        count, games_a_block = len(self.builds), 2 if self.arena.repeats else 4
        self.slots = lay_out(self.terms, (), self.budget)
        self.results = [[] for _ in self.builds]
        ends, each = (int(it * self.budget / games_a_block) for it in (ENDS, SURVEY / count))
        yield from self._extend({count - 1: ends}, "history: the two ends")
        overall = _change(self.arena, self.kpi, self.results[-1])
        if self.kpi == SCORE:
            self.lopsided = self._lopsided()
            self.slots = [it for it in self.slots if it.opponent not in self.lopsided]
            self.results[-1] = [it for it in self.results[-1] if it.labels[3] not in self.lopsided]
        sizes = dict.fromkeys(range(1, count), max(each, LEAST_BLOCKS))
        yield from self._extend(sizes, SURVEY_STAGE)
        return overall

    def narrow(self, falling: bool) -> Steps[tuple[int, float, bool]]:
        """The first build after the likeliest step, its chance, and whether it seems to rise."""
        while True:
            chances, sizes = changepoint.locate(self._values(), self._prior(), falling)
            step = int(chances.argmax())
            beside = (len(self.results[it]) for it in (step, step + 1) if it)
            sure = chances[step] > SURE and min(beside) >= SURE_BLOCKS
            telling = filter(None, changepoint.most_telling(chances))
            wanted = {it: len(self.results[it]) + ROUND_BLOCKS for it in telling}
            if sure or not (yield from self._extend(wanted, "history: the search")):
                return step + 1, float(chances[step]), bool(sizes[step] > 0)

    def test(self, place: int, chance: float, rises: bool) -> Steps[tuple[Step, bool]]:
        """Tests a step on fresh seeds, in the direction that the search chose. Says if it held."""
        before, after = self.builds[place - 1], self.builds[place]
        arena, arms = against(self.arena, before.artifact), (before.artifact, after.artifact)
        slots = lay_out(self.terms, (), self.budget)
        slots = [it for it in slots if it.opponent not in self.lopsided]
        blocks: list[Block] = []
        games: set[Match] = set()
        for block in seeded(slots, arena.opponents, partial(fixed_seeds, "step")):
            games.update(twin_matches(arena, [block], *arms))
            if len(games) > TEST * self.budget:
                break
            blocks.append(block)
        results, _ = yield from play(arena, "history: the test", [(it, *arms) for it in blocks])
        sample = Sample.of(results, {self.kpi: arena.kpis[self.kpi]})
        found = sample.estimate(self.kpi, sample.labels.everything)
        proven = False
        if found and found.blocks >= MIN_BLOCKS and sample.seed_matters:
            proven = found.difference * (1 if rises else -1) > found.reach(Z_95)
        step = Step(
            commit=after.commit,
            title=after.title,
            before=before.commit,
            chance=round(chance, 3),
            **dict(_change(arena, self.kpi, results)),
        )
        return step, bool(proven)

    def level(self, place: int) -> Level:
        build, results = self.builds[place], self.results[place]
        row = _row(self.arena, self.kpi, results) if place else None
        twins = 2 * len(results if place else max(self.results, key=len))
        return Level(commit=build.commit, title=build.title, twins=twins, row=row)

    def notes(self) -> list[str]:
        """Notes on the opponents left out and on faults, which are often the cause of a step."""
        left_out = (f"{it} is too one-sided to tell builds apart." for it in sorted(self.lopsided))
        return [*self.faults, *left_out]

    def _extend(self, sizes: dict[int, int], stage: str) -> Steps[bool]:
        """Plays builds up to so many blocks each. Returns False if the budget does not allow it."""
        oldest, arena = self.builds[0].artifact, self.arena
        places, pairings = [], []
        for place, size in sizes.items():
            slots = self.slots[len(self.results[place]) : size]
            for block in seeded(slots, arena.opponents, fixed_seeds):
                places.append(place)
                pairings.append((block, oldest, self.builds[place].artifact))
        games = {it for block, *arms in pairings for it in twin_matches(arena, [block], *arms)}
        if not pairings or len(self.played | games) > (1 - TEST) * self.budget:
            return False
        self.played |= games
        results, faults = yield from play(arena, stage, pairings)
        self.faults += faults if stage == SURVEY_STAGE else []
        for place, result in zip(places, results, strict=True):
            self.results[place].append(result)
        return True

    def _values(self) -> Floats:
        """Each build's lead over the oldest, by block. A ratio is taken to its first order."""
        key = self.arena.kpis[self.kpi].key
        sums = [np.array([it.sums[key] for it in each]) for each in self.results[1:]]
        total, per = np.concatenate(sums).sum(axis=(0, 1))
        values = np.full((len(sums), max(map(len, sums))), np.nan)
        for row, own in zip(values, sums, strict=True):
            arms = own[:, :, 0] - (total / per if per else 0) * own[:, :, 1]
            row[: len(own)] = arms[:, 1] - arms[:, 0]
        return values

    def _prior(self) -> Floats:
        """The prior weight of each step, which is small if the step changes few games."""
        first = [bool(it.differing) for it in self.results[1]]
        later = (
            [old.games != new.games for old, new in zip(*pair, strict=False)]
            for pair in pairwise(self.results[1:])
        )
        return np.array([((sum(it) + 0.5) / (len(it) + 0.5)) ** 2 for it in (first, *later)])

    def _lopsided(self) -> set[str]:
        def share(name: str) -> float:
            own = [it.scores for it in self.results[-1] if it.labels[3] == name]
            return float(np.mean(own)) if own else 0.5

        rivals = (name for name, among in everyone(self.terms) if among != MIRROR)
        return {name for name in rivals if abs(share(name) - 0.5) > 0.5 - LOPSIDED}


def _row(arena: Arena, kpi: str, results: Sequence[BlockResult]) -> Row | None:
    sample = Sample.of(results, {kpi: arena.kpis[kpi]})
    if not (found := sample.estimate(kpi, sample.labels.everything)):
        return None
    se = found.se if np.isfinite(found.se) else None
    better = arena.kpis[kpi].better
    return Row(label=kpi, baseline=found.baseline, candidate=found.candidate, se=se, better=better)


def _change(arena: Arena, kpi: str, results: Sequence[BlockResult]) -> Change:
    return Change(twins=2 * len(results), row=_row(arena, kpi, results), elo=elo_of(results, arena))


def _summary(kpi: str, build: DistinctBuild, step: Step, proven: bool, overall: Change) -> str:
    if not proven:
        return f"No step in {kpi} stands out from the noise. Over the whole range it {overall}."
    said = f"{kpi} changed most at {step.commit[:SHORT]} ({step.title}): on fresh seeds it {step}."
    if build.after_skipped:
        said += f" The cause may be in the {counted(build.after_skipped, 'skipped commit')} before."
    return said
