"""Doing an Audit: from the stored turns, faults and replays to a few exact figures."""

from collections import Counter
from collections.abc import Iterable
from operator import attrgetter
from typing import NamedTuple

from pydantic_core import from_json

from gatekeeper.games.jobs import MAX_FAULTS_OF_A_KIND, Audit, Audited, Evidence, Incident, Seat
from gatekeeper.games.play import Turn
from gatekeeper.games.safety import SILENT, Safety
from gatekeeper.store.blobs import Blobs


class _Examined(NamedTuple):
    """A turn, with all that is known of it."""

    seat: int
    turn: Turn
    stderr: str
    timed_out: bool
    excusable: bool
    first: bool
    of_child: bool
    marked: bool
    forfeit: str | None


def audit(job: Audit, safety: Safety, blobs: Blobs) -> Audited:
    turns: list[_Examined] = []
    discrepancies: list[str] = []
    for index, seat in enumerate(job.seats):
        examined, found = _examine(index, seat, job.marker, safety, blobs)
        turns += examined
        discrepancies += found
    # A turn that timed out has no known cost, and is already a fault.
    finished = [each for each in turns if not each.timed_out]
    costs = sorted(each.turn.points for each in finished)
    first_turns = [each for each in finished if each.first]
    births = [each.turn.points for each in first_turns if each.of_child]
    unmarked = [each for each in turns if each.forfeit == SILENT and not each.marked]
    unexcused = [each for each in turns if each.excusable and not each.marked]
    over = [each for each in finished if job.over and each.turn.points > job.over]
    acting = Counter((each.seat, each.turn.round) for each in turns)
    return Audited(
        turns=len(turns),
        p50=_percentile(costs, 50),
        p99=_percentile(costs, 99),
        costliest=_incident(max(finished, key=attrgetter("turn.points"), default=None)),
        largest=_incident(max(turns, key=attrgetter("turn.memory"), default=None)),
        first_turn=max((each.turn.points for each in first_turns), default=None),
        first_turn_of_child=max(births, default=None),
        children=len(births),
        peak_units=max(acting.values(), default=0),
        forfeits=Counter(each.forfeit for each in turns if each.forfeit),
        unmarked=len(unmarked),
        first_unmarked=_first(unmarked),
        unexcused=[(it.turn.round, it.turn.unit) for it in unexcused[:MAX_FAULTS_OF_A_KIND]],
        start_up=safety.start_up(blobs.get(job.artifact)) if job.artifact else None,
        over=len(over),
        over_unmarked=_first(each for each in over if not each.marked),
        over_forfeited=_first(each for each in over if each.forfeit),
        discrepancies=tuple(discrepancies),
    )


def _examine(
    index: int, seat: Seat, marker: str | None, safety: Safety, blobs: Blobs
) -> tuple[list[_Examined], tuple[str, ...]]:
    findings = safety.examine(blobs.get(seat.replay), seat.side, marker)
    evidence = Evidence.model_validate_json(blobs.get(seat.evidence) if seat.evidence else "{}")
    # The last fault of a turn counts, since an unreadable line comes before the action that kills.
    faults = {(when, unit): kind for when, unit, kind in evidence.faults}
    born: dict[int, int] = {}
    examined = []
    for turn in map(Turn._make, from_json(blobs.get(seat.turns))):
        if turn.side == seat.side:
            moment = turn.round, turn.unit
            examined.append(
                _Examined(
                    seat=index,
                    turn=turn,
                    stderr=evidence.stderr.get(turn.unit, ""),
                    timed_out=faults.get(moment) == "timeout",
                    excusable=faults.get(moment) == safety.excusable,
                    first=born.setdefault(turn.unit, turn.round) == turn.round,
                    of_child=turn.unit in findings.children,
                    marked=moment in findings.marked,
                    forfeit=faults.get(moment, SILENT) if moment in findings.forfeits else None,
                )
            )
    return examined, findings.discrepancies


def _percentile(ordered: list[int], percent: int) -> int | None:
    """Take the nearest rank, so that the result is the cost of a real turn."""
    return ordered[(len(ordered) * percent - 1) // 100] if ordered else None


def _first(turns: Iterable[_Examined]) -> Incident | None:
    return _incident(next(iter(turns), None))


def _incident(found: _Examined | None) -> Incident | None:
    return Incident(seat=found.seat, stderr=found.stderr, **found.turn._asdict()) if found else None
