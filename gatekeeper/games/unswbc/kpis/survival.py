"""KPIs of staying alive: elimination, deaths and the queen."""

from gatekeeper.games.kpis import MISSING, Kpi, Reading
from gatekeeper.games.play import SIDES
from gatekeeper.games.unswbc.kpis.definition import (
    BOTH_SUMS,
    SO_FAR,
    Definition,
    counted_events,
    ratio,
)
from gatekeeper.games.unswbc.kpis.tally import Tally
from gatekeeper.games.unswbc.replay.events import MAX_ROUNDS, Cause

_CAUSES = {
    Cause.HIT_WALL: "by stepping into kelp",
    Cause.HIT_SELF: "by stepping into their own bodies",
    Cause.HIT_OTHER_BODY: "by stepping into another dragon's body",
    Cause.HEAD_TO_HEAD: "head to head, with either team",
    Cause.NO_VALID_ACTION: "for want of a valid action, on purpose or not",
}


def _is_eliminated(tally: Tally, team: int) -> bool:
    result = tally.replay.result
    return result.by_elimination and result.winner == SIDES[1 - team]


def _elimination() -> list[Definition]:
    def when(tally: Tally, team: int) -> Reading:
        return Reading(value=tally.played - 1) if _is_eliminated(tally, team) else MISSING

    def survived(tally: Tally, team: int) -> Reading:
        return Reading(value=MAX_ROUNDS if tally.units[team, -1] else tally.played - 1)

    eliminated = Kpi(
        name="eliminated",
        unit="share of games",
        better="lower",
        description="Lost with no dragon left",
        early_end="1 for the loser; 0 for both if both are wiped out",
        headline=True,
    )
    elimination_round = Kpi(
        name="elimination_round",
        unit="round",
        better="higher",
        description="The round in which the team was eliminated",
        early_end="Missing unless eliminated",
        can_be_missing=True,
    )
    rounds_survived = Kpi(
        name="rounds_survived",
        unit="rounds",
        better="higher",
        description="Whole rounds lived through: the elimination round, with a fill",
        early_end=f"{MAX_ROUNDS} for the winner",
    )
    return [
        Definition(eliminated, lambda tally, team: Reading(value=_is_eliminated(tally, team))),
        Definition(elimination_round, when),
        Definition(rounds_survived, survived),
    ]


def _deaths(cause: Cause) -> Definition:
    kpi = Kpi(
        name=f"deaths_{cause.name.lower()}",
        unit="deaths",
        better="lower",
        description=f"Dragons that died {_CAUSES[cause]}",
        early_end=SO_FAR,
        at_earlier_end=True,
    )
    return Definition(kpi, lambda tally, team: counted_events(tally.deaths[team, cause]))


def _death_rate(cause: Cause) -> Definition:
    def read(tally: Tally, team: int) -> Reading:
        return ratio(1000 * tally.deaths[team, cause], tally.dragon_turns[team])

    kpi = Kpi(
        name=f"deaths_{cause.name.lower()}_rate",
        unit="deaths per 1000 dragon-turns",
        better="lower",
        description=f"Dragons that died {_CAUSES[cause]}, per 1000 dragon-turns",
        early_end=BOTH_SUMS,
        at_earlier_end=True,
        step=1000,
        headline=True,
    )
    return Definition(kpi, read, long_history=True)


def _queen_life() -> list[Definition]:
    alive = Kpi(
        name="queen_alive",
        unit="share of games",
        better="higher",
        description="The queen is alive at the end",
        early_end="As the game ended",
    )
    early_death = Kpi(
        name="queen_deaths_before_100",
        unit="share of games",
        better="lower",
        description="The queen died before round 100",
        early_end="0 if she outlived the game",
        until=100,
    )
    return [
        Definition(alive, lambda tally, team: Reading(value=int(tally.queen_length[team, -1] > 0))),
        Definition(
            early_death, lambda tally, team: Reading(value=int(tally.queen_length[team, 100] == 0))
        ),
    ]


def _queen_room() -> list[Definition]:
    def cramped(tally: Tally, team: int) -> Reading:
        return ratio(100 * tally.queen_turns(1)[team], tally.queen_turns(4)[team])

    no_exit = Kpi(
        name="queen_turns_no_exit",
        unit="turns",
        better="lower",
        description="Turns that the queen began with kelp or a segment on all four sides",
        early_end=SO_FAR,
        at_earlier_end=True,
    )
    cramped_rate = Kpi(
        name="queen_cramped_rate",
        unit="turns per 100 of the queen's",
        better="lower",
        description="Turns that the queen began with at most one free side, per 100 of her turns",
        early_end=BOTH_SUMS,
        at_earlier_end=True,
        step=100,
    )
    return [
        Definition(no_exit, lambda tally, team: counted_events(tally.queen_turns(0)[team])),
        Definition(cramped_rate, cramped, long_history=True),
    ]


def definitions() -> list[Definition]:
    deaths = [*map(_deaths, Cause), *map(_death_rate, Cause)]
    return [*_elimination(), *deaths, *_queen_life(), *_queen_room()]
