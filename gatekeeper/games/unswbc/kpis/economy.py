"""KPIs of growth: units, pearls and beds."""

import math

import numpy as np

from gatekeeper.games.kpis import MISSING, Kpi, Reading
from gatekeeper.games.unswbc.kpis.definition import (
    BOTH_SUMS,
    CARRIED,
    LEAD,
    Definition,
    built_up,
    ratio,
)
from gatekeeper.games.unswbc.kpis.races import MAX_STEPS
from gatekeeper.games.unswbc.kpis.tally import CORPSE_ROUNDS, Tally
from gatekeeper.games.unswbc.maps.board import FAST_GAP, Flags
from gatekeeper.games.unswbc.replay.events import MAX_ROUNDS

OPENING = range(12, 60)
EARLY, LATE = range(200), range(200, MAX_ROUNDS)
NEVER = 200
NOT_BY_THEN = f"{NEVER} if not by then, with twins compared at the earlier win"


def _before_the_end(round_: int) -> int | None:
    return round_ if round_ < MAX_ROUNDS else None


def units_at(round_: int) -> Definition:
    kpi = Kpi(
        name=f"units_at_{round_}",
        unit="dragons",
        better="higher",
        description=f"Living dragons at the start of round {round_}",
        early_end=CARRIED,
        headline=True,
        until=_before_the_end(round_),
    )
    return Definition(kpi, lambda tally, team: built_up(tally.units[team, : round_ + 1]))


def unit_lead_at(round_: int) -> Definition:
    def read(tally: Tally, team: int) -> Reading:
        return built_up((tally.units[team] - tally.units[1 - team])[: round_ + 1])

    kpi = Kpi(
        name=f"unit_lead_at_{round_}",
        unit="dragons",
        better="higher",
        description=f"Living dragons less the opponent's at the start of round {round_}",
        early_end=LEAD,
        at_earlier_end=True,
        until=_before_the_end(round_),
    )
    return Definition(kpi, read)


def pearls_by(round_: int) -> Definition:
    kpi = Kpi(
        name=f"pearls_by_{round_}",
        unit="pearls",
        better="higher",
        description=f"Pearls eaten before round {round_}, from beds and corpses",
        early_end="The total so far, with twins compared at the earlier win",
        headline=True,
        until=_before_the_end(round_),
    )
    return Definition(kpi, lambda tally, team: built_up(tally.pearls[team, : round_ + 1]))


def _opening_rate() -> Definition:
    def read(tally: Tally, team: int) -> Reading:
        so_far = tally.pearls[team, np.arange(OPENING.stop + 1).clip(OPENING.start)]
        turns = tally.summed(tally.units, OPENING.start, OPENING.stop)[team]
        return ratio(100 * (so_far - so_far[0]), turns)

    kpi = Kpi(
        name="pearls_per_100_turns",
        unit="pearls per 100 dragon-turns",
        better="higher",
        description=f"Pearls eaten in rounds {OPENING[0]} to {OPENING[-1]}, per 100 dragon-turns",
        early_end=BOTH_SUMS,
        at_earlier_end=True,
        step=100,
        until=OPENING.stop,
    )
    return Definition(kpi, read, long_history=True)


def _first_beside(beds: Flags, tally: Tally, team: int) -> Reading:
    return built_up(np.arange(tally.first_beside(beds, NEVER)[team] + 1))


def _first_fast_bed() -> Definition:
    def read(tally: Tally, team: int) -> Reading:
        beds = tally.replay.board.fast_beds
        return _first_beside(beds, tally, team) if beds.any() else MISSING

    kpi = Kpi(
        name="first_fast_bed",
        unit="round",
        better="lower",
        description=(
            "First round to start with a head within one step of a bed whose mean gap is "
            f"{FAST_GAP} or less; missing where the map has none"
        ),
        early_end=NOT_BY_THEN,
        can_be_missing=True,
        until=NEVER,
    )
    return Definition(kpi, read)


def _first_best_bed() -> Definition:
    def read(tally: Tally, team: int) -> Reading:
        gaps = tally.replay.board.mean_gaps
        ranked = np.sort(gaps[np.isfinite(gaps)])
        if len(ranked):
            best = ranked[: max(8, math.ceil(len(ranked) / 20))]
            return _first_beside(gaps <= best[-1], tally, team)
        # Pearls that spawn where the map shows no bed mean that the server has hidden the gaps.
        hidden = len(tally.fresh_spawns[0]) > 0
        return MISSING if hidden else _first_beside(np.isfinite(gaps), tally, team)

    kpi = Kpi(
        name="first_best_bed",
        unit="round",
        better="lower",
        description=(
            "First round to start with a head within one step of the map's quickest beds "
            "(5% of them, at least 8, with ties)"
        ),
        early_end=NOT_BY_THEN,
        until=NEVER,
    )
    return Definition(kpi, read)


def _races_won(tally: Tally, team: int, rounds: range) -> Reading:
    when, nearer = tally.fresh_spawns
    within = (rounds.start <= when) & (when < rounds.stop)
    won, all_ = (
        np.bincount(when[which] + 1, minlength=1).cumsum()
        for which in (within & (nearer == team), within)
    )
    return ratio(won, all_)


def _spawns_nearer() -> list[Definition]:
    def late_share(tally: Tally, team: int) -> Reading:
        share = _races_won(tally, team, LATE).number
        return MISSING if share is None else Reading(value=share)

    early = Kpi(
        name="spawns_nearer_early",
        unit="share of spawns",
        better="higher",
        description=(
            f"Fresh spawns of rounds 1 to {EARLY[-1]} to which our head is strictly nearest, "
            f"within {MAX_STEPS} steps. Fresh: no dragon died on the tile in the last "
            f"{CORPSE_ROUNDS} rounds"
        ),
        early_end=BOTH_SUMS,
        at_earlier_end=True,
        until=EARLY.stop,
    )
    late = Kpi(
        name="spawns_nearer_late",
        unit="share of spawns",
        better="higher",
        description=f"Each game's share of the fresh spawns from round {LATE[0]} on, likewise",
        early_end="Missing if there was no such spawn",
        can_be_missing=True,
        step=0.01,
    )
    return [
        Definition(early, lambda tally, team: _races_won(tally, team, EARLY), long_history=True),
        Definition(late, late_share),
    ]


def definitions() -> list[Definition]:
    return [
        *(units_at(50), units_at(100), unit_lead_at(50), unit_lead_at(100), pearls_by(100)),
        *(_opening_rate(), _first_fast_bed(), _first_best_bed()),
        *_spawns_nearer(),
    ]
