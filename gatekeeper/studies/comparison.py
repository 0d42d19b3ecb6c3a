"""Any two bots on the same games. It is a measurement, with no claim, attempt or verdict."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from gatekeeper.arena import repetition
from gatekeeper.arena.arena import Arena
from gatekeeper.arena.building import build_all
from gatekeeper.arena.pinned import Bot
from gatekeeper.arena.queue import GameQueue
from gatekeeper.arena.schedules import (
    BASELINE,
    MIRROR,
    SEED_SECRET,
    attempt_seeds,
    fixed_seeds,
    lay_out,
    seeded,
    twin_games,
    whole_laps,
)
from gatekeeper.arena.twins import Block, Slot, Twin, twin_matches
from gatekeeper.change.workspace import Checkout
from gatekeeper.games.kpis import SCORE
from gatekeeper.games.protocol import Game
from gatekeeper.gates.census.design import MIN_BLOCKS
from gatekeeper.gates.census.gaps import gap_notes
from gatekeeper.gates.census.gate import Census
from gatekeeper.gates.census.judge import UNSEEDED, Z_95
from gatekeeper.gates.census.rules import Scoped
from gatekeeper.gates.census.sample import BlockResult, Sample
from gatekeeper.gates.census.tables import alarms, tables
from gatekeeper.jobs.steps import Steps
from gatekeeper.policy.terms import Terms
from gatekeeper.releases.naming import find_version, repository_here
from gatekeeper.releases.release import releases_of
from gatekeeper.store.store import Store
from gatekeeper.studies.experiments import Experiment
from gatekeeper.studies.league.season import league_seed
from gatekeeper.studies.results import Comparison, Elo
from gatekeeper.wording import counted

STAGE = "compare"
TWINS = 160
"""The size of a comparison if the policy has no census to take it from."""
LEAST_LAPS = 2
"""Elo is estimated from pairs of blocks on one map, so each map needs two."""

Pairing = tuple[Block, str, str]
"""A block, with the old artifact and the new one that play it."""


def comparing(
    here: Checkout, names: tuple[str, str], policy: str | None, twins: int | None
) -> Experiment:
    workspace, terms = here.workspace, here.terms(policy)
    repository = repository_here(workspace)
    known = releases_of(workspace.store, repository)
    bots = [find_version(here, name, known).bot for name in names]
    census = terms.policy.census
    size = blocks_for(terms, twins or (census.confirm.twins if census else TWINS))
    slots = lay_out(terms, (), size)

    def steps() -> Steps[Comparison]:
        old, new = artifacts = yield from build_all(workspace.game, bots)
        if old == new:
            summary = f"{names[1]} and {names[0]} build to the same bytes, so no game is played."
            return Comparison(
                summary=summary, elo=Elo(estimate=0, low=0, high=0), old=bots[0], new=bots[1]
            )
        arena = yield from line_up(workspace.game, terms, [*zip(bots, artifacts, strict=True)])
        blocks = _shared_blocks(workspace.store, terms, arena, slots, new)
        results, faults = yield from play(arena, STAGE, [(it, old, new) for it in blocks])
        sample, request = Sample.of(results, arena.kpis), arena.measuring.request
        title = f"{2 * size} twins on {counted(len(terms.maps), 'map')}"
        return Comparison(
            summary=_summary(names, sample, elo := elo_of(results, arena), len(terms.maps)),
            elo=elo or Elo(estimate=None if sample.differing else 0, low=None, high=None),
            tables=tables(sample, title, [SCORE], [*request.names, *request.markers]),
            notes=(*_notes(sample, elo), *faults),
            old=bots[0],
            new=bots[1],
        )

    cost = f"Policy: {terms.origin}.\nUp to {twin_games(slots, terms.repeats):,} games."
    pinned = {name: bot.spec for name, bot in zip(names, bots, strict=True)}
    return Experiment(repository, f"{bots[1].spec} against {bots[0].spec}", cost, steps(), pinned)


def blocks_for(terms: Terms, twins: int) -> int:
    least = max(2 * MIN_BLOCKS, 2 * LEAST_LAPS * len(terms.maps))
    return whole_laps(terms, max(twins, least))


def line_up(game: Game, terms: Terms, built: Sequence[tuple[Bot, str]], *kpis: str) -> Steps[Arena]:
    """The arena for those bots, with the first as the mirror. Faults are counted and fail none."""
    rivals = [it.bot for it in terms.opponents]
    artifacts = yield from build_all(game, rivals)
    opponents = {it.name: each for it, each in zip(terms.opponents, artifacts, strict=True)}
    old, new = built[0][1], built[-1][1]
    arena = replace(
        terms.policy.arena(game, terms.kpi_request(*kpis)),
        opponents={BASELINE: old, **opponents},
    ).naming(terms.maps, [*built, *zip(rivals, artifacts, strict=True)])
    return (yield from repetition.tested(arena, terms, old, new))[0]


def against(arena: Arena, mirror: str) -> Arena:
    return replace(arena, opponents={**arena.opponents, BASELINE: mirror})


def play(
    arena: Arena, stage: str, pairings: Sequence[Pairing]
) -> Steps[tuple[list[BlockResult], list[str]]]:
    """Each pairing's result, and notes on the faults in them all."""
    matches = [match for block, *arms in pairings for match in twin_matches(arena, [block], *arms)]
    queue, results = GameQueue(arena, stage, matches), []
    for block, _, _ in pairings:
        games = yield from queue.take(4, twinned=True)
        twins = [Twin(block, "A", *games[:2]), Twin(block, "B", *games[2:])]
        results.append(BlockResult.of(twins, arena.kpis))
    return results, queue.watch.notes()


