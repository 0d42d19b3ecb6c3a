"""KPIs of how a game was lost. They are measured only on request."""

import numpy as np

from gatekeeper.games.kpis import MISSING, Kpi, Reading
from gatekeeper.games.unswbc.kpis.definition import LEAD, Definition, Reader, built_up
from gatekeeper.games.unswbc.kpis.tally import Tally
from gatekeeper.games.unswbc.replay.events import NOBODY, QUEENS, Cause, Verb

LATE = 400
# It has no better direction, since a team that is behind raises it by losing sooner.
_MEAN_UNIT_LEAD = Kpi(
    name="mean_unit_lead",
    unit="dragons",
    better=None,
    description="Living dragons less the opponent's, over all round starts",
    early_end="Over the rounds played",
)


def _queen_death(tally: Tally, team: int) -> int | None:
    """The row of the queen's death among the deaths, if she died."""
    dead = tally.replay.deaths.dragon
    (rows,) = ((dead < QUEENS) & (tally.replay.teams[dead] == team)).nonzero()
    return int(rows[0]) if len(rows) else None


def _death_round(tally: Tally, team: int) -> Reading:
    replay, row = tally.replay, _queen_death(tally, team)
    return MISSING if row is None else Reading(value=replay.round_at[replay.deaths.at[row]])


def _head_on(tally: Tally, team: int) -> Reading:
    row = _queen_death(tally, team)
    return Reading(
        value=row is not None and int(tally.replay.deaths.cause[row]) == Cause.HEAD_TO_HEAD
    )


def _hemmed_in_by(tally: Tally, team: int) -> set[int] | None:
    """The other dragons around a queen that died in a turn that she began with no free side."""
    replay = tally.replay
    if (row := _queen_death(tally, team)) is None:
        return None
    queens, around = tally.around_queens
    queen = replay.deaths.dragon[row]
    if replay.actor_at(replay.deaths.at[row : row + 1])[0] != queen:
        return None
    sides = set(around[:, queens == queen][:, -1].tolist())
    return None if NOBODY in sides else sides - {int(queen)}


def _boxed_in(tally: Tally, team: int) -> Reading:
    others = _hemmed_in_by(tally, team) or ()
    return Reading(value=any(tally.replay.teams[it] == team for it in others))


def _cut_off(tally: Tally, team: int) -> Reading:
    others = _hemmed_in_by(tally, team) or ()
    return Reading(value=any(tally.replay.teams[it] != team for it in others))


def _trapped_herself(tally: Tally, team: int) -> Reading:
    return Reading(value=_hemmed_in_by(tally, team) == set())


def _first_fault(tally: Tally, team: int) -> Reading:
    replay, actions = tally.replay, tally.replay.actions
    timed_out = actions.verb == Verb.UNRECORDED
    at = np.concatenate([replay.complaints.at, actions.at[timed_out]])
    dragons = np.concatenate([replay.complaints.dragon, actions.dragon[timed_out]])
    ours = at[replay.teams[dragons] == team]
    return Reading(value=replay.round_at[ours.min()]) if len(ours) else MISSING


def _mean_unit_lead(tally: Tally, team: int) -> Reading:
    turns = tally.dragon_turns[:, -1]
    return Reading(value=turns[team] - turns[1 - team], per=tally.played)


def _length_lead(tally: Tally, team: int) -> Reading:
    return built_up((tally.total_length[team] - tally.total_length[1 - team])[: LATE + 1])


def _growth_lead(tally: Tally, team: int) -> Reading:
    lead = tally.total_length[team] - tally.total_length[1 - team]
    return built_up(np.where(np.arange(len(lead)) > LATE, lead - lead[LATE], 0))


def _of_the_queen(name: str, description: str, read: Reader) -> Definition:
    def from_her_death(tally: Tally, team: int) -> Reading:
        reading, died = read(tally, team), _death_round(tally, team)
        before = (0,) * int(died.value + 1) if reading.value else ()
        return reading.model_copy(update={"by_round": before})

    kpi = Kpi(
        name=name,
        unit="share of games",
        better="lower",
        description=description,
        early_end="0 if she outlived the game, with twins compared at the earlier end",
        at_earlier_end=True,
    )
    return Definition(kpi, from_her_death)


def _round(name: str, description: str, read: Reader) -> Definition:
    kpi = Kpi(
        name=name,
        unit="round",
        better=None,
        description=description,
        early_end="Missing if there is none",
        can_be_missing=True,
    )
    return Definition(kpi, read)


def _lead(name: str, description: str, read: Reader) -> Definition:
    kpi = Kpi(
        name=name,
        unit="segments",
        better="higher",
        description=description,
        early_end=LEAD,
        at_earlier_end=True,
    )
    return Definition(kpi, read)


def definitions() -> list[Definition]:
    return [
        _of_the_queen("queen_killed_head_on", "The queen died head to head", _head_on),
        _of_the_queen(
            "queen_boxed_in",
            "The queen died in a turn that she began with no free side, and a teammate on one",
            _boxed_in,
        ),
        _of_the_queen(
            "queen_cut_off",
            "The queen died in a turn that she began with no free side, and an enemy on one",
            _cut_off,
        ),
        _of_the_queen(
            "queen_trapped_herself",
            "The queen died in a turn that she began with her own body or kelp on every side",
            _trapped_herself,
        ),
        _round("queen_death_round", "The round in which the queen died", _death_round),
        _round(
            "first_fault_round",
            "The first round with a complaint of the engine, or a timeout on the server",
            _first_fault,
        ),
        _round("last_round", "The game's last round", lambda t, _: Reading(value=t.played - 1)),
        Definition(_MEAN_UNIT_LEAD, _mean_unit_lead),
        _lead(
            f"length_lead_at_{LATE}",
            f"Total length less the opponent's at the start of round {LATE}",
            _length_lead,
        ),
        _lead(
            f"growth_lead_after_{LATE}",
            f"Total length gained from round {LATE} on, less the opponent's",
            _growth_lead,
        ),
    ]