def elo_of(results: Sequence[BlockResult], arena: Arena) -> Elo | None:
    """The new bot's Elo over the old one, or None if too few games are distinct to bound it."""
    kpis = {SCORE: arena.kpis[SCORE]}
    sample = Sample.of(results, kpis)
    mask = sample.proving(Scoped(metric=SCORE))
    laps = mask.sum() / max(1, len(set(sample.labels.by["map"][mask])))
    distinct = (mask & sample.distinct).sum()
    if not (sample.differing and sample.seed_matters) or distinct < MIN_BLOCKS or laps < LEAST_LAPS:
        return None
    low, estimate, high = (sample.elo(mask, z) for z in (-Z_95, 0, Z_95))
    return Elo(estimate=round(estimate, 1), low=round(low, 1), high=round(high, 1))


def _shared_blocks(
    store: Store, terms: Terms, arena: Arena, slots: Sequence[Slot], new: str
) -> list[Block]:
    """Blocks on the seeds of a check that played these bots, or else of a league or a screen.

    An attempt's seed is used only if its game is stored, so a comparison reveals no secret seed.
    """
    old, secret = arena.opponents[BASELINE], store.secret(SEED_SECRET)
    attempts = range(1, terms.policy.attempts + 1)
    seeds: list[Callable[..., int]] = [
        *(partial(attempt_seeds(secret, old, number), Census.name) for number in attempts),
        fixed_seeds,
    ]
    laps, blocks = Counter[str](), []
    for slot, *known in zip(
        slots, *(seeded(slots, arena.opponents, it) for it in seeds), strict=True
    ):
        usual = known[-1]
        if slot.opponent_set == MIRROR:
            usual = replace(usual, seed=league_seed(slot.map, old, new, laps[slot.map.text]))
            laps[slot.map.text] += 1
        stored = (it for it in known if store.find(arena.job(it.match(new, "A"))))
        blocks.append(next(stored, usual))
    return blocks


def _summary(names: tuple[str, str], sample: Sample, elo: Elo | None, maps: int) -> str:
    old, new = names
    if not sample.differing:
        return f"{new} plays the same games as {old} on {counted(maps, 'map')}."
    if not (elo and elo.low is not None and elo.high is not None):
        why = "too few of the games are distinct" if sample.seed_matters else UNSEEDED
        return f"{new} cannot be rated against {old}: {why}."
    reading = "stronger than" if elo.low > 0 else "weaker than" if elo.high < 0 else ""
    return f"{new} is {reading or 'not shown to differ from'} {old}: {elo}."


def _notes(sample: Sample, elo: Elo | None) -> list[str]:
    model = "Elo is by the logistic model, at the old bot's score for each opponent, map and side."
    idle = sample.idle_opponents().items()
    return [
        *[model] * bool(elo),
        *alarms(sample),
        *gap_notes(sample.gaps),
        *(f"{name} {why}, so it is left out of the score." for name, why in idle),
    ]
